"""What a model is: its parameters, and how it scores, fits, plays and traces some blocks."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ...task.conditions import Conditions
from ...task.errors import InputError
from ..data.recordings import Block
from .parameter import Parameter, Values, complete
from .parts import Part
from .pressing import Pressing
from .rule import Rule

Bounds = Mapping[str, tuple[float, float]]
LEFT, RIGHT, WAIT = range(3)  # a step's action; the background takes a wait's place among causes
NO_OUTCOME = -1


@dataclass(frozen=True)
class Fit:
    """Values of a model's parameters, and how well they predict some choices.

    ``spans`` holds the range over which the fit is the same, for a parameter that has one. Any
    other value of an ``undetermined`` parameter would fit as well, so a table leaves it empty.
    """

    nll: float
    n_choices: int
    values: Values
    on_bound: Sequence[str] = ()
    spans: Bounds = field(default_factory=dict)
    undetermined: Sequence[str] = ()

    def row(self, free: int | None = None) -> dict[str, Any]:
        """Its columns in a table of fits. By default, all its values count as ``free``."""
        count = len(self.values) if free is None else free
        row: dict[str, Any] = {"n_choices": self.n_choices, "n_parameters": count}
        row |= {"bic": 2 * self.nll + count * math.log(max(self.n_choices, 1)), "nll": self.nll}
        for name, value in self.values.items():
            row[name] = math.nan if name in self.undetermined else value
            if name in self.spans:
                row[f"{name}_low"], row[f"{name}_high"] = self.spans[name]
        return row | {"on_bound": " ".join(self.on_bound)}


class Played(NamedTuple):
    """What a model did in a block. The arrays are those of ``Block``."""

    press_times: np.ndarray
    press_actions: np.ndarray
    outcome_times: np.ndarray
    outcome_snacks: np.ndarray
    outcome_free: np.ndarray
    ratings: Sequence[float]  # of each action, from 0 at the scale's foot to 1 at its top


class Updates(NamedTuple):
    """What a learner made of some events. NaN stands where it has no such quantity."""

    change: np.ndarray  # in the beliefs: events × causes × outcomes
    expected: np.ndarray  # beforehand: events × outcomes
    covariance: np.ndarray  # the fall in each action's with the background: events × actions


class Trace(NamedTuple):
    """A learner's way through a block. Times are microseconds from the block's start.

    Actions and outcomes are in the order of the block's conditions.
    """

    time: np.ndarray  # of each step
    action: np.ndarray  # LEFT, RIGHT or WAIT
    outcome: np.ndarray  # the one given to the step, or NO_OUTCOME
    outcome_time: np.ndarray
    beliefs: np.ndarray  # at the start and after each step: (steps + 1) × causes × outcomes
    steps: Updates
    presses: Updates  # a row for each of the block's presses, as if no outcome followed it
    outcomes: Updates  # a row for each of the block's outcomes


@dataclass(frozen=True)
class Model(ABC):
    """A way to act in the task, which learns if it has a ``rule``."""

    name: str
    rule: Rule | None = None
    pooled: ClassVar[bool] = False  # whether it can be fitted only to everyone together

    @abstractmethod
    def parameters(self, actions: int = 2) -> tuple[Parameter, ...]:
        """The free parameters in a task with this many actions."""

    @abstractmethod
    def score(self, blocks: Sequence[Block], values: Values) -> Fit:
        """How well these values predict the blocks."""

    def fit(self, blocks: Sequence[Block], within: Bounds | None = None) -> Fit:
        """The values that predict these blocks best. ``within`` narrows some parameters' bounds."""
        raise InputError(f"{self.name} is fitted to everyone together; use fit_pooled.")

    @abstractmethod
    def parts(self, plan: Sequence[Conditions]) -> tuple[Part, ...]:
        """What it explains in blocks like these. Its beliefs are judged on the first part."""

    @property
    def shared(self) -> tuple[Parameter, ...]:
        """The parameters that are no weights. In a pooled fit, everyone shares their values."""
        return self.rule.parameters if self.rule else ()

    def misfit(self, plan: Sequence[Conditions]) -> str:
        """Why it cannot apply to blocks like these, if it cannot."""
        return ""

    def adapted(self, plan: Sequence[Conditions]) -> "Model":
        """The model with the weights that blocks like these determine. It must apply to them."""
        if why := self.misfit(plan):
            raise InputError(f"{self.name} cannot apply to this design: {why}.")
        return self

    def adopt(self, values: Values) -> dict[str, float]:
        """Someone's values from another design, as they would be in this model's."""
        return dict(values)

    def people(self, actions: int = 2) -> tuple[Values, ...]:
        """The values of some real people, where they are known."""
        return ()

    @abstractmethod
    def play(
        self,
        plan: Sequence[Conditions],
        draws: Sequence[np.ndarray],
        values: Values,
        pressing: Pressing,
        rng: np.random.Generator,
    ) -> list[Played]:
        """Play each block against the schedule's ``draws``."""

    @abstractmethod
    def trace(self, blocks: Sequence[Block], values: Values) -> list[Trace]:
        """What the rule believed and learnt in each block."""

    def distinct(self, parameter: Parameter, blocks: Sequence[Block]) -> np.ndarray:
        """Rising values of a parameter, between which the fit changes little or not at all."""
        return parameter.values(2048)

    def complete(self, given: Values | None, actions: int = 2) -> dict[str, float]:
        """Check the ``given`` values of parameters, and give the rest their defaults."""
        return complete(self.name, self.parameters(actions), given)

    def select(self, row: Mapping, actions: int = 2) -> dict[str, float]:
        """This model's parameters, out of a row of fits. An empty one takes its default."""
        given = ((p, float(row[p.name])) for p in self.parameters(actions))
        return {p.name: p.default if math.isnan(value) else value for p, value in given}
