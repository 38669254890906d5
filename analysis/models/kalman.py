"""The Kalman filter: causes share a summed prediction error, by their covariance.

With causes a, outcomes o, beliefs M and covariance C, a step of one second is::

    s = nu + a'Ca        M += Ca (o - M'a)' / s        C -= Ca a'C / s

``kalman-drift`` then adds ``drift`` to C's diagonal. A shorter step sees a noisier rate.
"""

import numpy as np

from .parameter import Parameter
from .rule import BACKGROUND, Rule, State, Step
from .unrolling import Numbers

NU = Parameter("nu", 0.01, 1000, default=5)
DRIFT = Parameter("drift", 0, 10, default=0.01, grid=(0, *np.geomspace(1e-6, 10, 200)))


def start(parameters: Numbers, causes: int, outcomes: int) -> State:
    """M = 0 and C = I, of which the state keeps the upper triangle."""
    return np.zeros((causes, outcomes)), _upper(np.eye(causes))


def drifting(state: State, parameters: Numbers, step: Step) -> State:
    """One step of a learner who expects the world to change."""
    M, C, (nu, drift) = state[0], _whole(state), parameters
    a, o = step.causes, step.outcomes / step.seconds
    Ca = C @ a
    gain = Ca * (1 / (nu / step.seconds + a @ Ca))
    M = M + np.outer(gain, o - a @ M)
    C = C - np.outer(gain, Ca) + np.eye(len(a)) * (drift * step.seconds)
    return M, _upper(C)


def steady(state: State, parameters: Numbers, step: Step) -> State:
    """One step of the paper's filter."""
    return drifting(state, (parameters[0], 0.0), step)


def with_background(state: State) -> np.ndarray:
    """Each action's covariance with the background."""
    return _whole(state)[:2, BACKGROUND]


def _upper(C: np.ndarray) -> np.ndarray:
    return C[np.triu_indices(len(C))]


def _whole(state: State) -> np.ndarray:
    beliefs, upper = state
    rows, columns = np.triu_indices(len(beliefs))
    C = np.empty((len(beliefs), len(beliefs)), upper.dtype)
    C[rows, columns] = C[columns, rows] = upper
    return C


KALMAN = Rule("kalman", (NU,), start, steady, covariances=with_background, smooth=True)
KALMAN_DRIFT = Rule("kalman-drift", (NU, DRIFT), start, drifting, covariances=with_background)
