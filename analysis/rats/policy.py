"""Softmax over the actions on offer: pressing, going to the magazine, and waiting."""

import math

import numpy as np

from .models import Parameters, compiled, inlined
from .steps import DIVERGED, PRESS, WAIT, Steps, magazine


@inlined
def softmax(p: Parameters, press: float, visit: float, lever: bool) -> tuple[float, float, float]:
    """The three probabilities, from the first two actions' advantages over waiting."""
    press = p.beta * press + p.press_bias if lever else -math.inf
    visit = p.beta * visit + p.visit_bias
    top = max(press, visit, 0.0)
    pressing, visiting, waiting = math.exp(press - top), math.exp(visit - top), math.exp(-top)
    share = 1 / (pressing + visiting + waiting)
    return pressing * share, visiting * share, waiting * share


@inlined
def choose(p: Parameters, press: float, visit: float, lever: bool, food: bool, draw: float) -> int:
    """The action for a uniform ``draw``."""
    pressing, visiting, _ = softmax(p, press, visit, lever)
    return PRESS if draw < pressing else magazine(food) if draw < pressing + visiting else WAIT


@inlined
def has_diverged(press: float, visit: float) -> bool:
    """Whether these advantages have run away."""
    return not abs(press) + abs(visit) < DIVERGED


@compiled
def any_diverged(values: np.ndarray) -> bool:
    """Whether they have at any step."""
    count = 0
    for i in range(values.shape[1]):
        count += has_diverged(values[0, i], values[1, i])
    return count > 0


@compiled
def predict(
    steps: Steps, lever_from: int, p: Parameters, values: np.ndarray, first: int, out: np.ndarray
) -> tuple[float, int]:
    """Put P(press) and P(magazine) in ``out``, for its choices from step ``first`` on.

    Returns those choices' negative log likelihood, and the step at which the ``values``
    diverged, or -1.
    """
    nll = 0.0
    for i in range(first, first + out.shape[1]):
        if has_diverged(values[0, i], values[1, i]):
            return math.inf, i
        if steps.weight[i]:
            pressing, visiting, waiting = softmax(p, values[0, i], values[1, i], i >= lever_from)
            out[0, i - first], out[1, i - first] = pressing, visiting
            action = steps.action[i]
            taken = waiting if action == WAIT else pressing if action == PRESS else visiting
            nll -= steps.weight[i] * math.log(max(taken, 1e-300))
    return nll, -1


@compiled
def information(
    steps: Steps, probabilities: np.ndarray, slopes: np.ndarray, gradient: np.ndarray
) -> None:
    """Add up the nll's ``gradient``, and weigh ``slopes`` so that their Gram matrix is Fisher's.

    ``slopes`` holds each parameter's effect on the two log odds, as parameters × 2 × steps.
    """
    for i in range(len(steps.action)):
        pressing, visiting, action = probabilities[0, i], probabilities[1, i], steps.action[i]
        weight = steps.weight[i]
        miss_press = weight * (pressing - (action == PRESS))
        miss_visit = weight * (visiting - (action != PRESS and action != WAIT))
        # Cholesky's factor of the choice's covariance
        share = visiting / max(1 - pressing, 1e-12)
        a = math.sqrt(weight * pressing * max(1 - pressing, 0.0))
        c = math.sqrt(weight * visiting * max(1 - share, 0.0))
        for k in range(len(slopes)):
            press, visit = slopes[k, 0, i], slopes[k, 1, i]
            gradient[k] += miss_press * press + miss_visit * visit
            slopes[k, 0, i], slopes[k, 1, i] = a * (press - share * visit), c * visit
