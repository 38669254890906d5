"""The paper's models, behind the interface that all models share."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ....task.conditions import Conditions
from ...data.recordings import Block, Recording
from ..model import Bounds, Fit, Model, Played, Trace
from ..parameter import Parameter, Values
from ..parts import Logistic, Part, Rows
from ..pressing import Pressing
from .likelihood import Likelihood
from .parameters import TAU, WEIGHTS, K
from .player import play_block
from .replay import trace_block

_packed = lru_cache(maxsize=16)(Likelihood)  # one participant's blocks meet model after model
_MISFITS: dict[str, Callable[[Conditions], object]] = {
    "know no cue": lambda c: c.cues,
    "know no outcome's value": lambda c: any(c.value(name) != 1 for name in c.outcomes),
    "cannot tell a hidden outcome from none": lambda c: c.hidden,
    "begin each block with no beliefs": lambda c: c.carry,
    "know only two outcomes": lambda c: c.outcomes[2:],
    "need an action in every block": lambda c: not c.earns,
}


@dataclass(frozen=True)
class ThresholdModel(Model):
    """Values actions by a rule, by ``static`` contingencies or not at all, and may ``repeat``."""

    static: bool = False
    repeat: bool = False

    def parameters(self, actions: int = 2) -> tuple[Parameter, ...]:
        learning = (*self.rule.parameters, K) if self.rule else ()
        used = (bool(self.rule) or self.static, self.repeat, actions == 1)
        return (*learning, *(weight for weight, use in zip(WEIGHTS, used, strict=True) if use))

    def misfit(self, plan: Sequence[Conditions]) -> str:
        for why, found in _MISFITS.items():
            if any(map(found, plan)):
                return f"the paper's models {why}"
        if len({len(c.earns) for c in plan}) > 1:
            return "the paper's models need the same number of actions in every block"
        if self.static and any(math.isnan(c.delta_p(a)) for c in plan for a in c.earns):
            return "it needs each action's programmed ΔP, which these blocks do not state"
        return ""

    def score(self, blocks: Sequence[Block], values: Values) -> Fit:
        likelihood = _packed(tuple(blocks))
        return Fit(likelihood.at(self, values), likelihood.choices.number, values)

    def fit(self, blocks: Sequence[Block], within: Bounds | None = None) -> Fit:
        likelihood = _packed(tuple(blocks))
        best = likelihood.maximise(self, within)
        parameters = self.parameters(likelihood.choices.actions)
        spans = {"k": (best["k_low"], best["k_high"])} if self.rule else {}
        idle = self.shared if best.get(TAU.name) == 0 else [K] * (spans.get("k") == (K.low, K.high))
        on_bound = [
            p.name
            for p in parameters
            if p not in idle
            for ends in [spans.get(p.name, (best[p.name],))]
            if any(math.isclose(end, bound) for end in ends for bound in (p.low, p.high))
        ]
        values = {p.name: best[p.name] for p in parameters}
        return Fit(
            best["nll"], likelihood.choices.number, values, on_bound, spans, [p.name for p in idle]
        )

    def play(
        self,
        plan: Sequence[Conditions],
        draws: Sequence[np.ndarray],
        values: Values,
        pressing: Pressing,
        rng: np.random.Generator,
    ) -> list[Played]:
        blocks = zip(plan, draws, strict=True)
        return [play_block(c, own, self.rule, values, pressing, rng) for c, own in blocks]

    def trace(self, blocks: Sequence[Block], values: Values) -> list[Trace]:
        assert self.rule
        return [trace_block(block, self.rule, values) for block in blocks]

    @property
    def shared(self) -> tuple[Parameter, ...]:
        return (*self.rule.parameters, K) if self.rule else ()

    def parts(self, plan: Sequence[Conditions]) -> tuple[Part, ...]:
        names = [p.name for p in self.parameters(max(len(c.earns) for c in plan)) if p in WEIGHTS]
        habits = tuple(name for name in names if name != TAU.name)

        def rows(recording: Recording) -> Rows:
            choices = _packed(recording.blocks).choices
            terms, made = {"rho": choices.previous, "bias": choices.chosen**2}, choices.chosen != 0
            numbers = np.repeat([b.number for b in recording.blocks], np.diff(choices.bounds[:, 2]))
            columns = np.array([terms[name] for name in habits], "f").reshape(-1, len(made))
            return Rows(columns[:, made], (choices.chosen[made] > 0).astype("f"), numbers[made])

        def learn(recording: Recording, sets: Sequence[Values]) -> list[np.ndarray]:
            likelihood = _packed(recording.blocks)
            made = likelihood.choices.chosen != 0
            return [likelihood.preferences(self, own)[None, made].astype("f") for own in sets]

        return (
            Part(
                "choice", Logistic(), habits, rows, tuple(names[: len(names) - len(habits)]), learn
            ),
        )

    def distinct(self, parameter: Parameter, blocks: Sequence[Block]) -> np.ndarray:
        if parameter == K:
            return _packed(tuple(blocks)).k_edges
        return super().distinct(parameter, blocks)
