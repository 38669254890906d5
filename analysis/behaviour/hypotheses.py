"""The paper's tests of behaviour, and the table that holds every test."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, fields

import numpy as np
import pandas as pd

from . import statistics
from .labels import PAPER
from .measures import CONDITIONS, BehaviourSample, cell_measures, delays, participant_measures
from .statistics import Result

MAIN_MEASURES = ("rating", "presses", "share")
CHECKS = ("delta_p", "p_earned", "delay")  # on what the schedule delivered
COLUMNS = ["protocol", "session", "design", "model", "measure", "contrast"]
COLUMNS += [*(field.name for field in fields(Result)), "p_holm"]

Row = tuple[str, str, Result]  # measure, contrast, result


def behaviour_tests(sample: BehaviourSample) -> pd.DataFrame:
    """The rows of ``tests.csv``: a sample's contrast, and any of the paper's tests that suit it."""
    measures = participant_measures(sample).set_index("participant")
    rows = list(_paired(measures, sample))
    if sample.as_paper and sample.actions == 1:
        cells = cell_measures(sample)
        if not sample.blocks["p_free"].any():  # then no snack is the free one
            cells = cells.groupby(["participant", "delta_p"], as_index=False).mean(
                numeric_only=True
            )
        rows += _anovas(cells if "free_snack" in cells else cells.assign(free_snack=""))
    elif sample.as_paper and rows:
        rows += _relations(measures, delays(sample).set_index("participant"))
    return _table(sample.key, rows)


def scores(sample: BehaviourSample) -> pd.DataFrame:
    """The measures on which groups and sessions are compared, indexed by participant.

    Each is a difference between the contrast's sides, but for ``press_rate``: presses per minute.
    """
    measures = participant_measures(sample).set_index("participant")
    table = measures.filter([f"{name}_difference" for name in MAIN_MEASURES])
    table.columns = pd.Index([name.removesuffix("_difference") for name in table.columns])
    rates = [
        60
        * sum(len(b.press_times) for b in r.blocks)
        / sum(b.conditions.duration for b in r.blocks)
        for r in sample.recordings
    ]
    return table.assign(press_rate=rates).dropna(axis=1, how="all")


def signal_tests(sample: BehaviourSample, plain: BehaviourSample) -> pd.DataFrame:
    """Compare a signalled sample with an unsignalled one, within those who are in both."""
    first, second = (scores(each).filter(["rating", "share"]) for each in (plain, sample))
    shared = first.columns.intersection(second.columns)
    rows = [
        (
            f"{m}_by_signal",
            f"{plain.protocol} unsignalled − signalled",
            statistics.paired_t(first[m] - second[m]),
        )
        for m in shared
        if len(first.index.intersection(second.index)) > 1
    ]
    return _table(sample.key, rows)


def effect_tests(effects: pd.DataFrame) -> pd.DataFrame:
    """The rows of ``effects.csv`` as rows of ``tests.csv``."""
    names = {"low": "estimate_low", "high": "estimate_high", "p_adjusted": "p_holm"}
    table = effects.rename(columns=names).assign(session="", effect="")
    measures = [f"{m}_by_{term}" for m, term in zip(table["measure"], table["term"], strict=True)]
    return table.assign(measure=measures).reindex(columns=COLUMNS)


def join_tests(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Several tables of tests as one, even if there are none."""
    filled = [table for table in tables if len(table)]
    return pd.concat(filled, ignore_index=True) if filled else _table({}, [])


def _paired(measures: pd.DataFrame, sample: BehaviourSample) -> Iterator[Row]:
    """Nothing where the design has no contrast. Otherwise, each measure that it takes has rows."""
    if measures["presses_difference"].isna().all():
        return
    sourced = all(recording.sourced for recording in sample.recordings)
    for name in (*MAIN_MEASURES, *CHECKS):
        differences = measures.get(f"{name}_difference")
        if differences is None or (name in CHECKS and measures["outcomes"].isna().all()):
            continue
        asked = {"rating": _asks_ratings(sample), "presses": True, "share": sample.lead == "share"}
        if not (differences.count() or asked.get(name, sample.as_paper and sourced)):
            continue
        yield name, sample.difference, statistics.paired_t(differences)
        if name in MAIN_MEASURES:
            yield f"{name}_shapiro", sample.difference, statistics.shapiro_wilk(differences)
            yield f"{name}_wilcoxon", sample.difference, statistics.wilcoxon(differences)


def _asks_ratings(sample: BehaviourSample) -> bool:
    return sample.contrast == PAPER and any(b.ratings for r in sample.recordings for b in r.blocks)


def _relations(measures: pd.DataFrame, delay: pd.DataFrame) -> Iterator[Row]:
    """The tests of the paper's Figure 3."""
    line = statistics.regression(measures["share_difference"], measures["rating_difference"])
    if measures["rating_contingent"].count():
        yield "share_vs_rating", "rating on share", line
    if measures["outcomes"].isna().all():
        return
    for name in CONDITIONS:
        line = statistics.regression(measures[f"presses_{name}"], measures["outcomes"])
        yield f"{name}_vs_outcomes", f"on {name} presses", line
    first, second = (delay["delay"][delay["condition"] == name] for name in CONDITIONS)
    yield "delay_ks", "contingent, degraded", statistics.kolmogorov_smirnov(first, second)


def _anovas(cells: pd.DataFrame) -> Iterator[Row]:
    """Experiment 2's tests, on the factors that vary and the ΔP levels at which they cross."""
    levels = cells.groupby("delta_p")["free_snack"].transform("nunique")
    cells = cells[levels == levels.max()]
    factors = [name for name in ("free_snack", "delta_p") if cells[name].nunique() > 1]
    if not factors or (factors[0] == "free_snack" and levels.max() == 1):
        return
    words = {"free_snack": "same or different snack", "delta_p": "ΔP", "interaction": "snack × ΔP"}
    for measure in (name for name in ("presses", "rating") if cells[name].count()):
        wide = cells.pivot(index="participant", columns=factors, values=measure)
        for name, result in statistics.repeated_anova(wide).items():
            yield f"{measure}_{name}", words[name.removesuffix("_mauchly")], result
        if len(factors) == 2:
            gap = pd.DataFrame(wide["different"] - wide["same"])
            delta_p = gap.columns.to_numpy(float) - np.mean(gap.columns.to_numpy(float))
            slopes = gap @ (delta_p / (delta_p @ delta_p))
            contrast = "slope of different − same on ΔP"
            yield f"{measure}_linear_interaction", contrast, statistics.paired_t(slopes)


def _table(key: Mapping[str, str], rows: Sequence[Row]) -> pd.DataFrame:
    key = {"design": "", "model": "", **key}
    records = [{**key, "measure": m, "contrast": c, **asdict(r)} for m, c, r in rows]
    return pd.DataFrame(records, columns=COLUMNS)
