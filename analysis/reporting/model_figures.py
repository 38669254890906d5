"""Figures of the model comparison and of the fitted parameters."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..inference.cohort import FittedCohort
from ..models.model import Model
from ..models.parameter import Parameter
from .marks import by_group, draw_people, letter
from .style import BLUE, GREY, PAGE, SKY, panels, styled
from .wording import SYMBOLS


@styled
def plot_comparison(cohort: FittedCohort) -> Figure:
    """Fit, group Bayes factor and random-effects selection, without and with the repeat term."""
    table = cohort.comparison.merge(
        cohort.selection[["model", "frequency", "protected_exceedance"]]
    )
    families = [family for _, family in table.groupby("repeat")]
    height = 0.85 + 0.17 * max(map(len, families))
    figure, axes = panels(len(families), 3, height=height, sharey="row")
    for family, (fit, evidence, selection) in zip(families, axes.reshape(-1, 3), strict=True):
        y = np.arange(len(family))
        fit.barh(y, family["pseudo_r2"], 0.7, color=GREY)
        fit.set_yticks(y, family["model"])
        fit.set(xlabel="Pseudo-R²", ylim=(len(y) - 0.4, -0.6))
        fit.set_xlim(0, max(1.05 * table["pseudo_r2"].max(), 0.01))
        evidence.barh(y, family["log_bayes_factor"], 0.7, color=GREY)
        evidence.axvline(0, color="black", linewidth=0.7)
        evidence.set_xlabel(f"Log Bayes factor against {family['reference'].iloc[0]}")
        evidence.locator_params(axis="x", nbins=4)
        selection.barh(y - 0.18, family["frequency"], 0.36, color=SKY, label="Expected frequency")
        chances = family["protected_exceedance"]
        selection.barh(y + 0.18, chances, 0.36, color=BLUE, label="Protected exceedance")
        selection.set(xlabel="Probability", xlim=(0, 1))
    figure.legend(*axes[2].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    letter(axes)
    return figure


@styled
def plot_parameters(cohort: FittedCohort, model: Model, groups: pd.Series | None = None) -> Figure:
    """Each participant's parameters of one model, by group if there are groups."""
    fits = cohort.fits[cohort.fits["model"] == model.name].set_index("participant")
    if groups is None or (groups.reindex(fits.index) == "").all():
        groups = pd.Series("All", fits.index)
    parameters = model.parameters(cohort.actions)
    figure, axes = panels(1, len(parameters), width=PAGE * min(len(parameters) / 4, 1))
    for panel, parameter in zip(axes, parameters, strict=True):
        draw_people(panel, by_group(fits[parameter.name], groups), median=True)
        parameter_axis(panel, parameter)
    letter(axes)
    return figure


def parameter_axis(axes: Axes, parameter: Parameter) -> None:
    """Scale the upright axis to a parameter's whole range, with its bounds dotted."""
    if parameter.low > 0:
        axes.set_yscale("log")
    elif parameter.high > 100:
        axes.set_yscale("symlog", linthresh=1, linscale=0.5)
    axes.minorticks_off()
    for bound in (parameter.low, parameter.high):
        axes.axhline(bound, color=GREY, linestyle=":", linewidth=0.7)
    scale = axes.yaxis.get_transform()
    low, high = scale.transform(np.array([parameter.low, parameter.high], float))
    margins = np.array([low, high]) + np.array([-0.04, 0.04]) * (high - low)
    axes.set_ylim(*scale.inverted().transform(margins))
    axes.set_ylabel(SYMBOLS.get(parameter.name, parameter.name))
