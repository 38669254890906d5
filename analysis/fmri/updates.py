"""What a model learns at each press and outcome, from what has been shown by then.

A press carries the update that it makes if nothing follows it: whether a snack will come is not
yet known. An outcome carries, at its onset, the whole update of the step that it goes to, be that
a press or a wait. A signalled outcome goes to no step, and so carries nothing.

The *current* outcome is a press's own snack, or the snack shown. The *current* action is the one
pressed, or the one that earns the snack shown. Earned and free outcomes are treated alike.
"""

from collections.abc import Mapping

import numpy as np

from ..models.replay import replay
from ..models.rule import Rule
from ..models.steps import ARGUMENT, LEFT, NO_OUTCOME, OPERATION, RIGHT, WAIT
from ..recordings import Block

MODULATORS = {
    "delta_ao": "ΔAO",
    "delta_xo": "ΔXO",
    "prediction_error": "Summed prediction error",
    "covariance": "Action–background covariance",
    "delta_other": "Update to the other action",
}
BACKGROUND = 2


def updates(block: Block, rule: Rule, values: Mapping[str, float]) -> tuple[np.ndarray, np.ndarray]:
    """The ``MODULATORS`` as columns: a row for each press, and a row for each outcome.

    NaN stands where the model or the block has no such quantity.
    """
    steps, states = replay(block, rule, values)
    step, snack = steps[:, OPERATION], steps[:, ARGUMENT]
    before, after = states[:-1], states[1:]
    pressed, shown, actions = step != WAIT, snack != NO_OUTCOME, len(block.conditions.earns)

    unrewarded, own = after.copy(), rule.own(values)
    for row in np.flatnonzero(pressed & shown):
        inputs = float(step[row] == LEFT), float(step[row] == RIGHT)
        unrewarded[row] = rule.update(tuple(before[row].tolist()), own, *inputs, 0.0, 0.0)
    at_presses = _modulators(
        rule, before[pressed], unrewarded[pressed], step[pressed], step[pressed], 0, actions
    )
    at_outcomes = np.full((len(block.outcome_times), len(MODULATORS)), np.nan)
    at_outcomes[~(block.outcome_free & block.conditions.signalled)] = _modulators(
        rule, before[shown], after[shown], step[shown], snack[shown], 1, actions
    )
    return at_presses, at_outcomes


def _modulators(
    rule: Rule,
    before: np.ndarray,
    after: np.ndarray,
    step: np.ndarray,
    snack: np.ndarray,
    observed: int,
    actions: int,
) -> np.ndarray:
    """Read some steps' modulators off their states. ``snack`` is each one's current outcome."""
    rows, change, missing = np.arange(len(step)), after - before, np.full(len(step), np.nan)
    action = np.minimum(snack, actions - 1)  # a lone action stays current at a different snack

    def belief(states: np.ndarray, cause: np.ndarray | int, about: np.ndarray) -> np.ndarray:
        return states[rows, 2 * cause + about]

    expected = rule.expect(
        belief(before, step == RIGHT, snack), belief(before, BACKGROUND, snack), step != WAIT
    )
    return np.column_stack(
        [
            belief(change, action, action),
            belief(change, BACKGROUND, snack),
            observed - expected,
            -change[rows, np.take(rule.covariances, action)] if rule.covariances else missing,
            belief(change, 1 - action, snack) if actions == 2 else missing,
        ]
    )
