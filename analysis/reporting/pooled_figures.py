"""Figures of the pooled models: their evidence, their play and their weights."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..data.keys import rows_of
from ..inference.evidence import Pooled
from ..inference.hierarchy import Z_95, CohortFit
from ..inference.playing import REAL
from ..models.pooled.model import HABIT
from .marks import draw_people, letter
from .style import BLUE, COLUMN, GREY, PAGE, panels, styled
from .wording import SCORES

PLAYED = SCORES | {"presses_per_block": "Presses per block", "switches": "Switches (% of presses)"}


@styled
def plot_evidence(pooled: Pooled, key: Mapping[str, str] | None = None) -> Figure:
    """Each person's held-out gain over habit, in one protocol and session (default: the first)."""
    gains = rows_of(pooled.gains, key or pooled.fits[0].cohort.key)
    gains = gains[gains["model"] != HABIT]
    figure, (axes,) = panels(width=COLUMN * 1.2, height=2.6)
    axes.axhline(0, color=GREY, linewidth=0.7)
    models = gains.groupby("model", sort=False)["gain"]
    draw_people(axes, {_short(str(name)): own for name, own in models}, [BLUE])
    axes.set_ylabel("Gain in held-out log likelihood")
    return figure


@styled
def plot_play(played: pd.DataFrame) -> Figure:
    """One cohort's rows of ``play_fitted``: the real people beside each model's first repeat."""
    lead = "share" if played["share"].count() else "presses"
    measures = [m for m in (lead, "rating", "presses_per_block", "switches") if played[m].count()]
    figure, axes = panels(1, len(measures), width=PAGE * max(len(measures), 2) / 4, height=2.8)
    for panel, measure in zip(axes, measures, strict=True):
        sources = played[played["repeat"] <= 1].groupby("source", sort=False)[measure]
        if measure in (lead, "rating"):
            panel.axhline(0, color=GREY, linewidth=0.7)
        people = {"real" if name == REAL else _short(str(name)): own for name, own in sources}
        draw_people(panel, people, ["black", GREY, *[BLUE] * len(people)])
        panel.set_ylabel(PLAYED[measure])
    letter(axes)
    return figure


@styled
def plot_weights(fit: CohortFit) -> Figure:
    """Each person's weights on the learnt terms, in order, over the population's mean."""
    acting, estimates = fit.parts[0], fit.estimates
    names = [name for name in acting.part.learnt if name in acting.measured] or acting.part.learnt
    who = "Participants" if fit.cohort.human else "Animals"
    figure, axes = panels(1, len(names), width=min(PAGE, COLUMN * len(names)))
    for panel, name in zip(axes, names, strict=True):
        own = rows_of(estimates, {"parameter": name}).sort_values("estimate")
        x, size = np.arange(1, len(own) + 1), min(3, 150 / max(len(own), 1))
        panel.axhline(0, color=GREY, linewidth=0.7)
        panel.errorbar(
            x, own["estimate"], Z_95 * own["sd"], fmt="o", markersize=size, elinewidth=size / 4
        )
        panel.set(xlabel=f"{who}, by rank", ylabel=SCORES.get(name, name), xlim=(0, len(own) + 1))
        panel.locator_params(axis="x", integer=True)
    letter(axes)
    return figure


def _short(model: str) -> str:
    return model.removeprefix(HABIT) or HABIT
