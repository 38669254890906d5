"""Effects of group, session and continuous predictors on each measure. A few are primary."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from ..behaviour.statistics import Result, holm
from ..models.pooled.beliefs import MAIN_WEIGHTS
from .predictors import GROUP, SESSION, Predictors, coded, levels
from .regression import regress

PRIMARY = (("share", "presses"), ("rating",), MAIN_WEIGHTS)  # the first of each that exists
UNIT = ["protocol", "design", "model", "measure"]
COLUMNS = [
    *(*UNIT, "term", "contrast", "n", "estimate", "low", "high", "p", "p_adjusted", "primary"),
    *("test", "statistic", "df", "df_error", "adjusted_for", "left_out", "note"),
]
Row = tuple[str, str, Result, Sequence[str]]  # term, contrast, result, the model's other terms


def find_effects(values: pd.DataFrame, predictors: Predictors) -> pd.DataFrame:
    """The ``effects.csv`` table, from ``people``'s rows.

    The primary tests are corrected together by Holm's method, and the rest have no ``p_adjusted``.
    """
    rows: list[dict[str, Any]] = []
    declared = {GROUP, SESSION, f"{GROUP}:{SESSION}", *predictors.relate}
    for key, own in values.assign(primary=primary_measures(values)).groupby(UNIT, sort=False):
        unit = dict(zip(UNIT, key, strict=True))
        for term, contrast, result, others in _measure(own, predictors):
            primary = own["primary"].iloc[0] and term in declared
            named = {
                "term": term,
                "contrast": contrast,
                "primary": primary,
                "adjusted_for": ", ".join(others),
            }
            rows.append(unit | named | asdict(result))
    table = pd.DataFrame(rows).rename(columns={"estimate_low": "low", "estimate_high": "high"})
    table = table.reindex(columns=COLUMNS).astype({"primary": bool, "p": float})
    return table.assign(p_adjusted=holm(table["p"].where(table["primary"])))


def primary_measures(values: pd.DataFrame) -> np.ndarray:
    """Which rows hold a primary measure: one of choice, the rating, and one weight on beliefs."""
    chosen = {
        (*key, next((name for name in names if name in set(measures)), ""))
        for key, measures in values.dropna(subset="value").groupby(["protocol", "design"])[
            "measure"
        ]
        for names in PRIMARY
    }
    rows = zip(values["protocol"], values["design"], values["measure"], strict=True)
    return np.array([row in chosen for row in rows], bool)


def _measure(own: pd.DataFrame, predictors: Predictors) -> Iterator[Row]:
    """Between people, on their mean over sessions; then each session against the reference."""
    value, variance = (
        own.pivot(index="participant", columns="session", values=n) for n in ("value", "variance")
    )
    if not value.count().any():
        return
    means = (value - _session_offsets(value)).mean(axis=1)
    noise = variance.where(value.notna()).mean(axis=1) / value.count(axis=1)
    common = predictors.common
    if common:
        yield from _tests(means, noise, predictors.table, common, common)
    for name in predictors.relate:
        yield from _tests(means, noise, predictors.table, [*common, name], [name])

    *others, reference = levels(value.columns)
    for session in others:
        change, named = (
            value[session] - value[reference],
            f"{session or 'unnamed'} − {reference or 'unnamed'}",
        )
        noise, tested = variance[session] + variance[reference], ["", *[GROUP] * (GROUP in common)]
        for term, contrast, result, rest in _tests(change, noise, predictors.table, common, tested):
            yield (
                (f"{term}:{SESSION}", f"{contrast}, in {named}", result, rest)
                if term
                else (SESSION, named, result, rest)
            )


def _session_offsets(value: pd.DataFrame) -> np.ndarray:
    """What each session adds, from changes within people alone.

    Sessions' plain means would also hold the differences between those who came to them.
    """
    came, changes = value.notna().to_numpy(float), value.sub(value.mean(axis=1), axis=0).sum()
    shares = came / np.maximum(came.sum(axis=1, keepdims=True), 1)
    return np.linalg.pinv(np.diag(came.sum(axis=0)) - came.T @ shares, 1e-9) @ changes.to_numpy()


def _tests(
    values: pd.Series,
    variances: pd.Series,
    table: pd.DataFrame,
    terms: Sequence[str],
    tested: Sequence[str],
) -> Iterator[Row]:
    """Fit ``terms``, and test some of them. The empty term is the mean."""
    people = table.reindex(index=values.index, columns=list(terms))
    kept = values.notna() & people.notna().all(axis=1)
    columns = {("", ""): np.ones(kept.sum())} | {
        (term, contrast): column
        for term in (terms if kept.any() else ())
        for contrast, column in coded(people[term][kept]).items()
        if column.any()
    }
    design, names = np.column_stack(list(columns.values())), list(columns)
    fitted = regress(values[kept].to_numpy(float), variances[kept].to_numpy(float), design)
    left_out = ", ".join(values.index[~kept])
    for term in tested:
        places = [place for place, (name, _) in enumerate(names) if name == term]
        others = list(dict.fromkeys(name for name, _ in names if name not in ("", term)))
        result = (
            fitted.test(places)
            if places
            else Result(
                "robust t", fitted.n, note=f"{term} does not vary among those who have this measure"
            )
        )
        contrast = names[places[0]][1] if len(places) == 1 else "any difference"
        yield term, contrast, replace(result, left_out=left_out), others
        for place in places * (len(places) > 1):
            pair = replace(fitted.test([place]), left_out=left_out)
            yield f"{term} ({names[place][1]})", names[place][1], pair, others
