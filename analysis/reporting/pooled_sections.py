"""The report's sections on learning, from the pooled models."""

from collections.abc import Iterator, Mapping

import pandas as pd

from ..data.keys import rows_of
from ..inference.playing import summarise_play
from ..inference.verdict import resemblance, verdict
from .page import Part, Section, Table, plot
from .pooled_figures import plot_evidence, plot_play, plot_weights
from .results import Results
from .wording import file_name, folded_table, title

EVIDENCE = {
    "model": "Model",
    "choice_nll": "Which key (NLL)",
    "timing_nll": "When (NLL)",
    "rating_rmse": "Rating error",
    "gain": "Gain over habit",
    "t": "t",
    "p_adjusted": "p (Holm)",
    "p_control": "p, beside a blind twin",
    "learns": "Learns",
    "p_behind": "p, behind the best",
}
PLAY = {
    "source": "Who",
    "design": "Blocks",
    "contingent_share": "First side's share (%)",
    "presses": "Lead in presses",
    "dz": "dz",
    "rating": "Lead in ratings",
    "presses_per_block": "Presses per block",
    "switches": "Switches (%)",
}


def learning_findings(results: Results, key: Mapping[str, str]) -> Iterator[str]:
    """One cohort's verdict, and how its best-supported learner plays."""
    if not results.pooled:
        if len(rows_of(results.fits, key)):
            yield "No pooled model was named, so there is no verdict on learning."
        return
    if len(evidence := rows_of(results.pooled.evidence, key)):
        yield from verdict(evidence)
    played = summarise_play(rows_of(results.played, key))
    if len(played) and (
        best := results.pooled.best({**key, "protocol": played["fitted_to"].iloc[0]})
    ):
        yield from resemblance(played, best.model.name)


def learning_section(results: Results) -> Iterator[Section]:
    """For each cohort: the held-out comparison, the fitted people at play, and their weights."""
    if not (pooled := results.pooled):
        return
    keys = dict.fromkeys((s.protocol, s.session) for s in results.samples)
    named = [{"protocol": protocol, "session": session} for protocol, session in keys]
    parts: list[Part] = [
        Section(title(key), own) for key in named if (own := list(_cohort(results, key)))
    ]
    tables = {
        "evidence": ("The held-out comparison", pooled.evidence),
        "population": ("Each parameter's mean and spread", pooled.population),
        "estimates": ("Each person's estimates", pooled.estimates),
        "played": ("Real and fitted people at play", summarise_play(results.played)),
    }
    parts += [
        folded_table(heading, Table(name, table)) for name, (heading, table) in tables.items()
    ]
    yield Section("Learning", parts)


def _cohort(results: Results, key: Mapping[str, str]) -> Iterator[Part]:
    assert results.pooled
    evidence, best = rows_of(results.pooled.evidence, key), results.pooled.best(key)
    if len(evidence):
        caption = (
            "Each block is predicted by a fit to everyone's other blocks. The gain is tested over "
            "people, one-sided. A learner must also add to a twin who sees its presses but no "
            "snack."
        )
        yield Table("", evidence, caption, filled(EVIDENCE, evidence))
    if best:
        caption = "Each person's held-out gain over habit, with the mean and its 95% interval."
        yield plot(file_name("evidence", key), plot_evidence(results.pooled, key), caption)
    if len(played := rows_of(results.played, key)):
        summary, fitted_to = summarise_play(played), played["fitted_to"].iloc[0]
        caption = "Each person's blocks, played with their estimates"
        caption += "." if fitted_to == key["protocol"] else f" from {fitted_to}: a prediction."
        shown = filled(PLAY, summary.drop(columns=["design"] * (summary["design"].nunique() == 1)))
        yield Table("", summary, f"{caption} Leads are {summary['contrast'].iloc[0]}.", shown)
        caption = "A point for each person, real or played, with means and 95% intervals."
        yield plot(file_name("play", key), plot_play(played), caption)
    elif best and not all(c.known for c in best.cohort.plan):
        yield "The fitted people cannot play these blocks, whose probabilities are not all known."
    if best:
        yield plot(
            file_name("weights", key),
            plot_weights(best),
            f"Each person's weights in {best.model.name}, with 95% posterior intervals. They are "
            "drawn toward the mean, so compare people with --participants and not on these values.",
        )


def filled(headings: Mapping[str, str], table: pd.DataFrame) -> dict[str, str]:
    """The headings of the columns that hold something. With no test, there is no verdict."""
    if "learns" in table and not table["p"].count():
        table = table.drop(columns="learns")
    return {
        name: words for name, words in headings.items() if name in table and table[name].count()
    }
