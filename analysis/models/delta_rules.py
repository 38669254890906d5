"""The Kalman filter's two rivals, which learn at a fixed rate, ``alpha`` a second."""

import numpy as np

from .parameter import Parameter
from .rule import Rule, State, Step
from .unrolling import Numbers

# The likelihood is rough near 1, where the prediction-error rule overshoots, so the grid is
# logarithmic at the low end and crowds together again at the high end.
_SPACING = 1 / (1 + np.exp(-np.linspace(-6.5, 6.5, 200)))
ALPHA = Parameter(
    "alpha", 0.001, 1, default=0.05, grid=tuple(np.interp(_SPACING, _SPACING[[0, -1]], [0.001, 1]))
)


def ignorant(parameters: Numbers, causes: int, outcomes: int) -> State:
    """M = 0."""
    return (np.zeros((causes, outcomes)),)


def share_error(state: State, parameters: Numbers, step: Step) -> State:
    """M += alpha a (o - M'a)': the causes present share one summed error."""
    (M,), (alpha,), a = state, parameters, step.causes
    return (M + np.outer(a, alpha * (step.outcomes - a @ M * step.seconds)),)


def uniform(parameters: Numbers, causes: int, outcomes: int) -> State:
    """Each outcome is as likely as none. The chance of none is what the others leave."""
    return (np.full((causes, outcomes), 1 / (outcomes + 1)),)


def track_transitions(state: State, parameters: Numbers, step: Step) -> State:
    """T += alpha (o - T), for the action taken. Waiting stands in the background's place."""
    (T,), (alpha,), (left, right, _, *cues) = state, parameters, step.causes
    present = np.array([left, right, 1 - left - right, *cues])
    return (T + alpha * present[:, None] * (step.outcomes - T * step.seconds),)


def taken(belief: np.ndarray, background: np.ndarray, pressed: np.ndarray) -> np.ndarray:
    """The outcome expected from the action taken, with nothing added."""
    return pressed * belief + (1 - pressed) * background


PREDICTION_ERROR = Rule("prediction-error", (ALPHA,), ignorant, share_error)
MBRL = Rule("mbrl", (ALPHA,), uniform, track_transitions, expect=taken, smooth=True)
