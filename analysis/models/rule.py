"""What a learning rule declares. With this, a model can be fitted, simulated and traced."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...task.errors import InputError
from ...task.log import check_name
from .parameter import Parameter, Values
from .unrolling import Numbers

BELIEFS = ("left_o1", "left_o2", "right_o1", "right_o2", "background_o1", "background_o2")
BACKGROUND, FIRST_CUE = 2, 3  # places among the causes, after left and right
TRACE_SECONDS = 3.0  # the time constant with which a cause fades, for a learner that lives in time
State = tuple[Any, ...]


class Shape(NamedTuple):
    """What a design holds: how many causes and outcomes, and which outcome each action earns."""

    causes: int = 3
    outcomes: int = 2
    earns: tuple[int, int] = (0, 1)


class Step(NamedTuple):
    """What a learner meets in one step."""

    causes: np.ndarray  # how present each is, from 0 to 1: left, right, the background, then cues
    outcomes: np.ndarray  # how many of each came
    seconds: float  # how long the step lasts
    time: float  # seconds since the block began
    earns: tuple[int, int]  # each action's own outcome


def summed(belief: np.ndarray, background: np.ndarray, pressed: np.ndarray) -> np.ndarray:
    """The outcome expected when a pressed action and the background add up."""
    return pressed * belief + background


@dataclass(frozen=True)
class Rule:
    """A learning rule. Its functions get ``parameters`` as a tuple, in the order declared.

    Attributes
    ----------
    start, update
        ``start(parameters, causes, outcomes)`` gives the first state for that many of each: a tuple
        of arrays and numbers that begins with the beliefs (causes × outcomes).
        ``update(state, parameters, step)`` gives the state after a ``Step``.

        A rule for two actions and two snacks alone may be written in numbers instead:
        ``start(parameters)`` and ``update(state, parameters, left, right, o1, o2)``, with a state
        that begins with the six ``BELIEFS``.
    expect
        The outcome that the beliefs predict, for the prediction-error regressor.
    covariances
        Each action's covariance with the background, if the state holds it: its two positions in
        the state, or a function that picks them out.
    terms
        ``terms(state, parameters)`` names further terms of the choice, each of which gets a weight.
    lapse
        Whether some choices are guesses. Each person's ``lapse`` is the log odds of one.
    smooth
        Whether the likelihood changes slowly with a lone parameter, so that a coarse grid will do.
    """

    name: str
    parameters: tuple[Parameter, ...]
    start: Callable[..., State]
    update: Callable[..., State]
    expect: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray] = summed
    covariances: tuple[int, int] | Callable[[State], Any] | None = None
    terms: Callable[[State, Numbers], Mapping[str, Any]] | None = None
    lapse: bool = False
    smooth: bool = False

    def __post_init__(self) -> None:
        check_name("a rule's name", self.name)
        listed = [self.parameters] if isinstance(self.parameters, Parameter) else self.parameters
        object.__setattr__(self, "parameters", tuple(listed))
        if not self.parameters:
            raise InputError(f"{self.name}: a rule needs at least one parameter.")
        first, flat = self.first_state(Shape()), FlatRule(self, Shape())
        step = (1.0, 0.0, 1.0, 1.0, 0.0, 1.0, 1.0)
        sound = isinstance(first, tuple) and (self.in_numbers or np.shape(first[0]) == (3, 2))
        after = flat.update(flatten(first), self.defaults, step) if sound else None
        if not (isinstance(after, tuple) and len(after) == flat.size >= len(BELIEFS)):
            raise InputError(
                f"{self.name}: start and update must return tuples of one length, "
                f"which begin with {', '.join(BELIEFS)}."
            )

    @property
    def in_numbers(self) -> bool:
        """Whether it is written in numbers, and so knows no cue and no third outcome."""
        return self.update.__code__.co_argcount != 3

    @property
    def defaults(self) -> Numbers:
        """The parameters' defaults."""
        return tuple(float(parameter.default) for parameter in self.parameters)

    @property
    def term_names(self) -> tuple[str, ...]:
        """The names of its own terms in the choice."""
        return tuple(self.terms(self.first_state(Shape()), self.defaults)) if self.terms else ()

    def own(self, values: Values) -> Numbers:
        """The tuple that its functions take, out of a model's named values."""
        return tuple(float(values[parameter.name]) for parameter in self.parameters)

    def first_state(self, shape: Shape, parameters: Numbers | None = None) -> State:
        """The state before any step."""
        sizes = () if self.in_numbers else shape[:2]
        return self.start(parameters or self.defaults, *sizes)


@dataclass(frozen=True)
class FlatRule:
    """A rule for one shape of design, on the flat tuples that compiled code holds."""

    rule: Rule
    shape: Shape

    @property
    def size(self) -> int:
        """How many numbers the state holds."""
        return len(self.start(self.rule.defaults))

    @property
    def covariances(self) -> list[int]:
        """Where the state holds each action's covariance with the background, if it does."""
        where = self.rule.covariances or ()
        return list(where(self.nested(tuple(range(self.size)))) if callable(where) else where)

    def start(self, parameters: Numbers) -> Numbers:
        """The first state."""
        return flatten(self.rule.first_state(self.shape, parameters))

    def update(self, state: Numbers, parameters: Numbers, step: Numbers) -> Numbers:
        """The next state. ``step`` holds the causes, the outcomes, the seconds and the time."""
        if self.rule.in_numbers:
            return self.rule.update(state, parameters, step[0], step[1], step[3], step[4])
        inputs, causes = np.array(step[:-2]), self.shape.causes
        met = Step(inputs[:causes], inputs[causes:], step[-2], step[-1], self.shape.earns)
        return flatten(self.rule.update(self.nested(state), parameters, met))

    def nested(self, state: Numbers) -> State:
        """A flat state as the rule's own functions take it."""
        shapes, numbers = map(np.shape, self.rule.first_state(self.shape)), iter(state)
        parts = (np.reshape([next(numbers) for _ in np.ndindex(s)], s) for s in shapes)
        return tuple(part[()] for part in parts)


def flatten(state: Iterable[Any]) -> Numbers:
    """The numbers in some arrays, one after another."""
    return tuple(number for part in state for number in np.ravel(part).tolist())
