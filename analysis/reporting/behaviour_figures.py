"""The paper's Figures 2, 3 and 6A–B, and groups side by side."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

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
from .style import BLUE, COLOURS, GREY, PAGE, RED, panels, styled

CONDITION_COLOURS = {"contingent": BLUE, "degraded": RED, "baseline": GREY}
LABELS = {
    "p_press": "P(press) per second",
    "share": "Share of presses (%)",
    "rating": "Causal rating",
    "presses": "Presses per block",
    "delta_p": "Experienced ΔP",
}
SCORE_LABELS = {
    "rating": "Rating difference",
    "presses": "Difference in presses per block",
    "share": "Share difference (points)",
    "press_rate": "Presses per minute",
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
        _paired_bars(panel, own, measure)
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
    _scatter(axes[0], z["share_difference"], z["rating_difference"], "black")
    axes[0].set(xlabel="Share difference (z)", ylabel="Rating difference (z)")
    if not outcomes:
        return figure
    delay = delays(sample)
    for name in CONDITIONS:
        colour, own = CONDITION_COLOURS[name], delay["delay"][delay["condition"] == name]
        _scatter(axes[1], table[f"presses_{name}"], table["outcomes"], colour)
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
    figure, axes = panels(1, 2, width=PAGE * 0.75)
    levels = sorted(cells["delta_p"].unique(), reverse=True)
    for panel, measure in zip(axes, ("presses", "rating"), strict=True):
        for snack, colour, shift in (("different", BLUE, -0.04), ("same", RED, 0.04)):
            own = cells[cells["free_snack"] == snack].groupby("delta_p")[measure]
            mean, sem = own.mean().reindex(levels), own.sem().reindex(levels).fillna(0)
            if mean.notna().any():
                x, label = np.arange(len(levels)) + shift, f"{snack.title()} free snack"
                panel.errorbar(x, mean, sem, color=colour, marker="o", capsize=2, label=label)
        panel.set_xticks(range(len(levels)), [f"{level:g}" for level in levels])
        panel.set(xlabel="ΔP (p earn − p free)", ylabel=LABELS[measure])
        panel.set_xlim(-0.4, len(levels) - 0.6)
    axes[0].legend()
    letter(axes)
    return figure


@styled
def plot_groups(sample: BehaviourSample, groups: pd.Series) -> Figure:
    """Each participant's scores by group. ``groups`` is indexed by participant."""
    table = scores(sample)
    figure, axes = panels(1, table.shape[1], width=PAGE * max(table.shape[1], 2) / 4, height=2.6)
    for panel, measure in zip(axes, table, strict=True):
        draw_groups(panel, table[measure], groups)
        panel.set_ylabel(SCORE_LABELS[str(measure)])
    letter(axes)
    return figure


def draw_time_course(axes: Axes, course: pd.DataFrame, measure: str) -> None:
    """The mean over participants and its standard error, for each condition."""
    for name, colour in CONDITION_COLOURS.items():
        values = course[course["condition"] == name].groupby("time")[measure]
        mean, sem = values.mean(), values.sem().fillna(0)
        if mean.notna().any():
            axes.plot(mean.index, mean, color=colour, label=name.title())
            axes.fill_between(mean.index, mean - sem, mean + sem, color=colour, alpha=0.2, lw=0)
    axes.set(xlabel="Time in block (s)", ylabel=LABELS[measure])
    axes.set_xlim(0, course["time"].min() + course["time"].max())
    axes.set_ylim(bottom=0)


def draw_groups(axes: Axes, values: pd.Series, groups: pd.Series, *, median: bool = False) -> None:
    """A column of points for each group, with a bar at its mean or median."""
    groups = groups.reindex(values.index)
    names = sorted(set(groups.dropna()) - {""})
    for x, name in enumerate(names):
        own = values[groups == name].dropna()
        axes.plot(x + _spread(len(own), 0.2), own, ".", color=COLOURS[2 + x % 4], alpha=0.7)
        if len(own):
            axes.plot([x - 0.3, x + 0.3], [own.median() if median else own.mean()] * 2, "k")
    short = [name if len(name) <= 16 else f"{name[:7]}…{name[-7:]}" for name in names]
    crowded = len(short) * max(map(len, short), default=0) > 18
    slant: Mapping = {"rotation": 40, "ha": "right"} if crowded else {}
    axes.set_xticks(range(len(names)), short, **slant)
    axes.set_xlim(-0.6, max(len(names), 1) - 0.4)


def letter(axes: np.ndarray) -> None:
    """Title the panels A, B, C and so on."""
    for index, panel in enumerate(axes):
        panel.set_title(chr(ord("A") + index))


def _short_name(sample: BehaviourSample, beside: Sequence[BehaviourSample]) -> str:
    return "" if not beside else "Signalled" if sample.signalled else "Unsignalled"


def _paired_bars(axes: Axes, tables: list[tuple[str, pd.DataFrame]], measure: str) -> None:
    """Means with standard errors, over a line for each participant."""
    ticks: dict[float, str] = {}
    for index, (name, table) in enumerate(tables):
        values = table[[f"{measure}_{condition}" for condition in CONDITIONS]].dropna()
        x = 2.6 * index + np.arange(2)
        axes.bar(x, values.mean(), 0.8, color=[BLUE, RED], alpha=0.55)
        pairs = values.assign(gap=np.nan).to_numpy().ravel()
        inset = np.tile([x[0] + 0.2, x[1] - 0.2, np.nan], len(values))
        axes.plot(inset, pairs, color="black", alpha=min(0.25, 8 / len(values)), linewidth=0.4)
        if len(values) > 1:
            axes.errorbar(x, values.mean(), values.sem(), fmt="none", color="black", capsize=2)
        ticks |= {x[0]: "Con", x[1]: "Deg"}
        if len(tables) > 1:
            below = {"xycoords": ("data", "axes fraction"), "textcoords": "offset points"}
            axes.annotate(name, (x.mean(), 0), (0, -26), ha="center", size=7, **below)  # type: ignore[arg-type]
    axes.set_xticks(list(ticks), list(ticks.values()), size=7)
    axes.set_ylabel(LABELS[measure])


def _scatter(axes: Axes, x: pd.Series, y: pd.Series, colour: str) -> None:
    """Points, their least-squares line, and its 95% confidence band."""
    both = x.notna() & y.notna()
    x, y = x[both], y[both]
    axes.plot(x, y, "o", color=colour, alpha=0.6, markersize=3, markeredgewidth=0)
    if len(x) > 2 and x.std() > 1e-9 and y.std() > 1e-9:
        line, at = stats.linregress(x, y), np.linspace(x.min(), x.max(), 40)
        error = line.stderr * np.sqrt(x.var(ddof=0) + (at - x.mean()) ** 2)
        fitted, margin = line.intercept + line.slope * at, stats.t.isf(0.025, len(x) - 2) * error
        axes.plot(at, fitted, color=colour)
        axes.fill_between(at, fitted - margin, fitted + margin, color=colour, alpha=0.15, lw=0)


def _spread(count: int, width: float) -> np.ndarray:
    """Sideways offsets that look scattered, and are the same every time."""
    return width * (2 * ((0.5 + np.arange(count) * 0.618034) % 1) - 1)
