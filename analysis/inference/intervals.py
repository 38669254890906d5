"""Approximate intervals for fitted parameters, from the profile likelihood.

An interval spans every value at which some setting of the other parameters comes within
chi-square(1) / 2 of the best nll. That threshold assumes a smooth likelihood with its peak inside
the bounds, which ``k`` and fits on a bound do not give: ``recover`` measures the real coverage.
"""

from bisect import bisect_left
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtri

from ..data.keys import KEY
from ..data.recordings import Data, Recording, count_actions
from ..jobs import Workers
from ..models.catalogue import ModelName
from ..models.model import Model
from ..models.parameter import Parameter
from .fitting import fitted_models

LEVEL = 0.95


def profile_intervals(
    recorded: Data,
    fits: pd.DataFrame,
    models: Iterable[ModelName] | None = None,
    workers: Workers | None = None,
    jobs: int | None = None,
) -> pd.DataFrame:
    """A row per fit and ``parameter``, with its ``estimate`` and 95% interval, ``low`` to ``high``.

    ``models`` is needed only where ``fits`` holds models of your own.
    """
    rows = (workers or Workers(jobs)).map(
        _intervals, fitted_models(recorded, fits, models), "profiling"
    )
    columns = [*KEY, "model", "parameter", "estimate", "low", "high"]
    return pd.DataFrame([row for own in rows for row in own], columns=columns)


def _intervals(task: tuple[Recording, Model, Mapping[str, Any]]) -> list[dict[str, Any]]:
    recording, model, fitted = task
    blocks = recording.blocks
    ceiling = fitted["nll"] + chdtri(1, 1 - LEVEL) / 2
    parameters = model.parameters(count_actions(blocks))
    found: dict[str, tuple[float, float]] = {}  # each interval narrows the searches that follow

    def end(p: Parameter, outward: np.ndarray, bound: float) -> float:
        """The first of the ``outward`` values beyond which nothing comes under the ceiling."""

        def fails(value: float) -> bool:
            beyond = sorted((np.nextafter(value, bound), bound))
            within = found | {p.name: (beyond[0], beyond[1])}
            return model.fit(blocks, within).nll > ceiling

        return float(np.append(outward, bound)[bisect_left(outward, True, key=fails)])

    distinct = {p: model.distinct(p, blocks) for p in parameters}
    for p in sorted(parameters, key=lambda p: len(distinct[p])):
        values, estimate = distinct[p], model.select(fitted, count_actions(blocks))[p.name]
        below, above = values[values < estimate][::-1], values[values > estimate]
        found[p.name] = (end(p, below, p.low), end(p, above, p.high))
    return [
        recording.key
        | {"model": model.name, "parameter": p.name, "estimate": fitted[p.name]}
        | dict(zip(("low", "high"), found[p.name], strict=True))
        for p in parameters
    ]
