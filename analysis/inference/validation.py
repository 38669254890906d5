"""Check fitted models: on blocks that they have not seen, and by letting them play."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..data.keys import KEY
from ..data.recordings import Data, Recording, count_actions
from ..jobs import Workers
from ..models.catalogue import ModelName, get_models
from ..models.model import Model
from ..models.pressing import Pressing
from ..planning.simulation import play
from .fitting import fittable, fitted_models, with_models


def cross_validate(
    recorded: Data,
    models: Iterable[ModelName] | None = None,
    workers: Workers | None = None,
    jobs: int | None = None,
) -> pd.DataFrame:
    """Leave out each block in turn, fit the others, and score the block left out.

    Returns a row per recording, model and block, with that block's ``n_choices`` and ``nll``.
    A recording needs two blocks.
    """
    usable = [recording for recording in fittable(recorded) if len(recording.blocks) > 1]
    tasks = with_models(usable, get_models(models, pooled=False))
    rows = (workers or Workers(jobs)).map(_held_out, tasks, "cross-validating")
    columns = [*KEY, "model", "block", "n_choices", "nll"]
    return pd.DataFrame([row for own in rows for row in own], columns=columns)


def predictive_checks(
    recorded: Data,
    fits: pd.DataFrame,
    models: Iterable[ModelName] | None = None,
    *,
    repeats: int = 10,
    seed: int = 1,
) -> dict[str, list[Recording]]:
    """Let each fit play its participant's blocks ``repeats`` times, pressing as often as they did.

    Returns each model's recordings, in which the repeats follow one another as further blocks.
    ``models`` is needed only where ``fits`` holds models of your own. Blocks whose probabilities
    are unknown cannot be played, so their participants are passed over.
    """
    played: dict[str, list[Recording]] = {}
    for index, (recording, model, row) in enumerate(fitted_models(recorded, fits, models)):
        plan, pressing = recording.plan, Pressing.like(recording.blocks)
        if not all(c.known for c in plan):
            continue
        parameters = model.select(row, count_actions(recording.blocks))
        seeds = np.random.SeedSequence([seed, index]).generate_state(repeats).tolist()
        blocks = tuple(b for own in seeds for b in play(plan, model, parameters, own, pressing))
        played.setdefault(model.name, []).append(replace(recording, blocks=blocks))
    return played


def _held_out(task: tuple[Recording, Sequence[Model]]) -> list[dict[str, Any]]:
    (recording, models), rows = task, []
    for block in recording.blocks:
        seen = [other for other in recording.blocks if other is not block]
        for model in models:
            score = model.score([block], model.fit(seen).values)
            scored = {"block": block.number, "n_choices": score.n_choices, "nll": score.nll}
            rows.append(recording.key | {"model": model.name, **scored})
    return rows
