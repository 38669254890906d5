"""The paper's Figures 2, 3 and 6A–B, and groups side by side."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..behaviour.hypotheses import scores
from ..behaviour.measures import (
    CONDITIONS,
    MAX_DELAY,
    BehaviourSample,
    cell_measures,
    delays,
    participant_measures,
    time_course,
)
from ..data.keys import rows_of
from .marks import by_group, draw_people, letter, margin, scatter
from .style import BLUE, GREY, PAGE, RED, panels, styled
from .wording import SCORES

CONDITION_COLOURS = {"contingent": BLUE, "degraded": RED, "baseline": GREY}
LABELS = {
    "p_press": "P(press) per second",
    "share": "Share of presses (%)",
    "rating": "Causal rating",
    "presses": "Presses per block",
    "delta_p": "Experienced ΔP",
}


@styled
def plot_degradation(sample: BehaviourSample, beside: Sequence[BehaviourSample] = ()) -> Figure:
    """Figure 2: pressing over time, then presses, ratings and experienced ΔP by condition.

    The samples ``beside``, such as the signalled follow-up, join the panels after the first.
    """
    tables = [(_short_name(s, beside), participant_measures(s)) for s in (sample, *beside)]
    measures = ["share" if sample.actions == 2 else "presses", "rating", "delta_p"]
    shown = {m: [(n, t) for n, t in tables if t[f"{m}_difference"].notna().any()] for m in measures}
    shown = {measure: own for measure, own in shown.items() if own}
    widths = [2.3, *(0.25 + 0.7 * len(own) for own in shown.values())]
    figure, axes = panels(1, len(widths), width_ratios=widths)
    draw_time_course(axes[0], time_course(sample), "p_press")
    axes[0].legend()
    for panel, (measure, own) in zip(axes[1:], shown.items(), strict=True):
        _paired_means(panel, own, measure)
        if measure == "rating":
            rating_axis(panel, sample)
    letter(axes)
    return figure


@styled
def plot_causality(sample: BehaviourSample) -> Figure:
    """Figure 3: choices against ratings, outcomes against presses, and the delays to outcomes."""
    table = participant_measures(sample)
    outcomes = table["outcomes"].notna().any()
    figure, axes = panels(1, 3 if outcomes else 1, width=PAGE if outcomes else PAGE / 2.6)
    pairs = table[["share_difference", "rating_difference"]].dropna()
    z = (pairs - pairs.mean()) / pairs.std().where(pairs.std() > 0, 1)
    scatter(axes[0], z["share_difference"], z["rating_difference"], "black")
    axes[0].set(xlabel="Share difference (z)", ylabel="Rating difference (z)")
    if not outcomes:
        return figure
    delay = delays(sample)
    for name in CONDITIONS:
        colour, own = CONDITION_COLOURS[name], delay["delay"][delay["condition"] == name]
        scatter(axes[1], table[f"presses_{name}"], table["outcomes"], colour)
        counts, edges = np.histogram(own, bins=2 * MAX_DELAY, range=(0, MAX_DELAY))
        percent = 100 * counts / max(len(own), 1)
        axes[2].stairs(percent, edges, color=colour, linewidth=1.3, label=name.title())
    axes[1].set(xlabel=LABELS["presses"], ylabel="All outcomes per block")
    axes[2].set(xlabel="Delay from the latest press (s)", ylabel="Outcomes (%)")
    axes[2].legend()
    letter(axes)
    return figure


@styled
def plot_cells(sample: BehaviourSample) -> Figure:
    """Figure 6A–B: presses and ratings by ΔP, where the free snack is the same or different."""
    cells = cell_measures(sample)
    measures = [name for name in ("presses", "rating") if cells[name].count()]
    figure, axes = panels(1, len(measures), width=PAGE * 0.375 * len(measures))
    levels = sorted(cells["delta_p"].unique(), reverse=True)
    for panel, measure in zip(axes, measures, strict=True):
        for snack, colour, shift in (("different", BLUE, -0.04), ("same", RED, 0.04)):
            own = cells[cells["free_snack"] == snack].groupby("delta_p")[measure]
            mean, sem, count = (
                each.reindex(levels) for each in (own.mean(), own.sem(), own.count())
            )
            if mean.notna().any():
                x, label = np.arange(len(levels)) + shift, f"{snack.title()} free snack"
                for place, level in zip(x + 2.5 * shift, levels, strict=True):
                    people = rows_of(cells, {"free_snack": snack, "delta_p": level})[measure]
                    panel.plot([place] * len(people), people, ".", color=colour, alpha=0.25, mew=0)
                panel.errorbar(
                    x, mean, margin(sem, count), color=colour, marker="o", capsize=2, label=label
                )
        panel.set_xticks(range(len(levels)), [f"{level:g}" for level in levels])
        panel.set(xlabel="ΔP (p earn − p free)", ylabel=LABELS[measure])
        panel.set_xlim(-0.4, len(levels) - 0.6)
    for panel in axes[1:]:
        rating_axis(panel, sample)
    axes[0].legend()
    letter(axes)
    return figure


@styled
def plot_groups(sample: BehaviourSample, groups: pd.Series) -> Figure:
    """Each participant's scores by group. ``groups`` is indexed by participant."""
    table = scores(sample)
    figure, axes = panels(1, table.shape[1], width=PAGE * max(table.shape[1], 2) / 4, height=2.6)
    for panel, measure in zip(axes, table, strict=True):
        draw_people(panel, by_group(table[measure], groups))
        panel.set_ylabel(SCORES[str(measure)])
    letter(axes)
    return figure


def draw_time_course(axes: Axes, course: pd.DataFrame, measure: str) -> None:
    """The mean over participants and its 95% interval, for each condition."""
    for name, colour in CONDITION_COLOURS.items():
        values = course[course["condition"] == name].groupby("time")[measure]
        mean, half = values.mean(), margin(values.sem(), values.count())
        if mean.notna().any():
            axes.plot(mean.index, mean, color=colour, label=name.title())
            axes.fill_between(mean.index, mean - half, mean + half, color=colour, alpha=0.2, lw=0)
    axes.set(xlabel="Time in block (s)", ylabel=LABELS[measure])
    axes.set_xlim(0, course["time"].min() + course["time"].max())
    axes.set_ylim(bottom=0)


def rating_axis(axes: Axes, sample: BehaviourSample) -> None:
    """Scale the upright axis to the ratings on offer."""
    low, high = sample.scale
    axes.set_ylim(low - (high - low) / 40, high + (high - low) / 40)
    axes.locator_params(axis="y", integer=True)


def _short_name(sample: BehaviourSample, beside: Sequence[BehaviourSample]) -> str:
    return "" if not beside else "Signalled" if sample.signalled else "Unsignalled"


def _paired_means(axes: Axes, tables: list[tuple[str, pd.DataFrame]], measure: str) -> None:
    """Means with 95% intervals, over a line for each participant."""
    ticks: dict[float, str] = {}
    for index, (name, table) in enumerate(tables):
        values = table[[f"{measure}_{condition}" for condition in CONDITIONS]].dropna()
        x = 2.6 * index + np.arange(2)
        pairs = values.assign(gap=np.nan).to_numpy().ravel()
        inset = np.tile([x[0] + 0.2, x[1] - 0.2, np.nan], len(values))
        axes.plot(inset, pairs, color="black", alpha=min(0.25, 8 / len(values)), linewidth=0.4)
        halves = margin(values.sem(), len(values))
        for place, mean, half, colour in zip(x, values.mean(), halves, (BLUE, RED), strict=True):
            axes.errorbar(place, mean, half, fmt="o", color=colour, capsize=2)
        ticks |= {x[0]: "Con", x[1]: "Deg"}
        if len(tables) > 1:
            below = {"xycoords": ("data", "axes fraction"), "textcoords": "offset points"}
            axes.annotate(name, (x.mean(), 0), (0, -26), ha="center", size=7, **below)  # type: ignore[arg-type]
    axes.set_xticks(list(ticks), list(ticks.values()), size=7)
    axes.set(ylabel=LABELS[measure], xlim=(-0.5, max(ticks) + 0.5))
