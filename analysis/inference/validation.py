"""Check fitted models: on blocks that they have not seen, and by letting them play."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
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
from .fitting import fittable, fitted_models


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
    work = partial(_held_out, models=get_models(models, pooled=False))
    rows = (workers or Workers(jobs)).map(work, usable, "cross-validating")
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
    ``models`` is needed only where ``fits`` holds models of your own.
    """
    played: dict[str, list[Recording]] = {}
    for index, (recording, model, row) in enumerate(fitted_models(recorded, fits, models)):
        plan, pressing = [b.conditions for b in recording.blocks], Pressing.like(recording.blocks)
        parameters = model.select(row, count_actions(recording.blocks))
        seeds = np.random.SeedSequence([seed, index]).generate_state(repeats).tolist()
        blocks = tuple(b for own in seeds for b in play(plan, model, parameters, own, pressing))
        played.setdefault(model.name, []).append(replace(recording, blocks=blocks))
    return played


def _held_out(recording: Recording, models: Sequence[Model]) -> list[dict[str, Any]]:
    rows = []
    for block in recording.blocks:
        seen = [other for other in recording.blocks if other is not block]
        for model in models:
            score = model.score([block], model.fit(seen).values)
            scored = {"block": block.number, "n_choices": score.n_choices, "nll": score.nll}
            rows.append(recording.key | {"model": model.name, **scored})
    return rows
