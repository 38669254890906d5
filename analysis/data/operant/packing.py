"""The ways in which labs pack events into MED-PC arrays."""

import re
from decimal import Decimal
from itertools import accumulate
from typing import NamedTuple

from ....task.errors import InputError
from .codes import CodeMap
from .medpc import Cell, Printout


class Stamp(NamedTuple):
    """A stored event: its time in ticks, its code, and its row in the file."""

    ticks: Decimal
    code: str
    row: int
    source: str = ""  # earned or free, where a table says so


def unpack(printout: Printout, codes: CodeMap) -> list[Stamp]:
    """Every event that a recording holds, in stored order. A zero is padding, not an event."""
    if codes.packing == "table":
        raise InputError(f"{printout.path} is a MED-PC file, so the code map needs its packing.")
    if codes.packing == "separate":
        arrays = [
            [Stamp(value, letter, row) for value, row in _filled(printout, letter)]
            for letter in codes.meanings
        ]
    elif codes.packing == "paired":
        arrays = [_paired(printout, codes)]
    else:
        arrays = [_packed(_filled(printout, codes.array), codes)]
    return [stamp for array in arrays for stamp in elapsed(array, codes)]


def arrays_used(codes: CodeMap) -> list[str]:
    """The letters of the arrays that hold the events."""
    letters = codes.meanings if codes.packing == "separate" else (codes.array, codes.code_array)
    return [letter.upper() for letter in letters if letter]


def elapsed(stamps: list[Stamp], codes: CodeMap) -> list[Stamp]:
    """Stamps on one clock, also where each was stored as the time since the one before."""
    if not codes.intervals:
        return stamps
    return list(accumulate(stamps, lambda last, new: new._replace(ticks=last.ticks + new.ticks)))


def _filled(printout: Printout, letter: str) -> list[Cell]:
    cells = [cell for cell in printout.array(letter.upper()) if cell.value]
    for value, row in cells:
        if value < 0:
            raise InputError(
                f"{printout.path}, row {row}: array {letter.upper()} holds {value}, "
                "and an event cannot be negative."
            )
    return cells


def _packed(cells: list[Cell], codes: CodeMap) -> list[Stamp]:
    if codes.packing == "time.code":
        # A code has as many digits as the file prints, unless its last zeros were dropped.
        printed = {len(f"{value:f}".partition(".")[2]) for value, _ in cells}
        listed = [len(code) for code in codes.meanings] if len(printed) > 1 else []
        places = max([0, *printed, *listed])
        parts = [(value // 1, value % 1 * 10**places) for value, _ in cells]
    else:
        factor = int(re.sub(r"\D", "", codes.packing))
        order = 1 if codes.packing.startswith("time") else -1
        parts = [divmod(value, factor)[::order] for value, _ in cells]  # type: ignore[misc]
    return [
        Stamp(ticks, f"{code.normalize():f}", cell.row)
        for (ticks, code), cell in zip(parts, cells, strict=True)
    ]


def _paired(printout: Printout, codes: CodeMap) -> list[Stamp]:
    times, labels = (printout.array(letter.upper()) for letter in (codes.array, codes.code_array))
    if any(cell.value for cell in times[len(labels) :] + labels[len(times) :]):
        raise InputError(
            f"{printout.path}, row {printout.row}: array {codes.array.upper()} has {len(times)} "
            f"times, and array {codes.code_array.upper()} has {len(labels)} codes."
        )
    return [
        Stamp(time.value, f"{label.value.normalize():f}", time.row)
        for time, label in zip(times, labels, strict=False)
        if label.value
    ]
