"""Read one log back, and notice what a crash or a spreadsheet did to it."""

import json
from collections.abc import Callable
from dataclasses import dataclass, fields
from glob import glob
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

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

MAX_TIME = 1e7
_WORDS = {"action": {"", "left", "right"}, "source": {"", "earned", "free"}}
_STRAY = "If this is no log, move it out of the data folder."
_RESTORE = "Use the original log, not a copy saved by a spreadsheet."


@dataclass(frozen=True)
class Log:
    """One run. ``events`` has the log's columns; ``block`` is 0 between blocks."""

    path: Path
    header: Header
    events: pd.DataFrame
    finished: tuple[int, ...]
    notes: tuple[str, ...]


def csv_files(folder: Path) -> list[Path]:
    """The CSV files at any depth, through links too. Copies, with their longer names, come last."""
    paths = (folder / name for name in glob("**/*.[cC][sS][vV]", root_dir=folder, recursive=True))  # noqa: PTH207
    return sorted((path for path in paths if path.is_file()), key=lambda p: (len(str(p)), p))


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

    event = _text(table, "event", str.lower)
    header = _header(table, event)
    time, block = _numbers(table, "time"), np.nan_to_num(_numbers(table, "block"))
    _require(table, "time", np.abs(time) < MAX_TIME, "a number of seconds")
    _require(table, "block", (block % 1 == 0) & (block >= 0) & (block < 1e6), "a whole number")
    _require(table, "event", event.isin(EVENTS), "an event of the log format")
    words = {name: _text(table, name, str.lower) for name in _WORDS}
    for name, allowed in _WORDS.items():
        _require(table, name, words[name].isin(list(allowed)), " or ".join(sorted(allowed - {""})))

    events = pd.DataFrame(
        {
            **{name: _identity(table, header, name) for name in COLUMNS[1:4]},
            "run": np.full(len(time), header.run, np.int32),
            "block": block.astype(np.int32),
            "time": time,
            "event": event,
            "action": words["action"],
            "outcome": _text(table, "outcome", str.lower),
            "source": words["source"],
            "value": _numbers(table, "value"),
            "scheduled": _numbers(table, "scheduled"),
            "note": _text(table, "note", str.lower),
            "detail": _text(table, "detail", str),
        },
        copy=False,
    )
    finished = finished_blocks(block, event)
    return Log(path, header, events, finished, _check_seals(table, block, time, event))


def finished_blocks(block: np.ndarray, event: np.ndarray | pd.Categorical) -> tuple[int, ...]:
    """The blocks that ran from their start to the end of their tail."""
    marked = (set(block[event == mark]) for mark in ("block_start", "block_end", "tail_end"))
    return tuple(sorted(map(int, set.intersection(*marked))))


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


def _header(table: Table, event: pd.Categorical) -> Header:
    starts = np.flatnonzero(event == "run_start")
    if len(starts) != 1:
        raise InputError(f"{table.path}: {len(starts)} run_start rows; a log has one. {_STRAY}")
    for index in np.flatnonzero(event == "block_start").tolist():
        _detail(table, index, json.loads)
    header: Header = _detail(table, starts[0], parse_header)
    return header


def _detail(table: Table, index: int, parse: Callable[[str], Any]) -> Any:
    try:
        return parse(table.columns["detail"][index])
    except (ValueError, TypeError, KeyError):
        raise table.error(index, f"the detail cell is damaged. {_RESTORE}") from None


def _text(table: Table, name: str, tidy: Callable[[str], str]) -> pd.Categorical:
    cells = table.columns[name]
    tidied = {cell: tidy(cell.strip()) for cell in set(cells)}
    words = {word: code for code, word in enumerate(sorted(set(tidied.values())))}
    codes = {cell: words[word] for cell, word in tidied.items()}
    return pd.Categorical.from_codes(
        np.fromiter(map(codes.__getitem__, cells), np.int32, len(cells)),
        pd.Index(list(words), dtype=object),
    )


def _numbers(table: Table, name: str) -> np.ndarray:
    cells, numbers = table.columns[name], {}
    for cell in dict.fromkeys(cells):
        try:
            numbers[cell] = float(decimal_point(cell).strip() or "nan")
        except ValueError:
            cause = f"{name} is {cell}; it must be a number. {_RESTORE}"
            raise table.error(cells.index(cell), cause) from None
    return np.fromiter(map(numbers.__getitem__, cells), float, len(cells))


def _require(table: Table, name: str, valid: np.ndarray, allowed: str) -> None:
    if not valid.all():
        index = int(valid.argmin())
        cell = table.columns[name][index] or "empty"
        raise table.error(index, f"{name} is {cell}; it must be {allowed}.")


def _identity(table: Table, header: Header, name: str) -> pd.Categorical:
    """A column that names the run. Spreadsheets turn 007 into 7, but leave the detail alone."""
    cells, recorded = table.columns[name], getattr(header, name)
    for cell in dict.fromkeys(cells):
        if cell.strip().lower() != recorded.lower():
            raise table.error(
                cells.index(cell),
                f"{name} is {cell or 'empty'}, but the run was recorded as {recorded or 'empty'}. "
                "A spreadsheet may have changed it: use the original log. To rename a run on "
                "purpose, change its run_start row's detail too.",
            )
    codes = np.zeros(len(cells), np.int8)
    return pd.Categorical.from_codes(codes, pd.Index([recorded], dtype=object))


def _check_seals(
    table: Table, block: np.ndarray, time: np.ndarray, event: pd.Categorical
) -> tuple[str, ...]:
    sealed, notes = event.isin(SEALED_EVENTS), []
    for index in np.flatnonzero(event == "tail_end").tolist():
        rows, checksum = _detail(table, index, lambda d: [json.loads(d)[k] for k in seal([])])
        if "block_start" not in event[block == block[index]]:
            raise table.error(index, f"block {block[index]:g} has lost its block_start. {_RESTORE}")
        found = seal(np.rint(time[sealed & (block == block[index])] * MICROSECONDS))
        presses = np.rint(time[(event == "press") & (block == block[index])] * MICROSECONDS)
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
