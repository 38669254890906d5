"""Close the loop: learners choose their own actions through training and a test."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...task.errors import InputError
from ...task.log import Header, microseconds
from ..jobs import Workers
from ..models import kalman
from ..outputs import staged
from ..statistics import ALPHA, holm, paired_t
from . import schedules
from .days import PRESSED, PROTOCOL, REWARDED, VISITED, Day, Rat, write_day
from .learners import (
    ACTION_SECONDS,
    STEP,
    Box,
    KalmanParameters,
    play_factorized,
    play_kalman,
    play_sequence,
)
from .models import DEFAULT_MODELS, PAPER, find_model
from .steps import PRESS, WAIT

TESTS = ("omission", "zero contingency")
KALMAN = ("kalman", "kalman-drift", "kalman-afresh")
LEARNING_RATES = (0.4, 0.1, 0.01, 0.001)
BIAS = -4.0  # for the factorized model: about one press and one visit in 7 s before any learning
MAX_MEMORY, MAX_RATS = 8, 2000


class DivergedError(InputError):
    """A learner's values ran away."""


@dataclass(frozen=True)
class Learner:
    """A model with its parameters, ready to play."""

    name: str
    parameters: Any

    @classmethod
    def named(cls, name: str, values: Mapping[str, float]) -> "Learner":
        """The learner with its default parameters, but for ``values``."""
        if name in KALMAN:
            drift = kalman.DRIFT.default if name == "kalman-drift" else 0.0
            merged = KalmanParameters(drift=drift)._asdict() | dict(values)
            sound = np.isfinite(list(merged.values())).all() and merged["nu"] > 0 <= merged["drift"]
            if len(merged) > len(KalmanParameters._fields) or not sound:
                raise InputError(f"{name} has nu (above 0), drift (from 0), tau and bias.")
            return cls(name, KalmanParameters(*map(float, merged.values())))
        model = find_model(name)
        if model.memory > MAX_MEMORY:
            raise InputError(f"a simulated rat holds at most {MAX_MEMORY} events; {name} has more.")
        slow = model.biased and not model.memory
        biases = dict.fromkeys(("press_bias", "visit_bias"), BIAS) if slow else {}
        return cls(name, model.parameters(biases | dict(values)))

    def naive(self) -> Any:
        """What it knows before the first day."""
        if self.name in KALMAN:
            return kalman.start(())
        memory = find_model(self.name).memory
        return np.zeros((5**memory if memory else 4, 4))

    def play(
        self, learnt: Any, schedule: schedules.Schedule, rng: np.random.Generator
    ) -> tuple[Box, Any]:
        """One day, and what it knows afterwards."""
        steps, p = len(schedule.lengths), self.parameters
        box = Box(schedule, rng.random(steps), np.full(steps, WAIT), np.zeros(steps, bool))
        if self.name in KALMAN:
            return box, play_kalman(box, self.naive() if "afresh" in self.name else learnt, p)
        learnt = learnt.copy()
        if find_model(self.name).memory:
            wait, forget = round(PAPER.wait / STEP), round(PAPER.forget / STEP)
            diverged = play_sequence(box, learnt, p, wait, forget)
        else:
            diverged = play_factorized(box, learnt, p)
        if diverged:
            raise DivergedError(f"{self.name}'s values diverge at alpha {p.alpha:g}; lower it.")
        return box, learnt


@dataclass(frozen=True, eq=False)
class Life:
    """A simulated rat's training, its test, and the same last day had training gone on."""

    name: str
    test: str
    programs: list[str]
    days: list[Day]
    control: Day

    @property
    def rat(self) -> Rat:
        """The animal, as its logs would give it."""
        return Rat(self.name, self.test, tuple(self.days), test_days=1)


def lives(
    learner: Learner, rats: int, seed: int, window: float = schedules.OMISSION_SECONDS
) -> Iterator[Life]:
    """Rats in pairs: one is tested on omission, and the next gets its rewards, yoked."""
    if not 1 <= rats <= MAX_RATS:
        raise InputError(f"rats is {rats}; it must be from 1 to {MAX_RATS:,}.")
    if not 1 <= window <= schedules.DAY_SECONDS:
        raise InputError(f"omission is {window:g}; it must be from 1 to 1,800 seconds.")
    for index in range(rats):
        rng = np.random.default_rng([seed, index])
        programs, days, learnt = [], list[Day](), learner.naive()
        for program, schedule in schedules.training(STEP, rng):
            box, learnt = learner.play(learnt, schedule, rng)
            programs.append(program)
            days.append(as_day(len(days), box))
        if index % 2 == 0:
            test = master = learner.play(learnt, schedules.omission(window, STEP), rng)[0]
        else:
            test = learner.play(learnt, schedules.yoked(master.rewards), rng)[0]
        usual = schedules.variable_interval(schedules.TRAINING_SECONDS[-1], STEP, rng)
        control = as_day(len(days), learner.play(learnt, usual, rng)[0])
        name, condition = f"rat{index + 1:02}", TESTS[index % 2]
        yield Life(
            name, condition, [*programs, condition], [*days, as_day(len(days), test)], control
        )


def simulate_rats(
    out: str | Path,
    model: str = "sequence-1",
    *,
    rats: int = 28,
    seed: int = 1,
    parameters: Mapping[str, float] | None = None,
    omission: float = schedules.OMISSION_SECONDS,
) -> list[Path]:
    """Write ten days of logs under ``out`` for each simulated rat, and list them.

    Odd rats end on omission, with a window of ``omission`` seconds. Each even rat ends on zero
    contingency, yoked to the one before. ``parameters`` replace the defaults that they name.
    """
    learner, paths = Learner.named(model, parameters or {}), []
    about = {"model": model, "parameters": learner.parameters._asdict(), "omission": omission}
    with staged(out, replace=False) as folder:
        for life in lives(learner, rats, seed, omission):
            for program, day in zip(life.programs, life.days, strict=True):
                own = {"group": life.test, "program": program, "test": day is life.days[-1]}
                header = Header(
                    life.name,
                    PROTOCOL,
                    day.session,
                    origin="simulation",
                    species="rat",
                    blocks=1,
                    seed=seed,
                    about=about | own | {"action_seconds": ACTION_SECONDS},
                )
                write_day(folder, header, day)
                paths.append(header.path(Path(out)))
    return paths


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


def as_day(index: int, box: Box) -> Day:
    """What happened in the box, as a log would hold it."""
    step, acted = microseconds(STEP), np.flatnonzero(box.actions != WAIT)
    fed = np.flatnonzero(box.rewards)
    times = np.concatenate([acted, fed]) * step
    kinds = np.append(np.where(box.actions[acted] == PRESS, PRESSED, VISITED), 0 * fed + REWARDED)
    order = np.lexsort((kinds, times))
    duration, busy = len(box.actions) * step, microseconds(ACTION_SECONDS)
    return Day(f"day-{index + 1}", duration, times[order], kinds[order], busy)
