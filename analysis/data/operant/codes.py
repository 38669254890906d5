"""A lab's code map, and the ways in which labs pack events into MED-PC arrays."""

import re
from decimal import Decimal
from itertools import accumulate
from typing import Annotated, Literal, NamedTuple

from pydantic import BeforeValidator, Field, field_validator, model_validator

from ....task.errors import InputError
from ....task.settings import Lowered, Number, Settings
from ....task.tables import decimal_point
from .medpc import Cell, Printout

KINDS = ("press", "visit", "reward")
MARKS = ("start", "end")
_PACKING = r"time\.code|time\*10+\+code|code\*10+\+time|separate|paired|table"


def plain_code(text: str) -> str:
    """One spelling for a code: ``011`` and ``11,0`` are ``11``, and ``Lever`` is ``lever``."""
    word = text.strip(" \t\xa0\"'“”„‘’").lower()
    if re.fullmatch(r"[0-9]{1,18}(?:[.,][0-9]{0,9})?", word):
        return f"{Decimal(decimal_point(word)).normalize():f}"
    return word


def _codes(value: object) -> object:
    """``[100, 110]``, and also ``100``, ``100, 110`` and ``[100; 110]``."""
    items = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str | int | float) for item in items):
        return value
    parts = [part for item in items for part in re.split("[,;]", str(item))]
    return tuple(dict.fromkeys(filter(None, map(plain_code, parts))))


Codes = Annotated[tuple[str, ...], BeforeValidator(_codes)]
Letter = Annotated[str, Lowered, Field(pattern="^[a-z]?$")]
DateOrder = Literal["month/day/year", "day/month/year", "year/month/day"]


class CodeMap(Settings):
    """What a lab's files mean. docs/rat-files.md describes each setting."""

    packing: str = "table"
    array: Letter = ""
    code_array: Letter = ""
    tick: Annotated[Number, Field(ge=1e-6, le=3600)] = 1.0
    intervals: bool = False
    press: Codes = ()
    visit: Codes = ()
    reward: Codes = ()
    start: Codes = ()
    end: Codes = ()
    dates: Annotated[DateOrder | None, Lowered] = None
    animals: dict[str, str] = Field(default_factory=dict)
    columns: dict[Literal["time", "event", "animal", "day", "group"], str] = Field(
        default_factory=dict
    )

    @property
    def meanings(self) -> dict[str, str]:
        """The kind of event that each code stands for."""
        return {code: kind for kind in KINDS + MARKS for code in getattr(self, kind)}

    @field_validator("packing")
    @classmethod
    def _known_packing(cls, text: str) -> str:
        packing = "".join(text.lower().split())
        if not re.fullmatch(_PACKING, packing) or len(packing) > 20:
            raise ValueError(
                "it must be time.code, time*10000+code, code*10000+time, separate, paired or table"
            )
        return packing

    @model_validator(mode="after")
    def _consistent(self) -> "CodeMap":
        codes = [code for kind in KINDS + MARKS for code in getattr(self, kind)]
        if not (self.press or self.visit or self.reward):
            raise ValueError("the map needs codes under press, visit or reward")
        for code in codes:
            if codes.count(code) > 1:
                raise ValueError(f"the code {code} is listed under two kinds of event")
            if self.packing == "separate" and not re.fullmatch("[a-z]", code):
                raise ValueError(f"with packing separate, {code} must be an array's letter")
        if self.packing != "table" and "tick" not in self.model_fields_set:
            raise ValueError("tick is missing: give the seconds per unit of time, such as 0.1")
        if self.packing not in ("separate", "table") and not self.array:
            raise ValueError(f"array is missing: packing {self.packing} needs its letter")
        if (self.packing == "paired") != bool(self.code_array):
            raise ValueError("packing paired and code_array go together")
        return self


class Stamp(NamedTuple):
    """A stored event: its time in ticks, its code, and its row in the file."""

    ticks: Decimal
    code: str
    row: int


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
