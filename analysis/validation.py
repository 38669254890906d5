"""Check fitted models: on blocks that they have not seen, and by letting them play."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .fitting import fittable, fitted_models
from .jobs import Workers
from .models.catalogue import Model, ModelName, get_models
from .models.choices import count_actions
from .models.likelihood import Likelihood
from .models.player import Pressing
from .recordings import KEY, Recording
from .simulation import play


def cross_validate(
    recorded: Iterable[Recording],
    models: Iterable[ModelName] | None = None,
    workers: Workers | None = None,
) -> pd.DataFrame:
    """Leave out each block in turn, fit the others, and score the block left out.

    Returns a row per recording, model and block, with that block's ``n_choices`` and ``nll``.
    A recording needs two blocks.
    """
    usable = [recording for recording in fittable(recorded) if len(recording.blocks) > 1]
    work = partial(_held_out, models=get_models(models))
    rows = (workers or Workers()).map(work, usable, "cross-validating")
    columns = [*KEY, "model", "block", "n_choices", "nll"]
    return pd.DataFrame([row for own in rows for row in own], columns=columns)


def predictive_checks(
    recorded: Iterable[Recording],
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
        seen = Likelihood([other for other in recording.blocks if other is not block])
        unseen = Likelihood([block])
        key = recording.key | {"block": block.number, "n_choices": unseen.choices.number}
        rows += [key | {"model": m.name, "nll": unseen.at(m, seen.maximise(m))} for m in models]
    return rows
