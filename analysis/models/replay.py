"""A rule's whole state after each of a block's steps."""

from collections.abc import Mapping

import numpy as np

from ...task.log import microseconds
from ..recordings import Block
from .choices import outcome_rows, press_rows
from .compiling import compiled
from .lanes import LANES
from .learner import Learner, learn, learner, new_states
from .rule import Rule
from .steps import new_program, write_block


def replay(block: Block, rule: Rule, values: Mapping[str, float]) -> tuple[np.ndarray, np.ndarray]:
    """The steps, as rows of a program, and the states: the first, then one after each step."""
    bins, width = block.conditions.bins, microseconds(block.conditions.bin)
    events = press_rows(block), outcome_rows(block)
    lanes, k = np.repeat(rule.own(values), LANES), microseconds(values["k"])
    return _replay(learner(rule), rule.size, lanes, *events, bins, width, k)


@compiled
def _replay(
    rule: Learner,
    size: int,
    parameters: np.ndarray,
    presses: np.ndarray,
    outcomes: np.ndarray,
    bins: int,
    width: int,
    k: int,
) -> tuple[np.ndarray, np.ndarray]:
    program, cursor = new_program(bins, len(presses), len(outcomes))
    length = write_block(program, cursor, presses, outcomes, bins, width, k, 0)
    states, history, no_choices = new_states(size), np.empty((length, size)), np.empty((1, 0))
    for row in range(length):
        learn(rule, program[row : row + 1], parameters, states, no_choices, 0, 1)
        for entry in range(size):
            history[row, entry] = states[0, entry * LANES]
    return program[1:length], history
