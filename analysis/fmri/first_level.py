"""One participant's first-level models, on nilearn."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from nilearn.glm import ARModel, Contrast, compute_contrast

from . import design
from .images import Series, read_brain
from .regions import PPI, interaction, region_signals

MAX_INFLATION = 1e8  # past this, a regressor is a mix of the others
MIN_FREEDOM = 5
AUTOCORRELATIONS = np.linspace(-0.9, 0.96, 94)  # voxels are fitted in batches, one for each
logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class FirstLevel:
    """A participant's estimates at the voxels of ``brain``, and two tables for each run."""

    brain: np.ndarray
    contrasts: dict[str, Contrast]
    designs: list[pd.DataFrame]
    regions: list[pd.DataFrame]


def fit_first_level(
    runs: Sequence[Series],
    smoothing: float,
    regions: Mapping[str, np.ndarray],
    seed: str | None,
    units: Mapping[str, float],
) -> FirstLevel:
    """Fit each run, and average the runs' effects by how many events each holds.

    ``regions`` holds masks on the images' grid, and ``seed`` names the interaction's among them.
    Each tested regressor is divided by its entry in ``units``.
    """
    brain, smoothed = read_brain(runs, smoothing)
    estimates, designs, extracted = defaultdict(list), [], []
    for series in runs:
        data, times, nuisance = smoothed.pop(0), series.times, series.nuisance
        signals = region_signals(series, data, brain, regions, nuisance.values())
        conditions = design.conditions(series.run)
        shared = design.regressors(conditions, times) | nuisance
        tested = {n: r / units[n] for n, r in design.tested(series.run, times).items()}
        models = [({n: tested[n] for n in names if n in tested}, shared) for names in design.MODELS]
        beside = design.regressors(design.beside_presses(series.run), times) | nuisance
        models.append(({n: r for n, r in tested.items() if n == design.PRESS_RATE}, beside))
        if seed:
            blocks = design.block_conditions(series.run)
            models.append((interaction(signals[seed], blocks, times, nuisance.values()), shared))
        for model, rest in models:
            for name, contrast in _fit(series, data, model, rest):
                estimates[name].append((contrast, len(conditions["event"].onsets)))
        columns = {name: column for model, _ in models for name, column in model.items()}
        designs.append(pd.DataFrame({"time": times} | columns | shared | beside))
        extracted.append(pd.DataFrame({"time": times} | signals))
    contrasts = {name: _average(parts) for name, parts in estimates.items()}
    return FirstLevel(brain, contrasts, designs, extracted)


def autocorrelations(data: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Each voxel's AR(1) coefficient: the one that would leave residuals correlated as its are.

    The residuals' own correlation is too low, as the model takes the slowest noise with it.
    """
    volumes, fitting = len(matrix), np.linalg.pinv(matrix)
    residuals = data - matrix @ (fitting @ data)
    lagged = np.einsum("tv,tv->v", residuals[1:], residuals[:-1])
    found = lagged / np.maximum(np.einsum("tv,tv->v", residuals, residuals), 1e-300)

    leaving = np.eye(volumes) - matrix @ fitting
    lags = np.abs(np.subtract.outer(np.arange(volumes), np.arange(volumes))).ravel()
    powers = AUTOCORRELATIONS[:, None] ** np.arange(volumes)
    covariance, variance = (
        powers @ np.bincount(lags, form.ravel())
        for form in (leaving[:, 1:] @ leaving[:-1], leaving)
    )
    expected = np.maximum.accumulate(covariance / variance)
    return AUTOCORRELATIONS[np.searchsorted((expected[1:] + expected[:-1]) / 2, found)]


def _fit(
    series: Series,
    data: np.ndarray,
    model: Mapping[str, np.ndarray],
    shared: Mapping[str, np.ndarray],
) -> Iterator[tuple[str, Contrast]]:
    """Each tested term's contrast.

    A term's weight beside the others is the same as when it comes last and is orthogonalised to
    them, so one fit serves both orders of two modulators.
    """
    columns = {**model, **shared}
    testable = []
    for name in [PPI] if PPI in model else model:
        others = [column for other, column in columns.items() if other != name]
        roomy = len(data) - len(columns) >= MIN_FREEDOM
        if roomy and design.inflation(columns[name], others) < MAX_INFLATION:
            testable.append(name)
        else:
            logger.warning(f"{series.run.label}: {name} cannot be told from the other regressors.")
    if testable:
        matrix = np.column_stack(list(columns.values()))
        rhos = autocorrelations(data, matrix)
        results = {rho: ARModel(matrix, rho).fit(data[:, rhos == rho]) for rho in np.unique(rhos)}
        for name in testable:
            weights = np.array([float(other == name) for other in columns])
            yield name, compute_contrast(rhos, results, weights)


def _average(parts: list[tuple[Contrast, int]]) -> Contrast:
    total = sum(count for _, count in parts)
    first, *rest = (contrast * (count / total) for contrast, count in parts)
    return sum(rest, first)
