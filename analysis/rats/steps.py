"""An animal's record as the steps that SARSA learns from, and what both models share."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .days import PRESSED, REWARDED, VISITED, Day
from .models import inlined

PRESS, VISIT, EAT, WAIT = range(4)
# Each action but waiting is also an event: a lever press, or a visit to an empty or a rewarded
# magazine. A reward's delivery is the fourth.
EVENTS = ("LP", "ME", "MR", "RD")
RD = 3
DIVERGED = 1e6  # a value past this, when a meal is worth 1, has run away


class Steps(NamedTuple):
    """Steps in order of time, with one entry each. Times are microseconds into the day."""

    time: np.ndarray
    action: np.ndarray
    food: np.ndarray  # a reward waits, so going to the magazine is eating
    weight: np.ndarray  # how many choices the step stands for: 1 or 0, and more in a sample
    cue: np.ndarray  # what the model needs to know its state; see each model


@dataclass(frozen=True, eq=False)
class Course:
    """All of an animal's steps. Day ``d`` runs from ``starts[d]`` to ``starts[d + 1]``."""

    steps: Steps
    starts: np.ndarray
    lever_from: int  # the first step of the first day with a press

    def day(self, index: int) -> slice:
        """The steps of one day."""
        return slice(self.starts[index], self.starts[index + 1])

    def sample(self, size: int, day: int | None = None) -> tuple[np.ndarray, "Course"]:
        """Up to ``size`` actions and as many waits, evenly spread, and weighted to stand for all.

        Returns their positions, and the course of those steps alone.
        """
        span = slice(0, self.starts[-1]) if day is None else self.day(day)
        waited, weight = self.steps.action[span] == WAIT, np.zeros_like(self.steps.weight)
        for kind in (waited, ~waited):
            rows = span.start + np.flatnonzero(kind & (self.steps.weight[span] > 0))
            picked = rows[np.linspace(0, len(rows) - 1, min(size, len(rows))).astype(int)]
            weight[picked] = len(rows) / max(len(picked), 1)
        rows = np.flatnonzero(weight)
        steps = Steps(*(column[rows] for column in self.steps._replace(weight=weight)))
        lever_from = int(np.searchsorted(rows, self.lever_from))
        return rows, Course(steps, np.searchsorted(rows, self.starts), lever_from)


def join(days: list[Steps]) -> Course:
    """Put days end to end."""
    starts = np.cumsum([0, *(len(day.time) for day in days)])
    lever = [*((day.action == PRESS).any() for day in days), True].index(True)
    steps = Steps(*map(np.concatenate, zip(*days, strict=True)))
    return Course(steps, starts, int(starts[lever]))


def with_waits(day: Day, waits: np.ndarray) -> tuple[np.ndarray, ...]:
    """Merge a day's actions with waits at the given times, which come first at a tie.

    Returns each step's time, its action, whether food waits, and the rewards delivered before it.
    """
    acted = day.kinds != REWARDED
    time = np.concatenate([waits, day.times[acted]])
    kind = np.concatenate([np.full(len(waits), -1), day.kinds[acted]])
    order = np.argsort(time, kind="stable")
    time, kind = time[order], kind[order]
    delivered = np.searchsorted(day.of(REWARDED), time)
    collected = np.maximum.accumulate(np.where(kind == VISITED, delivered, 0))
    food = delivered > np.append(0, collected)[:-1]
    action = np.select(
        [kind == PRESSED, kind == VISITED], [PRESS, np.where(food, EAT, VISIT)], WAIT
    )
    return time, action.astype(np.int8), food, delivered


@inlined
def td_error(cost: float, action: int, value: float, discounted_next: float) -> float:
    """SARSA's surprise about an action: δ = r + γ Q(s', a') − Q(s, a)."""
    reward = 1.0 if action == EAT else cost if action == PRESS else 0.0
    return reward + discounted_next - value


@inlined
def magazine(food: bool) -> int:
    """The action that going to the magazine is."""
    return EAT if food else VISIT
