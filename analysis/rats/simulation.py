"""Simulated rats: a learner chooses its own actions through training and a test."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...task.errors import InputError
from ...task.log import Header, microseconds
from ..models import kalman
from ..outputs import staged
from . import schedules
from .days import PRESSED, PROTOCOL, REWARDED, VISITED, Day, Rat, write_day
from .learners import (
    ACTION_SECONDS,
    KALMAN_RULE,
    STEP,
    Box,
    KalmanParameters,
    play_factorized,
    play_kalman,
    play_sequence,
)
from .models import PAPER, find_model
from .steps import PRESS, WAIT

TESTS = ("omission", "zero contingency")
KALMAN = ("kalman", "kalman-drift", "kalman-afresh")
BIAS = -4.0  # for the factorized model: about one press and one visit in 7 s before any learning
MAX_MEMORY, MAX_RATS = 8, 2000
LEVER, FOOD = "left", "food"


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
            return KALMAN_RULE.start((0.0, 0.0))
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


def as_day(index: int, box: Box) -> Day:
    """What happened in the box, as a log would hold it."""
    step, acted = microseconds(STEP), np.flatnonzero(box.actions != WAIT)
    fed = np.flatnonzero(box.rewards)
    times = np.concatenate([acted, fed]) * step
    kinds = np.append(np.where(box.actions[acted] == PRESS, PRESSED, VISITED), 0 * fed + REWARDED)
    order = np.lexsort((kinds, times))
    duration, busy = len(box.actions) * step, microseconds(ACTION_SECONDS)
    levers, outcomes = (LEVER,) * np.count_nonzero(kinds == PRESSED), (FOOD,) * len(fed)
    events = times[order], kinds[order], busy, levers, outcomes
    return Day(f"day-{index + 1}", duration, *events, {LEVER: FOOD})
