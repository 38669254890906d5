"""A pooled model of one's own: a learner who forgets, tires, gets in a groove and has lapses.

vending-analysis fit data --out results --models habit+kalman,habit+examples/fading.py
"""

import numpy as np

from vending.analysis import Parameter, Rule, Step


def start(parameters: tuple, causes: int, outcomes: int) -> tuple:
    """The beliefs, and a slow trace of the side pressed."""
    return np.zeros((causes, outcomes)), 0.0


def update(state: tuple, parameters: tuple, step: Step) -> tuple:
    """The delta rule, at a rate that falls through the block."""
    (beliefs, groove), (rate, tiring, forgetting, groove_seconds) = state, parameters
    error = step.outcomes - step.causes @ beliefs * step.seconds
    learnt = rate * np.exp(-tiring * step.time) * np.outer(step.causes, error)
    side = step.causes[0] - step.causes[1]
    return (
        beliefs * (1 - forgetting * step.seconds) + learnt,
        groove + (side - groove) * step.seconds / groove_seconds,
    )


def terms(state: tuple, parameters: tuple) -> dict:
    """Further terms in the log odds of pressing left. Each person gets a weight for each."""
    return {"groove": state[1]}


PARAMETERS = (
    Parameter("rate", 0.001, 1, default=0.05),
    Parameter("tiring", 0.0001, 0.1, default=0.003),
    Parameter("forgetting", 0.0001, 0.5, default=0.005),
    Parameter("groove_seconds", 2, 200, default=30),
)
FADING = Rule("fading", PARAMETERS, start, update, terms=terms, lapse=True)
