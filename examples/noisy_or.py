"""A Bayesian causal-induction learner, as an example of adding a model.

Each cause that is present makes a snack with its own unknown power, and one success is enough
(noisy-OR). Each power has a Beta distribution, held as its mean and the trials that it has seen.
After a snack, a cause is credited with the probability that it fired, as in online EM: this keeps
the posterior a Beta distribution, where the exact one is a growing mixture.

    vending-analysis fit data --out results --models kalman,examples/noisy_or.py
"""

import numpy as np
from numba.extending import register_jitable

from vending.analysis import Parameter, Rule

State = tuple[float, ...]
PRIOR_MEAN = 0.1


def start(parameters: State) -> State:
    """The six beliefs, then how many trials the prior is worth for each cause."""
    (prior,) = parameters
    return (
        PRIOR_MEAN,
        PRIOR_MEAN,
        PRIOR_MEAN,
        PRIOR_MEAN,
        PRIOR_MEAN,
        PRIOR_MEAN,
        prior,
        prior,
        prior,
    )


@register_jitable
def noisy_or(power: np.ndarray, background: np.ndarray, pressed: np.ndarray) -> np.ndarray:
    """The chance of a snack."""
    return 1 - (1 - pressed * power) * (1 - background)


def update(
    state: State, parameters: State, left: float, right: float, o1: float, o2: float
) -> State:
    """Move each present cause's power toward the probability that it just fired."""
    l1, l2, r1, r2, b1, b2, n_left, n_right, n_background = state
    n_left, n_right, n_background = n_left + left, n_right + right, n_background + 1
    # Given a snack, a cause fired with probability power / chance. Given none, it did not.
    surprise1 = o1 / noisy_or(left * l1 + right * r1, b1, 1) - 1
    surprise2 = o2 / noisy_or(left * l2 + right * r2, b2, 1) - 1
    return (
        l1 + left * l1 * surprise1 / n_left,
        l2 + left * l2 * surprise2 / n_left,
        r1 + right * r1 * surprise1 / n_right,
        r2 + right * r2 * surprise2 / n_right,
        b1 + b1 * surprise1 / n_background,
        b2 + b2 * surprise2 / n_background,
        n_left,
        n_right,
        n_background,
    )


NOISY_OR = Rule("noisy-or", (Parameter("prior", 0.1, 1000, default=10),), start, update, noisy_or)
