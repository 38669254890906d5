"""The Kalman filter: causes share a summed prediction error, by their covariance.

With inputs a = (left, right, 1), outcomes o, beliefs M and covariance C::

    s = nu + a'Ca        M += Ca (o - M'a)' / s        C -= Ca a'C / s

``kalman-drift`` then adds ``drift`` to C's diagonal.
"""

import numpy as np
from numba.extending import register_jitable

from .parameter import Parameter
from .rule import Rule, State

NU = Parameter("nu", 0.01, 1000, default=5)
DRIFT = Parameter("drift", 0, 10, default=0.01, grid=(0, *np.geomspace(1e-6, 10, 200)))


def start(parameters: State) -> State:
    """M = 0, then C = I as its entries ll, rr, bb, lr, lb, rb."""
    return (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 0.0, 0.0, 0.0)


@register_jitable(forceinline=True, error_model="numpy", fastmath={"contract"})
def kalman_step(
    state: State, nu: float, drift: float, left: float, right: float, o1: float, o2: float
) -> State:
    """One step. ``l``, ``r`` and ``b`` stand for left, right and background."""
    l1, l2, r1, r2, b1, b2, ll, rr, bb, lr, lb, rb = state
    ca_l = ll * left + lr * right + lb
    ca_r = lr * left + rr * right + rb
    ca_b = lb * left + rb * right + bb
    certainty = 1 / (nu + ca_l * left + ca_r * right + ca_b)
    gain_l, gain_r, gain_b = ca_l * certainty, ca_r * certainty, ca_b * certainty
    error1 = o1 - (l1 * left + r1 * right + b1)
    error2 = o2 - (l2 * left + r2 * right + b2)
    return (
        l1 + gain_l * error1,
        l2 + gain_l * error2,
        r1 + gain_r * error1,
        r2 + gain_r * error2,
        b1 + gain_b * error1,
        b2 + gain_b * error2,
        ll - gain_l * ca_l + drift,
        rr - gain_r * ca_r + drift,
        bb - gain_b * ca_b + drift,
        lr - gain_l * ca_r,
        lb - gain_l * ca_b,
        rb - gain_r * ca_b,
    )


def steady(
    state: State, parameters: State, left: float, right: float, o1: float, o2: float
) -> State:
    """The paper's filter."""
    return kalman_step(state, parameters[0], 0.0, left, right, o1, o2)


def drifting(
    state: State, parameters: State, left: float, right: float, o1: float, o2: float
) -> State:
    """The filter of a learner who expects the world to change."""
    return kalman_step(state, parameters[0], parameters[1], left, right, o1, o2)


KALMAN = Rule("kalman", (NU,), start, steady, covariances=(10, 11))
KALMAN_DRIFT = Rule("kalman-drift", (NU, DRIFT), start, drifting, covariances=(10, 11))
