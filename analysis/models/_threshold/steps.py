"""From a block's presses and outcomes to the steps that a model learns from.

1. Each press is a step. Each whole bin with no press gives a wait step at its end.
2. At equal times the order is wait, left press, right press, outcome.
3. An outcome goes to the latest press, if that is at most ``k`` back and has no outcome yet; or
   else to the latest step, if that is a wait with no outcome yet; or else to a new wait step.

The steps are written as a *program*, a row per instruction, that also says when a choice reads
the beliefs. With one action each bin is a choice, so a step may get its outcome after a choice
has read it without one. The program then goes back to the state saved before that step and
learns again: no prediction uses an outcome that has not been shown yet.
"""

import numpy as np

from ..compiling import compiled, compiled_leaf
from ..model import NO_OUTCOME, WAIT

START, READ_TWO, READ_ONE, SAVE, RESTORE = range(3, 8)  # instructions that are no step
# A program's columns. For SAVE and RESTORE, the argument is the slot; for a step, its outcome.
OPERATION, ARGUMENT, TIME, OUTCOME_TIME = range(4)
BEFORE_PRESS, BEFORE_WAIT = 1, 2  # slots; 0 is the state in use
# The cursor's entries: the program's length, and the rows of what came last (-1 for nothing).
LENGTH, LAST_PRESS, LAST_STEP, LAST_READ, WAITS_SINCE_PRESS, SAVING = range(6)


@compiled
def new_program(bins: int, presses: int, outcomes: int) -> tuple[np.ndarray, np.ndarray]:
    """An empty program and its cursor, with room for a block of this size."""
    return np.empty((5 * bins + 2 * presses + 6 * outcomes + 1, 4), np.int64), np.empty(6, np.int64)


@compiled_leaf
def _append(program: np.ndarray, cursor: np.ndarray, operation: int, argument: int) -> int:
    row = cursor[LENGTH]
    program[row, OPERATION], program[row, ARGUMENT] = operation, argument
    cursor[LENGTH] += 1
    return row


@compiled_leaf
def begin(program: np.ndarray, cursor: np.ndarray, saving: bool) -> None:
    """Start a block. ``saving`` lets a choice fall between a step and its outcome."""
    cursor[LENGTH], cursor[WAITS_SINCE_PRESS], cursor[SAVING] = 0, 0, saving
    cursor[LAST_PRESS] = cursor[LAST_STEP] = cursor[LAST_READ] = -1
    _append(program, cursor, START, 0)


@compiled_leaf
def add_choice(program: np.ndarray, cursor: np.ndarray, actions: int) -> None:
    """Read the beliefs as they stand, for a choice."""
    cursor[LAST_READ] = _append(program, cursor, READ_ONE if actions == 1 else READ_TWO, 0)


@compiled_leaf
def add_step(program: np.ndarray, cursor: np.ndarray, action: int, time: int) -> None:
    """Add a press or a wait, with no outcome so far."""
    if cursor[SAVING]:
        _append(program, cursor, SAVE, BEFORE_WAIT if action == WAIT else BEFORE_PRESS)
    row = cursor[LAST_STEP] = _append(program, cursor, action, NO_OUTCOME)
    program[row, TIME] = time
    if action == WAIT:
        cursor[WAITS_SINCE_PRESS] += 1
    else:
        cursor[LAST_PRESS], cursor[WAITS_SINCE_PRESS] = row, 0


@compiled_leaf
def add_outcome(program: np.ndarray, cursor: np.ndarray, snack: int, time: int, k: int) -> None:
    """Give an outcome to its step."""
    press, step = cursor[LAST_PRESS], cursor[LAST_STEP]
    if press >= 0 and program[press, ARGUMENT] == NO_OUTCOME and time - program[press, TIME] <= k:
        row = press
    elif step >= 0 and program[step, OPERATION] == WAIT and program[step, ARGUMENT] == NO_OUTCOME:
        row = step
    else:
        add_step(program, cursor, WAIT, time)
        row = cursor[LAST_STEP]

    if row < cursor[LAST_READ]:  # a choice has seen the step without this outcome: learn again
        waits = cursor[WAITS_SINCE_PRESS] if row == press else 0
        _append(program, cursor, RESTORE, BEFORE_PRESS if row == press else BEFORE_WAIT)
        add_step(program, cursor, program[row, OPERATION], program[row, TIME])
        row = cursor[LAST_STEP]
        for _ in range(waits):
            add_step(program, cursor, WAIT, time)
    program[row, ARGUMENT], program[row, OUTCOME_TIME] = snack, time


@compiled_leaf
def write_block(
    program: np.ndarray,
    cursor: np.ndarray,
    presses: np.ndarray,
    outcomes: np.ndarray,
    bins: int,
    width: int,
    k: int,
    actions: int,
) -> int:
    """Write a recorded block's program, and return its length. With 0 ``actions``, no choices.

    ``presses`` has rows of time and action, and ``outcomes`` of time and snack. Times, the bins'
    ``width`` and ``k`` are in microseconds.
    """
    begin(program, cursor, actions == 1)
    p = o = 0
    never = np.iinfo(np.int64).max
    for index in range(bins + 1):  # the last round takes what follows the whole bins
        end, first_press = (index + 1) * width if index < bins else never, p
        if actions == 1 and index < bins:
            add_choice(program, cursor, 1)
        while True:
            press_time = presses[p, 0] if p < len(presses) else never
            outcome_time = outcomes[o, 0] if o < len(outcomes) else never
            if min(press_time, outcome_time) >= end:
                break
            if press_time <= outcome_time:
                if actions == 2:
                    add_choice(program, cursor, 2)
                add_step(program, cursor, presses[p, 1], press_time)
                p += 1
            else:
                add_outcome(program, cursor, outcomes[o, 1], outcome_time, k)
                o += 1
        if p == first_press and index < bins:
            add_step(program, cursor, WAIT, end)
    return cursor[LENGTH]
