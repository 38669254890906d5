"""One participant's first-level models, on nilearn."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
from nilearn.glm import Contrast, compute_contrast
from nilearn.glm.first_level import mean_scaling, run_glm
from nilearn.masking import apply_mask

from ...task.errors import InputError
from . import design
from .images import Series, load, read_mask, reading
from .regions import PPI, eigenvariate, interaction

MAX_INFLATION = 1e8  # past this, a regressor is a mix of the others
MIN_FREEDOM = 5
MAX_PERMUTATIONS = 1_000_000
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    """How ``glm`` runs.

    Attributes
    ----------
    smoothing
        The kernel's full width at half maximum, in mm.
    space
        fMRIPrep's output space. By default the only one, or else MNI152NLin2009cAsym.
    slice_time
        When in its TR a volume was sampled, from 0 to 1. By default the sidecar's ``StartTime``,
        or else 0.5.
    mask
        An image that confines the group test of the modulators.
    regions, ppi
        Masks whose time series are wanted, and the mask of the interaction's seed.
    one_sided
        Test for positive effects alone.
    """

    smoothing: float = 8.0
    space: str | None = None
    slice_time: float | None = None
    mask: Path | None = None
    regions: tuple[Path, ...] = ()
    ppi: Path | None = None
    one_sided: bool = False
    permutations: int = 5000
    seed: int = 1

    def __post_init__(self) -> None:
        for name, low, high in (
            ("smoothing", 0, 50),
            ("slice_time", 0, 1),
            ("permutations", 100, MAX_PERMUTATIONS),
            ("seed", 0, 2**32 - 1),
        ):
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise InputError(f"{name} is {value:,}; it must be between {low} and {high:,}.")


@dataclass(frozen=True, eq=False)
class FirstLevel:
    """A participant's estimates at the voxels of ``brain``, and two tables for each run."""

    brain: np.ndarray
    contrasts: dict[str, Contrast]
    designs: list[pd.DataFrame]
    regions: list[pd.DataFrame]


def fit_first_level(
    runs: Sequence[Series], smoothing: float, regions: Mapping[str, np.ndarray], seed: str | None
) -> FirstLevel:
    """Fit each run, and average the runs' effects by how many events each holds.

    ``regions`` holds masks on the images' grid, and ``seed`` names the interaction's among them.
    """
    grid = load(runs[0].mask)
    brain = np.logical_and.reduce([read_mask(series.mask, grid) for series in runs])
    smoothed = [_read_bold(series, brain, smoothing) for series in runs]
    brain[brain] = varies = np.logical_and.reduce([np.ptp(data, axis=0) > 0 for data in smoothed])
    if not varies.any():
        raise InputError(f"{runs[0].bold}: no voxel of the brain changes over time.")
    estimates, designs, extracted = defaultdict(list), [], []
    for series in runs:
        data, times = mean_scaling(smoothed.pop(0).compress(varies, axis=1))[0], series.times
        nuisance = {name: m - m.mean() for name, m in series.motion.items() if np.ptp(m)}
        nuisance |= design.drifts(times)
        signals = {}
        for name, region in regions.items():
            if not (inside := region[brain]).any():
                raise InputError(f"the region {name} lies outside the brain in {series.mask}.")
            signals[name] = eigenvariate(design.residual(data[:, inside], nuisance.values()))

        conditions = design.conditions(series.run)
        shared = design.regressors(conditions, times) | nuisance
        tested = design.regressors(design.modulators(series.run), times)
        models = [{n: tested[n] for n in model if n in tested} for model in design.MODELS]
        if seed:
            models.append(interaction(signals[seed], design.block_conditions(series.run), times))
        for model in filter(None, models):
            for name, contrast in _fit(series, data, model, shared):
                estimates[name].append((contrast, len(conditions["event"].onsets)))
        columns = {name: column for model in models for name, column in model.items()}
        designs.append(pd.DataFrame({"time": times} | columns | shared))
        extracted.append(pd.DataFrame({"time": times} | signals))
    contrasts = {name: _average(parts) for name, parts in estimates.items()}
    return FirstLevel(brain, contrasts, designs, extracted)


def _read_bold(series: Series, brain: np.ndarray, smoothing: float) -> np.ndarray:
    """Smoothed volumes × voxels."""
    image = load(series.bold)
    mask = nibabel.Nifti1Image(brain.astype(np.uint8), image.affine)
    with reading(series.bold):
        data = apply_mask(image, mask, smoothing_fwhm=smoothing or None)[series.skipped :]
    if np.median(data[0]) < 1:
        raise InputError(
            f"{series.bold} has a median of {np.median(data[0]):.3g} in the brain. It must keep "
            "the scanner's intensities, as effects are in per cent of the mean."
        )
    return np.asarray(data)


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
        labels, results = run_glm(data, np.column_stack(list(columns.values())), "ar1")
        for name in testable:
            weights = np.array([float(other == name) for other in columns])
            yield name, compute_contrast(labels, results, weights)


def _average(parts: list[tuple[Contrast, int]]) -> Contrast:
    total = sum(count for _, count in parts)
    first, *rest = (contrast * (count / total) for contrast, count in parts)
    return sum(rest, first)
