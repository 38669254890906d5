"""What a model learns at each press and outcome, from what has been shown by then.

A press carries the update that it makes if nothing follows it: whether a snack will come is not
yet known. An outcome carries, at its onset, the whole update of the step that it goes to, be that
a press or a wait. A signalled outcome goes to no step, and so carries nothing.

The *current* outcome is a press's own snack, or the snack shown. The *current* action is the one
pressed, or the one that earns the snack shown. Earned and free outcomes are treated alike.
"""

import numpy as np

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
    actions = len(block.conditions.earns)
    return (
        _modulators(trace.presses, block.press_actions, 0, actions),
        _modulators(trace.outcomes, block.outcome_snacks, 1, actions),
    )


def _modulators(made: Updates, snack: np.ndarray, observed: int, actions: int) -> np.ndarray:
    """``snack`` is each event's current outcome."""
    rows = np.arange(len(snack))
    action = np.minimum(snack, actions - 1)  # a lone action stays current at a different snack
    return np.column_stack(
        [
            made.change[rows, action, action],
            made.change[rows, BACKGROUND, snack],
            observed - made.expected[rows, snack],
            made.covariance[rows, action],
            made.change[rows, 1 - action, snack] if actions == 2 else np.full(len(rows), np.nan),
        ]
    )
