"""What a rule believes and learns at each of a block's steps."""

from collections.abc import Mapping

import numpy as np

from ....task.log import microseconds
from ...data.recordings import Block
from ..compiling import compiled
from ..model import LEFT, NO_OUTCOME, RIGHT, WAIT, Trace, Updates
from ..rule import Rule
from .choices import outcome_rows, press_rows
from .lanes import LANES
from .learner import Learner, learn, learner, new_states
from .steps import ARGUMENT, OPERATION, OUTCOME_TIME, TIME, new_program, write_block


def trace_block(block: Block, rule: Rule, values: Mapping[str, float]) -> Trace:
    """An outcome carries the whole update of the step that it goes to. A signalled one has none."""
    bins, width = block.conditions.bins, microseconds(block.conditions.bin)
    events, own = (press_rows(block), outcome_rows(block)), rule.own(values)
    lanes, k = np.repeat(own, LANES), microseconds(values["k"])
    steps, states = _replay(learner(rule), rule.size, lanes, *events, bins, width, k)
    action, snack, before = steps[:, OPERATION], steps[:, ARGUMENT], states[:-1]
    pressed, shown = action != WAIT, snack != NO_OUTCOME

    unrewarded = states[1:].copy()
    for row in np.flatnonzero(pressed & shown):
        inputs = float(action[row] == LEFT), float(action[row] == RIGHT)
        unrewarded[row] = rule.update(tuple(before[row].tolist()), own, *inputs, 0.0, 0.0)
    made = _updates(rule, action, before, states[1:])
    at_presses = _updates(rule, action[pressed], before[pressed], unrewarded[pressed])
    at_outcomes = Updates(*(np.full((len(block.outcome_free), *m.shape[1:]), np.nan) for m in made))
    for whole, part in zip(at_outcomes, made, strict=True):
        whole[~(block.outcome_free & block.conditions.signalled)] = part[shown]
    times, beliefs = steps[:, OUTCOME_TIME], states[:, :6].reshape(-1, 3, 2)
    return Trace(steps[:, TIME], action, snack, times, beliefs, made, at_presses, at_outcomes)


def _updates(rule: Rule, action: np.ndarray, before: np.ndarray, after: np.ndarray) -> Updates:
    beliefs, change = before[:, :6].reshape(-1, 3, 2), after - before
    taken = beliefs[np.arange(len(action)), 1 * (action == RIGHT)]
    return Updates(
        change[:, :6].reshape(-1, 3, 2),
        rule.expect(taken, beliefs[:, WAIT], (action != WAIT)[:, None]),
        -change[:, rule.covariances] if rule.covariances else np.full((len(action), 2), np.nan),
    )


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
