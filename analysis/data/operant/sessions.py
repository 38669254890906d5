"""One stay in the box, or one block: its raw events put on its own clock, and checked."""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from ....task.block_table import MAX_BLOCK_SECONDS
from ....task.errors import InputError
from ....task.log import MICROSECONDS, microseconds
from .codes import KINDS, UNSIDED, CodeMap
from .packing import Stamp

MAX_SECONDS = 24 * 3600
MAX_EVENTS = 1_000_000
LATE_START = 600  # seconds; with no other evidence, a later first event means a running clock
SLIP = 5  # seconds by which an event may be stored late, or follow the end
CODE, LENGTH, HEADER, LAST_EVENT = "code", "length", "header", "last event"  # what gives the end
logger = logging.getLogger(__name__)


class Timed(NamedTuple):
    """An event, in microseconds from its session's start."""

    time: int
    kind: int  # its position in KINDS
    code: str
    source: str


@dataclass(frozen=True)
class Session:
    """An animal's stay in the box, or a person's block."""

    path: Path
    row: int
    participant: str  # empty when the file does not say
    day: str = ""  # a table's own number for an animal's day, or name for a person's visit
    block: int = 1
    started: datetime | None = None
    clock_seconds: float = 0.0  # from the header's start to its end, where it has both
    group: str = ""
    program: str = ""
    design: Mapping[str, Any] = field(default_factory=dict)  # what a table says of the block
    events: tuple[Timed, ...] = ()
    marked: bool = False  # it holds a start or end code
    duration: int = 0
    ended_by: str = LAST_EVENT
    ignored: tuple[tuple[str, int], ...] = ()  # each code that the map lacks, and its count
    absent: tuple[str, ...] = ()  # the map's arrays that it lacks

    @property
    def where(self) -> str:
        """How a message names this session."""
        return f"{self.path}, row {self.row}"


def timed(session: Session, stamps: list[Stamp], codes: CodeMap) -> Session:
    """Give a session its length, and the events from its start to its end."""
    meanings, tick = codes.meanings, Decimal(str(codes.tick)) * MICROSECONDS
    ignored = Counter(stamp.code for stamp in stamps if stamp.code not in meanings)
    known = [stamp for stamp in stamps if stamp.code in meanings]
    if len(known) > MAX_EVENTS:
        raise InputError(f"{session.where}: {len(known):,} events; the limit is {MAX_EVENTS:,}.")
    _check_order(session.path, known)
    if codes.packing != "separate":
        _check_one_clock(session.path, known, SLIP / codes.tick)
    rows = sorted(
        (round(ticks * tick), meanings[code].kind, code, source) for ticks, code, _, source in known
    )
    starts, ends = ([row[0] for row in rows if row[1] == mark] for mark in ("start", "end"))
    for mark, times in (("start", starts), ("end", ends)):
        if rows and getattr(codes, mark) and not times:
            logger.warning(f"{session.where}: the {mark} code is missing.")
    zero = _clock_zero(session, [row[0] for row in rows], bool(starts), codes)
    start = starts[0] if starts else zero
    if ends and ends[-1] < start:
        raise InputError(f"{session.where}: the end code comes before the start code.")

    logged = [row for row in rows if row[1] in KINDS]
    events = sorted(
        Timed(time - start, KINDS.index(kind), code, source)
        for time, kind, code, source in logged
        if start <= time <= (ends[-1] if ends else time)
    )
    if outside := len(logged) - len(events):
        logger.warning(f"{session.where}: events outside the start and end codes: {outside}.")
    last = ends[-1] - start if ends else events[-1].time if events else 0
    left = microseconds(session.clock_seconds) - (0 if zero else start)  # by the header
    duration, ended_by = (last, CODE) if ends else _length(session, left, codes)
    session = replace(
        session,
        events=tuple(events),
        marked=bool(starts or ends),
        duration=duration,
        ended_by=ended_by,
        ignored=tuple(sorted(ignored.items())),
    )
    _check_length(session, last / MICROSECONDS, codes)
    # A person's block has a tail for what comes just after its end, and an animal's day has none.
    return session if codes.human else replace(session, duration=max(duration, last))


def _clock_zero(session: Session, times: list[int], marked: bool, codes: CodeMap) -> int:
    """0, or the first of ``times`` if the clock was running before the session began."""
    if not times:
        return 0
    if session.clock_seconds:
        return times[0] if times[-1] / MICROSECONDS > session.clock_seconds + 60 else 0
    length = _given_length(session, codes)
    fits = length and times[-1] / MICROSECONDS <= length + SLIP
    if marked or codes.human or fits or times[0] / MICROSECONDS <= LATE_START:
        return 0
    logger.warning(
        f"{session.where}: the first event is at {times[0] / MICROSECONDS:,.1f} s, so the "
        "session is taken to start there. To start it elsewhere, give a start code in the map."
    )
    return times[0]


def _given_length(session: Session, codes: CodeMap) -> float:
    usual = codes.length.get(session.program.lower(), codes.length.get(UNSIDED, 0))
    return session.design.get("length", usual)


def _length(session: Session, left: int, codes: CodeMap) -> tuple[int, str]:
    """The given length, unless the box had stopped with ``left`` microseconds gone."""
    length = microseconds(_given_length(session, codes))
    if left > 0 and not 0 < length <= left + microseconds(SLIP):
        return left, HEADER
    if codes.human and not length:
        raise InputError(
            f"{session.where}: nothing says when the block ends. Give its length in seconds, or "
            "an end code, in the map."
        )
    return length, LENGTH if length else LAST_EVENT


def _check_order(path: Path, stamps: list[Stamp]) -> None:
    latest: dict[str, Decimal] = {}
    for ticks, code, row, _ in stamps:
        if ticks < latest.get(code, 0):
            raise InputError(
                f"{path}, row {row}: the time of code {code} runs backwards, from "
                f"{latest.get(code, 0)} to {ticks}. Check the map's packing and arrays, and set "
                "intervals: true if each time counts from the event before. A table with several "
                "sessions needs the columns animal and day, or with species: human, participant "
                "and block."
            )
        latest[code] = ticks


def _check_one_clock(path: Path, stamps: list[Stamp], slip: float) -> None:
    """Events are stored as they come, or code by code. More steps back mean a second clock."""
    back = [(one, new) for one, new in pairwise(stamps) if one.ticks - new.ticks > slip]
    allowed = max(len({stamp.code for stamp in stamps}) - 1, 2)
    if len(back) > allowed:
        one, new = back[0]
        fault = (
            f"{path}, row {new.row}: the stored times run backwards {len(back)} times, here from "
            f"{one.ticks} (code {one.code}) to {new.ticks} (code {new.code}). All codes must "
            "share one clock and unit."
        )
        if sum(one.ticks > 2 * new.ticks for one, new in back) > allowed:
            raise InputError(fault)
        logger.warning(fault)


def _check_length(session: Session, last: float, codes: CodeMap) -> None:
    """A wrong tick scales every time, and only the session's length can show it."""
    seconds, clock = session.duration / MICROSECONDS, session.clock_seconds
    span = f"{session.where}: with tick {codes.tick:g}, the events span {last / 60:,.1f} min"
    if clock and last > 1.5 * clock + 60:
        raise InputError(f"{span}, but the box ran for {clock / 60:,.1f} min. Check the tick.")
    presses = [event.time for event in session.events if KINDS[event.kind] == "press"]
    acted = max(presses, default=0) / MICROSECONDS if codes.human else last  # outcomes may lag
    if session.ended_by == LENGTH and max(acted, last - 60) > 1.02 * seconds + SLIP:
        raise InputError(
            f"{span}, but the length is {seconds:g} s. Check the tick and the length. Times must "
            "count from the start, or from a start code."
        )
    limit = MAX_BLOCK_SECONDS if codes.human else MAX_SECONDS
    if max(last, seconds) > limit:
        raise InputError(
            f"{span} of {max(last, seconds) / 60:,.1f}; the limit is {limit / 3600:g} hours. "
            "Check the tick, and the length."
        )
    if codes.human and not seconds:
        raise InputError(f"{session.where}: the block ends as it starts.")
