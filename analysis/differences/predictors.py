"""What a participants table says of each person, as the terms of a regression."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from ...task.errors import InputError
from ...task.tables import Table, column_name, decimal_point
from ..data.participants import COLUMNS, MAX_GROUPS, owners, read_participants_table

GROUP, SESSION = "group", "session"
REFERENCES = ("control", "controls", "hc", "healthy", "placebo", "baseline", "sham", "pre")


@dataclass(frozen=True, eq=False)
class Predictors:
    """``table`` has a row per participant. A column holds numbers or words, and NaN if missing.

    The group and the covariates (``adjust``) are in every model. Each of ``relate`` has its own.
    """

    table: pd.DataFrame = field(default_factory=pd.DataFrame)
    adjust: tuple[str, ...] = ()
    relate: tuple[str, ...] = ()

    @property
    def common(self) -> list[str]:
        """The terms of every model."""
        return [*[GROUP] * (GROUP in self.table), *self.adjust]


def read_predictors(
    path: str | Path | None, groups: pd.Series, adjust: Sequence[str], relate: Sequence[str]
) -> Predictors:
    """Read and check the columns named. ``groups`` has everyone who is included."""
    table, named = pd.DataFrame(index=groups.index), [*adjust, *relate]
    if groups[groups != ""].nunique() > 1:
        table[GROUP] = groups.where(groups != "").astype(object)
    if named and path is None:
        raise InputError(f"{named[0]} is a column of a participants table, but none was given.")
    cells = read_participants_table(Path(path or "")) if named else None
    for name in named:
        assert cells
        if name in (*COLUMNS, SESSION) or named.count(name) > 1:
            raise InputError(f"{name} is named twice, or cannot be adjusted for or related.")
        if name not in cells.columns:
            offered = ", ".join(other for other in cells.columns if other not in COLUMNS)
            raise InputError(f"{path} has no column {name}; it has {offered or 'none to use'}.")
        table[name] = _column(cells, name, list(groups.index))
        if table[name].nunique() < 2:
            raise InputError(f"{path}: {name} is the same for everyone, so it explains nothing.")
        others = [other for other in table.columns if other not in (name, *relate)]
        for earlier in [*([other] for other in others), others]:
            if repeats(table, name, earlier):
                raise InputError(
                    f"{path}: {name} says the same as {' and '.join(earlier)}, so their effects "
                    "cannot be told apart. Leave it out."
                )
    return Predictors(table, tuple(adjust), tuple(relate))


def column_names(names: Iterable[str] | str) -> list[str]:
    """Names as the table's reader spells them, from a list or from text with commas."""
    listed = names.split(",") if isinstance(names, str) else names
    return [column_name(name) for name in listed if name.strip()]


def levels(words: Iterable[str]) -> list[str]:
    """Levels in order, with the reference last: one named like a control, if any is."""
    return sorted(set(words), key=lambda word: (word.lower() in REFERENCES, word.lower()))


def coded(column: pd.Series) -> dict[str, np.ndarray]:
    """A term's columns in a design, centred, by the contrast that each stands for."""
    values = column.to_numpy()
    if column.dtype.kind == "f":
        return {"per unit": values - values.mean()}
    *others, reference = levels(values)
    return {f"{word} − {reference}": (values == word) - np.mean(values == word) for word in others}


def repeats(table: pd.DataFrame, name: str, others: Sequence[str]) -> bool:
    """Whether a term is, in part or whole, a sum of the ``others``."""
    rows = table[[*others, name]].dropna()
    if not others or len(rows) < 3:
        return False
    before, own = (
        [c / (c.std() or 1) for n in ns for c in coded(rows[n]).values()] for ns in (others, [name])
    )
    rank = np.linalg.matrix_rank
    spare = len(rows) > 1 + len(before) + len(own)
    return (
        spare
        and bool(own)
        and rank(np.array([*before, *own])) < len(own) + (rank(np.array(before)) if before else 0)
    )


def _column(table: Table, name: str, people: list[str]) -> pd.Series:
    rows = {
        who: (index, cell.strip())
        for index, (who, cell) in enumerate(
            zip(owners(table, people), table.columns[name], strict=True)
        )
        if who and cell.strip()
    }
    numbers = {who: _number(cell) for who, (_, cell) in rows.items()}
    if 2 * sum(map(math.isfinite, numbers.values())) >= len(rows):
        for who in (who for who, number in numbers.items() if not math.isfinite(number)):
            index, cell = rows[who]
            raise table.error(
                index, f"{name} is {cell}; it must be a number, as in the other rows."
            )
        table.check_plain(name)
        return pd.Series(numbers, dtype=float)
    spellings: dict[str, str] = {}
    words = {who: spellings.setdefault(cell.casefold(), cell) for who, (_, cell) in rows.items()}
    if len(spellings) > MAX_GROUPS:
        raise InputError(
            f"{table.path}: {name} has {len(spellings)} different words; the limit is {MAX_GROUPS}."
        )
    return pd.Series(words, dtype=object)


def _number(cell: str) -> float:
    try:
        return float(decimal_point(cell))
    except ValueError:
        return math.nan
