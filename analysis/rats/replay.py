"""Feed a model an animal's own events, and read off what it would have done."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...task.errors import InputError
from ...task.log import microseconds
from . import factorized, policy, sequence
from .days import Rat
from .models import Model, Parameters, Timing
from .steps import DIVERGED, Course, acts
from .vectors import LANES

MAX_STEPS = 10_000_000


@dataclass(frozen=True, eq=False)
class Prediction:
    """P(press) and P(magazine) at some steps, as 2 × steps, with their choices' nll.

    If the values diverged, ``nll`` is infinite, and ``diverged`` names the session.
    """

    probabilities: np.ndarray
    nll: float
    diverged: str = ""


@dataclass(frozen=True, eq=False)
class Replay:
    """One animal's record, as the models with one ``memory`` step through it."""

    rat: Rat
    memory: int
    timing: Timing
    course: Course

    @classmethod
    def of(cls, rat: Rat, model: Model, timing: Timing) -> "Replay":
        """Turn the animal's events into the model's steps."""
        length = microseconds(timing.wait if model.memory else timing.step)
        if (steps := sum(day.duration // length for day in rat.days)) > MAX_STEPS:
            raise InputError(
                f"{rat.name} has {steps:,} steps for {model.name}; the limit is {MAX_STEPS:,}. "
                "Use a longer step or fewer days."
            )
        if model.memory:
            return cls(rat, model.memory, timing, sequence.course(rat, timing, model.memory))
        return cls(rat, 0, timing, factorized.course(rat, timing))

    @property
    def choices(self) -> int:
        """How many choices the likelihood covers."""
        return int(np.count_nonzero(self.course.steps.weight))

    def values(self, p: Parameters) -> np.ndarray:
        """The advantages of pressing and of the magazine over waiting, as 2 × steps."""
        return self._learn([p], np.arange(self.course.starts[-1]))[0][0]

    def values_at(self, sets: Sequence[Parameters], rows: np.ndarray) -> np.ndarray:
        """Each set's ``values`` at the steps ``rows``, or NaN if they ever come near diverging."""
        values, squares = self._learn(sets, rows)
        values[~(squares < DIVERGED**2 / 4)] = np.nan
        return values

    def predict(self, p: Parameters, days: Sequence[int] | None = None) -> Prediction:
        """The prediction for the choices of some days, or of all. It is 0 at every other step."""
        values, sample = self.values(p), self.sample(days=days)
        probabilities = np.zeros_like(values)
        if not (sound := np.abs(values).sum(axis=0) < DIVERGED).all():
            day = np.searchsorted(self.course.starts, sound.argmin(), "right") - 1
            return Prediction(probabilities, np.inf, self.rat.days[day].session)
        odds = p.beta * values.take(sample.rows, 1) + [[p.press_bias], [p.visit_bias]]
        probabilities[:, sample.rows], nll = sample.predict(odds)
        return Prediction(probabilities, nll.sum())

    def sample(self, size: int = MAX_STEPS, days: Sequence[int] | None = None) -> "Sample":
        """The choices of some days, or ``size`` of each kind that stand for them all."""
        return Sample(self, *self.course.sample(size, days))

    def _learn(self, sets: Sequence[Parameters], rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        steps, starts = self.course.steps, self.course.starts
        out, squares = np.empty((len(sets), 2, len(rows))), np.zeros(len(sets) + LANES)
        if self.memory:  # within a fit's bounds, its values cannot diverge
            for p, own in zip(sets, out, strict=True):
                sequence.replay(steps, starts, p, rows, own)
            return out, squares[: len(sets)]
        lanes = np.zeros((4, len(squares)))
        for lane, p in enumerate(sets):
            lanes[:, lane] = p.alpha, p.cost, *factorized.per_step(p, self.timing.step)
        for first in range(0, len(sets), LANES):
            part = slice(first, first + LANES)
            factorized.replay(steps, starts, lanes[:, part].copy(), rows, out[part], squares[part])
        return out, squares[: len(sets)]


@dataclass(frozen=True, eq=False)
class Sample:
    """The choices at the steps ``rows``. Each stands for ``weight`` of them."""

    replay: Replay
    rows: np.ndarray
    weight: np.ndarray

    @cached_property
    def actions(self) -> np.ndarray:
        """What the animal chose."""
        return self.replay.course.steps.action[self.rows]

    @cached_property
    def acts(self) -> np.ndarray:
        """1 at each press and at each entry to the magazine, as 2 × choices."""
        return acts(self.actions)

    def predict(self, odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """P(press) and P(magazine) from their log ``odds``, and each choice's weighted nll."""
        out = np.empty((3, len(self.rows)))
        policy.predict(odds, self.actions, self.rows >= self.replay.course.lever_from, out)
        return out[:2], -self.weight * np.log(out[2])

    def push(self, chances: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """The weighted ``chances``' slopes, from those of their log odds, as ... × 2 × choices."""
        out, shape = np.empty(slopes.shape), (np.prod(slopes.shape[:-2]), 2, len(self.rows))
        policy.push(chances, self.weight, slopes.reshape(shape), out.reshape(shape))
        return out
