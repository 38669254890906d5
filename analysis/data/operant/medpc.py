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
_DATED = re.compile(r"(?:^|[\r\n])\W*start date:\W*[0-9]", re.IGNORECASE)
_PROGRAM, _FIRST_ROW = re.compile(r"\bMSN:"), re.compile(r"[\r\n]\W*0 ?:\W*[0-9]")
# Two dates, the subject, experiment, group and box, and two times, with a row for each part
_STRIPPED = re.compile(
    r"\s*(?:[0-9]{1,4} *[\r\n]+){6}(?:[^\r\n]*[\r\n]+){1,4}(?:[0-9]{1,2} *[\r\n]+){6}"
)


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
    remarks: dict[str, int] = field(default_factory=dict)  # a row with cells beside an array

    def array(self, letter: str) -> list[Cell]:
        """An array's numbers, up to its end mark. Only the arrays that are used need be sound."""
        if letter in self.remarks:
            raise InputError(
                f"{self.path}, row {self.remarks[letter]}: there are cells beside array {letter}, "
                "as a spreadsheet leaves them. Use MED-PC's own file, or delete them in a copy."
            )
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


def is_medpc(path: Path, text: str) -> bool:
    """Whether ``text`` has a dated recording. MED-PC's other formats are an error."""
    named, filled = _PROGRAM.search(text), _FIRST_ROW.search(text)
    if _DATED.search(text):
        return bool(named or filled)
    if (named and filled) or _STRIPPED.match(text):
        raise InputError(
            f"{path}: this is {'condensed' if named else 'stripped'} MED-PC output, which is not "
            "read. Use the annotated format, with Start Date rows, and move this file away."
        )
    return False


def parse_medpc(path: Path, text: str) -> list[Printout]:
    """Every recording in a file. A row that does not belong is an error, never passed over."""
    printouts: list[Printout] = []
    array: list[tuple[str, int]] | None = None
    width = 0  # how many values a full row holds, once one has been seen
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
                    "Rows or values are missing, repeated or added."
                )
            cells, width = values[2].split(), width or len(array)
            if _has_remarks(values[2]) or 0 < width < len(cells):
                printouts[-1].remarks.setdefault([*printouts[-1].variables][-1], number)
            array += [(value, number) for value in cells]
        elif printouts:
            array = _read_field(printouts[-1], line, number)
    if array and array[-1][1] == len(rows):
        _check_last_value(path, array)
    return printouts


def _has_remarks(values: str) -> bool:
    """Whether tabs set some cells apart from the others."""
    return "\t\t" in values.strip() or ("\t" in values and not values.lstrip(" ").startswith("\t"))


def _read_field(printout: Printout, line: str, row: int) -> list[tuple[str, int]] | None:
    """Store a header field or a scalar, or begin an array and return it."""
    where = f"{printout.path}, row {row}"
    if not (match := _FIELD.fullmatch(line)):
        raise InputError(f"{where}: {line[:40]!r} is not a row of a MED-PC file.")
    name, value = match[1].strip(), match[2].strip().partition("\t")[0].strip()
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
