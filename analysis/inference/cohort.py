"""The paper's comparison of models, for one protocol and session."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from ..data.keys import rows_of, with_key
from ..data.recordings import Cohort
from ..models.model import Model
from .comparison import comparisons
from .fitting import fit_group
from .selection import select_models


@dataclass(frozen=True, eq=False)
class FittedCohort(Cohort):
    """A cohort, and how the paper's models did on it.

    ``comparison`` is Table 1 and ``selection`` the random-effects comparison, each without and
    with the repeat term. ``group_fit`` is the one parameter set for everyone.
    """

    fits: pd.DataFrame
    comparison: pd.DataFrame
    selection: pd.DataFrame
    parameters: pd.DataFrame
    group_fit: pd.DataFrame


def compare_cohort(cohort: Cohort, fits: pd.DataFrame, models: Sequence[Model]) -> FittedCohort:
    """Compare the ``models`` on a cohort's rows of the ``fits``."""
    own, followed = rows_of(fits, cohort.key), followed_model(models)
    comparison = comparisons(own)
    selections = [
        select_models(own[own["model"].isin(family["model"])]).assign(repeat=bool(repeat))
        for repeat, family in comparison.groupby("repeat")
    ]
    tables = (
        pd.concat(selections, ignore_index=True),
        summarise_parameters(own, models, cohort.actions),
        pd.DataFrame([fit_group(cohort.recordings, followed)] if followed else []),
    )
    named = (with_key(cohort.key, table) for table in tables)
    return FittedCohort(cohort.protocol, cohort.session, cohort.recordings, own, comparison, *named)


def followed_model(models: Sequence[Model]) -> Model | None:
    """The model that gets belief figures and a group parameter set: the first to learn."""
    return next((model for model in models if model.rule), None)


def summarise_parameters(fits: pd.DataFrame, models: Sequence[Model], actions: int) -> pd.DataFrame:
    """Each parameter's median and quartiles, and in how many fits it is empty or on a bound."""
    rows = []
    for model in models:
        own = fits[fits["model"] == model.name]
        flagged = " ".join(own["on_bound"].fillna("")).split()
        for p in model.parameters(actions):
            low, median, high = own[p.name].quantile([0.25, 0.5, 0.75])
            quartiles = {"median": median, "quartile_1": low, "quartile_3": high}
            bounds = {
                "empty": int(own[p.name].isna().sum()),
                "low": p.low,
                "high": p.high,
                "on_bound": flagged.count(p.name),
            }
            rows.append({"model": model.name, "parameter": p.name, **quartiles, **bounds})
    return pd.DataFrame(rows)
