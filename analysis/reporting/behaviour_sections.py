"""The report's sections on behaviour."""

from collections.abc import Iterator

import pandas as pd

from ..behaviour.measures import (
    MAX_DELAY,
    BehaviourSample,
    cell_measures,
    label_measures,
    participant_measures,
    unsignalled_twins,
)
from ..data.keys import rows_of, with_key
from .behaviour_figures import plot_causality, plot_cells, plot_degradation
from .contrast_figures import plot_contrast
from .page import Part, Section, Table, plot
from .results import Results
from .wording import MEASURES, file_name, tests_view, title

_SCORES = "Ratings, presses per block and shares are differences: contingent less degraded."


def behaviour_sections(results: Results) -> Iterator[Section]:
    """A section for each sample."""
    for sample in results.samples:
        yield Section(f"Behaviour: {title(sample.key)}", list(_sample_parts(sample, results)))


def _sample_parts(sample: BehaviourSample, results: Results) -> Iterator[Part]:
    tests, measures = rows_of(results.tests, sample.key), participant_measures(sample)
    comparing = tests["measure"].str.contains("_by_")
    if not sample.as_paper:
        yield from _labelled(sample)
    elif sample.actions == 1:
        yield from _one_action(sample)
    else:
        yield from _two_actions(sample, results, measures)
    if len(means := _means(measures, sample.contrast.names)):
        name, shown = file_name("means", sample.key), {c: c for c in means.columns}
        yield Table(name, with_key(sample.key, means), "Means over participants.", shown)
    paired = tests["contrast"] == sample.difference
    if len(own := tests[paired & ~comparing]):
        yield tests_view(own, "Two-sided tests, with no correction for their number.")
    if len(own := tests[~paired & ~comparing]):
        yield tests_view(own, "The tests of Figure 3." if sample.actions == 2 else "The ANOVA.")
    if len(own := tests[tests["measure"].str.endswith("_by_signal")]):
        yield tests_view(own, f"The effect of the signal, in those who did both. {_SCORES}")


def _labelled(sample: BehaviourSample) -> Iterator[Part]:
    caption = "A point for each person, with means and 95% intervals."
    if sample.measures["presses_difference"].count():
        caption += (
            f" The contrast is {sample.difference}. Where its sides take turns, presses per block "
            "are rates, scaled to the mean block's length."
        )
    yield plot(file_name("contrast", sample.key), plot_contrast(sample), caption)
    table = Table(file_name("labels", sample.key), with_key(sample.key, label_measures(sample)))
    yield Section("Each participant under each label", [table], folded=True)


def _two_actions(
    sample: BehaviourSample, results: Results, measures: pd.DataFrame
) -> Iterator[Part]:
    twins = [s for s in results.samples if sample in unsignalled_twins(s, results.samples)]
    yield plot(
        file_name("figure2", sample.key),
        plot_degradation(sample, twins[:1]),
        "As the paper's Figure 2. A: the chance of pressing each action over a block. The other "
        "panels: the contingent (Con) and degraded (Deg) action, with a line for each participant. "
        "Bands and error bars are 95% intervals."
        + (f" Signalled is {title(twins[0].key)}." if twins else ""),
    )
    if measures["rating_difference"].notna().any():
        caption = (
            "As the paper's Figure 3. Participants' differences, contingent less degraded, in "
            "choices against those in ratings, with the fitted line's 95% confidence band."
        )
        if measures["outcomes"].notna().any():
            caption += (
                " B: all outcomes against the presses of each action. C: delays of up to "
                f"{MAX_DELAY} s from a press to an outcome, earned or free, pooled."
            )
        yield plot(file_name("figure3", sample.key), plot_causality(sample), caption)


def _one_action(sample: BehaviourSample) -> Iterator[Part]:
    yield plot(
        file_name("figure6", sample.key),
        plot_cells(sample),
        "As the paper's Figure 6A–B: each person, and means with 95% intervals, where the free "
        "snack is the "
        "action's own and where it is a different one.",
    )
    cells = with_key(sample.key, cell_measures(sample))
    table = Table(file_name("cells", sample.key), cells, "The ANOVA's input.")
    yield Section("Each participant's cells", [table], folded=True)
    yield plot(
        file_name("figure2", sample.key),
        plot_degradation(sample),
        "Pressing over a block, and by condition, with 95% intervals. The action is contingent "
        "(Con) where a different snack falls free, degraded (Deg) where its own does, and "
        "baseline where none does.",
    )


def _means(measures: pd.DataFrame, sides: tuple[str, str]) -> pd.DataFrame:
    """Each measure in both conditions, over the participants who have both."""
    rows = []
    for name, words in MEASURES.items():
        both = measures.filter([f"{name}_{condition}" for condition in sides]).dropna()
        if both.size:
            row = {"Measure": words, "n": len(both)}
            for condition, column in zip(sides, both, strict=True):
                row[condition.capitalize()] = both[column].mean()
                row[f"SEM {condition}"] = both[column].sem()
            rows.append(row)
    return pd.DataFrame(rows)
