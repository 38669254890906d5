"""Read one raw file, from MED-PC or a plain table, as sessions of timed events."""

import logging
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path

from ....task.errors import InputError
from ....task.tables import NoHeaderError, Table, column_name, decimal_point, read_table, read_text
from .codes import CodeMap, Stamp, elapsed, plain_code, unpack
from .dates import DATE, read_dates
from .medpc import Printout, is_medpc, parse_medpc
from .sessions import Session, timed

COLUMNS = {
    "event": ("event", "code", "event_code"),
    "animal": ("animal", "subject", "rat", "participant", "animal_id", "subject_id", "rat_id"),
    "day": ("date", "day", "session"),
    "group": ("group",),
}
# A short mantissa, as in 1.23E+05, is how a spreadsheet rounds a long number.
_TIME = re.compile(
    r"[0-9]{1,18}([.,][0-9]{0,20})?([eE]-[0-9]{1,2})?|[0-9][.,][0-9]{6,20}[eE]\+[01][0-9]"
)
logger = logging.getLogger(__name__)


def read_sessions(path: Path, codes: CodeMap) -> list[Session]:
    """The sessions in a file. Raises ``NoHeaderError`` for a file of some other kind."""
    if path.suffix.lower() != ".xlsx" and is_medpc(text := read_text(path)):
        if not (printouts := parse_medpc(path, text)):
            raise InputError(f"{path}: no row begins with Start Date; use MED-PC's own file.")
        return [_from_printout(printout, codes) for printout in printouts]
    return _from_table(read_table(path, [column_name(codes.columns.get("time", "time"))]), codes)


def _from_printout(printout: Printout, codes: CodeMap) -> Session:
    header, where = printout.header, f"{printout.path}, row {printout.row}"

    def moment(edge: str) -> datetime:
        text = f"{header.get(f'{edge} date', '')} {header.get(f'{edge} time', '')}".strip()
        order = codes.dates or ("month/day/year" if "/" in text else None)
        return read_dates([text], order, where)[text]

    started, seconds = moment("start"), 0.0
    if header.get("end date") and header.get("end time"):
        with suppress(InputError):  # a box that was never closed has no sensible end
            seconds = max((moment("end") - started) / timedelta(seconds=1), 0.0)
    animal = header.get("subject", "")
    if animal in ("", "0"):  # what MED-PC stores when nobody types a name
        animal = f"box-{header.get('box', '0')}"
        logger.warning(f"{where}: no subject is named, so the animal is called {animal}.")
    session = Session(
        printout.path,
        printout.row,
        animal,
        started=started,
        clock_seconds=seconds,
        group=header.get("group", ""),
        program=header.get("msn", ""),
    )
    session = timed(session, unpack(printout, codes), codes)
    if codes.packing != "separate":
        return session
    if absent := [
        code.upper() for code in codes.meanings if code.upper() not in printout.variables
    ]:
        logger.warning(f"{where}: the recording has no array {', '.join(absent)}.")
    unused = [letter for letter in printout.variables if letter.lower() not in codes.meanings]
    filled = {
        letter: sum(bool(text.strip("0.,")) for text, _ in printout.variables[letter])
        for letter in unused
    }
    return replace(session, ignored=tuple(item for item in filled.items() if item[1]))


def _from_table(table: Table, codes: CodeMap) -> list[Session]:
    event, animal, day, group = (_column(table, role, codes) for role in COLUMNS)
    if "format_version" in table.columns or not any(event):
        raise NoHeaderError(f"{table.path}: not a table of times and events.")
    dates = read_dates(set(filter(DATE.fullmatch, day)), codes.dates, str(table.path))
    visit = _column(table, "session", codes)  # tells apart two sessions of one day
    stamps, first = defaultdict(list), dict[tuple[str, str, str], int]()
    for index, cell in enumerate(_column(table, "time", codes)):
        if not _TIME.fullmatch(cell):
            raise table.error(index, f"time is {cell[:40]}; it must be a plain number from 0.")
        key = (animal[index], day[index], "" if visit[index] == day[index] else visit[index])
        first.setdefault(key, index)
        ticks = Decimal(decimal_point(cell))
        stamps[key].append(Stamp(ticks, plain_code(event[index]), table.numbers[index]))

    sessions = []
    for key, index in first.items():
        name, *labels = key
        numbers = [_day_number(table, index, text) for text in labels if text and text not in dates]
        row, started = table.numbers[index], dates.get(labels[0])
        session = Session(table.path, row, name, "-".join(numbers), started, group=group[index])
        sessions.append(timed(session, elapsed(stamps[key], codes), codes))
    return sessions


def _day_number(table: Table, index: int, text: str) -> str:
    if not (match := re.fullmatch(r"(?i)(?:day|session|[ds])?[ _-]*([0-9]{1,9})(?:[.,]0*)?", text)):
        raise table.error(
            index, f"the day is {text[:40]}; it must be a date or a number, to put days in order."
        )
    return str(int(match[1]))


def _column(table: Table, role: str, codes: CodeMap) -> list[str]:
    """The trimmed cells of the column that plays a role, or empty cells if there is none."""
    named = dict[str, str](codes.columns.items()).get(role)
    names = [column_name(named)] if named else COLUMNS.get(role, (role,))
    name = next((name for name in names if name in table.columns), None)
    if name is None and named:
        raise InputError(f"{table.path}: the column {named} is missing.")
    cells = [cell.strip() for cell in table.columns[name]] if name else [""] * len(table.numbers)
    if any(cells) and not all(cells) and role != "group":
        raise table.error(cells.index(""), f"{name} is empty; every row needs it.")
    return cells
