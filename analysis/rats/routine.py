"""The pooled models, with what a rat's habit has that a person's lacks.

A rat leaves the lever to look in the magazine, stops to eat, fills up, and changes from day to day.
Beliefs follow rewards and days too, so without these terms they would pass for learning.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy.signal import lfilter

from ...task.conditions import Conditions
from ...task.log import MICROSECONDS
from ..data.recordings import Block, Recording
from ..models.parameter import Parameter
from ..models.parts import Part, Rows
from ..models.pooled.habit import MICROTICK, TICK
from ..models.pooled.model import PooledModel

AFTER_REWARD, AFTER_VISIT = (2, 4, 8, 12, 18, 30, 60), (0.3, 1, 3, 8, 16, 40)  # knots, in seconds
# A learner that forgot within seconds would be just one more reaction to the last reward.
SLOW_ALPHA = Parameter("alpha", 1e-5, 0.005, default=5e-4)
WHEN = (
    *(f"reward_{seconds}s" for seconds in AFTER_REWARD[:-1]),
    *(f"visit_{seconds}s" for seconds in AFTER_VISIT[:-1]),
    *("food_waits", "visited", "run", "run_squared", "meals"),
    *("presses_1min", "presses_10min", "presses_yesterday", "day", "first_day"),
)
WHICH = ("stay_visited", "side_1min", "side_10min", "side_yesterday")


@dataclass(frozen=True, eq=False)
class DayBlock(Block):
    """A day as a block, with its visits to the magazine."""

    visit_times: np.ndarray = field(default_factory=partial(np.empty, 0))


@dataclass(frozen=True)
class RatModel(PooledModel):
    """A pooled model with a rat's further habits. It is fitted, and never played."""

    @property
    def shared(self) -> tuple[Parameter, ...]:
        return tuple(SLOW_ALPHA if p.name == SLOW_ALPHA.name else p for p in super().shared)

    def parts(self, plan: Sequence[Conditions]) -> tuple[Part, ...]:
        more = {"timing": (WHEN, _when, (1, 2)), "choice": (WHICH, _which, (2,))}
        return tuple(
            replace(part, habits=part.habits + own[0], rows=partial(_rows, part.rows, *own[1:]))
            if (own := more.get(part.name))
            else part
            for part in super().parts(plan)
        )


def _rows(
    rows: Callable[[Recording], Rows],
    terms: Callable[[Block, Sequence[Block]], list[np.ndarray]],
    levers: Sequence[int],
    rat: Recording,
) -> Rows:
    days, usual = [day for day in rat.blocks if day.conditions.earns], rows(rat)
    more = [
        np.array(np.broadcast_arrays(*terms(day, days[:number])), "f")
        for number, day in enumerate(days)
        if len(day.conditions.earns) in levers
    ]
    return usual._replace(terms=np.vstack([usual.terms, np.hstack(more)]))


def _when(day: Block, before: Sequence[Block]) -> list[np.ndarray]:
    now = np.arange(0, day.conditions.duration * MICROSECONDS - 0.5, MICROTICK)
    pressed, visited, fed = (
        _since(t, now) for t in (day.press_times, _visits(day), day.outcome_times)
    )
    left = np.where(np.isfinite(visited), now - visited * MICROSECONDS, 0)
    run = np.log1p(day.press_times.searchsorted(now) - day.press_times.searchsorted(left))
    rates = [len(own.press_times) / own.conditions.duration for own in before[-1:]]
    return [
        *_knots(fed, AFTER_REWARD),
        *_knots(visited, AFTER_VISIT),
        *(fed < visited, visited < pressed, run, run**2 / 4),
        np.log1p(day.outcome_times.searchsorted(now)) / 2,
        *(np.log(0.01 + _rate(day, 1.0, seconds))[: len(now)] / 2 for seconds in (60, 600)),
        *np.array([np.log(0.01 + sum(rates)) * len(rates), np.log1p(len(before)), not before]),
    ]


def _which(day: Block, before: Sequence[Block]) -> list[np.ndarray]:
    now, sides = day.press_times, 1.0 - 2 * day.press_actions
    visited = _since(_visits(day), now) < _since(now, now)
    choices = [own.press_actions for own in before if len(own.conditions.earns) == 2][-1:]
    leanings = (_rate(day, sides, s) / (_rate(day, 1.0, s) + 1 / s) for s in (60, 600))
    return [
        np.append(0, sides)[:-1] * visited,
        *(leaning[now // MICROTICK] for leaning in leanings),
        np.array(sum((len(own) - 2 * own.sum()) / (len(own) + 1) for own in choices)),
    ]


def _visits(day: Block) -> np.ndarray:
    assert isinstance(day, DayBlock)
    return day.visit_times


def _since(times: np.ndarray, now: np.ndarray) -> np.ndarray:
    """The seconds since the last of some events, which must have come before."""
    return (now - np.append(times, -np.inf)[times.searchsorted(now) - 1]) / MICROSECONDS


def _knots(seconds: np.ndarray, knots: Sequence[float]) -> list[np.ndarray]:
    """Terms that each rise from the knot before and fall to the next. Beyond the last all are 0."""
    return [np.interp(seconds, knots, own) for own in np.eye(len(knots))[:-1]]


def _rate(day: Block, sizes: np.ndarray | float, seconds: float) -> np.ndarray:
    """Presses a second before each tick, with each one's weight fading over ``seconds``."""
    ticks = int(day.conditions.duration / TICK) + 2
    weights = np.broadcast_to(sizes, day.press_times.shape)
    counts = np.bincount(day.press_times // MICROTICK, weights, ticks)
    return lfilter([0, 1 / seconds], [1, -np.exp(-TICK / seconds)], counts)
