"""The models' names, their parameters, and the timing that decides what a choice is."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

from ...task.errors import InputError
from ..models.compiling import compiler, digest
from ..models.parameter import Parameter, complete

DEFAULT_MODELS = ("sequence-1", "sequence-2", "factorized", "factorized+bias")
MAX_MEMORY = 20  # events; the state must fit one whole number

_SOURCES = digest(Path(__file__).parent)
compiled = compiler(_SOURCES)
inlined = compiler(_SOURCES, _nrt=False, forceinline=True, fastmath={"contract"})


class Parameters(NamedTuple):
    """A SARSA learner's parameters, at the paper's values. A meal is worth 1."""

    alpha: float = 0.4  # learning rate
    gamma: float = 0.7  # discount: per step for the sequence model, per second for the factorized
    beta: float = 2.0  # inverse temperature
    cost: float = -0.1  # the reward for a press itself
    trace: float = 4.0  # the traces' time constant, in seconds
    press_bias: float = 0.0  # log odds against waiting, whatever the values
    visit_bias: float = 0.0


LEARNING = ("alpha", "gamma", "cost", "trace")  # the rest only turn values into choices
PARAMETERS = {
    name: Parameter(name, low, high, getattr(Parameters(), name))
    for name, low, high in (
        ("alpha", 1e-4, 1.0),
        ("gamma", 0.001, 0.99),
        ("beta", 0.01, 100.0),
        ("cost", -1.0, 1.0),
        ("trace", 0.5, 60.0),
        ("press_bias", -20.0, 20.0),
        ("visit_bias", -20.0, 20.0),
    )
}
# Values that a user gives may lie past a fit's bounds, to show no learning or divergence.
_WIDER = {"alpha": (0, 10), "gamma": (0, 1), "beta": (0, 1000), "trace": (0.01, 3600)}
_GIVEN = {n: Parameter(n, *_WIDER.get(n, (-1000, 1000)), p.default) for n, p in PARAMETERS.items()}


@dataclass(frozen=True)
class Timing:
    """Lengths in seconds. ``wait`` and ``step`` change what counts as a choice."""

    wait: float = 2.5  # sequence model: this long with no action is one wait
    forget: float = 5.0  # sequence model: this long with no event wipes the memory
    step: float = 0.1  # factorized model: one choice this often

    def __post_init__(self) -> None:
        for name, seconds in asdict(self).items():
            if not 0.01 <= seconds <= 3600:
                raise InputError(f"{name} is {seconds:g}; it must be from 0.01 to 3,600 seconds.")


PAPER = Timing()


@dataclass(frozen=True)
class Model:
    """A model. ``memory`` is how many events a sequence model holds, and 0 for the factorized."""

    name: str
    memory: int
    biased: bool

    @property
    def free(self) -> tuple[str, ...]:
        """The parameters that a fit adjusts."""
        trace = () if self.memory else ("trace",)
        biases = ("press_bias", "visit_bias") if self.biased else ()
        return ("alpha", "gamma", "beta", "cost", *trace, *biases)

    def choices(self, timing: Timing) -> str:
        """What its likelihood covers. Only models that agree on this can be compared."""
        if self.memory:
            return f"each action and {timing.wait:g} s wait"
        return f"each {timing.step:g} s step"

    def parameters(self, values: Mapping[str, float]) -> Parameters:
        """The paper's parameters, with ``values`` in their place."""
        return Parameters(**complete(self.name, [_GIVEN[name] for name in self.free], values))


def find_model(name: str) -> Model:
    """``sequence-N`` or ``factorized``, with or without ``+bias``."""
    match = re.fullmatch(r"(?:sequence-([1-9][0-9]?)|factorized)(\+bias)?", name)
    if not match or int(match[1] or 0) > MAX_MEMORY:
        raise InputError(
            f"the model is {name}; it must be sequence-N, with N from 1 to {MAX_MEMORY}, or "
            "factorized. Either may end in +bias."
        )
    return Model(name, int(match[1] or 0), bool(match[2]))
