"""Fit models to each participant, or to a group."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from ...task.conditions import Conditions
from ...task.errors import InputError
from ..data.keys import KEY, keyed
from ..data.recordings import Block, Cohort, Data, Recording, cohorts, count_actions, recordings
from ..jobs import Workers
from ..models.catalogue import ModelName, get_model, get_models
from ..models.model import Model
from ..phrases import listed

logger = logging.getLogger(__name__)


def fit(
    logs: Data, models: Iterable[ModelName] | None = None, jobs: int | None = None
) -> pd.DataFrame:
    """Fit models to each participant, session and protocol by maximum likelihood.

    Parameters
    ----------
    logs
        The table from ``read_logs``, or its recordings.
    models
        Built-in names, ``Rule`` objects or files that define one. By default, all built-in models.
    jobs
        How many cores to use. By default, all.

    Returns
    -------
    The ``fits.csv`` table. Whoever cannot be fitted, each unfinished block, and each model that
    cannot apply to a design, is named in a logged warning and by ``left_out``.
    """
    recorded, chosen = recordings(logs), get_models(models, pooled=False)
    warn_left_out(recorded, chosen)
    return fit_recordings(recorded, chosen, jobs)


def fit_recordings(
    recorded: Data,
    models: Iterable[ModelName] | None = None,
    jobs: int | None = None,
) -> pd.DataFrame:
    """``fit`` with no warnings, for a caller that shows ``left_out`` itself."""
    tasks = with_models(fittable(recorded), get_models(models, pooled=False))
    rows = Workers(jobs).map(lambda task: fit_rows(*task), tasks, "fitting")
    parameters = dict.fromkeys(name for row in rows for fitted in row for name in fitted)
    first = [*KEY, "model", "n_choices", "n_parameters", "nll", "bic"]
    last = [n for n in ("k", "k_low", "k_high", "tau", "rho", "bias") if n in parameters]
    own = [name for name in parameters if name not in (*first, *last, "on_bound")]
    flat = [fitted for row in rows for fitted in row]
    return pd.DataFrame(flat, columns=[*first, *own, *last, "on_bound"])


def applicable(models: Sequence[Model], cohort: Cohort) -> list[Model]:
    """Those of the models that can apply to a cohort's design."""
    return [model for model in models if not model.misfit(cohort.plan)]


def with_models(
    recorded: Sequence[Recording], models: Sequence[Model]
) -> list[tuple[Recording, list[Model]]]:
    """Each recording with the models that can apply to its cohort, if any can."""
    own = {
        r: some for c in cohorts(recorded) for some in [applicable(models, c)] for r in c.recordings
    }
    return [(recording, own[recording]) for recording in recorded if own[recording]]


def fit_rows(recording: Recording, models: Sequence[Model]) -> list[dict[str, Any]]:
    """One recording's row of the fits table for each model."""
    return [recording.key | _describe(model, recording.blocks) for model in models]


def fit_group(recorded: Data, model: ModelName = "kalman") -> dict[str, Any]:
    """One set of parameters for everyone who can be fitted, as a row of the fits table."""
    blocks = [block for recording in fittable(recorded) for block in recording.blocks]
    if not blocks:
        raise InputError("nobody can be fitted, so the group has no parameters.")
    return _describe(get_model(model).adapted([b.conditions for b in blocks]), blocks)


def negative_log_likelihood(
    recording: Recording, model: ModelName, parameters: Mapping[str, float] | None = None
) -> float:
    """A recording's nll at the given parameters. Those not given take their defaults."""
    chosen, blocks = get_model(model).adapted(recording.plan), recording.blocks
    return chosen.score(blocks, chosen.complete(parameters, count_actions(blocks))).nll


def fitted_models(
    recorded: Data, fits: pd.DataFrame, models: Iterable[ModelName] | None = None
) -> list[tuple[Recording, Model, dict[Any, Any]]]:
    """Each row of ``fits`` for these recordings and ``models``, with its recording and model."""
    by_key = {tuple(recording.key.values()): recording for recording in recordings(recorded)}
    by_name = {m.name: m for m in get_models(fits["model"].unique() if models is None else models)}
    matched = [
        (by_key[key], by_name[row["model"]], row)
        for row in keyed(fits).to_dict("records")
        if (key := tuple(str(row[name]) for name in KEY)) in by_key and row["model"] in by_name
    ]
    if len(fits) and not matched:
        raise InputError(
            "no row of the fits belongs to these recordings; read participant as text."
        )
    return matched


def unfit_reason(recording: Recording) -> str | None:
    """Why a recording cannot be fitted, if it cannot."""
    if not recording.blocks:
        return recording.dropped or ("no sound block" if recording.spoilt else "no finished block")
    if not any(len(block.press_times) for block in recording.blocks):
        return "no presses"
    if not any(len(block.outcome_times) for block in recording.blocks):
        return "no outcome times"
    return None


def fittable(recorded: Data) -> list[Recording]:
    """The recordings that can be fitted."""
    return [recording for recording in recordings(recorded) if not unfit_reason(recording)]


def left_out(recorded: Data, models: Iterable[ModelName] = ()) -> pd.DataFrame:
    """Each recording that cannot be fitted, and each block left out, with the ``reason``.

    Those of the ``models`` that cannot apply to a cohort have a row with no participant.
    """
    rows, recorded = [], recordings(recorded)
    for recording in recorded:
        reasons = [f"block {number} is unfinished" for number in recording.unfinished]
        reasons += [f"block {number} is {why}" for number, why in recording.spoilt.items()]
        if reason := unfit_reason(recording):
            reasons.append(f"not fitted: {reason}")
        rows += [recording.key | {"reason": reason} for reason in reasons]
    chosen = list(map(get_model, models))
    for cohort in cohorts(fittable(recorded)):
        rows += [
            cohort.key | {"participant": "", "reason": why} for why in misfits(chosen, cohort.plan)
        ]
    return pd.DataFrame(rows, columns=[*KEY, "reason"])


def misfits(models: Sequence[Model], plan: Sequence[Conditions]) -> list[str]:
    """A phrase for each reason why some of the models cannot apply to these blocks."""
    names = defaultdict(list)
    for model in models:
        names[model.misfit(plan)].append(model.name)
    return [f"{listed(own)} cannot apply: {why}" for why, own in names.items() if why]


def warn_left_out(recorded: Data, models: Iterable[ModelName] = ()) -> None:
    """Log what ``left_out`` lists, a line for each reason."""
    table = left_out(recorded, models)
    for (session, protocol, reason), rows in table.groupby(["session", "protocol", "reason"]):
        cohort, who = f"{protocol} {session}".strip(), ", ".join(rows["participant"])
        logger.warning(
            f"Left out of {cohort}, {reason}: {who}" if who else f"In {cohort}, {reason}."
        )


def _describe(model: Model, blocks: Sequence[Block]) -> dict[str, Any]:
    best = model.fit(blocks)
    if not math.isfinite(best.nll):
        raise InputError(f"{model.name}: the beliefs are not finite for any parameter values.")
    return {"model": model.name, **best.row()}
