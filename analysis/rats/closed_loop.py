"""Close the loop: find which learners press less under omission and under zero contingency."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from ...task.log import microseconds
from ..behaviour.statistics import ALPHA, holm, paired_t
from ..jobs import Workers
from . import schedules
from .days import PRESSED, REWARDED
from .models import DEFAULT_MODELS
from .simulation import KALMAN, DivergedError, Learner, lives

LEARNING_RATES = (0.4, 0.1, 0.01, 0.001)


def close_the_loop(
    models: Sequence[str] = DEFAULT_MODELS + KALMAN,
    *,
    learning_rates: Sequence[float] = LEARNING_RATES,
    parameters: Mapping[str, float] | None = None,
    rats: int = 100,
    seed: int = 1,
    omission: float = schedules.OMISSION_SECONDS,
    jobs: int | None = None,
) -> pd.DataFrame:
    """Put each learner through the schedules, the SARSA ones at each of ``learning_rates``.

    ``parameters`` replace the defaults that they name, and every learner must have them.

    Returns
    -------
    A row per learner, rat and 5 min block of the test: ``presses`` and ``rewards`` per minute, and
    the same rat's ``control_presses`` had VI 60 gone on. A learner whose values ran away has one
    row, with ``diverged`` set.
    """
    values, learners = dict(parameters or {}), {}
    for name in models:
        if name in KALMAN:
            learners[name] = Learner.named(name, values)
            continue
        for rate in [values["alpha"]] if "alpha" in values else learning_rates:
            learners[f"{name}, alpha {rate:g}"] = Learner.named(name, values | {"alpha": rate})
    play = partial(_test_rates, rats=rats, seed=seed, window=omission)
    rows = Workers(jobs).map(play, learners.items(), "closed loop")
    names = "learner omission diverged test rat block presses control_presses rewards"
    return pd.DataFrame(chain(*rows), columns=names.split())


def verdicts(loop: pd.DataFrame) -> pd.DataFrame:
    """Which learners press less in each test than the same rats do on one more day of VI 60.

    ``change`` is in percent, with its 95% interval. ``p`` is from a paired t test, with Holm's
    correction over the whole table.
    """
    rows: list[dict[Any, Any]] = []
    for learner, own in loop.groupby("learner", sort=False):
        if own["diverged"].any():
            rows.append({"learner": learner, "test": "both", "verdict": "values diverge"})
        for test, blocks in own.groupby("test", sort=False):
            rats = blocks.groupby("rat")[["presses", "control_presses", "rewards"]].mean()
            t, usual = paired_t(rats["presses"] - rats["control_presses"]), rats["control_presses"]
            percent = 100 / usual.mean() if usual.any() else np.nan
            rows.append(
                {"learner": learner, "test": test, "rats": len(rats), **rats.mean().to_dict()}
                | {"change": t.estimate * percent, "change_low": t.estimate_low * percent}
                | {"change_high": t.estimate_high * percent, "p": t.p}
            )
    names = "learner test rats control_presses presses rewards change change_low change_high p"
    table = pd.DataFrame(rows, columns=[*names.split(), "verdict"]).astype({"rats": "Int64"})
    table["p"] = holm(table["p"].astype(float))
    direction = np.where(table["change"] < 0, "presses less", "presses more")
    found = pd.Series(np.where(table["p"] < ALPHA, direction, "no clear change"))
    return table.assign(verdict=table["verdict"].astype(object).combine_first(found))


def _test_rates(
    task: tuple[str, Learner], rats: int, seed: int, window: float
) -> list[dict[str, object]]:
    label, learner = task
    key: dict[str, object] = {"learner": label, "omission": window, "diverged": False}
    edges = np.arange(0, schedules.DAY_SECONDS + 1, schedules.BLOCK_SECONDS) * microseconds(1)
    rows = []
    try:
        for life in lives(learner, rats, seed, window):
            series = life.days[-1].of(PRESSED), life.control.of(PRESSED), life.days[-1].of(REWARDED)
            counts = np.transpose([np.histogram(times, edges)[0] for times in series])
            rows += [
                key
                | {"test": life.test, "rat": life.name, "block": block}
                | dict(zip(("presses", "control_presses", "rewards"), rates, strict=True))
                for block, rates in enumerate(counts * 60 / schedules.BLOCK_SECONDS, 1)
            ]
    except DivergedError:
        return [key | {"diverged": True}]
    return rows
