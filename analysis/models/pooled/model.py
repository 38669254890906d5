"""The pooled models, behind the interface that all models share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np
import pandas as pd

from ....task.conditions import Conditions
from ...data.recordings import Block, Recording
from ..delta_rules import ignorant
from ..model import Fit, Model, Played, Trace
from ..parameter import Parameter, Values
from ..parts import LAPSE, Logistic, Normal, Part
from ..pressing import Pressing
from ..rule import Rule, Shape, State, Step
from ..unrolling import Numbers
from . import regressions
from .beliefs import BELIEF_WEIGHTS, RATING_BELIEFS, RATING_HABITS, RATING_NOISE, determined
from .habit import TICK, WHEN, WHICH
from .player import play_blocks
from .replay import trace_blocks
from .rounds import shape_of
from .study import study_table

HABIT = "habit"
LARGEST = 1e6  # a weight


def _keep(state: State, parameters: Numbers, step: Step) -> State:
    return state


_NOTHING = Rule("nothing", (LAPSE,), ignorant, _keep)  # stands in where habit plays alone


@dataclass(frozen=True)
class PooledModel(Model):
    """Habit, and weights on a rule's ``beliefs``, which depend on the design.

    A control has those of the rule's blind twin, or both.
    """

    beliefs: tuple[str, ...] = ("own", "background")
    pooled = True

    @property
    def learnt(self) -> tuple[str, ...]:
        """The weights of the choice that depend on the rule."""
        return (
            (*self.beliefs, *self.rule.term_names, *[LAPSE.name] * self.lapses) if self.rule else ()
        )

    @property
    def rated(self) -> tuple[str, ...]:
        """The weights of the rating that depend on the rule."""
        unused = _undetermined(self.beliefs if self.rule else ())
        return tuple(name for name in RATING_BELIEFS if name not in unused)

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

    def adapted(self, plan: Sequence[Conditions]) -> "PooledModel":
        super().adapted(plan)
        return replace(self, beliefs=determined(plan)) if self.rule else self

    def adopt(self, values: Values) -> dict[str, float]:
        """Ours: a weight that their design lacked is all the weight that they gave to beliefs.

        So is ``own``, where there is no background to share it.
        """
        if not self.rule or "own" not in values:
            return dict(values)
        whole = values["own"] + values.get("background", 0)
        new = {name: whole for name in ("cue", "value") if name in self.beliefs} | dict(values)
        return new if "background" in self.beliefs else new | {"own": whole}

    def parts(self, plan: Sequence[Conditions]) -> tuple[Part, ...]:
        shape, two = shape_of(plan), any(len(c.earns) == 2 for c in plan)
        when = Part("timing", Logistic(), WHEN, regressions.when_rows)
        acting = Part("choice", when.link, WHICH, regressions.which_rows) if two else when
        link = Logistic(True, 0.5 if two else TICK / 2) if self.lapses else Logistic()
        choosing = partial(regressions.learnt_choices, self.rule, shape, two, self.learnt)
        rating = partial(regressions.learnt_ratings, self.rule, shape, self.rated)
        return (
            Part(acting.name, link, acting.habits, acting.rows, self.learnt, choosing),
            *[when] * two,
            Part("rating", Normal(), RATING_HABITS, regressions.rating_rows, self.rated, rating),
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
        known = dict(values) | dict.fromkeys(
            _undetermined(determined(plan) if self.rule else ()), 0
        )
        lapse = 1 / (1 + math.exp(-values[LAPSE.name])) if self.lapses else 0.0
        return play_blocks(self.rule or _NOTHING, plan, draws, known, lapse, rng)

    def trace(self, blocks: Sequence[Block], values: Values) -> list[Trace]:
        assert self.rule
        return trace_blocks(blocks, self.rule, values)


def _undetermined(beliefs: Sequence[str]) -> list[str]:
    """The weights of choices and ratings that a model with these ``beliefs`` lacks."""
    return [kind + n for n in BELIEF_WEIGHTS if n not in beliefs for kind in ("", "rating_")]


@lru_cache
def _study(model: PooledModel) -> pd.DataFrame:
    table = study_table()
    if model.name in table.index:
        rows = pd.DataFrame(table.loc[model.name])
    else:
        rows = pd.DataFrame(table.loc[f"{HABIT}+kalman"]).drop("nu", errors="ignore")
    people = rows.drop(columns=["mean", "sd"])
    adopted = pd.DataFrame({name: model.adopt(dict(people[name])) for name in people})
    new = adopted[adopted.ne(people.reindex(adopted.index)).any(axis=1)]
    new = new.assign(mean=new.mean(axis=1), sd=new.std(axis=1))
    return pd.concat([rows.drop(new.index, errors="ignore"), new]) if len(new) else rows


@lru_cache
def _parameters(model: PooledModel, actions: int) -> tuple[Parameter, ...]:
    means = model.study["mean"]
    names = (*model.learnt, *WHICH * (actions == 2), *WHEN, *RATING_HABITS)
    weights = [
        LAPSE
        if name == LAPSE.name
        else Parameter(name, -LARGEST, LARGEST, means.get(name, 0.0), grid=(0,))
        for name in (*names, *model.rated)
    ]
    shared = (*model.shared, RATING_NOISE)
    fitted = [
        Parameter(p.name, p.low, p.high, means.get(p.name, p.default), p.grid) for p in shared
    ]
    return (*fitted[:-1], *weights, fitted[-1])
