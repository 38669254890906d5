"""What a rule believes and learns at each of a block's steps."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from ....task.log import microseconds
from ...data.recordings import Block
from ..addresses import Address
from ..compiling import compiled
from ..lanes import LANES
from ..model import NO_OUTCOME, RIGHT, WAIT, Trace, Updates
from ..rule import FlatRule, Rule, Shape
from .choices import outcome_rows, press_rows
from .learner import learn, learner, new_states
from .steps import ARGUMENT, OPERATION, OUTCOME_TIME, TIME, new_program, write_block


def trace_block(block: Block, rule: Rule, values: Mapping[str, float]) -> Trace:
    """An outcome carries the whole update of the step that it goes to. A signalled one has none."""
    bins, width = block.conditions.bins, microseconds(block.conditions.bin)
    events = press_rows(block), outcome_rows(block)
    lanes, k = np.repeat(rule.own(values), LANES), microseconds(values["k"])
    code, size = learner(rule)
    steps, states = _replay(code, size, lanes, *events, bins, width, k)
    action, snack, before = steps[:, OPERATION], steps[:, ARGUMENT], states[:-1]
    pressed, shown = action != WAIT, snack != NO_OUTCOME

    unrewarded = states[1:].copy()
    for row in np.flatnonzero(pressed & shown):
        unrewarded[row] = _without_outcome(code, lanes, before[row], steps[row])
    made = _updates(rule, action, before, states[1:])
    at_presses = _updates(rule, action[pressed], before[pressed], unrewarded[pressed])
    at_outcomes = Updates(*(np.full((len(block.outcome_free), *m.shape[1:]), np.nan) for m in made))
    for whole, part in zip(at_outcomes, made, strict=True):
        whole[~(block.outcome_free & block.conditions.signalled)] = part[shown]
    times, beliefs = steps[:, OUTCOME_TIME], states[:, :6].reshape(-1, 3, 2)
    return Trace(steps[:, TIME], action, snack, times, beliefs, made, at_presses, at_outcomes)


@lru_cache
def _covariances(rule: Rule) -> list[int]:
    return FlatRule(rule, Shape()).covariances


def _updates(rule: Rule, action: np.ndarray, before: np.ndarray, after: np.ndarray) -> Updates:
    beliefs, change = before[:, :6].reshape(-1, 3, 2), after - before
    taken = beliefs[np.arange(len(action)), 1 * (action == RIGHT)]
    return Updates(
        change[:, :6].reshape(-1, 3, 2),
        rule.expect(taken, beliefs[:, WAIT], (action != WAIT)[:, None]),
        -change[:, _covariances(rule)] if rule.covariances else np.full((len(action), 2), np.nan),
    )


@compiled
def _replay(
    rule: Address,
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


@compiled
def _without_outcome(
    rule: Address, parameters: np.ndarray, state: np.ndarray, step: np.ndarray
) -> np.ndarray:
    states, program = new_states(len(state)), step.copy().reshape(1, -1)
    program[0, ARGUMENT] = NO_OUTCOME
    for entry in range(len(state)):
        states[0, entry * LANES] = state[entry]
    learn(rule, program, parameters, states, np.empty((1, 0)), 0, 1)
    return states[0, ::LANES]
