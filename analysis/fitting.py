"""Fit models to each participant, or to a group."""

import logging
import math
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from ..task.errors import InputError
from .jobs import Workers
from .models.catalogue import Model, ModelName, get_model, get_models
from .models.likelihood import Likelihood
from .recordings import KEY, Recording, keyed, recordings

logger = logging.getLogger(__name__)


def fit(
    logs: pd.DataFrame, models: Iterable[ModelName] | None = None, jobs: int | None = None
) -> pd.DataFrame:
    """Fit models to each participant, session and protocol by maximum likelihood.

    Parameters
    ----------
    logs
        The table from ``read_logs``.
    models
        Built-in names, ``Rule`` objects or files that define one. By default, all built-in models.
    jobs
        How many cores to use. By default, all.

    Returns
    -------
    The ``fits.csv`` table. Whoever cannot be fitted, and each unfinished block, is named in a
    logged warning and by ``left_out``.
    """
    recorded = recordings(logs)
    warn_left_out(recorded)
    return fit_recordings(recorded, models, jobs)


def fit_recordings(
    recorded: Iterable[Recording],
    models: Iterable[ModelName] | None = None,
    jobs: int | None = None,
) -> pd.DataFrame:
    """The same as ``fit``, for recordings, and with no warnings."""
    chosen = get_models(models)
    rows = Workers(jobs).map(partial(fit_rows, models=chosen), fittable(recorded), "fitting")
    parameters = dict.fromkeys(name for row in rows for fitted in row for name in fitted)
    first = [*KEY, "model", "n_choices", "n_parameters", "nll", "bic"]
    last = [n for n in ("k", "k_low", "k_high", "tau", "rho", "bias") if n in parameters]
    own = [name for name in parameters if name not in (*first, *last, "on_bound")]
    flat = [fitted for row in rows for fitted in row]
    return pd.DataFrame(flat, columns=[*first, *own, *last, "on_bound"])


def fit_rows(recording: Recording, models: Sequence[Model]) -> list[dict[str, Any]]:
    """One recording's row of the fits table for each model."""
    likelihood = Likelihood(recording.blocks)
    return [recording.key | _describe(model, likelihood) for model in models]


def fit_group(recorded: Iterable[Recording], model: ModelName = "kalman") -> dict[str, Any]:
    """One set of parameters for everyone who can be fitted, as a row of the fits table."""
    blocks = [block for recording in fittable(recorded) for block in recording.blocks]
    if not blocks:
        raise InputError("nobody can be fitted, so the group has no parameters.")
    return _describe(get_model(model), Likelihood(blocks))


def negative_log_likelihood(
    recording: Recording, model: ModelName, parameters: Mapping[str, float] | None = None
) -> float:
    """A recording's nll at the given parameters. Those not given take their defaults."""
    likelihood, chosen = Likelihood(recording.blocks), get_model(model)
    return likelihood.at(chosen, chosen.complete(parameters, likelihood.choices.actions))


def fitted_models(
    recorded: Iterable[Recording], fits: pd.DataFrame, models: Iterable[ModelName] | None = None
) -> list[tuple[Recording, Model, dict[Any, Any]]]:
    """Each row of ``fits`` for these recordings and ``models``, with its recording and model."""
    by_key = {tuple(recording.key.values()): recording for recording in recorded}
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
        return "no finished block"
    if not any(len(block.press_times) for block in recording.blocks):
        return "no presses"
    if not any(len(block.outcome_times) for block in recording.blocks):
        return "no outcome times"
    return None


def fittable(recorded: Iterable[Recording]) -> list[Recording]:
    """The recordings that can be fitted."""
    if isinstance(recorded, pd.DataFrame):
        raise InputError("this call takes recordings(logs), not the table of logs.")
    return [recording for recording in recorded if not unfit_reason(recording)]


def left_out(recorded: Iterable[Recording]) -> pd.DataFrame:
    """Each recording that cannot be fitted, and each unfinished block, with the ``reason``."""
    rows = []
    for recording in recorded:
        reasons = [f"block {number} is unfinished" for number in recording.unfinished]
        if reason := unfit_reason(recording):
            reasons.append(f"not fitted: {reason}")
        rows += [recording.key | {"reason": reason} for reason in reasons]
    return pd.DataFrame(rows, columns=[*KEY, "reason"])


def warn_left_out(recorded: Iterable[Recording]) -> None:
    """Log what ``left_out`` lists, a line for each reason."""
    table = left_out(recorded)
    for (session, protocol, reason), rows in table.groupby(["session", "protocol", "reason"]):
        who = ", ".join(rows["participant"])
        logger.warning(f"Left out of {f'{protocol} {session}'.strip()}, {reason}: {who}")


def _describe(model: Model, likelihood: Likelihood) -> dict[str, Any]:
    best, count = likelihood.maximise(model), likelihood.choices.number
    if not math.isfinite(best["nll"]):
        raise InputError(f"{model.name}: the beliefs are not finite for any parameter values.")
    parameters = model.parameters(likelihood.choices.actions)
    ends = {p.name: [best[p.name]] for p in parameters} | {
        "k": [best.get("k_low", 0), best.get("k_high", 0)]
    }
    on_bound = [
        p.name
        for p in parameters
        if any(math.isclose(end, bound) for end in ends[p.name] for bound in (p.low, p.high))
    ]
    return {
        "model": model.name,
        "n_choices": count,
        "n_parameters": len(parameters),
        "bic": 2 * best["nll"] + len(parameters) * math.log(count),
        **best,
        "on_bound": " ".join(on_bound),
    }
