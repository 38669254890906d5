"""Which of the sessions that were read count: each real one, and none of them twice."""

import logging
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from ....task.errors import InputError
from ....task.log import MICROSECONDS
from .names import natural_order
from .sessions import Session

FALSE_START = 60  # seconds; a shorter recording with no event was no session
logger = logging.getLogger(__name__)


def matched(sessions: list[Session], map_path: Path) -> list[Session]:
    """The sessions that the map covers. One in which nothing happened is a result too."""
    sure = [session for session in sessions if session.events or session.marked]
    if not sure:
        others = sum((Counter(dict(session.ignored)) for session in sessions), Counter[str]())
        held = ", ".join(code for code, _ in others.most_common(20))
        raise InputError(
            f"{map_path} matches no event in {sessions[0].path} or any other file. "
            + (f"The files hold the codes {held}." if held else "Check the map's array.")
        )
    programs, names = {s.program for s in sure}, {s.participant for s in sure}
    usual = {code for session in sure for code, _ in session.ignored}

    def fault(session: Session) -> str:
        if session.events or session.marked:
            return ""
        if 0 < session.clock_seconds < FALSE_START:
            return f"it holds no event, and lasts {session.clock_seconds:g} s"
        if session.participant.startswith("box-") and session.participant not in names:
            return "it holds no event, and no subject"
        strange = session.absent or not usual.issuperset(dict(session.ignored))
        if strange and session.program not in programs:
            return f"the map matches nothing in its program, {session.program}"
        return ""

    for session in sessions:
        if fault(session):
            logger.warning(f"{session.where} is left out: {fault(session)}.")
        elif session.absent:
            absent = ", ".join(session.absent)
            logger.warning(f"{session.where}: the recording has no array {absent}.")
        elif not session.events:
            logger.warning(f"{session.where} counts, with no press, visit or reward.")
    return [session for session in sessions if not fault(session)]


def without_copies(sessions: list[Session]) -> list[Session]:
    """Drop each file that holds another's events, if only its name says whose they are."""
    files, first, kept = defaultdict(list), dict[object, Path](), []
    for session in sessions:
        files[session.path].append(session)
    for path, own in files.items():
        original = first.setdefault(tuple(session.events for session in own), path)
        if original == path or own[0].participant or not any(s.events for s in own):
            kept += own
        else:
            logger.warning(f"{path} is left out: it is a copy of {original}.")
    return kept


def distinct(sessions: list[Session]) -> list[Session]:
    """Each session once, in order. MED-PC may also have saved it part-way."""
    kept: dict[tuple[str, str, int], Session] = {}
    for session in sorted(sessions, key=lambda session: (-len(session.events), -session.duration)):
        whole = kept.setdefault((session.participant, session.day, session.block), session)
        if whole is session:
            continue
        if Counter(session.events) - Counter(whole.events) or session.design != whole.design:
            raise InputError(
                f"{whole.where} and {session.where} both hold {session.participant}'s "
                f"{session.day or f'block {session.block}'}, but they differ. Move the wrong one "
                "out of the folder, or give tables a column for the day, session or block."
            )
        logger.warning(f"{session.where} is left out: it is a copy of {whole.where}.")
    ordered = [kept[key] for key in sorted(kept, key=lambda k: [natural_order(str(p)) for p in k])]
    _check_succession(ordered)
    if any(session.block == 0 for session in ordered):
        logger.warning("The blocks count from 0, and from 1 in the logs.")
        return [replace(session, block=session.block + 1) for session in ordered]
    return ordered


def _check_succession(sessions: list[Session]) -> None:
    """An animal's days must follow each other. One name in two boxes at once is two animals."""
    for one, other in pairwise(sessions):
        if one.participant == other.participant and one.started:
            if not other.started:
                raise InputError(
                    f"{other.where} has no date, so it cannot be put in order with {one.where}."
                )
            gap = (other.started - one.started).total_seconds()
            active = one.events[-1].time / MICROSECONDS if one.events else 0
            if gap + 60 < min(active, one.clock_seconds):
                raise InputError(
                    f"{one.where} and {other.where} have {one.participant} in two sessions at "
                    "once. Correct the Subject of one, in a copy of its file."
                )
