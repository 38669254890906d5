"""Read a table as people and spreadsheets save it."""

import csv
import io
import logging
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, islice
from pathlib import Path

import chardet

from .errors import InputError

MAX_FILE_BYTES = 100_000_000
MAX_TITLE_ROWS = 30
REMARKS = ("notes", "note", "remarks", "remark", "comments", "comment")  # columns of free text
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")  # a few letters cannot tell more apart
GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")  # 1,000 is one, or a thousand
_DECIMAL = re.compile(r"[+-]?\d*([.,])\d+")
_NO_WESTERN_WORD = re.compile("[\u00a1-\u00ff]{3,}")
logger = logging.getLogger(__name__)


class NoHeaderError(InputError):
    """The file is not the kind of table that was asked for."""


@dataclass(frozen=True)
class Table:
    """Cells as text, by column, with each row's number as a spreadsheet shows it."""

    path: Path
    columns: dict[str, Sequence[str]]
    numbers: Sequence[int]
    separator: str = ""

    def error(self, index: int, cause: str) -> InputError:
        """The error to raise about the row at ``index``."""
        return InputError(f"{self.path}, row {self.numbers[index]}: {cause}")

    @cached_property
    def thousands_mark(self) -> str:
        """The mark that is not the decimal one, by the other numbers or else the separator."""
        marks = set()
        for cell in map(str.strip, chain(*self.columns.values())):
            if (number := _DECIMAL.fullmatch(cell)) and not GROUPED.fullmatch(cell):
                if number[1] == ".":
                    return ","
                marks.add(number[1])
        return "." if marks or self.separator == ";" else ","

    def check_plain(self, name: str) -> None:
        """Refuse a column of numbers in which one could be meant two ways."""
        for index, cell in enumerate(map(str.strip, self.columns[name])):
            if (grouped := GROUPED.fullmatch(cell)) and grouped[1] == self.thousands_mark:
                raise self.error(
                    index,
                    f"{name} is {cell}; that could mean {decimal_point(cell)} or "
                    f"{cell.replace(grouped[1], '')}. Save the column with no thousands mark, or "
                    "with four decimals.",
                )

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
    if (
        encoding == "Windows-1252"
        and not text.isascii()
        and (word := _NO_WESTERN_WORD.search(text))
    ):
        row = len(text[: word.end()].splitlines())
        raise InputError(f"{path}, row {row}: {word[0]} is in another code page; save it as UTF-8.")
    return text


def read_table(path: Path, required: Collection[str], known: Collection[str] = ()) -> Table:
    """Read a CSV, TSV or xlsx file whose header holds the ``required`` columns.

    Other ``known`` columns help to tell the header from a title, and the table from a legend.
    """
    if path.suffix.lower() == ".xlsx":
        return _read_workbook(path, required, known)
    return parse_table(path, read_text(path), required, known)


def parse_table(
    path: Path, text: str, required: Collection[str], known: Collection[str] = ()
) -> Table:
    """Split the ``text`` of ``path`` by the separator that reveals most of the header."""
    if "\0" in text:
        raise NoHeaderError(f"{path}: this is not a text file; save it as UTF-8.")
    stream = io.StringIO(text, newline="")
    top = list(islice(stream, MAX_TITLE_ROWS))
    stream.seek(0)

    def revealed(separator: str) -> tuple[int, int]:
        rows = [line.split(separator) for line in top]
        return max(((_matches(row, {*required, *known}), len(row)) for row in rows), default=(0, 0))

    separator = max((s for s in ",;\t|" if s in "".join(top)), key=revealed, default=",")
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
    try:
        return _tabulate(path, reader, required, known, separator)
    except csv.Error as error:
        raise InputError(f"{path}, row {reader.line_num}: {error}.") from None


@lru_cache(maxsize=4096)
def column_name(header: str) -> str:
    """``' P free '`` is the column ``p_free``."""
    return re.sub(r"[\s_-]+", "_", header.strip().strip('"').strip().lower())


def decimal_point(cell: str) -> str:
    """``'−0,2'`` is the number ``-0.2``."""
    return cell.replace(",", ".").replace("−", "-")


def _check_size(path: Path) -> None:
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise InputError(
            f"{path}: the file has {size / 1e6:.0f} MB; the limit is {MAX_FILE_BYTES / 1e6:.0f} MB."
        )


def _read_workbook(path: Path, required: Collection[str], known: Collection[str]) -> Table:
    """The one sheet that holds the table, wherever it is among the others."""
    sheets = _sheets(path)
    headers = [
        (name, _matches(row, known) > len(required))
        for name, rows in sheets.items()
        for row in rows[:MAX_TITLE_ROWS]
        if _matches(row, required) == len(required)
    ]
    headed = [name for name, fuller in headers if fuller] or [name for name, _ in headers]
    tables = {name: _tabulate(path, iter(sheets[name]), required, known) for name in headed}
    filled = [name for name, table in tables.items() if table.numbers] or list(tables)[:1]
    if not filled:
        return _tabulate(path, iter(next(iter(sheets.values()), [])), required, known)
    if len(filled) > 1:
        raise InputError(
            f"{path}: the sheets {' and '.join(filled)} each have the columns "
            f"{', '.join(required)}. Put all that counts on one sheet, and remove the others."
        )
    if others := [name for name in sheets if name not in tables]:
        logger.warning(f"{path}: only the sheet {filled[0]} is read, not {', '.join(others)}.")
    return tables[filled[0]]


def _sheets(path: Path) -> dict[str, list[list[str]]]:
    """The rows of each sheet that is not blank."""
    from zipfile import BadZipFile

    import openpyxl

    _check_size(path)
    try:
        with path.open("rb") as file:
            sheets = {
                sheet.title: [["" if c is None else str(c) for c in row] for row in sheet.values]
                for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
            }
    except (BadZipFile, KeyError):
        raise InputError(f"{path}: this is not an Excel workbook; save it again.") from None
    return {name: rows for name, rows in sheets.items() if any(map(any, rows))}


def _matches(row: Iterable[str], required: Collection[str]) -> int:
    return len({column_name(cell) for cell in row}.intersection(required))


def _tabulate(
    path: Path,
    rows: Iterator[list[str]],
    required: Collection[str],
    known: Collection[str],
    separator: str = "",
) -> Table:
    first = list(islice(rows, MAX_TITLE_ROWS))
    scores = [_matches(row, {*required, *known}) for row in first]
    if 2 * max(scores, default=0) < len(required):
        raise NoHeaderError(f"{path}: no header row with the columns {', '.join(required)}.")
    top = scores.index(max(scores))
    names = [column_name(cell) for cell in first[top]]
    for name in required:
        if name not in names:
            raise InputError(f"{path}, row {top + 1}: the column {name} is missing.")
    for name in filter(None, names):
        if names.count(name) > 1:
            raise InputError(f"{path}, row {top + 1}: the column {name} appears twice.")

    numbers, width = [], len(names)
    cells: list[str] = []  # flat, since keeping a list for each row takes twice the time
    for number, row in enumerate(chain(first[top + 1 :], rows), top + 2):
        if not (row and (row[0].strip() or "".join(row).strip())):
            continue
        if len(row) != width:
            if "".join(row[width:]).strip():
                raise InputError(
                    f"{path}, row {number}: {len(row)} cells under {width} headings. "
                    "A comma inside a cell needs quotes around it."
                )
            row = (row + [""] * width)[:width]
        numbers.append(number)
        cells += row
    columns: dict[str, Sequence[str]] = {
        name: tuple(cells[at::width]) for at, name in enumerate(names) if name
    }
    return Table(path, columns, numbers, separator)
