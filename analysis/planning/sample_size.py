"""Power: how many participants a protocol needs to show the effect of degradation."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ...task.errors import InputError
from ...task.protocol import load_protocol
from ..behaviour.hypotheses import scores
from ..behaviour.measures import samples
from ..jobs import Workers
from ..models.catalogue import ModelName
from .population import Fits, Population, population
from .simulation import MAX_PARTICIPANTS

MEASURES = ("presses", "share")  # no model says how people rate, so ratings are left out
MIN_POOL = 20
MAX_SIZE = 300
STUDIES = 4000
BATCH = 100


class Power(NamedTuple):
    """What ``power`` found.

    ``curve`` has the ``power`` for each measure and number of ``participants``. ``summary`` has
    each measure's mean ``difference`` (contingent less degraded), its ``effect_size`` (Cohen's dz),
    and the participants ``needed``, which is missing where 300 are not enough.
    """

    curve: pd.DataFrame
    summary: pd.DataFrame


def power(
    protocol: str | Path = "exp1",
    model: ModelName | None = None,
    seed: int = 1,
    *,
    fits: Fits = None,
    pressing: str = "steady",
    pool: int = 2000,
    target: float = 0.8,
    alpha: float = 0.05,
    workers: Workers | None = None,
    jobs: int | None = None,
) -> Power:
    """Simulate a ``pool`` of people, draw studies from it, and run the report's paired t-test.

    Parameters are drawn from ``fits``, by default those of the model with the best BIC. With no
    fits they are spread around the defaults, by default ``kalman``'s. A study succeeds if its
    two-tailed p is under ``alpha`` and the contingent action is the one pressed more.
    """
    if not MIN_POOL <= pool <= MAX_PARTICIPANTS:
        raise InputError(
            f"pool is {pool:,}; it must be between {MIN_POOL} and {MAX_PARTICIPANTS:,}."
        )
    for name, value in (("target", target), ("alpha", alpha)):
        if not 0 < value < 1:
            raise InputError(f"{name} is {value:g}; it must lie between 0 and 1.")
    people = population(load_protocol(protocol), model, fits, pressing, seed)
    batches = [range(first, min(first + BATCH, pool)) for first in range(0, pool, BATCH)]
    table = pd.concat(
        (workers or Workers(jobs)).map(partial(_scores, people), batches, "simulating")
    )
    if table.empty or table.columns.empty:
        raise InputError(
            f"{people.protocol.name} has no contingent and degraded action to compare."
        )

    curves, rows = [], []
    for design, measure in zip(*map(table.columns.get_level_values, (0, 1)), strict=True):
        values, key = (
            table[design][measure].dropna().to_numpy(),
            {"design": design, "measure": measure},
        )
        curve = _curve(values, alpha, np.random.default_rng(seed))
        curves.append(curve.assign(**key))
        needed = curve["participants"][curve["power"] >= target].min()
        size = values.mean() / values.std() if values.std() else np.nan
        rows.append(key | {"difference": values.mean(), "effect_size": size, "needed": needed})
    summary = pd.DataFrame(rows).astype({"needed": "Int64"})
    summary = summary.assign(model=people.model.name, target=target, alpha=alpha)
    return Power(pd.concat(curves, ignore_index=True), summary)


def _scores(people: Population, indices: range) -> pd.DataFrame:
    found = samples([people.person(index) for index in indices])
    return pd.concat({s.design: scores(s).filter(MEASURES) for s in found}, axis=1)


def _curve(values: np.ndarray, alpha: float, rng: np.random.Generator) -> pd.DataFrame:
    """Each study adds one participant at a time, and is tested at each size."""
    drawn, sizes = rng.choice(values, (STUDIES, MAX_SIZE)), np.arange(2, MAX_SIZE + 1)
    means = drawn.cumsum(axis=1)[:, 1:] / sizes
    variances = np.maximum((drawn**2).cumsum(axis=1)[:, 1:] - sizes * means**2, 0) / (sizes - 1)
    found = means > stdtrit(sizes - 1, 1 - alpha / 2) * np.sqrt(variances / sizes)
    return pd.DataFrame({"participants": sizes, "power": found.mean(axis=0)})
