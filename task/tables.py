"""Read a table as people and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

import chardet

from .errors import InputError

MAX_FILE_BYTES = 100_000_000
MAX_TITLE_ROWS = 30
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")  # a few letters cannot tell more apart
_NO_WESTERN_WORD = re.compile("[\u00a1-\u00ff]{3,}")


class NoHeaderError(InputError):
    """The file is not the kind of table that was asked for."""


@dataclass(frozen=True)
class Table:
    """Cells as text, by column, with each row's number as a spreadsheet shows it."""

    path: Path
    columns: dict[str, Sequence[str]]
    numbers: Sequence[int]

    def error(self, index: int, cause: str) -> InputError:
        """The error to raise about the row at ``index``."""
        return InputError(f"{self.path}, row {self.numbers[index]}: {cause}")

    def records(self) -> list[dict[str, str]]:
        """Each row's filled cells, trimmed."""
        return [
            {
                name: cell.strip()
                for name, cell in zip(self.columns, row, strict=True)
                if cell.strip()
            }
            for row in zip(*self.columns.values(), strict=True)
        ]


def read_text(path: Path) -> str:
    """A file's text, from UTF-8, UTF-16 or Windows' Western code page."""
    _check_size(path)
    data = path.read_bytes()
    encoding = chardet.detect(data, max_bytes=MAX_FILE_BYTES, include_encodings=ENCODINGS)[
        "encoding"
    ]
    if encoding is None:
        raise NoHeaderError(f"{path}: this is not a text file; save it as UTF-8.")
    text = data.decode(encoding, errors="replace")
    if encoding == "Windows-1252" and (word := _NO_WESTERN_WORD.search(text)):
        row = len(text[: word.end()].splitlines())
        raise InputError(f"{path}, row {row}: {word[0]} is in another code page; save it as UTF-8.")
    return text


def read_table(path: Path, required: Collection[str]) -> Table:
    """Read a CSV, TSV or xlsx file whose header holds the ``required`` columns."""
    if path.suffix.lower() == ".xlsx":
        return _tabulate(path, _sheet_rows(path), required)
    return parse_table(path, read_text(path), required)


def parse_table(path: Path, text: str, required: Collection[str]) -> Table:
    """Split the ``text`` of ``path`` by the separator that reveals most of the header."""
    if "\0" in text:
        raise NoHeaderError(f"{path}: this is not a text file; save it as UTF-8.")
    stream = io.StringIO(text, newline="")
    top = list(islice(stream, MAX_TITLE_ROWS))
    stream.seek(0)

    def revealed(separator: str) -> tuple[int, int]:
        rows = [line.split(separator) for line in top]
        return max(((_matches(row, required), len(row)) for row in rows), default=(0, 0))

    reader = csv.reader(stream, delimiter=max(",;\t|", key=revealed), skipinitialspace=True)
    try:
        rows = list(reader)
    except csv.Error as error:
        raise InputError(f"{path}, row {reader.line_num}: {error}.") from None
    return _tabulate(path, rows, required)


@lru_cache(maxsize=4096)
def column_name(header: str) -> str:
    """``' P free '`` is the column ``p_free``."""
    return re.sub(r"[\s_-]+", "_", header.strip().strip('"').strip().lower())


def decimal_point(cell: str) -> str:
    """``'0,2'`` is the number ``0.2``."""
    return cell.replace(",", ".")


def _check_size(path: Path) -> None:
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise InputError(
            f"{path}: the file has {size / 1e6:.0f} MB; the limit is {MAX_FILE_BYTES / 1e6:.0f} MB."
        )


def _sheet_rows(path: Path) -> list[list[str]]:
    from zipfile import BadZipFile

    import openpyxl

    _check_size(path)
    try:
        with path.open("rb") as file:
            sheet = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets[0]
            return [["" if cell is None else str(cell) for cell in row] for row in sheet.values]
    except (BadZipFile, KeyError):
        raise InputError(f"{path}: this is not an Excel workbook; save it again.") from None


def _matches(row: Iterable[str], required: Collection[str]) -> int:
    return len({column_name(cell) for cell in row}.intersection(required))


def _tabulate(path: Path, rows: list[list[str]], required: Collection[str]) -> Table:
    scores = [_matches(row, required) for row in rows[:MAX_TITLE_ROWS]]
    if 2 * max(scores, default=0) < len(required):
        raise NoHeaderError(f"{path}: no header row with the columns {', '.join(required)}.")
    top = scores.index(max(scores))
    names = [column_name(cell) for cell in rows[top]]
    for name in required:
        if name not in names:
            raise InputError(f"{path}, row {top + 1}: the column {name} is missing.")
    for name in filter(None, names):
        if names.count(name) > 1:
            raise InputError(f"{path}, row {top + 1}: the column {name} appears twice.")

    numbers, body, width = [], [], len(names)
    for number, row in enumerate(rows[top + 1 :], top + 2):
        if not "".join(row).strip():
            continue
        if len(row) != width:
            if "".join(row[width:]).strip():
                raise InputError(
                    f"{path}, row {number}: {len(row)} cells under {width} headings. "
                    "A comma inside a cell needs quotes around it."
                )
            row = (row + [""] * width)[:width]
        numbers.append(number)
        body.append(row)
    cells = list(zip(*body, strict=True)) or [()] * width
    return Table(path, {n: c for n, c in zip(names, cells, strict=True) if n}, numbers)
