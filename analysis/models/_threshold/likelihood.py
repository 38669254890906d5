"""A model's likelihood for some blocks: at given parameters, and at its maximum."""

from collections.abc import Mapping, Sequence
from functools import cache, cached_property

import numpy as np

from ....task.log import MICROSECONDS, microseconds
from ...data.recordings import Block
from ..lanes import LANES
from ..model import Bounds, Model
from ..rule import Rule
from .choices import K_MAX, Choices, pack, static_preferences
from .learner import learn, learner, new_states
from .parameters import WEIGHTS, K
from .policy import Weights, best_weights
from .search import FIRST_GRID, evolve, search
from .steps import new_program, write_block
from .sweep import sweep


class Likelihood:
    """The choices in some blocks, ready for any model."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self.blocks = blocks
        self.choices: Choices = pack(blocks)

    @property
    def k_edges(self) -> np.ndarray:
        """Seconds at which the steps change, from 0 to k's upper bound."""
        return np.append(self.choices.ks, K_MAX) / MICROSECONDS

    def at(self, model: Model, parameters: Mapping[str, float]) -> float:
        """The negative log likelihood at these parameters."""
        ks = np.array([microseconds(parameters.get("k", 0))])
        points = {name: np.array([value], float) for name, value in parameters.items()}
        return float(self.table(model, points, ks)[0, 0])

    def table(
        self, model: Model, points: Mapping[str, np.ndarray], ks: np.ndarray | None = None
    ) -> np.ndarray:
        """The nll at each distinct k (rows) and each point (columns), given by parameter.

        A model with no learning rule has one row. ``ks`` are other values, in microseconds.
        """
        zeros = np.zeros_like(next(iter(points.values())))
        weights = np.column_stack([points.get(weight.name, zeros) for weight in WEIGHTS])
        if not model.rule:
            return np.array([[self._without_rule(w, (w, w))[0] for w in map(tuple, weights)]])
        own = np.column_stack([points[parameter.name] for parameter in model.rule.parameters])
        ks, held = self.choices.ks if ks is None else ks, ((0.0, 0.0, 0.0),) * 2
        arguments = (*learner(model.rule), self.choices, ks, own, weights, held, np.inf, np.inf)
        return sweep(*arguments)[0]

    def preferences(self, model: Model, values: Mapping[str, float]) -> np.ndarray:
        """The preference at each of the packed choices."""
        if not model.rule:
            return self._static
        (code, size), choices = learner(model.rule), self.choices
        lanes, found = np.repeat(model.rule.own(values), LANES), np.zeros((1, len(choices.chosen)))
        for (bins, width), (p, o, c), (p_end, o_end, _) in zip(
            choices.bins, choices.bounds, choices.bounds[1:], strict=False
        ):
            program, cursor = new_program(bins, p_end - p, o_end - o)
            events = choices.presses[p:p_end], choices.outcomes[o:o_end]
            rows = write_block(
                program, cursor, *events, bins, width, microseconds(values["k"]), choices.actions
            )
            learn(code, program[:rows], lanes, new_states(size), found, c, 1)
        return found[0]

    def maximise(self, model: Model, within: Bounds | None = None) -> dict[str, float]:
        """The best parameters, their ``nll``, and the interval ``k_low`` to ``k_high`` of that fit.

        ``within`` narrows the bounds of the parameters that it names.
        """
        bounds = {p.name: (p.low, p.high) for p in model.parameters(self.choices.actions)}
        bounds |= within or {}
        low, high = np.array([bounds.get(weight.name, (0, 0)) for weight in WEIGHTS], float).T
        limits = (tuple(low.tolist()), tuple(high.tolist()))
        start = tuple(np.clip(0, low, high).tolist())
        if model.rule:
            nll, found, weights = self._with_rule(model.rule, bounds, start, limits)
        else:
            found, (nll, weights) = {}, self._without_rule(start, limits)
        named = zip(WEIGHTS, weights, strict=True)
        return {"nll": nll, **found, **{w.name: float(v) for w, v in named if w.name in bounds}}

    @cached_property
    def _static(self) -> np.ndarray:
        return static_preferences(self.blocks, self.choices)

    def _without_rule(self, start: Weights, limits: tuple) -> tuple[float, Weights]:
        return best_weights(self._static, self.choices.chosen, self.choices.previous, start, limits)

    def _with_rule(
        self, rule: Rule, bounds: Bounds, start: Weights, limits: tuple
    ) -> tuple[float, dict[str, float], Weights]:
        edges, (k_min, k_max) = self.k_edges, bounds["k"]
        allowed = (edges[:-1] <= k_max) & (np.append(edges[1:-1], np.inf) > k_min)
        grid = _grid(rule, tuple(bounds[parameter.name] for parameter in rule.parameters))
        arguments = (*learner(rule), self.choices, self.choices.ks[allowed], grid, start, limits)
        find = search if len(grid) in FIRST_GRID else evolve
        nll, k, point, weights = find(*arguments)

        index = np.searchsorted(self.choices.ks, k)
        k_low, k_high = edges[index : index + 2].tolist()
        if weights[0] == 0:  # with tau at 0, beliefs have no effect, and nor has k
            k_low, k_high = float(K.low), float(K.high)
        middle = (microseconds(k_low) + microseconds(k_high)) // 2 / MICROSECONDS
        found = {p.name: float(value) for p, value in zip(rule.parameters, point, strict=True)}
        return nll, found | {"k": middle, "k_low": k_low, "k_high": k_high}, weights


@cache
def _spaced(rule: Rule) -> np.ndarray:
    count = len(rule.parameters)
    side = LANES if rule.smooth and count == 1 else FIRST_GRID.get(count, 48)
    return np.array([p.values(side) for p in rule.parameters])


def _grid(rule: Rule, bounds: tuple[tuple[float, float], ...]) -> np.ndarray:
    """The values that the search tries first, a row for each parameter, within ``bounds``."""
    rows = []
    for values, (low, high) in zip(_spaced(rule), bounds, strict=True):
        places = np.arange(len(values))
        first, last = np.interp([low, high], values, places)
        rows.append(np.interp(np.linspace(first, last, len(values)), places, values))
    return np.array(rows)
