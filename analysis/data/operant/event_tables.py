"""Read a plain table of timed events as animals' sessions or people's blocks."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path
from typing import Any
from unicodedata import normalize

from pydantic import TypeAdapter, ValidationError

from ....task.errors import InputError
from ....task.settings import Number, Probability
from ....task.tables import NoHeaderError, Table, column_name, decimal_point, read_table, read_text
from .codes import CodeMap, Seconds, plain_code
from .dates import DATE, read_dates
from .packing import Stamp, elapsed
from .sessions import Session, timed

_WHO = ("participant", "subject", "participant_id", "subject_id")
_SHARED = {"time": ("time",), "event": ("event", "code", "event_code"), "group": ("group",)}
HEADINGS = {  # by species: each role, and the headings that give it unless the map names one
    "rat": _SHARED
    | {"animal": ("animal", "subject", "rat", "participant", "animal_id", "rat_id", *_WHO)}
    | {"day": ("date", "day", "session"), "session": ("session",), "length": (), "source": ()},
    "human": _SHARED
    | {name: (name,) for name in ("session", "block", "length", "source", "p_earn", "p_free")}
    | {name: (name,) for name in ("rating", "rating_left", "rating_right")}
    | {"participant": _WHO, "condition": ("condition", "label"), "value": ("value", "rating")}
    | {"p_earn_left": ("p_earn_left", "p_earn_a"), "p_earn_right": ("p_earn_right", "p_earn_b")}
    | {"free_outcome": ("free_outcome", "free_snack")},
}
_NUMBERS = {  # by the start of a role's name
    "p_": (TypeAdapter(Probability), "a probability from 0 to 1"),
    "length": (TypeAdapter(Seconds), "a number of seconds above 0"),
    "rating": (TypeAdapter(Number), "a number"),
}
_WORDS = ("condition", "group")
UNKNOWN = ("", "na", "n/a", "nan", "none", "null", "unknown", "-", "#n/a")
# A short mantissa, as in 1.23E+05, is how a spreadsheet rounds a long number.
_TIME = re.compile(
    r"[0-9]{1,18}([.,][0-9]{0,20})?([eE]-[0-9]{1,2})?|[0-9][.,][0-9]{6,20}[eE]\+[01][0-9]"
)
_COUNT = re.compile(r"(?i)(?:day|session|block|[dsb])?[ _-]*([0-9]{1,9})(?:[.,]0*)?")
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Events:
    """A table, with the trimmed cells of each role that it has a column for."""

    table: Table
    cells: dict[str, list[str]]
    codes: CodeMap

    def cell(self, role: str, index: int) -> str:
        """One cell, which is empty if no column has that role."""
        return self.cells[role][index] if role in self.cells else ""


def read_event_table(path: Path, codes: CodeMap) -> list[Session]:
    """The sessions in a table. Raises ``NoHeaderError`` for a file of some other kind."""
    events = _read(path, codes)
    sessions = []
    for session, rows in (_blocks if codes.human else _days)(events):
        design = _design(events, rows)
        session = replace(session, group=design.pop("group", ""), design=design)
        sessions.append(timed(session, elapsed(list(_stamps(events, rows)), codes), codes))
    return sessions


def _read(path: Path, codes: CodeMap) -> Events:
    usual = HEADINGS[codes.species]
    for role in codes.columns.keys() - usual.keys():
        raise InputError(f"the map's columns has {role}; it must be one of {', '.join(usual)}.")
    named = {role: [*filter(None, map(column_name, own))] for role, own in codes.columns.items()}
    time, event = (named.get(role) or usual[role] for role in ("time", "event"))
    top = "" if path.suffix.lower() == ".xlsx" else column_name(read_text(path)[:20_000])
    if top and not any(name in top for name in event):  # its faults would be none of ours
        raise NoHeaderError(path)
    table = read_table(path, time[:1])
    if "format_version" in table.columns or not set(event) & set(table.columns):
        raise NoHeaderError(path)

    found = {role: [n for n in names if n in table.columns][:1] for role, names in usual.items()}
    cells, chosen = {}, {role: names for role, names in (found | named).items() if names}
    for role, names in chosen.items():
        for name in set(names) - set(table.columns):
            raise InputError(f"{path}: the column {name} is missing.")
        rows = zip(*(table.columns[name] for name in names), strict=True)
        cells[role] = [" ".join(row).strip() for row in rows]
        keys = role in ("animal", "participant", "day", "session", "block")
        if keys and any(cells[role]) and not all(cells[role]):
            raise table.error(cells[role].index(""), f"{names[0]} is empty; every row needs it.")
    if not any(cells["event"]):
        raise NoHeaderError(path)
    for name in (*chosen["time"], *chosen.get("length", ())):
        table.check_plain(name)
    if "session" in cells:  # one visit, however its rows spell it
        spellings: dict[str, str] = {}
        visits = (normalize("NFC", cell) for cell in cells["session"])
        cells["session"] = [spellings.setdefault(visit.casefold(), visit) for visit in visits]
    used = {name for names in chosen.values() for name in names}
    if unused := [name for name in table.columns if name not in used]:
        logger.warning(f"{path}: columns not used: {', '.join(unused)}.")
    return Events(table, cells, codes)


def _grouped(events: Events, *roles: str) -> dict[tuple[str, ...], list[int]]:
    rows = defaultdict(list)
    for index in range(len(events.table.numbers)):
        rows[tuple(events.cell(role, index) for role in roles)].append(index)
    return rows


def _blocks(events: Events) -> Iterator[tuple[Session, list[int]]]:
    table = events.table
    for (name, visit, block), rows in _grouped(events, "participant", "session", "block").items():
        if not (match := _COUNT.fullmatch(block or "1")):
            raise table.error(rows[0], f"block is {block[:40]}; it must be a whole number.")
        yield Session(table.path, table.numbers[rows[0]], name, visit, int(match[1])), rows


def _days(events: Events) -> Iterator[tuple[Session, list[int]]]:
    """A day's sessions follow their numbers. If they have names, they follow the table."""
    table, groups = events.table, _grouped(events, "animal", "day", "session")
    dated = {day for _, day, _ in groups if DATE.fullmatch(day)}
    dates = read_dates(dated, events.codes.dates, str(table.path))
    for (name, day, visit), rows in groups.items():
        number, own = _COUNT.fullmatch(day), _COUNT.fullmatch(visit) if visit != day else None
        if day and not number and day not in dates:
            raise table.error(
                rows[0],
                f"the day is {day[:40]}; it must be a date or a number, to put days in order.",
            )
        program = "" if own or visit == day else visit
        order = [key[2] for key in groups if key[:2] == (name, day)] if program else []
        place = int(own[1]) if own else order.index(visit) + 1 if len(order) > 1 else None
        numbers = "-".join(str(n) for n in (number and int(number[1]), place) if n is not None)
        row, started = table.numbers[rows[0]], dates.get(day)
        yield Session(table.path, row, name, numbers, started=started, program=program), rows


def _stamps(events: Events, rows: list[int]) -> Iterator[Stamp]:
    """The timed rows. One with no time and no event only says that its session took place."""
    table, meanings = events.table, events.codes.meanings
    for index in rows:
        time, code = events.cell("time", index), plain_code(events.cell("event", index))
        kind = meanings[code].kind if code in meanings else ""
        if kind == "rating" or not (time or code):
            continue
        if not code:
            raise table.error(index, "event is empty; every row with a time needs it.")
        if not _TIME.fullmatch(time):
            shown = time[:40] or "empty"
            raise table.error(index, f"time is {shown}; it must be a plain number from 0.")
        source = events.cell("source", index).lower() if kind == "reward" else ""
        if source not in ("earned", "free", *UNKNOWN):
            raise table.error(index, f"source is {source[:40]}; it must be earned, free or empty.")
        source = "" if source in UNKNOWN else source
        yield Stamp(Decimal(decimal_point(time)), code, table.numbers[index], source)


def _design(events: Events, rows: list[int]) -> dict[str, Any]:
    """What holds for a whole block. It may stand on any of its rows, or on all."""
    codes, design = events.codes, dict[str, Any]()
    rated = {code: own.action for code, own in codes.meanings.items() if own.kind == "rating"}
    roles = [r for r in events.cells if r.startswith((*_NUMBERS, *_WORDS, "free_outcome"))]
    cells = {(role, events.cells[role][i]): i for role in roles for i in reversed(rows)}
    if rated:
        cells = {key: index for key, index in cells.items() if key[0] != "rating"}
        for index in rows:
            if action := rated.get(plain_code(events.cell("event", index))):
                cells[f"rating_{action}", events.cell("value", index)] = index
    for (role, text), index in sorted(cells.items(), key=lambda item: item[1]):
        if text.lower() in UNKNOWN and not (role in _WORDS and text.lower() == "none"):
            continue
        try:
            name, value = _fact(role, text, codes)
        except InputError as error:
            raise events.table.error(index, f"{role} is {text[:40]}; {error}.") from None
        if str(design.setdefault(name, value)).lower() != str(value).lower():
            raise events.table.error(
                index, f"{role} is {text[:40]}, after {design[name]}; a block or day has one."
            )
    return design


def _fact(role: str, text: str, codes: CodeMap) -> tuple[str, Any]:
    """A cell's name in a block's design, and its value."""
    if role in _WORDS:
        return role, text
    if role == "free_outcome":
        rewards = {code: own.outcome for code, own in codes.meanings.items() if own.outcome}
        if (known := codes.outcomes | rewards).get(plain_code(text)):
            return role, known[plain_code(text)]
        raise InputError(f"it must be one of {', '.join(filter(None, known))}")
    kind, allowed = next(own for start, own in _NUMBERS.items() if role.startswith(start))
    try:
        value = kind.validate_python(text)
    except ValidationError:
        raise InputError(f"it must be {allowed}") from None
    if role == "rating" and len(codes.earns) > 1:
        raise InputError("with two actions, use the columns rating_left and rating_right")
    name = f"rating_{next(iter(codes.earns))}" if role == "rating" else role
    if name.endswith(("_left", "_right")) and name.rpartition("_")[2] not in codes.earns:
        raise InputError("the map has no such action")
    low, high = codes.rating_scale
    if name.startswith("rating") and not low <= value <= high:
        raise InputError(f"the map's rating_scale is [{low:g}, {high:g}]")
    return name, value
