"""The paper's ten days: magazine training, pressing on a thinning schedule, and a test.

The rules themselves are the task's, in ``task/rules.py``.
"""

from typing import NamedTuple

import numpy as np

from ...task import rules
from .models import inlined

FREE, INTERVAL, OMISSION = range(3)
DAY_SECONDS, BLOCK_SECONDS = 1800, 300  # rates are reported in blocks
MAGAZINE_DAYS, MAGAZINE_SECONDS = 2, 60
TRAINING_SECONDS = (0, 7.5, 15, 30, 60, 60, 60)  # each day's mean interval; 0 rewards every press
OMISSION_SECONDS = 20


class Schedule(NamedTuple):
    """One day's rule, in time steps."""

    kind: int
    lever: bool
    lengths: np.ndarray  # the interval that would begin at each step; for FREE, 1 at each reward


@inlined
def deliver(schedule: Schedule, due: int, step: int, pressed: bool) -> tuple[bool, int]:
    """Whether this step brings a reward, and when the next is due. ``lengths[0]`` is the first."""
    if schedule.kind == FREE:
        return rules.yoked(due, schedule.lengths[step] > 0)
    if schedule.kind == INTERVAL:
        return rules.interval(step, due, pressed, schedule.lengths[step])
    return rules.omission(step, due, pressed, schedule.lengths[step])


def magazine_training(step: float, rng: np.random.Generator) -> Schedule:
    """Free rewards at random, with no lever."""
    rewards = rng.random(_steps(step)) < step / MAGAZINE_SECONDS
    return Schedule(FREE, False, rewards.astype(np.int64))


def variable_interval(mean: float, step: float, rng: np.random.Generator) -> Schedule:
    """The first press after a random interval is rewarded, and starts the next interval."""
    lengths = np.rint(rng.exponential(mean / step, _steps(step)))
    return Schedule(INTERVAL, True, lengths.astype(np.int64))


def omission(seconds: float, step: float) -> Schedule:
    """A reward for each spell of ``seconds`` with no press."""
    return Schedule(OMISSION, True, np.full(_steps(step), round(seconds / step), np.int64))


def yoked(rewards: np.ndarray) -> Schedule:
    """Zero contingency: another animal's rewards, step for step, whatever this one does."""
    return Schedule(FREE, True, rewards.astype(np.int64))


def training(step: float, rng: np.random.Generator) -> list[tuple[str, Schedule]]:
    """The days before the test, each with its name."""
    return [("magazine", magazine_training(step, rng)) for _ in range(MAGAZINE_DAYS)] + [
        (f"VI {mean:g}" if mean else "every press", variable_interval(mean, step, rng))
        for mean in TRAINING_SECONDS
    ]


def _steps(step: float) -> int:
    return round(DAY_SECONDS / step)
