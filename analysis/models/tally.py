"""A learner that only counts. It has no prediction error, and its causes do not compete."""

import math

import numpy as np

from .parameter import Parameter
from .rule import BACKGROUND, TRACE_SECONDS, Rule, State, Step
from .unrolling import Numbers

PRIOR = Parameter("prior", 0.1, 100, default=3)
RECENT = math.exp(-2.5 / TRACE_SECONDS)  # a cause's trace after 2.5 s


def start(parameters: Numbers, causes: int, outcomes: int) -> State:
    """The beliefs, the outcomes counted, and the seconds spent on each cause."""
    return np.zeros((causes, outcomes)), np.zeros((causes, outcomes)), np.zeros(causes)


def count(state: State, parameters: Numbers, step: Step) -> State:
    """An action or a cue is believed in by the outcomes soon after it, per second spent on it.

    The background counts the outcomes that came with no recent press of an action that earns them.
    ``prior`` is the seconds, or for the background the outcomes, that it takes to half convince.
    """
    (_, counts, spent), (prior,) = state, parameters
    recent = [1.0 * (trace > RECENT) for trace in step.causes]
    credit = [[cause] * len(step.outcomes) for cause in recent]
    for action, outcome in enumerate(step.earns):
        credit[BACKGROUND][outcome] *= 1 - recent[action]
    counts, spent = counts + np.array(credit) * step.outcomes, spent + step.causes * step.seconds
    beliefs = counts * (1 / (spent + prior))[:, None]
    beliefs[BACKGROUND] = counts[BACKGROUND] / (counts[BACKGROUND] + prior)
    return beliefs, counts, spent


TALLY = Rule("tally", (PRIOR,), start, count)
