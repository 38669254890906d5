"""The field's usual mixed model: press rate and rating on contingency, by group."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from ..behaviour.labels import PAPER
from ..behaviour.measures import BehaviourSample, block_measures
from ..behaviour.statistics import ALPHA, NO_SPREAD, TOO_FEW
from ..data.keys import with_key
from .predictors import GROUP, Predictors, coded

CONTINGENCY = "contingency"
COLUMNS = [
    "measure",
    "term",
    "contrast",
    "n",
    "estimate",
    "low",
    "high",
    "t",
    "df",
    "p",
    "left_out",
    "note",
]


def mixed_models(sample: BehaviourSample, predictors: Predictors) -> pd.DataFrame:
    """Each block and action's presses per minute, and its rating, on its programmed ΔP.

    Each person has their own intercept and slope. Groups may differ in both, and covariates too.
    """
    blocks = block_measures(sample.recordings, PAPER)
    blocks[CONTINGENCY] = blocks["delta_p_programmed"].round(9)
    blocks["press_rate"] = 60 * blocks["presses"] / blocks["duration"]
    people = predictors.table.reindex(blocks["participant"])[predictors.common].set_axis(
        blocks.index
    )
    rows = [
        {"measure": measure, "note": "", **row}
        for measure in ("press_rate", "rating")
        if blocks[CONTINGENCY].nunique() > 1 and blocks[measure].count()
        for row in _fit(blocks[["participant", CONTINGENCY, measure]], people)
    ]
    return with_key(sample.key, pd.DataFrame(rows, columns=COLUMNS))


def _fit(blocks: pd.DataFrame, people: pd.DataFrame) -> Iterator[dict[str, object]]:
    from statsmodels.regression.mixed_linear_model import MixedLM

    kept = blocks.notna().all(axis=1) & people.notna().all(axis=1)
    who, contingency, answers = (blocks[name][kept].to_numpy() for name in blocks)
    about = {
        "n": len(set(who)),
        "left_out": ", ".join(sorted(set(blocks["participant"]) - set(who))),
    }
    between = {
        (t, c): x
        for t in people
        if kept.any()
        for c, x in coded(people[t][kept]).items()
        if x.any()
    }
    df = len(set(who)) - 1 - len(between)
    if df < 3 or not np.ptp(answers) or not np.ptp(contingency):
        yield about | {"term": CONTINGENCY, "note": TOO_FEW if df < 3 else NO_SPREAD}
        return
    slope = contingency - contingency.mean()
    columns = {("", ""): np.ones(len(who)), (CONTINGENCY, "per unit of ΔP"): slope, **between}
    columns |= {(f"{CONTINGENCY}:{term}", c): slope * x for (term, c), x in between.items()}
    design = np.column_stack(list(columns.values()))
    sizes = np.sqrt(np.mean(design**2, axis=0))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # a variance of 0 is a sound answer
            model = MixedLM(answers / answers.std(), design / sizes, who, (design / sizes)[:, :2])
            fitted = model.fit(method=["bfgs", "powell"])
            fitted = fitted if np.isfinite(fitted.llf) else model.fit(method="powell")
            estimates, errors = (
                each * answers.std() / sizes for each in (fitted.fe_params, fitted.bse_fe)
            )
    except np.linalg.LinAlgError:
        fitted = None
    if fitted is None or not fitted.converged or not np.isfinite([*errors, fitted.llf]).all():
        yield about | {"term": CONTINGENCY, "note": "the model did not converge"}
        return
    for (term, contrast), estimate, error in zip(columns, estimates, errors, strict=True):
        if term in (CONTINGENCY, GROUP, f"{CONTINGENCY}:{GROUP}"):
            t, margin = estimate / error, stdtrit(df, 1 - ALPHA / 2) * error
            ends = {"estimate": estimate, "low": estimate - margin, "high": estimate + margin}
            yield about | {
                "term": term,
                "contrast": contrast,
                **ends,
                "t": t,
                "df": df,
                "p": 2 * stdtr(df, -abs(t)),
            }
