"""Split the text of a MED-PC file, in its annotated format, into recordings."""

import re
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from ....task.errors import InputError
from ....task.tables import decimal_point

END_MARK = Decimal("-987.987")  # MED-PC's own: what follows it in an array is stale
_NUMBER = re.compile(r"-?[0-9]{1,18}(?:[.,][0-9]{0,9})?")
_ROW = re.compile(r"([0-9]{1,9}) ?:(.*)")
_FIELD = re.compile(r"([A-Za-z][A-Za-z ]{0,30}):(.*)")
_START = re.compile(r"start date:", re.IGNORECASE)


class Cell(NamedTuple):
    """One stored number, with its decimal places as printed, and its row in the file."""

    value: Decimal
    row: int


@dataclass(frozen=True)
class Printout:
    """One recording as it stands in a file, from its ``Start Date`` on ``row``."""

    path: Path
    row: int
    header: dict[str, str] = field(default_factory=dict)  # by lower-case name
    variables: dict[str, list[tuple[str, int]]] = field(default_factory=dict)  # text and row

    def array(self, letter: str) -> list[Cell]:
        """An array's numbers, up to its end mark. Only the arrays that are used need be sound."""
        cells = []
        for text, row in self.variables.get(letter, ()):
            if not _NUMBER.fullmatch(text):
                raise InputError(
                    f"{self.path}, row {row}: array {letter} holds {text[:40]}; "
                    "it must be a number as MED-PC prints it."
                )
            value = Decimal(decimal_point(text))
            if abs(value - END_MARK) < Decimal("0.02"):  # also when printed with fewer decimals
                break
            cells.append(Cell(value, row))
        return cells


def is_medpc(text: str) -> bool:
    """Whether ``text`` has a recording's header and a lettered variable."""
    return bool(_START.search(text) and re.search(r"(?:[\r\n][A-Z]|MSN):", text))


def parse_medpc(path: Path, text: str) -> list[Printout]:
    """Every recording in a file. A row that does not belong is an error, never passed over."""
    printouts: list[Printout] = []
    array: list[tuple[str, int]] | None = None
    rows = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    for number, row in enumerate(rows, 1):
        line, where = row.strip(" \t\0\x1a\x0c\xa0\ufeff"), f"{path}, row {number}"
        if _START.match(line):
            printouts.append(Printout(path, number))
        if not line or line.startswith(("\\", "File:")):
            continue
        if values := _ROW.fullmatch(line):
            if array is None:
                raise InputError(f"{where}: these values belong to no recording's array.")
            if int(values[1]) != len(array):
                raise InputError(
                    f"{where}: the row starts at index {values[1]}, after {len(array)} values. "
                    "Rows or values are missing or repeated."
                )
            array += [(value, number) for value in values[2].split()]
        elif printouts:
            array = _read_field(printouts[-1], line, number)
    if array and array[-1][1] == len(rows):
        _check_last_value(path, array)
    return printouts


def _read_field(printout: Printout, line: str, row: int) -> list[tuple[str, int]] | None:
    """Store a header field or a scalar, or begin an array and return it."""
    where = f"{printout.path}, row {row}"
    if not (match := _FIELD.fullmatch(line)):
        raise InputError(f"{where}: {line[:40]!r} is not a row of a MED-PC file.")
    name, value = match[1].strip(), match[2].strip()
    if name.lower() in printout.header or name.upper() in printout.variables:
        raise InputError(f"{where}: {name} appears twice under one Start Date.")
    if len(name) > 1:
        printout.header[name.lower()] = value
    elif not value:
        return printout.variables.setdefault(name.upper(), [])
    else:
        printout.header[name.lower()] = value  # a scalar holds no events
    return None


def _check_last_value(path: Path, array: list[tuple[str, int]]) -> None:
    """With no line end after it, a value may have lost digits, and with them its code."""
    (first, _), (last, row) = array[0], array[-1]
    places = [len(decimal_point(text).partition(".")[2]) for text in (first, last)]
    if places[1] < places[0] or not places[1] or len(array) == 1:
        raise InputError(
            f"{path}, row {row}: the file stops at {last[:40]} with no line end; "
            "it seems to have been cut short."
        )
