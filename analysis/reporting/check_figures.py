"""Figures of the parameters' uncertainty and of the predictive checks."""

import math
from itertools import cycle

import numpy as np
from matplotlib.figure import Figure

from ..data.keys import rows_of
from ..inference.checks import OBSERVED, ModelChecks
from ..models.model import Model
from .behaviour_figures import CONDITION_COLOURS, LABELS
from .marks import letter
from .model_figures import parameter_axis
from .style import COLOURS, GREY, PAGE, PURPLE, panels, styled


@styled
def plot_intervals(checks: ModelChecks, model: Model) -> Figure:
    """Each participant's own estimates and profile intervals, beside the hierarchical ones."""
    parameters = model.parameters(checks.cohort.actions)
    figure, axes = panels(len(parameters), height=1.5, sharex=True)
    for panel, parameter in zip(axes, parameters, strict=True):
        key = {"model": model.name, "parameter": parameter.name}
        own = rows_of(checks.intervals, key).set_index("participant").sort_values("estimate")
        pooled = (
            rows_of(checks.hierarchy.estimates, key).set_index("participant").reindex(own.index)
        )
        size = min(3, 150 / len(own))
        for table, shift, colour, label in (
            (own, -0.15, "black", "Own fit, approximate 95% interval"),
            (pooled, 0.15, PURPLE, "Hierarchical, 95% posterior interval"),
        ):
            x = np.arange(1, len(table) + 1) + shift
            panel.vlines(x, table["low"], table["high"], color=colour, linewidth=size / 4)
            panel.plot(x, table["estimate"], "o", color=colour, markersize=size, label=label)
        parameter_axis(panel, parameter)
    axes[-1].set(xlabel="Participants, by rank in each panel", xlim=(0.3, len(own) + 0.7))
    axes[-1].locator_params(axis="x", integer=True, min_n_ticks=1)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    letter(axes)
    return figure


@styled
def plot_predictions(checks: ModelChecks, design: str | None = None) -> Figure:
    """A panel for each model, with its curves over the participants', for one kind of block."""
    curves = rows_of(checks.curves, {"design": design or checks.curves["design"].iloc[0]})
    models = [source for source in curves["source"].unique() if source != OBSERVED]
    columns, share = min(len(models), 4), curves["measure"].iloc[0] == "share"
    rows, width = math.ceil(len(models) / columns), PAGE * max(columns, 2) / 4
    figure, axes = panels(rows, columns, width=width, height=1.5 + 0.6 / rows, sharey=True)
    for panel, model in zip(axes, models, strict=False):
        for (name, own), other in zip(curves.groupby("condition"), cycle(COLOURS)):
            colour = CONDITION_COLOURS.get(str(name), other)
            seen, played = (rows_of(own, {"source": source}) for source in (OBSERVED, model))
            time, mean, sem = seen["time"], seen["mean"], seen["sem"].fillna(0)
            look = {"color": GREY if share else colour}
            panel.fill_between(time, mean - sem, mean + sem, alpha=0.2, linewidth=0, **look)
            panel.plot(time, mean, linewidth=0.6, label="Participants" if share else None, **look)
            label = "Model" if share else str(name).title()
            panel.plot(played["time"], played["mean"], color=colour, linewidth=1.6, label=label)
        panel.set_title(model, size=8)
    for panel in axes[len(models) :]:
        panel.remove()
    figure.supxlabel("Time in block (s)", size=8)
    figure.supylabel(
        f"{curves['condition'].iloc[0].title()} presses (%)" if share else LABELS["p_press"], size=8
    )
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=3)
    return figure
