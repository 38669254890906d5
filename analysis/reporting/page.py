"""A self-contained HTML page of sections, with each table as CSV and each figure as SVG.

::

    section = Section("Recovery", [
        "A paragraph.",
        Bullets(["One point.", "Another."]),
        Table("recovery", frame, "A caption.", columns={"nu": "ν", "r": "Correlation"}),
        plot("recovery", figure, "A caption."),  # a figure drawn with style.py
        Section("Details", [...], folded=True),
    ])
    with staged(out) as folder:
        write_page(folder, "recovery.html", "A title", [section])

All text is escaped, so none of it can act as markup.
"""

import re
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from matplotlib.figure import Figure

from ..outputs import write_csv
from ..phrases import number, p_value
from .style import to_svg

MAX_SHOWN_ROWS = 1000
P_VALUES = ("p", "p_adjusted", "p_control", "p_behind")


@dataclass(frozen=True)
class Bullets:
    """A list of sentences."""

    items: Sequence[str]


@dataclass(frozen=True, eq=False)
class Table:
    """A table, saved in full as ``NAME.csv``. The index is left out.

    ``columns`` picks the columns that the page shows, and gives their headings (default: all).
    ``view`` is shown in the table's place, and an empty ``name`` saves no file.
    """

    name: str
    frame: pd.DataFrame
    caption: str = ""
    columns: Mapping[str, str] | None = None
    view: pd.DataFrame | None = None


@dataclass(frozen=True)
class Plot:
    """A drawn figure, saved as ``figures/NAME.svg``."""

    name: str
    svg: str
    caption: str = ""


@dataclass(frozen=True)
class Section:
    """A heading and what follows it. Text is a paragraph. A folded section opens on a click."""

    title: str
    parts: Sequence["Part"]
    folded: bool = False


Part: TypeAlias = str | Bullets | Table | Plot | Section


def plot(name: str, figure: Figure, caption: str = "") -> Plot:
    """Draw a figure now, so that a long page never holds many of them in memory."""
    return Plot(name, to_svg(figure), caption)


def write_page(
    folder: Path, name: str, title: str, sections: Sequence[Section], subtitle: str = ""
) -> None:
    """Write the page ``name`` into ``folder``, with its tables and figures as files."""
    files = _file_names(sections)
    for part in _walk(sections):
        if id(part) in files:
            path = folder / files[id(part)]
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(part, Table):
                write_csv(part.frame, path)
            elif isinstance(part, Plot):
                path.write_text(part.svg, encoding="utf-8")

    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        kind=lambda part: type(part).__name__,
        file=lambda part: files.get(id(part)),
        base64=lambda svg: b64encode(svg.encode()).decode(),
        shown=_shown,
    )
    page = templates.get_template("page.html")
    page.stream(title=title, subtitle=subtitle, sections=sections).dump(str(folder / name), "utf-8")


def _walk(parts: Sequence[Part]) -> Iterator[Part]:
    for part in parts:
        yield part
        if isinstance(part, Section):
            yield from _walk(part.parts)


def _file_names(sections: Sequence[Section]) -> dict[int, str]:
    """A safe path for each part, by its ``id``. No two differ only in letter case."""
    files, taken = {}, set()
    for part in _walk(sections):
        if isinstance(part, Table | Plot) and part.name:
            stem = re.sub(r"[^A-Za-z0-9_+-]+", "-", part.name).strip("-+")[:150] or "unnamed"
            pattern = "{}.csv" if isinstance(part, Table) else "figures/{}.svg"
            path, copy = pattern.format(stem), 1
            while path.lower() in taken:
                copy += 1
                path = pattern.format(f"{stem}-{copy}")
            taken.add(path.lower())
            files[id(part)] = path
    return files


def _shown(table: Table) -> list[tuple[str, bool, list[str]]]:
    """Each shown column's heading, whether it holds numbers, and its cells as text."""
    frame = (table.frame if table.view is None else table.view).head(MAX_SHOWN_ROWS)
    headings = table.columns or {name: str(name).replace("_", " ") for name in frame.columns}
    cells = {name: [_cell(name, value) for value in frame[name].tolist()] for name in headings}
    return [
        (heading, frame[name].dtype.kind in "iuf", cells[name])
        for name, heading in headings.items()
    ]


def _cell(column: str, value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return p_value(value) if column in P_VALUES else number(value)
    return "–" if value is None or value is pd.NA else str(value)
