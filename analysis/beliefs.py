"""What a model believed, step by step."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ..task.errors import InputError
from ..task.log import MICROSECONDS
from .models.catalogue import ModelName, get_model
from .models.choices import count_actions
from .models.replay import replay
from .models.rule import BELIEFS, Rule
from .models.steps import ARGUMENT, NO_OUTCOME, OPERATION, OUTCOME_TIME, RIGHT, TIME, WAIT
from .recordings import Block, Recording


def trace(
    recording: Recording, model: ModelName = "kalman", parameters: Mapping[str, float] | None = None
) -> pd.DataFrame:
    """Run a model through a recording's steps. Parameters not given take their defaults.

    Returns
    -------
    A row per step. O1 is the first action's snack, and O2 the other snack.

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
    chosen = get_model(model)
    if not chosen.rule:
        raise InputError(f"{chosen.name} learns nothing, so it has no beliefs to follow.")
    values = chosen.complete(parameters, count_actions(recording.blocks))
    blocks = [_columns(block, chosen.rule, values) for block in recording.blocks]
    return pd.DataFrame({name: np.concatenate([b[name] for b in blocks]) for name in blocks[0]})


def _columns(block: Block, rule: Rule, values: Mapping[str, float]) -> dict[str, np.ndarray]:
    steps, states = replay(block, rule, values)
    before, after = states[:-1], states[1:]
    action, snack, time = steps[:, OPERATION], steps[:, ARGUMENT], steps[:, TIME] / MICROSECONDS
    shown = np.where(snack == NO_OUTCOME, np.nan, steps[:, OUTCOME_TIME] / MICROSECONDS)
    columns = {
        "block": np.full(len(steps), block.number),
        "run": np.full(len(steps), block.run),
        "time": block.start + time,
        "block_time": time,
        "action": np.array(["left", "right", "wait"])[action],
        "outcome": snack + 1,
        "outcome_time": block.start + shown,
        **{name: after[:, i] for i, name in enumerate(BELIEFS)},
        **{f"change_{name}": after[:, i] - before[:, i] for i, name in enumerate(BELIEFS)},
    }
    for o in range(2):
        belief = np.where(action == RIGHT, before[:, 2 + o], before[:, o])
        expected = rule.expect(belief, before[:, 4 + o], action != WAIT)
        columns[f"error_o{o + 1}"] = (snack == o) - expected
    for name, entry in zip(("left", "right"), rule.covariances or (), strict=False):
        columns[f"covariance_{name}"] = before[:, entry] - after[:, entry]
    return columns
