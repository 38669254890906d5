"""Turn a folder of operant-box files into our logs, with no session counted twice."""

import logging
import re
import unicodedata
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from ...task.errors import InputError
from ...task.log import MICROSECONDS, Header
from ...task.settings import read_settings
from ...task.tables import NoHeaderError
from ..data.logs import MAX_LOGS
from ..data.operant.codes import KINDS, CodeMap
from ..data.operant.sessions import Session
from ..data.operant.sources import read_sessions
from ..data.participants import MAX_GROUP_NAME
from ..outputs import staged
from .days import PROTOCOL, Day, natural_order, write_day

logger = logging.getLogger(__name__)


def import_rats(source: str | Path, out: str | Path, codes: str | Path) -> pd.DataFrame:
    """Write a log under ``out`` for each session in the MED-PC files and tables of ``source``.

    Parameters
    ----------
    source
        A file, or a folder of them.
    codes
        The code map, a YAML file.

    Returns
    -------
    A row per log, by animal and date: its file, its counts, and the codes that were ignored.
    """
    code_map = read_settings(Path(codes), CodeMap)
    sessions = _matched(_read_all(Path(source), Path(codes), code_map), Path(codes), code_map)
    sessions = _distinct(_named(sessions, code_map))
    _check_succession(sessions)
    with staged(out, replace=False) as folder:
        for session in sessions:
            write_day(folder, _header(session), _day(session))
    return pd.DataFrame(map(_counts, sessions))


def _read_all(source: Path, map_path: Path, codes: CodeMap) -> list[Session]:
    if not source.exists():
        raise InputError(f"{source}: no such file or folder.")
    found = source.rglob("[!.~]*") if source.is_dir() else [source]
    paths = [path for path in found if path.is_file() and not path.samefile(map_path)]
    if len(paths) > MAX_LOGS:
        raise InputError(f"{source}: {len(paths):,} files; the limit is {MAX_LOGS:,}.")
    sessions = []
    for path in sorted(paths, key=lambda path: (len(str(path)), path)):  # originals before copies
        try:
            sessions += read_sessions(path, codes)
        except NoHeaderError:
            logger.warning(f"{path} is left out: it is not a MED-PC file or a table of events.")
    if not sessions:
        raise InputError(
            f"{source}: no MED-PC file with a Start Date row, and no table with the columns time "
            "and event. If yours have other headings, name them under columns in the code map."
        )
    return sessions


def _matched(sessions: list[Session], map_path: Path, codes: CodeMap) -> list[Session]:
    """The sessions in which the map finds events."""
    seen = {code for session in sessions for *_, code in session.events}
    if not seen:
        others = sum((Counter(dict(session.ignored)) for session in sessions), Counter[str]())
        held = ", ".join(code for code, _ in others.most_common(20))
        raise InputError(
            f"{map_path} matches no event in {sessions[0].path} or any other file. "
            + (f"The files hold the codes {held}." if held else "Check the map's array.")
        )
    for code, kind in codes.meanings.items():
        if kind in KINDS and code not in seen:
            logger.warning(f"{map_path}: the {kind} code {code} is in no file.")
    for session in sessions:
        if not session.events:
            logger.warning(f"{session.where} is left out: the map matches none of its events.")
    return [session for session in sessions if session.events]


def _named(sessions: list[Session], codes: CodeMap) -> list[Session]:
    """Give each animal an ID that is safe in a file name, and never one ID to two names."""
    named, spellings, first = [], dict[str, str](), dict[object, Session]()
    for session in sessions:
        twin = first.setdefault(session.events, session)
        if twin is not session and not session.animal:  # only its file's name sets it apart
            logger.warning(f"{session.path} is left out: it is a copy of {twin.path}.")
            continue
        name = session.animal or session.path.stem
        if twin.animal and (twin.animal, _label(twin)) != (name, _label(session)):
            logger.warning(f"{twin.where} and {session.where} hold the very same events.")
        name = codes.animals.get(name, name)
        animal = _safe(name)
        if not animal or spellings.setdefault(animal.lower(), name) != name:
            other = f"too like {spellings[animal.lower()]!r}" if animal else "not usable as an ID"
            raise InputError(
                f"{session.where}: the name {name!r} is {other}. Give the animal its ID under "
                "animals in the code map."
            )
        named.append(replace(session, animal=animal))
    for name in spellings.values():
        if (short := name.lstrip("0").lower()) != name.lower() and short in spellings:
            logger.warning(
                f"{name} and {short} count as two animals. If a spreadsheet dropped the zeros, "
                f"put {short}: {name} under animals in the code map."
            )
    return named


def _safe(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return re.sub(r"[^A-Za-z0-9_-]+", "-", letters).strip("-_")[:40]


def _label(session: Session) -> str:
    """The log's session, which sorts by date and which a spreadsheet leaves alone."""
    date = f"{session.started:%Y-%m-%dT%H%M%S}" if session.started else "day"
    number = session.day or ("" if session.started else "1")
    return _safe(f"{date}-{number}")


def _distinct(sessions: list[Session]) -> list[Session]:
    """Count a session once. MED-PC may also have saved it part-way, with fewer events."""
    kept: dict[tuple[str, str], Session] = {}
    for session in sorted(sessions, key=lambda session: -len(session.events)):
        whole = kept.setdefault((session.animal, _label(session).lower()), session)
        if whole is session:
            continue
        if Counter(session.events) - Counter(whole.events):
            raise InputError(
                f"{whole.where} and {session.where} both hold session {_label(session)} of "
                f"{session.animal}, but they differ. Move the wrong one out of the folder, or give "
                "tables a day column."
            )
        logger.warning(f"{session.where} is left out: it is a copy of {whole.where}.")
    return [kept[key] for key in sorted(kept, key=lambda key: list(map(natural_order, key)))]


def _check_succession(sessions: list[Session]) -> None:
    """An animal's days must follow each other. One name in two boxes at once is two animals."""
    for one, other in pairwise(sessions):
        if one.animal == other.animal and one.started:
            if not other.started:
                raise InputError(
                    f"{other.where} has no date, so it cannot be put in order with {one.where}."
                )
            gap = (other.started - one.started).total_seconds()
            if gap + 60 < min(one.duration / MICROSECONDS, one.clock_seconds):
                raise InputError(
                    f"{one.where} and {other.where} have {one.animal} in two sessions at once. "
                    "Correct the Subject of one, in a copy of its file."
                )


def _header(session: Session) -> Header:
    group = "".join(filter(str.isprintable, session.group))[:MAX_GROUP_NAME]
    return Header(
        session.animal,
        PROTOCOL,
        _label(session),
        origin="import",
        species="rat",
        blocks=1,
        started=session.started.isoformat() if session.started else "",
        about={"file": session.path.name, "group": group, "program": session.program},
    )


def _day(session: Session) -> Day:
    times, kinds, _ = zip(*session.events, strict=True)
    return Day(_label(session), session.duration, np.array(times), np.array(kinds))


def _counts(session: Session) -> dict[str, object]:
    kinds = Counter(kind for _, kind, _ in session.events)
    return {
        "animal": session.animal,
        "session": _label(session),
        "file": session.path.name,
        "minutes": round(session.duration / MICROSECONDS / 60, 1),
        **{name: kinds[kind] for kind, name in enumerate(("presses", "visits", "rewards"))},
        "ignored": ", ".join(f"{code} ({count})" for code, count in session.ignored),
    }
