"""The speed baseline: the paper's search, as an expert would write it in numba and SciPy.

Each of 100 random starts keeps a k drawn from 0 to 3 s, and runs L-BFGS-B over the log of the
learning parameter and of tau. The likelihood is one compiled scalar loop.
"""

import math
from collections.abc import Callable

import numpy as np
from numba import njit
from scipy.optimize import minimize

from vending.analysis.data.recordings import Recording
from vending.analysis.models._threshold.choices import outcome_rows, press_rows
from vending.analysis.models._threshold.steps import START, new_program, write_block
from vending.analysis.models.model import WAIT

MODELS = ["kalman", "prediction-error", "mbrl"]


def steps(recording: Recording, k: float) -> np.ndarray:
    """Rows of action and outcome, with a START row before each block."""
    parts = []
    for block in recording.blocks:
        presses, outcomes, bins = press_rows(block), outcome_rows(block), block.conditions.bins
        program, cursor = new_program(bins, len(presses), len(outcomes))
        length = write_block(program, cursor, presses, outcomes, bins, 10**6, round(k * 1e6), 0)
        parts.append(program[:length, :2])
    return np.concatenate(parts)


@njit(inline="always")
def surprise(tau: float, action: int, q_left: float, q_right: float) -> float:
    """One press's negative log likelihood."""
    z = tau * (q_left - q_right) * (1 - 2 * action)
    return max(-z, 0.0) + math.log1p(math.exp(-abs(z)))


@njit
def kalman(logs: np.ndarray, rows: np.ndarray) -> float:
    """The Kalman model's nll at log nu and log tau."""
    nu, tau, nll = math.exp(logs[0]), math.exp(logs[1]), 0.0
    l1 = l2 = r1 = r2 = b1 = b2 = ll = rr = bb = lr = lb = rb = 0.0
    for i in range(len(rows)):
        action, outcome = rows[i, 0], rows[i, 1]
        if action == START:
            l1 = l2 = r1 = r2 = b1 = b2 = lr = lb = rb = 0.0
            ll = rr = bb = 1.0
            continue
        if action != WAIT:
            nll += surprise(tau, action, max(l1, l2), max(r1, r2))
        a, b = 1.0 * (action == 0), 1.0 * (action == 1)
        x, y, z = ll * a + lr * b + lb, lr * a + rr * b + rb, lb * a + rb * b + bb
        w = 1 / (nu + x * a + y * b + z)
        e1 = ((outcome == 0) - (l1 * a + r1 * b + b1)) * w
        e2 = ((outcome == 1) - (l2 * a + r2 * b + b2)) * w
        l1, r1, b1 = l1 + x * e1, r1 + y * e1, b1 + z * e1
        l2, r2, b2 = l2 + x * e2, r2 + y * e2, b2 + z * e2
        ll, rr, bb = ll - x * x * w, rr - y * y * w, bb - z * z * w
        lr, lb, rb = lr - x * y * w, lb - x * z * w, rb - y * z * w
    return nll


@njit
def delta_rule(logs: np.ndarray, rows: np.ndarray, summed: bool) -> float:
    """The nll at log alpha and log tau: of prediction error if ``summed``, or else of MBRL."""
    alpha, tau, nll = math.exp(logs[0]), math.exp(logs[1]), 0.0
    l1 = l2 = r1 = r2 = b1 = b2 = 0.0
    for i in range(len(rows)):
        action, outcome = rows[i, 0], rows[i, 1]
        if action == START:
            l1 = l2 = r1 = r2 = 0.0 if summed else 1 / 3
            b1 = b2 = 0.0
            continue
        if action != WAIT:
            nll += surprise(tau, action, max(l1, l2), max(r1, r2))
        a, b = 1.0 * (action == 0), 1.0 * (action == 1)
        e1 = alpha * ((outcome == 0) - (l1 * a + r1 * b + b1))
        e2 = alpha * ((outcome == 1) - (l2 * a + r2 * b + b2))
        l1, l2, r1, r2 = l1 + a * e1, l2 + a * e2, r1 + b * e1, r2 + b * e2
        if summed:
            b1, b2 = b1 + e1, b2 + e2
    return nll


def problem(model: str) -> tuple[Callable[..., float], tuple, np.ndarray]:
    """A model's likelihood, its further arguments, and the bounds of its log parameters."""
    bounds = np.log([(0.01, 1000) if model == "kalman" else (0.001, 1), (0.001, 1000)])
    return (kalman, (), bounds) if model == "kalman" else (delta_rule, (model != "mbrl",), bounds)


def fit_baseline(recording: Recording, model: str, starts: int = 100) -> float:
    """The lowest nll that the random starts reach."""
    likelihood, extra, bounds = problem(model)
    rng, best = np.random.default_rng(0), math.inf
    for _ in range(starts):
        arguments = (steps(recording, rng.uniform(0, 3)), *extra)
        start = rng.uniform(*bounds.T)
        best = min(best, minimize(likelihood, start, arguments, "L-BFGS-B", bounds=bounds).fun)
    return best
