"""A model's free parameters, for people and for rats."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from ...task.errors import InputError

Values = Mapping[str, float]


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


def complete(model: str, parameters: Sequence[Parameter], given: Values | None) -> dict[str, float]:
    """Check the ``given`` values of a model's parameters, and give the rest their defaults."""
    known = {parameter.name: parameter for parameter in parameters}
    for name, value in (given or {}).items():
        if name not in known:
            raise InputError(f"{model} has no {name}; it has {', '.join(known)}.")
        low, high = known[name].low, known[name].high
        if not low <= value <= high:
            raise InputError(f"{name} is {value:g}; it must be between {low:g} and {high:g}.")
    return {name: float((given or {}).get(name, p.default)) for name, p in known.items()}
