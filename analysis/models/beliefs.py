"""What a model believed, step by step."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ...task.conditions import ACTIONS
from ...task.errors import InputError
from ...task.log import MICROSECONDS
from ..data.recordings import Block, Recording, count_actions
from .catalogue import ModelName, get_model
from .model import NO_OUTCOME, Trace
from .rule import BACKGROUND, BELIEFS


def trace(
    recording: Recording, model: ModelName = "kalman", parameters: Mapping[str, float] | None = None
) -> pd.DataFrame:
    """Run a model through a recording's steps. Parameters not given take their defaults.

    Returns
    -------
    A row per step: for a pooled model, per 0.1 s. O1 is the first action's snack, and O2 the other
    snack.

    ``block``, ``run``, ``time``, ``block_time``
        The step's place, with seconds on the run's clock and from the block's start.
    ``action``, ``outcome``, ``outcome_time``
        ``left``, ``right`` or ``wait``; and the outcome given to the step (0 for none, 1 for O1,
        2 for O2), with its onset on the run's clock.
    ``left_o1`` ... ``background_o2``, and each with ``change_`` before it
        The beliefs after the step, and how the step changed them.
    ``error_o1``, ``error_o2``
        The outcome less what the beliefs before the step predicted.
    ``covariance_left``, ``covariance_right``
        For Kalman models, the action-background entry of C a a'C / s: positive when the step moves
        the two beliefs together, and negative when it moves them apart.
    """
    chosen = get_model(model).adapted(recording.plan)
    if not chosen.rule:
        raise InputError(f"{chosen.name} learns nothing, so it has no beliefs to follow.")
    values = chosen.complete(parameters, count_actions(recording.blocks))
    blocks = list(map(_columns, recording.blocks, chosen.trace(recording.blocks, values)))
    table = pd.DataFrame({name: np.concatenate([b[name] for b in blocks]) for name in blocks[0]})
    return table if chosen.rule.covariances else table.filter(regex="^(?!covariance)")


def _columns(block: Block, steps: Trace) -> dict[str, np.ndarray]:
    count, time = len(steps.time), steps.time / MICROSECONDS
    shown = np.where(steps.outcome == NO_OUTCOME, np.nan, steps.outcome_time / MICROSECONDS)
    left, right = (1, 0) if list(block.conditions.earns) == ["right"] else (0, 1)
    after, change = (
        each[:, [left, right, BACKGROUND], :2].reshape(count, -1)
        for each in (steps.beliefs[1:], steps.steps.change)
    )
    return {
        "block": np.full(count, block.number),
        "run": np.full(count, block.run),
        "time": block.start + time,
        "block_time": time,
        "action": np.array([ACTIONS[left], ACTIONS[right], "wait"])[steps.action],
        "outcome": steps.outcome + 1,
        "outcome_time": block.start + shown,
        **{name: after[:, i] for i, name in enumerate(BELIEFS)},
        **{f"change_{name}": change[:, i] for i, name in enumerate(BELIEFS)},
        **{f"error_o{o + 1}": (steps.outcome == o) - steps.steps.expected[:, o] for o in range(2)},
        **{
            f"covariance_{a}": steps.steps.covariance[:, i]
            for i, a in zip((left, right), ACTIONS, strict=True)
        },
    }
