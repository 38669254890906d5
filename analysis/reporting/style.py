"""One look for every figure: journal column widths, editable text, colour-blind-safe colours."""

import io
import re
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

import matplotlib as mpl
import numpy as np
from cycler import cycler
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, NullFormatter

COLUMN, PAGE = 3.5, 7.2  # widths in inches
BLUE, RED, GREEN, PURPLE, ORANGE, SKY = COLOURS = (  # Okabe and Ito's palette
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
)
GREY = "#777777"
STYLE: dict[Any, Any] = {
    "axes.linewidth": 0.7,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "font.family": "sans-serif",
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "font.size": 8,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "svg.fonttype": "none",
    "svg.hashsalt": "vending-task",  # the same figure gives the same file
    "text.parse_math": False,  # a $ in a user's text is a dollar sign
    "xtick.major.width": 0.7,
    "ytick.major.width": 0.7,
}

P = ParamSpec("P")


def styled(draw: Callable[P, Figure]) -> Callable[P, Figure]:
    """Decorate a function that returns a figure, so that it draws in the shared style.

    Labels are plain text: write Greek letters as themselves, not as ``$\\nu$``.
    """

    @wraps(draw)
    def draw_in_style(*args: P.args, **kwargs: P.kwargs) -> Figure:
        with mpl.rc_context(STYLE):
            figure = draw(*args, **kwargs)
            for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
                if isinstance(axis.get_major_formatter(), LogFormatter):  # it writes mathtext
                    axis.set_major_formatter("{x:g}")
                    axis.set_minor_formatter(NullFormatter())
        return figure

    return draw_in_style


def panels(
    rows: int = 1, columns: int = 1, *, width: float = PAGE, height: float = 2.4, **options: Any
) -> tuple[Figure, np.ndarray]:
    """A figure and its axes as a flat array. ``height`` is per row, in inches.

    ``options`` go to ``Figure.subplots``. Pyplot is not involved, so nothing needs closing.
    """
    figure = Figure(figsize=(width, rows * height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options).ravel()


def to_svg(figure: Figure) -> str:
    """A figure as the text of an SVG file."""
    text = io.StringIO()
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(text, format="svg", metadata={"Date": None})  # viewers supply the glyphs
    return re.sub(r'(?<=<path) d="[^"]*"', _shorten_path, text.getvalue())


def _shorten_path(path: re.Match[str]) -> str:
    """Keep coordinates to a hundredth of a point, which halves a file."""
    return re.sub(r"(?<=\.\d\d)\d+| (?=\n)", "", path[0])
