"""The Kalman filter's two rivals, which learn at a fixed rate ``alpha``."""

import numpy as np

from .parameter import Parameter
from .rule import Rule, State

# The likelihood is rough near 1, where the prediction-error rule overshoots, so the grid is
# logarithmic at the low end and crowds together again at the high end.
_SPACING = 1 / (1 + np.exp(-np.linspace(-6.5, 6.5, 200)))
ALPHA = Parameter(
    "alpha", 0.001, 1, default=0.05, grid=tuple(np.interp(_SPACING, _SPACING[[0, -1]], [0.001, 1]))
)


def ignorant(parameters: State) -> State:
    """M = 0."""
    return (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


def share_error(
    state: State, parameters: State, left: float, right: float, o1: float, o2: float
) -> State:
    """M += alpha a (o - M'a)': the causes present share one summed error."""
    l1, l2, r1, r2, b1, b2 = state
    (alpha,) = parameters
    change1 = alpha * (o1 - (l1 * left + r1 * right + b1))
    change2 = alpha * (o2 - (l2 * left + r2 * right + b2))
    return (
        l1 + left * change1,
        l2 + left * change2,
        r1 + right * change1,
        r2 + right * change2,
        b1 + change1,
        b2 + change2,
    )


def uniform(parameters: State) -> State:
    """T = 1/3. The chance of no outcome is what O1 and O2 leave, so the state omits it."""
    return (1 / 3, 1 / 3, 1 / 3, 1 / 3, 1 / 3, 1 / 3)


def track_transitions(
    state: State, parameters: State, left: float, right: float, o1: float, o2: float
) -> State:
    """T += alpha (o - T), for the action taken. Waiting stands in the background's place."""
    l1, l2, r1, r2, w1, w2 = state
    (alpha,) = parameters
    wait = 1 - left - right
    return (
        l1 + alpha * left * (o1 - l1),
        l2 + alpha * left * (o2 - l2),
        r1 + alpha * right * (o1 - r1),
        r2 + alpha * right * (o2 - r2),
        w1 + alpha * wait * (o1 - w1),
        w2 + alpha * wait * (o2 - w2),
    )


def taken(belief: np.ndarray, background: np.ndarray, pressed: np.ndarray) -> np.ndarray:
    """The outcome expected from the action taken, with nothing added."""
    return np.where(pressed, belief, background)


PREDICTION_ERROR = Rule("prediction-error", (ALPHA,), ignorant, share_error)
MBRL = Rule("mbrl", (ALPHA,), uniform, track_transitions, expect=taken)
