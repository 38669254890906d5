"""Draw the paper's figures, and the closed loop's."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ..reporting.style import COLOURS, GREY, PAGE, panels, styled
from .frequencies import ACTIONS
from .predictions import OBSERVED, TRACE
from .schedules import BLOCK_SECONDS

TITLES = {"press": "Lever press", "visit": "Magazine visit"}
MARKERS, DASHES = "oD^sv", ("--", ":", "-.", (0, (6, 1)), (0, (1, 3)))
ORDER = ("FO", "LP", "ME", "MR", "RD")


@styled
def draw_frequencies(table: pd.DataFrame) -> Figure:
    """Rows of ``action_frequencies`` for one day and one ``given``. Each model has its panels."""
    observed, predicted = table[table["source"] == OBSERVED], table[table["source"] != OBSERVED]
    models, sources = list(predicted["model"].unique()) or [""], list(predicted["source"].unique())
    contexts = sorted(
        observed["context"].unique(), key=lambda name: [*map(ORDER.index, name.split("&"))]
    )
    colours, wide = _colours(table), len(contexts) > len(ORDER)
    shape = (2 * len(models), 1) if wide else (len(models), 2)
    figure, axes = panels(*shape, height=1.9 if wide else 2.2)
    width = 0.8 / len(colours)
    for ax, (model, action) in zip(axes, [(m, a) for m in models for a in ACTIONS], strict=True):
        for place, (group, colour) in enumerate(colours.items()):
            x = np.arange(len(contexts)) - 0.4 + (place + 0.5) * width
            rows = table[(table["group"] == group) & (table["action"] == action)]
            seen = _summary(rows[rows["source"] == OBSERVED], "context", "frequency", contexts)
            ax.bar(x, seen["mean"], 0.92 * width, color=colour, alpha=0.65)
            ax.errorbar(x, seen["mean"], seen["sem"], fmt="none", color=colour, linewidth=0.9)
            for index, source in enumerate(sources):
                own = rows[(rows["source"] == source) & (rows["model"] == model)]
                means = _summary(own, "context", "frequency", contexts)["mean"]
                shift = ((index + 0.5) / len(sources) - 0.5) * 0.7 * width
                ax.plot(x + shift, means, **_marker(index), clip_on=False)
        ax.set_xticks(range(len(contexts)), [name.replace("&", "\n&") for name in contexts])
        ax.set_title(", ".join(filter(None, (TITLES[action], model))))
        ax.set_ylabel("Per second" if (table["given"] == TRACE).all() else "Probability")
        ax.set_ylim(bottom=0)
    marks = [Line2D([], [], label=name, **_marker(i)) for i, name in enumerate(sources)]
    _legend(figure, [Patch(color=c, alpha=0.65, label=name) for name, c in colours.items()] + marks)
    return figure


@styled
def draw_rates(table: pd.DataFrame) -> Figure:
    """``action_rates``, with panels for each model."""
    predicted = table[table["source"] != OBSERVED]
    models, sources = list(predicted["model"].unique()) or [""], list(predicted["source"].unique())
    colours, blocks = _colours(table), sorted(table["block"].unique())
    figure, axes = panels(len(models), 2, height=1.9, sharex=True)
    x = (np.array(blocks) - 0.5) * BLOCK_SECONDS / 60
    for ax, (model, action) in zip(axes, [(m, a) for m in models for a in ACTIONS], strict=True):
        for group, colour in colours.items():
            rows = table[(table["group"] == group) & (table["action"] == action)]
            seen = _summary(rows[rows["source"] == OBSERVED], "block", "per_minute", blocks)
            ax.errorbar(x, seen["mean"], seen["sem"], fmt="o-", color=colour, elinewidth=0.7)
            for source, dashes in zip(sources, DASHES, strict=False):
                own = rows[(rows["source"] == source) & (rows["model"] == model)]
                means = _summary(own, "block", "per_minute", blocks)["mean"]
                ax.plot(x, means, color=colour, linestyle=dashes, linewidth=1)
        ax.set(title=", ".join(filter(None, (TITLES[action], model))), ylabel="Per minute")
        ax.set_ylim(bottom=0)
    for ax in axes[-2:]:
        ax.set_xlabel("Minutes into the session")
    groups = [Line2D([], [], color=c, marker="o", label=name) for name, c in colours.items()]
    lines = zip(sources, DASHES, strict=False)
    _legend(figure, groups + [Line2D([], [], color=GREY, ls=ls, label=name) for name, ls in lines])
    return figure


@styled
def draw_loop(loop: pd.DataFrame) -> Figure:
    """``close_the_loop``: each learner's pressing through the tests."""
    learners, tests = loop["learner"].unique(), loop["test"].dropna().unique()
    columns = min(len(learners), 4)
    shape = -(-len(learners) // columns), columns
    figure, axes = panels(*shape, width=PAGE, height=1.55, sharex=True)
    for ax, learner in zip(axes, learners, strict=False):
        rows = loop[(loop["learner"] == learner) & ~loop["diverged"]]
        ax.set_title(learner, fontsize=7.5)
        if rows.empty:
            ax.text(0.5, 0.5, "values diverge", ha="center", transform=ax.transAxes)
            continue
        _curve(ax, rows, "control_presses", GREY)
        for test, colour in zip(tests, COLOURS, strict=False):
            _curve(ax, rows[rows["test"] == test], "presses", colour)
        ax.set_ylim(0, 1.1 * ax.get_ylim()[1])
    for ax in axes[len(learners) :]:
        ax.remove()
    figure.supxlabel("Minutes into the test", fontsize=8)
    figure.supylabel("Presses per minute", fontsize=8)
    names = zip(["VI 60 goes on", *tests], [GREY, *COLOURS], strict=False)
    _legend(figure, [Line2D([], [], color=colour, label=name) for name, colour in names])
    return figure


def _curve(ax: Axes, rows: pd.DataFrame, column: str, colour: str) -> None:
    means = rows.groupby("block")[column].agg(["mean", "sem"])
    x = (means.index.to_numpy(float) - 0.5) * BLOCK_SECONDS / 60
    ax.errorbar(x, means["mean"], means["sem"], color=colour, elinewidth=0.7)


def _summary(rows: pd.DataFrame, by: str, column: str, order: list) -> pd.DataFrame:
    return rows.groupby(by)[column].agg(["mean", "sem"]).reindex(order).astype(float)


def _colours(table: pd.DataFrame) -> dict[str, str]:
    palette = (*COLOURS, "#000000", GREY, "#882255", "#999933", "#332288", "#44aa99")
    return dict(zip(sorted(table["group"].unique()), palette, strict=False))


def _marker(index: int) -> dict:
    face = "white" if index % 2 else "black"
    marker = MARKERS[index % len(MARKERS)]
    return {"marker": marker, "ls": "", "ms": 3.2, "mfc": face, "mec": "black", "mew": 0.6}


def _legend(figure: Figure, handles: list) -> None:
    labels = [handle.get_label().replace("_", " ") for handle in handles]  # _ would hide a label
    figure.legend(handles, labels, loc="outside upper center", ncols=min(len(handles), 4))
