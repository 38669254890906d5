"""One stay in the box: its raw events put on the session's own clock, and checked."""

import logging
from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from pathlib import Path

from ....task.errors import InputError
from ....task.log import MICROSECONDS
from .codes import KINDS, CodeMap, Stamp

MAX_SECONDS = 24 * 3600
MAX_EVENTS = 1_000_000
LATE_START = 600  # seconds; with no other evidence, a later first event means a running clock
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Session:
    """One animal's stay in the box. Times are microseconds from its start."""

    path: Path
    row: int
    animal: str  # empty when the file does not say
    day: str = ""  # a table's own day or session number
    started: datetime | None = None
    clock_seconds: float = 0.0  # from the header's start to its end, where it has both
    group: str = ""
    program: str = ""
    events: tuple[tuple[int, int, str], ...] = ()  # time, position in KINDS, code
    duration: int = 0
    ignored: tuple[tuple[str, int], ...] = ()  # each code that the map lacks, and its count

    @property
    def where(self) -> str:
        """How a message names this session."""
        return f"{self.path}, row {self.row}"


def timed(session: Session, stamps: list[Stamp], codes: CodeMap) -> Session:
    """Give a session its events, counted from its start."""
    meanings, tick = codes.meanings, Decimal(str(codes.tick)) * MICROSECONDS
    ignored = Counter(stamp.code for stamp in stamps if stamp.code not in meanings)
    known = [stamp for stamp in stamps if stamp.code in meanings]
    if len(known) > MAX_EVENTS:
        raise InputError(f"{session.where}: {len(known):,} events; the limit is {MAX_EVENTS:,}.")
    _check_order(session.path, known)
    times = sorted((round(stamp.ticks * tick), stamp.code) for stamp in known)
    session = replace(session, ignored=tuple(sorted(ignored.items())))
    if not times:
        return session
    marked = any(meanings[code] == "start" for _, code in times)
    start = times[0][0] if marked or _clock_was_running(session, times) else 0
    events = (
        (time - start, KINDS.index(meanings[code]), code)
        for time, code in times
        if meanings[code] in KINDS
    )
    session = replace(session, events=tuple(sorted(events)), duration=times[-1][0] - start)
    _check_length(session, codes.tick)
    return session


def _clock_was_running(session: Session, times: list[tuple[int, str]]) -> bool:
    """Whether the clock's zero lies before the session began."""
    if session.clock_seconds:
        return times[0][0] > 0 and times[-1][0] / MICROSECONDS > session.clock_seconds + 60
    if late := times[0][0] / MICROSECONDS > LATE_START:
        logger.warning(
            f"{session.where}: the first event is at {times[0][0] / MICROSECONDS:,.1f} s, so the "
            "session is taken to start there. To start it elsewhere, give a start code in the map."
        )
    return late


def _check_order(path: Path, stamps: list[Stamp]) -> None:
    latest: dict[str, Decimal] = {}
    for ticks, code, row in stamps:
        if ticks < latest.get(code, 0):
            raise InputError(
                f"{path}, row {row}: the time of code {code} runs backwards, from "
                f"{latest.get(code, 0)} to {ticks}. Check the map's packing and arrays, and set "
                "intervals: true if each time counts from the event before. A table with several "
                "sessions needs the columns animal and day."
            )
        latest[code] = ticks


def _check_length(session: Session, tick: float) -> None:
    """A wrong tick scales every time, and only the session's length can show it."""
    seconds, clock = session.duration / MICROSECONDS, session.clock_seconds
    span = f"{session.where}: with tick {tick:g}, the events span {seconds / 60:,.1f} min"
    if clock and seconds > 1.5 * clock + 60:
        raise InputError(f"{span}, but the box ran for {clock / 60:,.1f} min. Check the tick.")
    if seconds > MAX_SECONDS:
        raise InputError(f"{span}; the limit is {MAX_SECONDS / 3600:g} hours. Check the tick.")
    if seconds < clock / 4:
        logger.warning(f"{span}, but the box ran for {clock / 60:,.1f} min. Check the tick.")
    if len(session.events) > 10 and not any(time % MICROSECONDS for time, *_ in session.events):
        logger.warning(
            f"{session.where}: every time is a whole second. If a spreadsheet rounded them, use "
            "the original file."
        )
