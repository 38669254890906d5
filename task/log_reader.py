"""Read one log back, and notice what a crash or a spreadsheet did to it."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .errors import InputError
from .log import (
    COLUMNS,
    EVENTS,
    FORMAT_VERSION,
    MICROSECONDS,
    SEALED_EVENTS,
    Header,
    seal,
)
from .tables import NoHeaderError, Table, decimal_point, parse_table, read_text

if TYPE_CHECKING:
    import pandas as pd

MAX_TIME = 1e7
LEFT_OUT = "left_out"  # an event that no file holds: the analysis adds it to the table of logs
_MARKS = ("block_start", "block_end", "tail_end")
_WORDS = {"action": ("left", "right"), "source": ("earned", "free")}
_STRAY = "If this is no log, move it out of the data folder."
_RESTORE = "Use the original log, not a copy saved by a spreadsheet."


class Words(NamedTuple):
    """A column of text, as positions among its distinct words. Strings would fill the memory."""

    codes: np.ndarray
    words: tuple[str, ...]

    def among(self, *wanted: str) -> np.ndarray:
        """Whether each row holds one of these words."""
        return np.array([word in wanted for word in self.words])[self.codes]

    def at(self, rows: np.ndarray) -> list[str]:
        """The words in these rows."""
        return [self.words[code] for code in self.codes[rows].tolist()]


@dataclass(frozen=True, eq=False)
class Log:
    """One run. ``block`` is 0 between blocks.

    ``recorded`` is the header in the file. ``header`` has any corrections, and ``spoilt`` the
    blocks that an operator has ruled out, with the reason.
    """

    path: Path
    recorded: Header
    header: Header
    numbers: Mapping[str, np.ndarray]
    words: Mapping[str, Words]
    finished: tuple[int, ...]
    notes: tuple[str, ...] = ()
    spoilt: Mapping[int, str] = field(default_factory=dict)

    def column(self, name: str, *events: str) -> list[Any]:
        """A column's values in the rows of these events."""
        rows = self.words["event"].among(*events)
        return (
            self.words[name].at(rows) if name in self.words else self.numbers[name][rows].tolist()
        )

    def rows(self, event: str, *names: str) -> list[tuple[Any, ...]]:
        """Some columns of each row of one event."""
        return list(zip(*(self.column(name, event) for name in names), strict=True))

    def details(self, event: str) -> list[tuple[int, dict[str, Any]]]:
        """The block and the parsed detail of each row of one event."""
        return [(block, _object(text)) for block, text in self.rows(event, "block", "detail")]

    @cached_property
    def events(self) -> "pd.DataFrame":
        """The log as a table."""
        return tabulate([self])


def tabulate(logs: list[Log]) -> "pd.DataFrame":
    """Logs as one table, with its text as categories."""
    import pandas as pd

    sizes = [len(log.numbers["time"]) for log in logs]
    columns: dict[str, Any] = {}
    for name in COLUMNS[1:]:
        if name == "run":
            columns[name] = np.repeat(np.array([log.header.run for log in logs], np.int32), sizes)
        elif name in logs[0].numbers:
            columns[name] = np.concatenate([log.numbers[name] for log in logs])
        else:
            parts = [
                log.words.get(name) or Words(np.zeros(size, np.int8), (getattr(log.header, name),))
                for log, size in zip(logs, sizes, strict=True)
            ]
            words = sorted({word for part in parts for word in part.words})
            place = {word: code for code, word in enumerate(words)}
            codes = [np.array([place[w] for w in p.words], np.int32)[p.codes] for p in parts]
            columns[name] = pd.Categorical.from_codes(
                np.concatenate(codes), pd.Index(words, dtype=object)
            )
    return pd.DataFrame(columns, copy=False)


def read_log(path: Path) -> Log:
    """Read a log up to its last whole row.

    Raises ``NoHeaderError`` for a file that is not a log or was cut before its first event,
    and ``InputError`` for a log that cannot be trusted.
    """
    text = read_text(path)
    whole_rows = text[: max(text.rfind("\n"), text.rfind("\r")) + 1]
    try:
        table = parse_table(path, whole_rows, ("format_version",))
    except NoHeaderError:
        if '""participant"": ' in whole_rows:  # only a run_start row holds this
            raise InputError(
                f"{path}: the log's header row is damaged. {_RESTORE} {_STRAY}"
            ) from None
        raise
    if not table.numbers:
        raise NoHeaderError(f"{path}: the log holds no event.")
    _check_format(table)

    words = {
        name: _text(table, name, str if name == "detail" else str.lower)
        for name in ("event", "action", "outcome", "source", "note", "detail")
    }
    event = words["event"]
    header = _header(table, event)
    time, block = _numbers(table, "time"), np.nan_to_num(_numbers(table, "block"))
    _require(table, "time", np.abs(time) < MAX_TIME, "a number of seconds")
    _require(table, "block", (block % 1 == 0) & (block >= 0) & (block < 1e6), "a whole number")
    _require(table, "event", event.among(*EVENTS), "an event of the log format")
    for name, allowed in _WORDS.items():
        _require(table, name, words[name].among("", *allowed), " or ".join(allowed))
    for name in COLUMNS[1:4]:
        _check_identity(table, header, name)

    numbers = {"block": block.astype(np.int32), "time": time}
    numbers |= {name: _numbers(table, name) for name in ("value", "scheduled")}
    marks = event.among(*_MARKS)
    finished = finished_blocks(block[marks], np.array(event.at(marks), object))
    notes = _check_seals(table, block, time, event)
    return Log(path, header, header, numbers, words, finished, notes)


def finished_blocks(block: np.ndarray, event: np.ndarray) -> tuple[int, ...]:
    """The blocks that ran from their start to the end of their tail, and are not left out."""
    marked = set.intersection(*(set(block[event == mark]) for mark in _MARKS))
    return tuple(sorted(map(int, marked.difference(block[event == LEFT_OUT]))))


def parse_header(detail: str) -> Header:
    """The header held in a ``run_start`` row's detail."""
    values = json.loads(detail)
    return Header(**{f.name: values[f.name] for f in fields(Header) if f.name in values})


def _check_format(table: Table) -> None:
    versions = _numbers(table, "format_version")
    if (newer := versions > FORMAT_VERSION).any():
        raise table.error(
            int(newer.argmax()),
            f"the log has format version {versions[newer][0]:g}, and this release reads up to "
            f"version {FORMAT_VERSION}. Upgrade vending-task.",
        )
    for name in COLUMNS:
        if name not in table.columns:
            raise InputError(f"{table.path}: the column {name} is missing. {_RESTORE}")


def _header(table: Table, event: Words) -> Header:
    starts = np.flatnonzero(event.among("run_start"))
    if len(starts) != 1:
        raise InputError(f"{table.path}: {len(starts)} run_start rows; a log has one. {_STRAY}")
    for index in np.flatnonzero(event.among("block_start", "assignment", "frames")).tolist():
        _detail(table, index, _object)
    header: Header = _detail(table, starts[0], parse_header)
    return header


def _object(detail: str) -> dict[str, Any]:
    return {**json.loads(detail)}


def _detail(table: Table, index: int, parse: Callable[[str], Any]) -> Any:
    try:
        return parse(table.columns["detail"][index])
    except (ValueError, TypeError, KeyError):
        raise table.error(index, f"the detail cell is damaged. {_RESTORE}") from None


def _text(table: Table, name: str, tidy: Callable[[str], str]) -> Words:
    cells = table.columns[name]
    tidied = {cell: tidy(cell.strip()) for cell in set(cells)}
    words = {word: code for code, word in enumerate(sorted(set(tidied.values())))}
    codes = {cell: words[word] for cell, word in tidied.items()}
    kind = np.min_scalar_type(len(words))
    return Words(np.fromiter(map(codes.__getitem__, cells), kind, len(cells)), tuple(words))


def _numbers(table: Table, name: str) -> np.ndarray:
    cells = table.columns[name]
    try:
        return np.array([cell or "nan" for cell in cells], float)
    except ValueError:  # decimal commas, blanks, or no number
        numbers = np.empty(len(cells))
    for index, cell in enumerate(cells):
        try:
            numbers[index] = float(decimal_point(cell).strip() or "nan")
        except ValueError:
            raise table.error(index, f"{name} is {cell}; it must be a number. {_RESTORE}") from None
    return numbers


def _require(table: Table, name: str, valid: np.ndarray, allowed: str) -> None:
    if not valid.all():
        index = int(valid.argmin())
        cell = table.columns[name][index] or "empty"
        raise table.error(index, f"{name} is {cell}; it must be {allowed}.")


def _check_identity(table: Table, header: Header, name: str) -> None:
    """A column that names the run. Spreadsheets turn 007 into 7, but leave the detail alone."""
    cells, recorded = table.columns[name], getattr(header, name)
    for cell in () if cells.count(recorded) == len(cells) else dict.fromkeys(cells):
        if cell.strip().lower() != recorded.lower():
            raise table.error(
                cells.index(cell),
                f"{name} is {cell or 'empty'}, but the run was recorded as {recorded or 'empty'}. "
                "A spreadsheet may have changed it: use the original log. To rename a run on "
                "purpose, use vending-task correct.",
            )


def _check_seals(
    table: Table, block: np.ndarray, time: np.ndarray, event: Words
) -> tuple[str, ...]:
    sealed, pressed, notes = event.among(*SEALED_EVENTS), event.among("press"), []
    begun = block[event.among("block_start")]
    for index in np.flatnonzero(event.among("tail_end")).tolist():
        if block[index] not in begun:
            raise table.error(index, f"block {block[index]:g} has lost its block_start. {_RESTORE}")
        if not table.columns["detail"][index].strip():  # another program's log needs no seal
            continue
        rows, checksum = _detail(table, index, lambda d: itemgetter("rows", "checksum")(_object(d)))
        own = block == block[index]
        found = seal(np.rint(time[sealed & own] * MICROSECONDS))
        presses = np.rint(time[pressed & own] * MICROSECONDS)
        if found["rows"] > rows:
            raise table.error(index, f"rows were added to block {block[index]:g}. {_RESTORE}")
        # Deleted rows void the checksum, but presses all on whole milliseconds betray rounding.
        if found["rows"] < rows and (not len(presses) or (presses % 1000).any()):
            notes.append(
                f"{table.path}: block {block[index]:g} was edited. It was recorded with {rows} "
                f"presses and outcomes, and now has {found['rows']}."
            )
        elif found["checksum"] != checksum:
            cause = f"the times in block {block[index]:g} were rounded or changed. {_RESTORE}"
            raise table.error(index, cause)
    return tuple(notes)
