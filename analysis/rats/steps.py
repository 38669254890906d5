"""An animal's record as the steps that SARSA learns from, and what both models share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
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
SOON = 15  # steps after an action, in which another is likely


class Steps(NamedTuple):
    """Steps in order of time, with one entry each. Times are microseconds into the day."""

    time: np.ndarray
    action: np.ndarray
    food: np.ndarray  # a reward waits, so going to the magazine is eating
    weight: np.ndarray  # 1 if the step is a choice, and 0 if it is only learnt from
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

    def sample(self, size: int, days: Sequence[int] | None) -> tuple[np.ndarray, np.ndarray]:
        """The choices of some days, or of all, with the number that each stands for.

        At most ``size`` are kept of each of three kinds, evenly spread: actions, waits at which an
        action is likely, and other waits.
        """
        chosen = self.steps.weight > 0
        if days is not None:
            chosen &= np.repeat(np.isin(range(len(self.starts) - 1), days), np.diff(self.starts))
        rows = np.flatnonzero(chosen)
        if len(rows) <= size:
            return rows, np.ones(len(rows))
        kinds, weight = self._kinds[rows], np.zeros(len(rows))
        for own in (np.flatnonzero(kinds == kind) for kind in range(3)):
            picked = own[np.linspace(0, len(own) - 1, min(size, len(own))).astype(int)]
            weight[picked] = len(own) / max(len(picked), 1)
        return rows[weight > 0], weight[weight > 0]

    @cached_property
    def _kinds(self) -> np.ndarray:
        acted, index = self.steps.action != WAIT, np.arange(self.starts[-1])
        likely = self.steps.food | (index - np.maximum.accumulate(acted * index) <= SOON)
        return np.select([acted, likely], [0, 1], 2).astype(np.int8)


def acts(actions: np.ndarray) -> np.ndarray:
    """1 at each press and at each entry to the magazine, as 2 × steps."""
    return np.array([actions == PRESS, (actions == VISIT) | (actions == EAT)], float)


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
    reward = 1.0 * (action == EAT) + 1.0 * (action == PRESS) * cost
    return reward + discounted_next - value


@inlined
def magazine(food: bool) -> int:
    """The action that going to the magazine is."""
    return EAT if food else VISIT
