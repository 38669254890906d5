"""What a learning rule declares. With this, a model can be fitted, simulated and traced."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...task.errors import InputError
from ...task.log import check_name
from .parameter import Parameter

State = tuple[float, ...]
BELIEFS = ("left_o1", "left_o2", "right_o1", "right_o2", "background_o1", "background_o2")
MAX_PARAMETERS = 3


def summed(belief: np.ndarray, background: np.ndarray, pressed: np.ndarray) -> np.ndarray:
    """The outcome expected when a pressed action and the background add up."""
    return pressed * belief + background


@dataclass(frozen=True)
class Rule:
    """A learning rule.

    Attributes
    ----------
    start
        ``start(parameters)`` gives the state at a block's start: a tuple of numbers that begins
        with the six ``BELIEFS``. ``parameters`` is a tuple in the order declared.
    update
        ``update(state, parameters, left, right, o1, o2)`` gives the state after one step. The last
        four are 0 or 1; at a wait, ``left`` and ``right`` are both 0.
    expect
        The outcome that the beliefs predict, for the prediction-error regressor.
    covariances
        Where the state holds each action's covariance with the background, if it does.
    """

    name: str
    parameters: tuple[Parameter, ...]
    start: Callable[[State], State]
    update: Callable[[State, State, float, float, float, float], State]
    expect: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray] = summed
    covariances: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        check_name("a rule's name", self.name)
        listed = [self.parameters] if isinstance(self.parameters, Parameter) else self.parameters
        object.__setattr__(self, "parameters", tuple(listed))
        if not 1 <= len(self.parameters) <= MAX_PARAMETERS:
            raise InputError(f"{self.name}: a rule has 1 to {MAX_PARAMETERS} parameters.")
        defaults = tuple(parameter.default for parameter in self.parameters)
        after = self.update(self.start(defaults), defaults, 1.0, 0.0, 1.0, 0.0)
        if not (isinstance(after, tuple) and len(after) == self.size >= len(BELIEFS)):
            raise InputError(
                f"{self.name}: start and update must return tuples of one length, "
                f"which begin with {', '.join(BELIEFS)}."
            )

    def own(self, values: Mapping[str, float]) -> State:
        """The tuple that ``start`` and ``update`` take, out of a model's named values."""
        return tuple(float(values[parameter.name]) for parameter in self.parameters)

    @cached_property
    def size(self) -> int:
        """How many numbers the state holds."""
        return len(self.start(tuple(parameter.default for parameter in self.parameters)))
