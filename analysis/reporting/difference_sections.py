"""The report's sections and findings on groups, sessions, predictors and reliability."""

from collections.abc import Iterator, Mapping

import pandas as pd

from ..behaviour.statistics import ALPHA
from ..data.keys import rows_of
from ..differences.comparing import Differences
from ..differences.predictors import GROUP, SESSION
from ..differences.reliability import USABLE
from ..phrases import counted, listed, number, p_text
from .difference_figures import plot_effect
from .page import Part, Section, Table, plot
from .wording import SCORES, folded_table, statistic, title

EFFECTS = {
    "protocol": "Protocol",
    "measure": "Measure",
    "term": "Term",
    "contrast": "Contrast",
    "n": "n",
}
EFFECTS |= {"estimate": "Estimate", "low": "95% from", "high": "to", "p": "p"}
RELIABILITY = {
    "cohort": "Protocol",
    "measure": "Measure",
    "kind": "Kind",
    "n": "n",
    "r": "r of halves",
}
RELIABILITY |= {
    "reliability": "Reliability",
    "low": "95% from",
    "high": "to",
    "usable": "Usable",
    "note": "Note",
}


def effect_findings(differences: Differences) -> Iterator[str]:
    """The primary tests that found an effect, and who was left out of them."""
    primary = differences.effects[differences.effects["primary"]]
    if primary.empty:
        return
    if not primary["p"].count():
        yield f"No primary test could be run: {primary['note'].iloc[0]}."
        return
    found, run = primary[primary["p_adjusted"] < ALPHA].to_dict("records"), primary["p"].notna()
    yield (
        f"Of {counted(run.sum(), 'primary test')} of {listed(primary['term'][run].unique())}, "
        f"corrected together, {len(found) or 'none'} found an effect. All other tests are "
        "exploratory."
    )
    yield from map(_effect, found)
    for note, rows in primary[~run].groupby("note"):
        tests = counted(len(rows), "primary test")
        yield f"{tests} of {listed(rows['term'].unique())} could not run: {note!s}."
    primary = primary[run]
    if names := sorted({name for text in primary["left_out"] if text for name in text.split(", ")}):
        who = listed(names) if len(names) <= 10 else f"{len(names)} people, named in effects.csv"
        yield f"For lack of a value, some primary tests leave out {who}."


def reliability_findings(differences: Differences) -> Iterator[str]:
    """The main measures that are too unreliable to relate to anything."""
    main = _main(differences.reliability)
    for (cohort, kind), rows in main[main["reliability"] < USABLE].groupby(["cohort", "kind"]):
        named = listed(
            f"{r['measure'].lower()} ({r['reliability']:.2f})" for r in rows.to_dict("records")
        )
        yield (
            f"Too unreliable in {cohort} to correlate with anything, by {kind} reliability: "
            f"{named}."
        )


def difference_sections(differences: Differences) -> Iterator[Section]:
    """The effects, if any could be asked for, and reliability."""
    if len(differences.effects):
        yield Section("Effects", list(_effects(differences)))
    caption = (
        "Split-half reliability is the correlation of the halves, stepped up to the whole run. "
        f"Test-retest is the ICC of absolute agreement. Under {USABLE}, a measure is not usable."
    )
    main, every = _main(differences.reliability), Table("reliability", differences.reliability)
    shown = {
        name: words for name, words in RELIABILITY.items() if main[name].replace("", None).count()
    }
    yield Section(
        "Reliability",
        [Table("", main, caption, shown), folded_table("Every measure and weight", every)],
    )


def _effects(differences: Differences) -> Iterator[Part]:
    effects = differences.effects
    view = effects.assign(measure=effects["measure"].map(lambda name: SCORES.get(name, name)))
    notes = {"note": "Note"} if view["note"].any() else {}
    adjusted = (
        f" All are adjusted for {listed(terms)}."
        if (terms := differences.predictors.adjust)
        else ""
    )
    caption = f"The primary tests. A lead is the difference in its design's contrast.{adjusted}"
    yield Table("", view[view["primary"]], caption, EFFECTS | {"p_adjusted": "p (Holm)"} | notes)
    drawn = effects[effects["primary"] & (effects["term"] != f"{GROUP}:{SESSION}")]
    for (protocol, term), rows in drawn.groupby(["protocol", "term"], sort=False):
        values = rows_of(differences.values, {"protocol": str(protocol)})
        figure = plot_effect(
            values[values["measure"].isin(rows["measure"])], differences.predictors, str(term)
        )
        caption = (
            f"{protocol}, by {term}: each person, with 95% intervals and no adjustment. A weight "
            "is what that person's own data give, so the uncertain ones scatter widely; the "
            "tests allow for that."
        )
        yield plot(f"{'groups' if term == GROUP else term}_{protocol}", figure, caption)
    yield folded_table(
        "Exploratory tests, uncorrected", Table("", view[~view["primary"]], "", EFFECTS | notes)
    )
    if len(differences.mixed):
        caption = (
            "Each block and action on its programmed ΔP, with a random intercept and slope for "
            "each person."
        )
        yield folded_table(
            "Mixed models, exploratory", Table("mixed_models", differences.mixed, caption)
        )
    yield folded_table("Every effect", Table("effects", effects))
    yield folded_table("Each person's values", Table("values", differences.values))


def _main(reliability: pd.DataFrame) -> pd.DataFrame:
    rows = reliability[reliability["measure"].isin(SCORES)]
    cohorts = [title(row) for row in rows.to_dict("records")]
    return rows.assign(cohort=cohorts, measure=rows["measure"].map(SCORES))


def _effect(row: Mapping) -> str:
    what = f"{SCORES.get(row['measure'], row['measure'])} in {row['protocol']}"
    test = f"{statistic(row)}, adjusted {p_text(row['p_adjusted'])}"
    if pd.isna(row["estimate"]):
        return f"{what} differs by {row['term']}: {test}."
    size = f"{number(row['estimate'])} [{number(row['low'])}, {number(row['high'])}]"
    if row["contrast"] == "per unit":
        return (
            f"{what} {'rises' if row['estimate'] > 0 else 'falls'} with {row['term']}: {size} per "
            f"unit, {test}."
        )
    if ":" in row["term"] or row["contrast"].count(" − ") != 1:
        return f"{what} differs by {size} for {row['contrast']}: {test}."
    first, second = row["contrast"].split(" − ")
    return (
        f"{what} is {'higher' if row['estimate'] > 0 else 'lower'} for “{first}” than for "
        f"“{second}”: {size}, {test}."
    )
