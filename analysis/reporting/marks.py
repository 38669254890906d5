"""Marks that several figures share. Each shows every person, and a 95% interval."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import stats

from .style import COLOURS


def margin(sem: pd.Series, count: pd.Series | int) -> np.ndarray:
    """Half the width of the 95% interval of each mean, or 0 where it has none."""
    return np.nan_to_num(sem.to_numpy(float) * stats.t.isf(0.025, np.asarray(count) - 1))


def draw_people(
    axes: Axes,
    columns: Mapping[str, pd.Series],
    colours: Sequence[str] = COLOURS[2:],
    median: bool = False,
) -> None:
    """A column of points for each name, with its mean and interval, or else its median."""
    for x, (values, colour) in enumerate(zip(columns.values(), cycle(colours))):
        own = values.dropna()
        look = {
            "color": colour,
            "alpha": 0.55,
            "markeredgewidth": 0,
            "markersize": np.clip(40 / (len(own) + 1) ** 0.5, 2, 6),
        }
        axes.plot(x - 0.1 + _spread(len(own), 0.18), own, ".", **look)
        if len(own):
            error = 0 if median else margin(pd.Series([own.sem()]), len(own))[0]
            axes.errorbar(
                x + 0.24,
                own.median() if median else own.mean(),
                error,
                fmt="o",
                color="black",
                markersize=3,
                elinewidth=1,
            )
    short = [name if len(name) <= 18 else f"{name[:8]}…{name[-8:]}" for name in columns]
    crowded = len(short) * max(map(len, short), default=0) > 18
    slant: Mapping = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axes.set_xticks(range(len(short)), short, **slant)
    axes.set_xlim(-0.6, max(len(short), 1) - 0.4)


def by_group(values: pd.Series, groups: pd.Series) -> dict[str, pd.Series]:
    """The values of each group. Both series are indexed by participant."""
    groups = groups.reindex(values.index)
    return {name: values[groups == name] for name in sorted(set(groups.dropna()) - {""})}


def letter(axes: np.ndarray) -> None:
    """Title the panels A, B, C and so on."""
    for index, panel in enumerate(axes):
        panel.set_title(chr(ord("A") + index))


def scatter(axes: Axes, x: pd.Series, y: pd.Series, colour: str) -> None:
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
