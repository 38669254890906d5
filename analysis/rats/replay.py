"""Feed a model an animal's own events, and read off what it would have done."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...task.errors import InputError
from ...task.log import microseconds
from . import factorized, policy, sequence
from .days import Rat
from .models import Model, Parameters, Timing
from .steps import Course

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
    """One animal's record, as one model steps through it."""

    rat: Rat
    model: Model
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
            return cls(rat, model, timing, sequence.course(rat, timing, model.memory))
        return cls(rat, model, timing, factorized.course(rat, timing))

    @property
    def choices(self) -> int:
        """How many choices the likelihood covers."""
        return int(np.count_nonzero(self.course.steps.weight))

    def values(self, p: Parameters) -> np.ndarray:
        """The advantages of pressing and of the magazine over waiting, as 2 × steps."""
        return self.values_at([p])[0]

    def values_at(self, sets: Sequence[Parameters], out: np.ndarray | None = None) -> np.ndarray:
        """The ``values`` for each set of parameters, which is quicker than one at a time."""
        steps, starts, lanes = self.course.steps, self.course.starts, factorized.LANES
        out = np.empty((len(sets), 2, starts[-1])) if out is None else out
        if self.model.memory:
            for p, own in zip(sets, out, strict=True):
                sequence.replay(steps, starts, p, own)
        else:
            for first in range(0, len(sets), lanes):
                filled = (tuple(sets[first:]) * lanes)[:lanes]
                factorized.replay(steps, starts, filled, self.timing.step, out[first:][:lanes])
        return out

    def predict(
        self, p: Parameters, day: int | None = None, values: np.ndarray | None = None
    ) -> Prediction:
        """The prediction for one day, after learning from those before it, or for all days."""
        course = self.course
        rows = slice(0, course.starts[-1]) if day is None else course.day(day)
        out = np.zeros((2, rows.stop - rows.start))
        values = self.values(p) if values is None else values
        nll, step = policy.predict(course.steps, course.lever_from, p, values, rows.start, out)
        if step < 0:
            return Prediction(out, nll)
        session = self.rat.days[np.searchsorted(course.starts, step, "right") - 1].session
        return Prediction(out, nll, session)

    def held(self, p: Parameters, rows: np.ndarray, sample: Course) -> "Held":
        """A ``sample`` of the steps, after learning with the alpha, gamma and trace of ``p``."""
        free, costly = self.values_at([p._replace(cost=cost) for cost in (0.0, 1.0)]).take(rows, 2)
        return Held(self.rat, self.model, self.timing, sample, free, costly - free)


@dataclass(frozen=True, eq=False)
class Held(Replay):
    """A replay that need not learn again, since values are linear in a press's cost."""

    at_no_cost: np.ndarray
    per_cost: np.ndarray

    def values_at(self, sets: Sequence[Parameters], out: np.ndarray | None = None) -> np.ndarray:
        """The advantages at each set's cost."""
        costs = np.multiply.outer([p.cost for p in sets], self.per_cost)
        return np.add(self.at_no_cost, costs, out=out)
