"""One participant's events, beliefs and covariance over time, as in the paper's Figure 4.

A page holds one for everyone, so it has a fixed layout, few ticks, and one line per colour.
"""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ...task.conditions import Conditions
from ...task.contrast import Contrast
from ...task.log import MICROSECONDS
from ..behaviour.labels import PAPER, condition_of, contrast_of
from ..behaviour.measures import has_outcomes
from ..data.recordings import Recording
from .style import BLUE, GREEN, GREY, PAGE, RED, styled

COLOURS = {"first": BLUE, "second": RED, "other": GREY, "background": GREEN, "outcome": "black"}
SLOTS = 900  # events closer together than this part of the width share one mark
MAX_BLOCK_LABELS = 12
Lines = dict[str, list[np.ndarray]]  # by colour, pieces of shape (2, points)


@styled
def plot_participant(recording: Recording, beliefs: pd.DataFrame | None = None) -> Figure:
    """A recording's blocks end to end. ``beliefs``, from ``trace``, adds a model's panels.

    They show each action's belief about its own snack, the background's about the block's free
    snack, and the covariance of the degraded action (or else the first) with the background.
    """
    starts = np.cumsum([0, *(block.conditions.duration for block in recording.blocks)])
    lines = {} if beliefs is None else _model_lines(recording, beliefs, starts)
    heights = {"Belief": 1.3, "Covariance": 0.8}
    inches = [*(heights[name] for name in lines), 0.7]
    total = sum(inches) + 0.2 * len(inches) + 0.4
    figure = Figure(figsize=(PAGE, total))
    box = {"left": 0.1, "right": 0.975, "top": 1 - 0.25 / total, "bottom": 0.38 / total}
    *upper, lowest = figure.subplots(
        len(inches), squeeze=False, height_ratios=inches, gridspec_kw=box | {"hspace": 0.18}
    ).ravel()
    for axes, (name, own) in zip(upper, lines.items(), strict=True):
        _draw(axes, own, starts)
        axes.plot(starts[[0, -1]], [0, 0], color="#cccccc", linewidth=0.5, zorder=1)
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(lambda value, _: f"{value:.3g}".replace("-", "−"))
        axes.set_ylabel(name)
        axes.yaxis.set_label_coords(-0.085, 0.5)
        axes.xaxis.set_visible(False)
    rows, marks = _event_lines(recording, starts)
    _draw(lowest, marks, starts, linewidth=0.5)
    lowest.set_yticks(range(len(rows)), rows)
    lowest.set_ylim(len(rows) - 0.4, -0.6)
    every = -(-len(recording.blocks) // MAX_BLOCK_LABELS)
    lowest.set_xticks(starts[::every], [f"{start:.0f}" for start in starts[::every]])
    lowest.set_xlabel("Time (s), with the blocks end to end", labelpad=2)
    names = [
        name for name in COLOURS if name != "outcome" and name in marks | lines.get("Belief", {})
    ]
    contrast, left = contrast_of([recording]), 0.1
    plain = contrast == PAPER and all(c.known for c in recording.plan)
    words = dict(zip(COLOURS, (*contrast.names, "baseline" if plain else "presses"), strict=False))
    for name in names:
        word = words.get(name, name).capitalize()
        figure.text(left, 1 - 0.17 / total, word, color=COLOURS[name])
        left += max(0.11, 0.011 * len(word))
    return figure


def _side(c: Conditions, action: str, contrast: Contrast) -> str:
    sides = dict(zip(contrast.names, COLOURS, strict=False))
    return sides.get(condition_of(c, action, contrast), "other")


def _draw(axes: Axes, lines: Mapping, starts: np.ndarray, linewidth: float = 0.8) -> None:
    gap = np.full((2, 1), np.nan)
    for name, pieces in lines.items():
        x, y = np.hstack([part for piece in pieces for part in (piece, gap)])
        axes.plot(x, y, color=COLOURS[name], linewidth=linewidth, solid_capstyle="butt")
    x, y = _marks(starts[1:-1], 0, 1)
    axes.plot(x, y, color="#999999", linewidth=0.5, transform=axes.get_xaxis_transform())
    axes.set_xlim(0, starts[-1])


def _marks(times: np.ndarray, low: float, high: float) -> np.ndarray:
    """Upright strokes as one broken line."""
    return np.array([np.repeat(times, 3), np.tile([low, high, np.nan], len(times))])


def _event_lines(recording: Recording, starts: np.ndarray) -> tuple[list[str], Lines]:
    actions = sorted({action for c in recording.plan for action in c.earns})
    sourced, contrast = recording.sourced, contrast_of([recording])
    rows = actions + (["earned", "free"] if sourced else ["outcome"]) * has_outcomes(recording)
    rows += ["cue"] * any(c.cues for c in recording.plan)
    lines, slot = defaultdict(list), starts[-1] / SLOTS
    for block, start in zip(recording.blocks, starts, strict=False):
        c = block.conditions
        events = {
            action: (_side(c, action, contrast), block.press_times[block.press_actions == position])
            for position, action in enumerate(c.earns)
        }
        events["earned"] = ("outcome", block.outcome_times[~block.outcome_free])
        events["free"] = ("outcome", block.outcome_times[block.outcome_free])
        events["outcome"] = ("outcome", block.outcome_times)
        events["cue"] = ("outcome", np.array([cue.onset for cue in c.cues]) * MICROSECONDS)
        for name, (colour, times) in events.items():
            if name in rows:
                slots, row = np.unique(np.rint(times / MICROSECONDS / slot)), rows.index(name)
                lines[colour].append(_marks(start + slots * slot, row - 0.35, row + 0.35))
    return [name.title() for name in rows], lines


def _model_lines(
    recording: Recording, beliefs: pd.DataFrame, starts: np.ndarray
) -> dict[str, Lines]:
    columns = {name: values.to_numpy() for name, values in beliefs.items()}
    contrast = contrast_of([recording])
    panels: dict[str, Lines] = defaultdict(lambda: defaultdict(list))
    for block, start in zip(recording.blocks, starts, strict=False):
        c, rows = block.conditions, columns["block"] == block.number
        free = c.outcomes.index(next(iter(c.free), c.free_snack or c.outcomes[0])) if c.earns else 0
        shown = [("Belief", "background", f"background_o{free + 1}")]
        for action, snack in c.earns.items():
            side = _side(c, action, contrast)
            shown.append(("Belief", side, f"{action}_o{c.outcomes.index(snack) + 1}"))
            if action == (c.degraded if c.degraded in c.earns else next(iter(c.earns))):
                shown.append(("Covariance", side, f"covariance_{action}"))
        for panel, colour, column in shown:
            if column in columns:
                points = [start + columns["block_time"][rows], columns[column][rows]]
                panels[panel][colour].append(_thinned(np.array(points), len(rows) // SLOTS))
    return panels


def _thinned(points: np.ndarray, every: int) -> np.ndarray:
    """Of each run of points that share a place on the page, the one farthest from 0."""
    if every < 4:
        return points
    runs = np.abs(points[1, : points.shape[1] // every * every]).reshape(-1, every)
    return points[:, np.arange(len(runs)) * every + runs.argmax(axis=1)]
