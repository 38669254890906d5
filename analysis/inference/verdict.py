"""The verdict on learning, in sentences that read right whichever way it falls."""

from collections.abc import Iterator

import pandas as pd

from ..behaviour.statistics import ALPHA
from ..data.keys import rows_of
from ..phrases import listed, number, p_text
from .playing import REAL


def verdict(evidence: pd.DataFrame, who: str = "participants") -> Iterator[str]:
    """Whether one cohort learns, and whether its data tell the learners apart."""
    for row in evidence[evidence["gain"].isna()].itertuples():
        yield f"{row.model} is {row.note}."
    habit, learners = evidence.iloc[0], evidence.iloc[1:].dropna(subset="gain")
    if learners.empty:
        yield "No learner was fitted beside habit, so there is no verdict on learning."
        return
    if habit["note"]:
        yield f"There is no verdict on learning: {habit['note']}. The estimates still stand."
        return
    ranked = learners.sort_values(["learns", "gain"], ascending=False)
    best, found = ranked.iloc[0], learners["learns"].sum()
    test = f"{best['model']} gains {number(best['gain'])} in log likelihood"
    if pd.notna(best["t"]):
        test += (
            f", t({habit['participants'] - 1:.0f}) = {number(best['t'])}, adjusted "
            f"{p_text(best['p_adjusted'])}"
        )
    if not found and learners["p_control"].notna().any():
        yield (
            f"No learning was found. On held-out blocks {test}, but a twin who sees no snack does "
            "as well, so that gain may be habit."
        )
    elif not found:
        yield (
            "No learning was found: no learner predicts held-out blocks reliably better than "
            f"habit (the best, {test})."
        )
    else:
        yield (
            f"{who.capitalize()} learn: {found} of {len(learners)} learners predict held-out "
            f"blocks better than habit ({test})."
        )
        level = learners["model"][~(learners["p_behind"] < ALPHA)]
        if len(level) > 1:
            yield f"The choices do not tell {listed(level)} apart."
        elif len(learners) > 1:
            yield f"{level.iloc[0]} predicts reliably better than each of the other learners."


def resemblance(summary: pd.DataFrame, model: str) -> Iterator[str]:
    """How a model's play compares with the real people's, from ``summarise_play``'s rows."""
    for _, rows in summary.groupby("design", sort=False):
        real, played = (rows_of(rows, {"source": source}) for source in (REAL, model))
        if played.empty:
            continue
        first = real["contrast"].iloc[0].partition(" − ")[0]
        claims = [
            form.format(number(played[name].iloc[0]), number(real[name].iloc[0]))
            for name, form in (
                ("contingent_share", f"give the {first} action {{}}% of presses (real: {{}}%)"),
                ("presses", f"press {{}} more times a block when {first} (real: {{}})"),
                ("presses_per_block", "press {} times a block (real: {})"),
            )
            if real[name].count() and not (name == "presses" and real["contingent_share"].count())
        ]
        fitted_to = rows["fitted_to"].iloc[0]
        how = (
            ""
            if fitted_to == rows["protocol"].iloc[0]
            else f", with estimates from {fitted_to} alone"
        )
        yield f"Playing as {model}{how}, the fitted people {listed(claims)}."
