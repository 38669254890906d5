"""What a learning rule declares. With this, a model can be fitted, simulated and traced."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ...task.errors import InputError
from ...task.log import check_name

State = tuple[float, ...]
BELIEFS = ("left_o1", "left_o2", "right_o1", "right_o2", "background_o1", "background_o2")
MAX_PARAMETERS = 3


@dataclass(frozen=True)
class Parameter:
    """A free parameter, its bounds, and the value that simulations use by default.

    ``grid`` shows how to space the values that a fit tries first. By default they are evenly
    spaced, on a log scale unless they can be negative.
    """

    name: str
    low: float
    high: float
    default: float
    grid: Sequence[float] = field(default=(), repr=False, hash=False)

    def __post_init__(self) -> None:
        if not (-np.inf < self.low < self.high < np.inf and self.low <= self.default <= self.high):
            raise InputError(
                f"{self.name}: low must be under high, both finite, with the default between."
            )
        grid = self.grid if len(self.grid) else self._even_grid()
        inside = (float(value) for value in grid if self.low < value < self.high)
        object.__setattr__(self, "grid", (self.low, *sorted(inside), self.high))

    def _even_grid(self) -> np.ndarray:
        if self.low == 0:  # a rate needs fine steps near 0, and a weight needs them throughout
            return self.high * np.append(np.geomspace(1e-4, 1, 600), np.linspace(0, 1, 300))
        return (np.geomspace if self.low > 0 else np.linspace)(self.low, self.high, 1000)

    def values(self, count: int) -> np.ndarray:
        """``count`` values from ``low`` to ``high``, spaced as the grid is."""
        return np.quantile(self.grid, np.linspace(0, 1, count))

    def to_scale(self, value: ArrayLike) -> np.ndarray:
        """A value on the scale where people vary evenly: its log, unless it can be negative."""
        if self.low < 0:
            return np.asarray(value, float)
        return np.log(np.maximum(value, self.low or self.default / 1000 or self.high / 1000))

    def from_scale(self, scaled: np.ndarray) -> np.ndarray:
        """Undo ``to_scale``, and keep within the bounds."""
        return np.clip(
            scaled if self.low < 0 else np.exp(np.minimum(scaled, 700)), self.low, self.high
        )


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
