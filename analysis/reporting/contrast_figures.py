"""Behaviour under each of a design's labels, and its contrast."""

import re

import pandas as pd
from matplotlib.figure import Figure

from ..behaviour.hypotheses import scores
from ..behaviour.measures import BehaviourSample, label_measures
from .behaviour_figures import LABELS, rating_axis
from .marks import draw_people, letter
from .style import BLUE, GREY, PAGE, RED, panels, styled
from .wording import SCORES

MAX_LABELS = 16


@styled
def plot_contrast(sample: BehaviourSample) -> Figure:
    """Each person's presses and ratings under each label, and their lead in the contrast."""
    table, leads = label_measures(sample), scores(sample).filter([sample.lead, "rating"])
    shown = {m: _by_label(table, m, sample) for m in ("press_rate", "rating") if table[m].count()}
    widths = [*(0.8 + 0.4 * len(own) for own in shown.values()), *[1.0] * leads.shape[1]]
    width = min(PAGE, 1.15 * sum(widths) + 1)
    figure, axes = panels(1, len(widths), width=width, height=2.8, width_ratios=widths)
    colours = dict(zip(sample.contrast.names, (BLUE, RED), strict=True))
    for panel, (measure, own) in zip(axes, shown.items(), strict=False):
        draw_people(panel, own, [colours.get(sample.contrast.side(name), GREY) for name in own])
        panel.set_ylabel((SCORES | LABELS)[measure])
        if measure == "rating":
            rating_axis(panel, sample)
    for panel, name in zip(axes[len(shown) :], leads, strict=True):
        panel.axhline(0, color=GREY, linewidth=0.7)
        draw_people(panel, {"": leads[name]}, ["black"])
        panel.set(
            ylabel=SCORES[str(name)],
            xlabel=re.sub(r"\+| (?=−)", r"\n", sample.difference.replace("+", ",+")),
            xticks=[],
        )
    letter(axes)
    return figure


def _by_label(table: pd.DataFrame, measure: str, sample: BehaviourSample) -> dict[str, pd.Series]:
    """The first side comes first and the second last. Numbers in a label count as numbers."""

    def place(label: str) -> tuple[int, list[str]]:
        side = (label in sample.contrast.second) - (label in sample.contrast.first)
        return side, [
            part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", label)
        ]

    values = {str(k): own for k, own in table.groupby("label")[measure] if own.count()}
    kept = sorted(values, key=lambda label: not sample.contrast.side(label))[:MAX_LABELS]
    return {label: values[label] for label in sorted(kept, key=place)}
