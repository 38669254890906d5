"""Parameter and model recovery: can a protocol's data tell us what made them?"""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...task.errors import InputError
from ...task.protocol import load_protocol
from ..behaviour.statistics import ALPHA
from ..data.keys import rows_of
from ..data.recordings import Recording
from ..differences.people import MAIN_HABITS
from ..inference.evidence import fit_pooled
from ..inference.fitting import fit_rows, fittable
from ..inference.hierarchy import Z_95, hierarchical_fit
from ..inference.intervals import profile_intervals
from ..jobs import Workers
from ..models.catalogue import ModelName, get_models
from ..models.model import Model
from ..models.parameter import Parameter
from ..models.pooled.model import HABIT
from .population import Fits, Population, population, suited
from .simulation import check_count

UNJUDGED = "no verdict"
MAX_STUDIES = 1000
MAX_PARTICIPANTS = 1000
GOOD, FAIR = 0.75, 0.5  # rank correlations between true and recovered values


class Recovery(NamedTuple):
    """What ``recover`` found.

    ``estimates`` has a row per model, participant, parameter and ``method`` (individual or pooled),
    with the ``true`` value. ``summary`` scores them. ``confusion`` gives, for each model that made
    data, the ``share`` that each ``winner`` took, and the share in which it ``reliably`` beat every
    rival. ``people`` says who was simulated.
    """

    estimates: pd.DataFrame
    summary: pd.DataFrame
    confusion: pd.DataFrame
    people: str


Winner = tuple[str, str, float]  # the model that made the data, the winner, and 1 if it is clear


def recover(
    protocol: str | Path = "exp1",
    models: Iterable[ModelName] | None = None,
    participants: int = 30,
    seed: int = 1,
    *,
    studies: int = 10,
    fits: Fits = None,
    pressing: str = "steady",
    workers: Workers | None = None,
    jobs: int | None = None,
) -> Recovery:
    """Let each model, by default each pooled one, make data, and fit its whole family to them.

    A pooled model makes ``studies`` of that many ``participants``, and one of the paper's makes
    one. True parameters come from ``fits``, or else the original study, or else around the
    defaults.
    """
    check_count("participants", participants, MAX_PARTICIPANTS)
    check_count("studies", studies, MAX_STUDIES)
    design, workers = load_protocol(protocol), workers or Workers(jobs)
    chosen = suited(get_models(models, None if models else True), design)
    groups, found = [population(design, model, fits, pressing, seed) for model in chosen], []
    for group in groups:
        family = [model for model in chosen if model.pooled == group.model.pooled]
        if group.model.pooled:
            people = [range(n * participants, (n + 1) * participants) for n in range(studies)]
            found += workers.map(partial(_study, group, family), people, f"{group.model.name} data")
        else:
            found.append(_individuals(group, family, range(participants), workers))
    table = pd.concat([estimates for estimates, _ in found], ignore_index=True)
    confusion = _confusion([winner for _, winners in found for winner in winners], chosen)
    described = " ".join(dict.fromkeys(group.description for group in groups))
    return Recovery(table, _summary(table, chosen, design.settings.actions), confusion, described)


def _study(
    group: Population, models: Sequence[Model], people: range
) -> tuple[pd.DataFrame, list[Winner]]:
    recorded, name = _recorded(group, people), group.model.name
    pooled = fit_pooled(recorded, models, jobs=1)
    learners = pooled.evidence.iloc[1:].dropna(subset="gain").sort_values("gain", ascending=False)
    winner = (name, UNJUDGED if pooled.evidence["note"].iloc[0] else HABIT, np.nan)
    if learners["learns"].any():
        clear = learners["learns"].iloc[0] and (learners["p_behind"].iloc[1:] < ALPHA).all()
        winner = (name, learners["model"].iloc[0], float(clear))
    own = rows_of(pooled.estimates, {"model": name})
    own = own[own["parameter"].isin([*getattr(group.model, "learnt", ()), *MAIN_HABITS])]
    ends = {"low": own["estimate"] - Z_95 * own["sd"], "high": own["estimate"] + Z_95 * own["sd"]}
    return _with_truth(own.assign(method="pooled", **ends), recorded), [winner]


def _individuals(
    group: Population, models: Sequence[Model], people: range, workers: Workers
) -> tuple[pd.DataFrame, list[Winner]]:
    recorded, model = _recorded(group, people), group.model
    rows = workers.map(partial(fit_rows, models=models), recorded, f"{model.name} data")
    winners = [(model.name, min(own, key=lambda r: r["bic"])["model"], np.nan) for own in rows]
    fits = pd.DataFrame([row for own in rows for row in own])
    individual = profile_intervals(recorded, fits, [model], workers).assign(method="individual")
    pooled = hierarchical_fit(recorded, [model], workers).estimates.assign(method="pooled")
    weights = pooled[~pooled["parameter"].isin([p.name for p in model.shared])]
    return _with_truth(pd.concat([individual, weights]), recorded), winners


def _recorded(group: Population, people: range) -> list[Recording]:
    if not (recorded := fittable(map(group.person, people))):
        raise InputError(f"{group.model.name}: no simulated participant can be fitted.")
    return recorded


def _with_truth(table: pd.DataFrame, recorded: Sequence[Recording]) -> pd.DataFrame:
    truth = {r.participant: r.headers[0].about["parameters"] for r in recorded}
    pairs = zip(table["participant"], table["parameter"], strict=True)
    table = table.assign(true=[truth[participant][name] for participant, name in pairs])
    return table[["model", "participant", "parameter", "method", "true", "estimate", "low", "high"]]


def _summary(estimates: pd.DataFrame, models: Sequence[Model], actions: int) -> pd.DataFrame:
    parameters = {(m.name, p.name): p for m in models for p in m.parameters(actions)}
    rows = (
        {"model": model, "parameter": name, "method": method} | _score(rows, parameter)
        for (model, name), parameter in parameters.items()
        for method, rows in estimates[
            (estimates["model"] == model) & (estimates["parameter"] == name)
        ].groupby("method", sort=False)
    )
    return pd.DataFrame(
        rows,
        columns=[
            "model",
            "parameter",
            "method",
            "n",
            "correlation",
            "recovery",
            "error",
            "coverage",
        ],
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
        "error": pd.Series((parameter.to_scale(estimate) - parameter.to_scale(true)) ** 2).mean()
        ** 0.5,
        "coverage": true.between(rows["low"], rows["high"]).mean(),
    }


def _confusion(winners: list[Winner], models: Sequence[Model]) -> pd.DataFrame:
    table, rows = pd.DataFrame(winners, columns=["model", "winner", "clear"]), []
    rivals = list(dict.fromkeys([*(model.name for model in models), *table["winner"]]))
    for model in models:
        own = rows_of(table, {"model": model.name})
        for rival in rivals:
            won, judged = own["winner"] == rival, model.pooled and rival not in (HABIT, UNJUDGED)
            reliably = (won & (own["clear"] == 1)).mean() if judged else np.nan
            rows.append(
                (
                    model.name,
                    rival,
                    won.mean(),
                    reliably,
                    "studies" if model.pooled else "participants",
                )
            )
    return pd.DataFrame(rows, columns=["model", "winner", "share", "reliably", "unit"])
