"""Find the raw files, and read each as sessions of timed events."""

import logging
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from ....task.errors import InputError
from ....task.tables import NoHeaderError, read_text
from ..logs import MAX_LOGS
from .codes import CodeMap
from .dates import read_dates
from .event_tables import read_event_table
from .medpc import Printout, is_medpc, parse_medpc
from .packing import arrays_used, unpack
from .sessions import MAX_SECONDS, Session, timed

# Notes may quote a recording, and a film is too large to look into.
NOT_DATA = ".md .rst .rtf .html .pdf .doc .docx .mpc .py .yaml .yml .zip .avi .mov .mp4 .tif"
logger = logging.getLogger(__name__)


def read_sessions(source: Path, codes: CodeMap, own: list[Path]) -> list[Session]:
    """The sessions in a file or folder. ``own`` are the map and the output, which hold none."""
    if not source.exists():
        raise InputError(f"{source}: no such file or folder.")
    found = source.rglob("[!.~]*") if source.is_dir() else [source]
    passed = {path.resolve() for path in own} - {source.resolve(), *source.resolve().parents}
    paths = [p for p in found if p.is_file() and not passed & {p.resolve(), *p.resolve().parents}]
    if len(paths) > MAX_LOGS:
        raise InputError(f"{source}: {len(paths):,} files; the limit is {MAX_LOGS:,}.")
    sessions = []
    for path in sorted(paths, key=lambda path: (len(str(path)), path)):  # originals before copies
        try:
            sessions += _read(path, codes)
        except NoHeaderError:
            logger.warning(f"{path} is left out: it is not a MED-PC file or a table of events.")
    if not sessions:
        raise InputError(
            f"{source}: no MED-PC file with a Start Date row, and no table with the columns time "
            "and event. If yours have other headings, name them under columns in the code map."
        )
    return sessions


def _read(path: Path, codes: CodeMap) -> list[Session]:
    if path.suffix.lower() in NOT_DATA.split():
        raise NoHeaderError(path)
    if path.suffix.lower() == ".xlsx" or not is_medpc(path, text := read_text(path)):
        return read_event_table(path, codes)
    if not (printouts := parse_medpc(path, text)):
        raise InputError(f"{path}: no row begins with Start Date; use MED-PC's own file.")
    return [_from_printout(printout, codes) for printout in printouts]


def _from_printout(printout: Printout, codes: CodeMap) -> Session:
    header, where = printout.header, f"{printout.path}, row {printout.row}"

    def moment(edge: str) -> datetime:
        text = f"{header.get(f'{edge} date', '')} {header.get(f'{edge} time', '')}".strip()
        order = codes.dates or ("month/day/year" if "/" in text else None)
        return read_dates([text], order, where)[text]

    started, seconds = moment("start"), 0.0
    if header.get("end date") and header.get("end time"):
        with suppress(InputError):  # a box that was never closed has no sensible end
            seconds = (moment("end") - started) / timedelta(seconds=1)
    name = header.get("subject", "")
    if name in ("", "0"):  # what MED-PC stores when nobody types a name
        name = f"box-{header.get('box', '0')}"
        logger.warning(f"{where}: no subject is named, so it is called {name}.")
    session = Session(
        printout.path,
        printout.row,
        name,
        started=started,
        clock_seconds=seconds if 0 < seconds <= MAX_SECONDS else 0.0,
        group=header.get("group", ""),
        program=header.get("msn", ""),
        absent=tuple(letter for letter in arrays_used(codes) if letter not in printout.variables),
    )
    session = timed(session, unpack(printout, codes), codes)
    if codes.packing != "separate":
        return session
    filled = {
        letter: sum(bool(text.strip("0.,")) for text, _ in cells)
        for letter, cells in printout.variables.items()
        if letter.lower() not in codes.meanings
    }
    return replace(session, ignored=tuple(item for item in filled.items() if item[1]))
