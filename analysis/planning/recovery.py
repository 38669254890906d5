"""Parameter and model recovery: can a protocol's data tell us what made them?"""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...task.errors import InputError
from ...task.protocol import load_protocol
from ..data.recordings import Recording
from ..inference.fitting import fit_rows, fittable
from ..inference.hierarchy import hierarchical_fit
from ..inference.intervals import profile_intervals
from ..jobs import Workers
from ..models.catalogue import ModelName, get_models
from ..models.model import Model
from ..models.parameter import Parameter
from .population import Fits, population
from .simulation import check_count

PAPERS_MODELS = ("kalman", "prediction-error", "mbrl", "static")
MAX_PARTICIPANTS = 1000
GOOD, FAIR = 0.75, 0.5  # rank correlations between true and recovered values


class Recovery(NamedTuple):
    """What ``recover`` found.

    ``estimates`` has a row per model, participant, parameter and ``method`` (individual or
    hierarchical), with the ``true`` value. ``summary`` scores them. ``confusion`` gives, for each
    model that generated data, the share of participants whose best BIC was each ``winner``.
    """

    estimates: pd.DataFrame
    summary: pd.DataFrame
    confusion: pd.DataFrame


def recover(
    protocol: str | Path = "exp1",
    models: Iterable[ModelName] | None = None,
    participants: int = 50,
    seed: int = 1,
    *,
    fits: Fits = None,
    pressing: str = "steady",
    workers: Workers | None = None,
    jobs: int | None = None,
) -> Recovery:
    """Simulate ``participants`` from each model, by default the paper's four, and fit them all.

    True parameters are drawn from ``fits``, or else from around the defaults.
    """
    check_count("participants", participants, MAX_PARTICIPANTS)
    design, workers = load_protocol(protocol), workers or Workers(jobs)
    chosen = get_models(PAPERS_MODELS if models is None else models)
    groups = [population(design, model, fits, pressing, seed) for model in chosen]
    estimates, winners = [], []
    for group in groups:
        recorded = fittable(map(group.person, range(participants)))
        if not recorded:
            raise InputError(f"{group.model.name}: no simulated participant can be fitted.")
        rows = workers.map(partial(fit_rows, models=chosen), recorded, f"{group.model.name} data")
        winners += [(group.model.name, min(own, key=lambda r: r["bic"])["model"]) for own in rows]
        fitted = pd.DataFrame([row for own in rows for row in own])
        estimates.append(_estimates(recorded, fitted, group.model, workers, seed))
    table = pd.concat(estimates, ignore_index=True)
    return Recovery(
        table, _summary(table, chosen, design.settings.actions), _confusion(winners, chosen)
    )


def _estimates(
    recorded: Sequence[Recording], fits: pd.DataFrame, model: Model, workers: Workers, seed: int
) -> pd.DataFrame:
    individual = profile_intervals(recorded, fits, [model], workers)
    hierarchical = hierarchical_fit(recorded, [model], workers, seed).estimates
    table = pd.concat(
        [individual.assign(method="individual"), hierarchical.assign(method="hierarchical")]
    )
    truth = {r.participant: r.headers[0].about["parameters"] for r in recorded}
    pairs = zip(table["participant"], table["parameter"], strict=True)
    table["true"] = [truth[participant][name] for participant, name in pairs]
    return table[["model", "participant", "parameter", "method", "true", "estimate", "low", "high"]]


def _summary(estimates: pd.DataFrame, models: Sequence[Model], actions: int) -> pd.DataFrame:
    parameters = {(m.name, p.name): p for m in models for p in m.parameters(actions)}
    return pd.DataFrame(
        {"model": model, "parameter": name, "method": method} | _score(rows, parameter)
        for (model, name), parameter in parameters.items()
        for method, rows in estimates[
            (estimates["model"] == model) & (estimates["parameter"] == name)
        ].groupby("method", sort=False)
    )


def _score(rows: pd.DataFrame, parameter: Parameter) -> dict[str, Any]:
    """``error`` is the root mean square on the parameter's own scale."""
    true, estimate = rows["true"], rows["estimate"]
    varied = len(rows) > 2 and true.nunique() > 1
    r = true.rank().corr(estimate.rank()) if varied and estimate.nunique() > 1 else np.nan
    verdict = "good" if r >= GOOD else "fair" if r >= FAIR else "poor" if varied else "not tested"
    return {
        "n": len(rows),
        "correlation": r,
        "recovery": verdict,
        "error": np.sqrt(np.mean((parameter.to_scale(estimate) - parameter.to_scale(true)) ** 2)),
        "coverage": true.between(rows["low"], rows["high"]).mean(),
    }


def _confusion(winners: list[tuple[str, str]], models: Sequence[Model]) -> pd.DataFrame:
    names = [model.name for model in models]
    shares = pd.DataFrame(winners, columns=["model", "winner"]).groupby("model")["winner"]
    pairs = pd.MultiIndex.from_product([names, names], names=["model", "winner"])
    return (
        shares.value_counts(normalize=True).reindex(pairs, fill_value=0).reset_index(name="share")
    )
