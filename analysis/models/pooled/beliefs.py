"""How beliefs enter choices and ratings. Each term is a weighted sum over a learner's mind."""

from collections.abc import Sequence

import numpy as np

from ....task.conditions import Conditions
from ..rule import BACKGROUND, FIRST_CUE, Shape
from .ticks import Learner

RATING_HABITS = ("rating_level", "rating_share")
RATING_BELIEFS = ("rating_own", "rating_background")
BELIEF_WEIGHTS = ("own", "background")
BLIND_WEIGHTS = ("blind_own", "blind_background")  # on the beliefs of a twin who sees no outcome


def shape_of(plan: Sequence[Conditions]) -> Shape:
    """The causes and outcomes that these blocks hold."""
    return Shape(FIRST_CUE + any(c.signalled for c in plan))


def choice_terms(learner: Learner, shape: Shape, actions: int) -> np.ndarray:
    """The ``BELIEF_WEIGHTS``' terms, then the rule's own (terms × mind).

    Each is left's less right's, or with one action that action's alone. ``own`` is the belief that
    it brings its own snack, and ``background`` the belief that this snack does not come anyway.
    """
    left, right = rating_terms(learner, shape)
    beliefs = left - right if actions == 2 else left
    return np.vstack([beliefs, np.eye(learner.width)[learner.size + shape.outcomes :]])


def rating_terms(learner: Learner, shape: Shape) -> np.ndarray:
    """Each action's ``own`` and ``background`` terms (actions × terms × mind)."""
    terms = np.zeros((2, 2, learner.width))
    for action, outcome in enumerate(shape.earns):
        terms[action, 0, action * shape.outcomes + outcome] = 1
        terms[action, 1, BACKGROUND * shape.outcomes + outcome] = -1
    return terms


def rating_habits(press_actions: np.ndarray, c: Conditions) -> np.ndarray:
    """Each action's ``RATING_HABITS``: people rate highly what they did most.

    That is its share of the presses, or with one action, of the presses and the seconds together.
    """
    presses = np.bincount(press_actions, minlength=2) + 0.5
    if len(c.earns) == 1:
        presses[1] = c.duration
    return np.column_stack([np.ones(2), presses / presses.sum() - 0.5])
