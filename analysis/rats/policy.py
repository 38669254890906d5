"""Softmax over the actions on offer: pressing, going to the magazine, and waiting."""

import math

import numpy as np

from .models import Parameters, compiled, inlined
from .steps import DIVERGED, PRESS, WAIT, magazine


@inlined
def softmax(press: float, visit: float, lever: bool) -> tuple[float, float, float]:
    """The three probabilities, from the first two actions' log odds against waiting."""
    press = press if lever else -math.inf
    top = max(press, visit, 0.0)
    pressing, visiting = math.exp(press - top), math.exp(visit - top)
    waiting = math.exp(-top) if top else 1.0
    share = 1 / (pressing + visiting + waiting)
    return pressing * share, visiting * share, waiting * share


@inlined
def choose(p: Parameters, press: float, visit: float, lever: bool, food: bool, draw: float) -> int:
    """The action for a uniform ``draw``, from the first two actions' advantages over waiting."""
    odds = p.beta * press + p.press_bias, p.beta * visit + p.visit_bias
    pressing, visiting, _ = softmax(odds[0], odds[1], lever)
    return PRESS if draw < pressing else magazine(food) if draw < pressing + visiting else WAIT


@inlined
def has_diverged(press: float, visit: float) -> bool:
    """Whether these advantages have run away."""
    return not abs(press) + abs(visit) < DIVERGED


@compiled
def predict(odds: np.ndarray, actions: np.ndarray, lever: np.ndarray, out: np.ndarray) -> None:
    """From 2 × choices log ``odds``, put P(press), P(magazine) and P(the action) in ``out``."""
    for i, action in enumerate(actions):
        pressing, visiting, waiting = softmax(odds[0, i], odds[1, i], lever[i])
        out[0, i], out[1, i] = pressing, visiting
        taken = waiting if action == WAIT else pressing if action == PRESS else visiting
        out[2, i] = max(taken, 1e-300)


@compiled
def push(chances: np.ndarray, weight: np.ndarray, slopes: np.ndarray, out: np.ndarray) -> None:
    """Turn the log odds' ``slopes``, any × 2 × choices, into those of the weighted ``chances``."""
    for k in range(len(slopes)):
        for i in range(len(weight)):
            mean = chances[0, i] * slopes[k, 0, i] + chances[1, i] * slopes[k, 1, i]
            out[k, 0, i] = weight[i] * chances[0, i] * (slopes[k, 0, i] - mean)
            out[k, 1, i] = weight[i] * chances[1, i] * (slopes[k, 1, i] - mean)
