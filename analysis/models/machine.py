"""The apparatus for simulated people: the task's own rules, compiled."""

import numpy as np

from ...task import rules
from ...task.rules import NONE, Rules
from .compiling import compiled_leaf

ONSET, OUTCOME, DECISION, OWNER = range(4)  # the columns of the outcomes won


@compiled_leaf
def close_bin(
    own: Rules,
    memory: np.ndarray,
    bin_: tuple[int, int, int, int, int, float],
    won: np.ndarray,
    count: int,
) -> int:
    """Decide a bin, and put any outcome among the ``count`` already ``won``, in order of onset.

    The bin is its block's place and start, and then what ``decide_bin`` takes. Returns the count.
    """
    block, start, end, latest, cued, draw = bin_
    decision, outcome, onset = rules.decide_bin(own, memory, end, latest, cued, draw)
    if outcome == NONE:
        return count
    row = count
    while row and won[row - 1, ONSET] > start + onset:
        for column in range(4):
            won[row, column] = won[row - 1, column]
        row -= 1
    won[row, ONSET], won[row, OUTCOME] = start + onset, outcome
    won[row, DECISION], won[row, OWNER] = decision, block
    return count + 1
