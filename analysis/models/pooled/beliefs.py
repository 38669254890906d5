"""How beliefs enter choices and ratings. Each term is a weighted sum over a learner's mind.

``own``         the belief that an action brings its own outcome
``background``  the belief that this outcome does not come anyway
``cue``         how strongly the cues that are present foretell this outcome
``value``       the belief in each outcome of the action, times how far its value falls short of 1
"""

from collections.abc import Sequence
from functools import lru_cache
from statistics import fmean

import numpy as np

from ....task.conditions import Conditions
from ..parameter import Parameter
from ..rule import BACKGROUND, Shape
from .rounds import Round
from .ticks import Learner

RATING_HABITS = ("rating_level", "rating_share")
RATING_BELIEFS = ("rating_own", "rating_background")
RATING_NOISE = Parameter("rating_noise", 0, 10, default=0.2)
BELIEF_WEIGHTS = ("own", "background", "cue", "value")
MAIN_WEIGHTS = ("background", "cue", "value", "own")  # people are compared on the first there is
BLIND = "blind_"  # before a weight on the beliefs of a twin who sees no outcome


def determined(plan: Sequence[Conditions]) -> tuple[str, ...]:
    """Those of the ``BELIEF_WEIGHTS`` that choices in these blocks can tell anything of.

    Where both actions earn one outcome, neither the background nor a cue favours either.
    """
    most = max(len(c.earns) for c in plan)
    acting = [c for c in plan if len(c.earns) == most]
    apart = [c for c in acting if len(set(c.earns.values())) == most]
    applies = {
        "own": True,
        "background": any(c.p_free != 0 for c in apart),
        "cue": any(c.cues for c in apart),
        "value": any(c.value(outcome) != 1 for c in acting for outcome in c.earns.values()),
    }
    return tuple(name for name in BELIEF_WEIGHTS if applies[name])


def choice_terms(
    learner: Learner, shape: Shape, own: Round, c: Conditions, blind: bool = False
) -> np.ndarray:
    """The ``BELIEF_WEIGHTS``' terms in one block, then the rule's own (terms × mind).

    Each is left's less right's, or with one action that action's alone. A ``blind`` twin knows that
    an outcome has lost its value, but not which.
    """
    lost = [c.value(name) - 1 for name in own.outcomes] if c.worth or c.devalued else []
    shortfall = [fmean(lost)] * len(lost) if blind and lost else lost
    return _choice_terms(learner.size, learner.width, shape, own.sides, tuple(shortfall))


def rating_terms(learner: Learner, shape: Shape, own: Round) -> np.ndarray:
    """The ``RATING_BELIEFS``' terms for each of a round's actions (actions × terms × mind)."""
    return _action_terms(learner.size, learner.width, shape, own.sides, ())[:, :2]


@lru_cache(maxsize=256)
def _choice_terms(
    size: int, width: int, shape: Shape, sides: tuple[int, ...], shortfall: tuple[float, ...]
) -> np.ndarray:
    each = _action_terms(size, width, shape, sides, shortfall)
    beliefs = np.tensordot([1.0, -1.0][: len(sides)], each, 1)
    return np.vstack([beliefs, np.eye(width)[size + shape.outcomes :]])


@lru_cache(maxsize=256)
def _action_terms(
    size: int, width: int, shape: Shape, sides: tuple[int, ...], shortfall: tuple[float, ...]
) -> np.ndarray:
    terms, outcomes = np.zeros((len(sides), len(BELIEF_WEIGHTS), width)), shape.outcomes
    for (own, background, cue, value), action in zip(terms, sides, strict=True):
        outcome = shape.earns[action]
        own[action * outcomes + outcome] = 1
        background[BACKGROUND * outcomes + outcome] = -1
        cue[size + outcome] = 1
        value[action * outcomes :][: len(shortfall)] = shortfall
    return terms


def rating_habits(press_actions: np.ndarray, c: Conditions) -> np.ndarray:
    """Each action's ``RATING_HABITS``: people rate highly what they did most.

    That is its share of the presses, or with one action, of the presses and the seconds together.
    """
    second = np.count_nonzero(press_actions)
    other = c.duration if len(c.earns) == 1 else second + 0.5
    lead = 0.5 - other / (len(press_actions) - second + 0.5 + other)
    return np.array([[1, lead], [1, -lead]])
