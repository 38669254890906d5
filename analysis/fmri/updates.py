"""What a model learns at each press and outcome, from what has been shown by then.

A press carries the update that it makes if nothing follows it: whether a snack will come is not
yet known. An outcome carries, at its onset, the whole update of the step that it goes to, be that
a press or a wait. A signalled outcome goes to no step, and so carries nothing.

The *current* outcome is a press's own snack, or the snack shown. The *current* action is the one
pressed, or the one that earns the snack shown. Earned and free outcomes are treated alike. Where
both actions earn it, that is the one last pressed. With no current action, or where outcomes are
hidden, an event carries nothing.
"""

import numpy as np

from ...task.rules import NONE
from ..data.recordings import Block
from ..models.model import Trace, Updates

MODULATORS = {
    "delta_ao": "ΔAO",
    "delta_xo": "ΔXO",
    "prediction_error": "Summed prediction error",
    "covariance": "Action–background covariance",
    "delta_other": "Update to the other action",
}
BACKGROUND = 2


def updates(block: Block, trace: Trace) -> tuple[np.ndarray, np.ndarray]:
    """The ``MODULATORS`` as columns: a row for each press, and a row for each outcome.

    NaN stands where the model or the block has no such quantity.
    """
    c = block.conditions
    own = np.array([c.outcomes.index(snack) for snack in c.earns.values()], np.int64)
    return (
        _modulators(trace.presses, own, block.press_actions, own[block.press_actions], 0),
        _modulators(trace.outcomes, own, _earners(block, own), block.outcome_snacks, 1),
    )


def _earners(block: Block, own: np.ndarray) -> np.ndarray:
    """Each outcome's current action. A lone action stays current at a different snack."""
    if len(own) < 2:
        return np.full(len(block.outcome_snacks), len(own) - 1)
    latest = np.append(block.press_actions, 0)[
        block.press_times.searchsorted(block.outcome_times) - 1
    ]
    left, right = block.outcome_snacks == own[:, None]
    return np.select([left & right, left, right], [latest, 0, 1], NONE)


def _modulators(
    made: Updates, own: np.ndarray, action: np.ndarray, snack: np.ndarray, observed: int
) -> np.ndarray:
    """``own`` is each action's outcome, and ``action`` and ``snack`` each event's current ones."""
    found, rows = np.full((len(snack), len(MODULATORS)), np.nan), np.flatnonzero(action != NONE)
    action, snack = action[rows], snack[rows]
    found[rows] = np.column_stack(
        [
            made.change[rows, action, own[action]],
            made.change[rows, BACKGROUND, snack],
            observed - made.expected[rows, snack],
            made.covariance[rows, action],
            made.change[rows, 1 - action, snack] if len(own) == 2 else np.full(len(rows), np.nan),
        ]
    )
    return found
