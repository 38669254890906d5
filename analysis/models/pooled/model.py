"""The pooled models, behind the interface that all models share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
import pandas as pd

from ....task.conditions import Conditions
from ....task.rules import FREE
from ...data.recordings import Block, Recording
from ..delta_rules import ignorant
from ..model import Fit, Model, Played, Trace
from ..parameter import Parameter, Values
from ..parts import LAPSE, Logistic, Normal, Part
from ..pressing import Pressing
from ..rule import Rule, Shape, State, Step
from ..unrolling import Numbers
from . import regressions
from .beliefs import (
    BELIEF_WEIGHTS,
    RATING_BELIEFS,
    RATING_HABITS,
    choice_terms,
    rating_habits,
    rating_terms,
    shape_of,
)
from .habit import TICK, WHEN, WHICH
from .player import Design, Person, play_block
from .replay import trace_blocks
from .study import study_table
from .ticks import count_ticks, learner

HABIT = "habit"
RATING_NOISE = Parameter("rating_noise", 0, 10, default=0.2)
LARGEST = 1e6  # a weight


def _keep(state: State, parameters: Numbers, step: Step) -> State:
    return state


_NOTHING = Rule("nothing", (LAPSE,), ignorant, _keep)  # stands in where habit plays alone


@dataclass(frozen=True)
class PooledModel(Model):
    """Habit, and a rule's ``beliefs``. A control has those of the rule's blind twin, or both."""

    beliefs: tuple[str, ...] = BELIEF_WEIGHTS
    pooled = True

    @property
    def learnt(self) -> tuple[str, ...]:
        """The weights of the choice that depend on the rule."""
        return (
            (*self.beliefs, *self.rule.term_names, *[LAPSE.name] * self.lapses) if self.rule else ()
        )

    @property
    def lapses(self) -> bool:
        """Whether some choices are guesses."""
        return bool(self.rule and self.rule.lapse)

    @property
    def study(self) -> pd.DataFrame:
        """Its rows of the study's table. A rule with none borrows the Kalman filter's weights."""
        return _study(self)

    def parameters(self, actions: int = 2) -> tuple[Parameter, ...]:
        return _parameters(self, actions)

    def people(self, actions: int = 2) -> tuple[Values, ...]:
        known = self.study.drop(columns=["mean", "sd"])
        own = known.filter([p.name for p in self.parameters(actions)], axis=0)
        return tuple(
            self.complete(dict(zip(own.index, own[person], strict=True)), actions) for person in own
        )

    def misfit(self, plan: Sequence[Conditions]) -> str:
        if self.rule and self.rule.in_numbers and shape_of(plan)[:2] != Shape()[:2]:
            return "its rule knows no cue and no third outcome"
        return ""

    def parts(self, plan: Sequence[Conditions]) -> tuple[Part, ...]:
        shape, two = shape_of(plan), any(len(c.earns) == 2 for c in plan)
        when = Part("timing", Logistic(), WHEN, regressions.when_rows)
        acting = Part("choice", when.link, WHICH, regressions.which_rows) if two else when
        link = Logistic(True, 0.5 if two else TICK / 2) if self.lapses else Logistic()
        choosing = partial(regressions.learnt_choices, self.rule, shape, two, self.learnt)
        rating = partial(regressions.learnt_ratings, self.rule, shape)
        rated = RATING_BELIEFS if self.rule else ()
        return (
            Part(acting.name, link, acting.habits, acting.rows, self.learnt, choosing),
            *[when] * two,
            Part("rating", Normal(), RATING_HABITS, regressions.rating_rows, rated, rating),
        )

    def score(self, blocks: Sequence[Block], values: Values) -> Fit:
        part, *_ = self.parts([block.conditions for block in blocks])
        person = Recording("", "", "", tuple(blocks))
        rows, learnt = (
            part.rows(person),
            part.learn(person, [values]) if self.rule and part.learn else [],
        )
        weights = np.array([[values[name] for name in part.weights]])
        (loss,) = part.link.loss(weights, np.vstack([rows.terms, *learnt]), rows.answers)
        return Fit(float(loss.sum()), len(loss), values)

    def play(
        self,
        plan: Sequence[Conditions],
        draws: Sequence[np.ndarray],
        values: Values,
        pressing: Pressing,
        rng: np.random.Generator,
    ) -> list[Played]:
        def weights(names: Sequence[str]) -> np.ndarray:
            return np.array([values.get(name, 0) for name in names], float)

        rule, shape, played = self.rule or _NOTHING, shape_of(plan), []
        compiled, actions = learner(rule, shape), max(len(c.earns) for c in plan)
        mind = weights((*BELIEF_WEIGHTS, *rule.term_names)) @ choice_terms(compiled, shape, actions)
        own = weights([p.name for p in rule.parameters])
        lapse = 1 / (1 + math.exp(-values[LAPSE.name])) if self.lapses else 0.0
        person = Person(weights(WHEN), weights(WHICH), mind, lapse, compiled.code, own)
        rated = weights(RATING_BELIEFS) @ rating_terms(compiled, shape)
        for c, drawn in zip(plan, draws, strict=True):
            design = Design(len(c.earns), *shape[:2], count_ticks(c.duration), c.rules)
            presses, outcomes, last = play_block(person, design, drawn, rng)
            means = rating_habits(presses[1], c) @ weights(RATING_HABITS) + rated @ last
            ratings = rng.normal(means, values[RATING_NOISE.name])[: len(c.earns)].tolist()
            played.append(
                Played(
                    presses[0], presses[1], outcomes[0], outcomes[1], outcomes[2] == FREE, ratings
                )
            )
        return played

    def trace(self, blocks: Sequence[Block], values: Values) -> list[Trace]:
        assert self.rule
        return trace_blocks(blocks, self.rule, values)


@lru_cache
def _study(model: PooledModel) -> pd.DataFrame:
    table = study_table()
    if model.name in table.index:
        return pd.DataFrame(table.loc[model.name])
    return pd.DataFrame(table.loc[f"{HABIT}+kalman"]).drop("nu", errors="ignore")


@lru_cache
def _parameters(model: PooledModel, actions: int) -> tuple[Parameter, ...]:
    means = model.study["mean"]
    names = (*model.learnt, *WHICH * (actions == 2), *WHEN, *RATING_HABITS)
    weights = [
        LAPSE
        if name == LAPSE.name
        else Parameter(name, -LARGEST, LARGEST, means.get(name, 0.0), grid=(0,))
        for name in (*names, *RATING_BELIEFS * bool(model.rule))
    ]
    shared = (*model.shared, RATING_NOISE)
    fitted = [
        Parameter(p.name, p.low, p.high, means.get(p.name, p.default), p.grid) for p in shared
    ]
    return (*fitted[:-1], *weights, fitted[-1])
