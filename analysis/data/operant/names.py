"""Names for participants and sessions that are safe in a file name, and mean one thing each."""

import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import combinations

from ....task.errors import InputError
from ....task.log import likeness, spelling
from ..participants import MAX_GROUP_NAME
from .codes import CodeMap
from .sessions import Session

_CURE = "under animals in the code map"
logger = logging.getLogger(__name__)


def named(sessions: list[Session], codes: CodeMap) -> list[Session]:
    """Give each participant an ID, and never one ID to two names.

    ``day`` becomes the log's session. ``Drug`` and ``drug`` are one session, group or condition.
    """
    found, names, words = [], dict[str, str](), dict[tuple[str, str], str]()

    def spelt(kind: str, text: str) -> str:
        text = "".join(filter(str.isprintable, " ".join(text.split())))
        return words.setdefault((kind, text.casefold()), text)

    for session in sessions:
        typed = session.participant or session.path.stem
        name = codes.animals.get(typed, typed)
        safe = _safe(name)
        if not safe or names.setdefault(safe.lower(), name) != name:
            other = f"too like {names[safe.lower()]!r}" if safe else "not usable as an ID"
            raise InputError(f"{session.where}: the name {name!r} is {other}. Give its ID {_CURE}.")
        _check_file_name(session, typed, safe)
        visit = spelt("session", session.day)
        day = _label(replace(session, day=visit), codes)
        if codes.human and visit and (not day or words.setdefault(("ID", day), visit) != visit):
            raise InputError(
                f"{session.where}: the session {visit!r} cannot be told apart in a file's name. "
                "Name sessions with the letters A to Z and digits."
            )
        design = dict(session.design)
        if "condition" in design:
            design["condition"] = spelt("condition", design["condition"])
        group = spelt("group", session.group)[:MAX_GROUP_NAME]
        found.append(replace(session, participant=safe, day=day, group=group, design=design))
    return found


def check_look_alikes(new: set[str], earlier: Iterable[str]) -> None:
    """Warn of IDs that a slip may have split, such as V41 beside 41, V-41 or V041."""
    similar = defaultdict[object, list[str]](list)
    for name in sorted(new.union(earlier), key=lambda name: (-len(name), name)):
        similar[re.sub("^[a-z]+", "", spelling(name)).lstrip("-_")].append(name)
        similar[likeness(name), "typed"].append(name)
    pairs = (pair for alike in similar.values() for pair in combinations(alike, 2))
    for one, other in dict.fromkeys(pairs):
        if new & {one, other} and (other.isdigit() or likeness(one) == likeness(other)):
            logger.warning(
                f"{other} resembles {one}, and they count as two. If they are one, put "
                f"{other}: {one} {_CURE}."
            )


def natural_order(text: str) -> list[str | int]:
    """A key that sorts ``day-2`` before ``day-10``."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", text))]


def _safe(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return re.sub(r"[^A-Za-z0-9_-]+", "-", letters).strip("-_")[:40]


def _label(session: Session, codes: CodeMap) -> str:
    """An animal's sessions sort by date, and a spreadsheet leaves their names alone."""
    if codes.human and not session.started:
        return _safe(session.day)
    date = f"{session.started:%Y-%m-%dT%H%M%S}" if session.started else "day"
    number = session.day or ("" if session.started else "1")
    return _safe(f"{date}-{number}")


def _check_file_name(session: Session, typed: str, safe: str) -> None:
    """MED-PC ends a file's name with the subject, and people correct only one of the two."""
    match = re.search(r"[._]Subject (.+)", session.path.name)
    if match and session.started:
        filed = f"{_safe(match[1])}-".lower()
        if not filed.startswith((f"{_safe(typed)}-".lower(), f"{safe}-".lower())):
            logger.warning(
                f"{session.where}: Subject {typed} disagrees with the file's name. It counts as "
                f"{safe}; to change that, give its ID {_CURE}."
            )
