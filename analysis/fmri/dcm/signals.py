"""One visit's images and events, as the arrays that a fit takes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, orth

from ....task.errors import InputError
from .. import design
from ..images import Series, read_brain
from ..regions import BINS, region_signals
from ..runs import Run
from ..timing import TR_TOLERANCE
from .network import EVENTS


class Signals(NamedTuple):
    """The arguments of ``fit_dcm`` that all models share."""

    y: np.ndarray
    u: np.ndarray
    tr: float
    confounds: np.ndarray
    delays: np.ndarray
    starts: Sequence[int]


def read_signals(
    runs: Sequence[Series],
    regions: Mapping[str, np.ndarray],
    inputs: Sequence[str],
    smoothing: float,
) -> Signals:
    """Join a visit's runs. Each has its own confounds: motion, drift, and the conditions."""
    first = runs[0]
    for series in runs:
        if abs(series.tr / first.tr - 1) > TR_TOLERANCE:
            raise InputError(f"{first.bold} and {series.bold} differ in TR, and cannot be joined.")
    brain, images = read_brain(runs, smoothing, np.any(list(regions.values()), axis=0))
    y, confounds = [], []
    for series, data in zip(runs, images, strict=True):
        conditions = design.conditions(series.run)
        if set(inputs) & set(EVENTS):  # these events are then the models' to explain
            conditions = {n: conditions[n] for n in ("signal", "rating_period", "unfinished_block")}
        columns = (design.regressors(conditions, series.times) | series.nuisance).values()
        signals = region_signals(series, data, brain, regions, columns)
        y.append(np.column_stack(list(signals.values())))
        confounds.append(orth(np.column_stack([c / np.linalg.norm(c) for c in columns])))
    spans = [(series.run, series.skipped, len(series.times), series.tr) for series in runs]
    delay = np.clip(first.times[0] - first.skipped * first.tr, 0, first.tr)
    starts = np.cumsum([0, *map(len, y[:-1])]).tolist()
    u, delays = bin_inputs(spans, inputs), np.full(len(regions), delay)
    return Signals(np.vstack(y), u, first.tr, block_diag(*confounds), delays, starts)


def trains(run: Run) -> dict[str, design.Train]:
    """The inputs that a run has."""
    events = {"press": design.presses(run), "outcome": design.beside_presses(run)["outcome"]}
    return design.modulators(run) | {n: train for n, train in events.items() if len(train.onsets)}


def bin_inputs(spans: Sequence[tuple[Run, int, int, float]], names: Sequence[str]) -> np.ndarray:
    """Bins × inputs, for each run from its first volume, for so many volumes, at its TR.

    An event's area is its modulator, in standard deviations over all these runs' events.
    """
    own = [trains(run) for run, *_ in spans]
    binned = [np.zeros((BINS * volumes, len(names))) for _, _, volumes, _ in spans]
    for column, name in enumerate(names):
        having = [index for index, each in enumerate(own) if name in each]
        for index in having:
            heights = np.concatenate([own[each][name].heights for each in having])
            (_, first, _, tr), train, u = spans[index], own[index][name], binned[index]
            bins = np.floor(BINS * (train.onsets / tr - first) + 0.5).astype(int)
            inside, areas = (bins >= 0) & (bins < len(u)), train.heights / (heights.std() or 1)
            u[:, column] = np.bincount(bins[inside], areas[inside], len(u)) * BINS / tr
    return np.vstack(binned)
