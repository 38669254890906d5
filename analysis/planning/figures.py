"""Figures of recovery, power and the models' predictions."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from ..reporting.style import BLUE, COLUMN, GREY, PAGE, RED, panels, styled

COLOURS = {"individual": RED, "pooled": BLUE}


@styled
def plot_recovery(estimates: pd.DataFrame, model: str) -> Figure:
    """Recovered against true values, a panel for each of a model's parameters."""
    parameters = estimates[estimates["model"] == model].groupby("parameter", sort=False)
    width = min(PAGE, 2.4 * len(parameters) + 0.4)
    figure, axes = panels(1, len(parameters), width=width, height=2.5)
    for ax, (name, rows) in zip(axes, parameters, strict=True):
        for method, own in rows.groupby("method", sort=False):
            ax.plot(
                "true",
                "estimate",
                ".",
                data=own,
                color=COLOURS[str(method)],
                label=method,
                alpha=0.7,
            )
        ends = [rows["true"].min(), rows["true"].max()]
        ax.plot(ends, ends, color=GREY, linewidth=0.8, zorder=0)
        ax.set(title=name, xlabel="True")
        if ends[0] > 0 and rows["estimate"].min() >= 0:
            ax.set(xscale="log", yscale="log" if rows["estimate"].min() > 0 else "linear")
        for axis in (axis for axis in (ax.xaxis, ax.yaxis) if axis.get_scale() == "log"):
            low, high = axis.get_view_interval()
            axis.set_major_locator(LogLocator(subs=(1, 3) if high < 200 * low else (1,)))
    axes[0].set_ylabel("Recovered")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure


@styled
def plot_confusion(confusion: pd.DataFrame) -> Figure:
    """For each model that made the data, how often each model won."""
    makers, names = confusion["model"].unique(), confusion["winner"].unique()
    shares = confusion.pivot(index="model", columns="winner", values="share").loc[makers, names]
    side = min(PAGE, 2 + 0.45 * len(names))
    figure, (ax,) = panels(width=side, height=side * 0.9)
    ax.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), share in np.ndenumerate(shares.to_numpy()):
        colour = "white" if share > 0.6 else "black"
        ax.text(column + 0.5, row + 0.5, f"{share:.0%}", ha="center", va="center", color=colour)
    ticks = np.arange(len(names)) + 0.5
    ax.set_xticks(ticks, names, rotation=35, ha="right")
    ax.set_yticks(ticks[: len(makers)], makers)
    ax.set(xlabel="Won", ylabel="Made the data", aspect="equal", ylim=(len(makers), 0))
    return figure


@styled
def plot_power(curve: pd.DataFrame, summary: pd.DataFrame) -> Figure:
    """Power against the number of participants, with the target."""
    figure, (ax,) = panels(width=COLUMN, height=2.6)
    for (design, term, measure), rows in curve.groupby(["design", "term", "measure"]):
        label = f"{measure} ({design})" if len(set(curve["design"]) - {""}) > 1 else measure
        label = f"{label}, by {term}" if curve["term"].nunique() > 1 else label
        ax.plot(rows["participants"], rows["power"], label=label)
    ax.axhline(summary["target"].iloc[0], color=GREY, linewidth=0.8, linestyle="--")
    last = min(curve["participants"].max(), max(20, 3 * summary["needed"].fillna(1000).max()))
    ax.set(xlabel="Participants", ylabel="Power", xlim=(0, last), ylim=(0, 1.02))
    ax.legend(loc="lower right")
    return figure


@styled
def plot_belief_curves(curves: pd.DataFrame) -> Figure:
    """Each model's beliefs through a block, with the experienced ΔP dashed."""
    models = curves.groupby("model", sort=False)
    figure, axes = panels(1, len(models), width=min(PAGE, 3 * len(models)), sharey=True)
    for ax, (model, rows) in zip(axes, models, strict=True):
        for (name, own), colour in zip(
            rows.groupby("condition", sort=False), (BLUE, RED), strict=False
        ):
            ax.plot(own["time"], own["belief"], color=colour, label=name)
            ax.plot(own["time"], own["background"], color=colour, linestyle=":")
            ax.axhline(own["delta_p"].iloc[0], color=colour, linewidth=0.8, linestyle="--")
        ax.set(title=str(model).replace("habit+", "+"), xlabel="Time in block (s)")
    axes[0].set_ylabel("Belief (Q)")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure


@styled
def plot_parameter_maps(maps: pd.DataFrame) -> Figure:
    """Beliefs (top) and pressing (bottom) in the contrast, over parameter space."""
    models = maps.groupby("model", sort=False)
    figure, axes = panels(2, len(models), width=min(PAGE, 1 + 2.4 * len(models)), height=2.3)
    labels = {"belief": "Δ last belief", "presses": "Δ presses per minute"}
    for row, (measure, label) in zip(axes.reshape(2, -1), labels.items(), strict=True):
        limit = maps[measure].abs().quantile(0.98) or 1
        for ax, (model, rows) in zip(row, models, strict=True):
            grid = rows.pivot(index="value", columns="tau", values=measure)
            mesh = ax.pcolormesh(grid, cmap="RdBu", vmin=-limit, vmax=limit)
            for axis, values in ((ax.xaxis, grid.columns), (ax.yaxis, grid.index)):
                texts = [f"{float(f'{value:.3g}'):g}" for value in values[::2]]
                axis.set_ticks(np.arange(0.5, len(values), 2), texts)
            ax.set(
                title=str(model).replace("habit+", "+"),
                xlabel=rows["scaling"].iloc[0],
                ylabel=rows["parameter"].iloc[0],
            )
        figure.colorbar(mesh, ax=list(row), label=label, extend="both")
    return figure
