"""Turn a folder of another lab's files into our logs."""

import logging
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import pandas as pd

from ....task.conditions import ACTIONS, tidy_label
from ....task.contrast import FREE_LABELS, RANKS, Contrast
from ....task.errors import InputError
from ....task.log import MICROSECONDS, write_log
from ....task.log_reader import read_log
from ....task.settings import locate, read_settings
from ...outputs import staged
from . import writing
from .codes import CodeMap
from .doubts import doubts
from .names import check_look_alikes, named
from .selection import distinct, matched, without_copies
from .sessions import Session
from .sources import read_sessions

logger = logging.getLogger(__name__)


def import_events(source: str | Path, out: str | Path, codes: str | Path) -> pd.DataFrame:
    """Write a log under ``out`` for each session in the MED-PC files and tables of ``source``.

    A log that is already there stays. If it differs from its session, nothing is written.

    Parameters
    ----------
    source
        A file, or a folder of them.
    codes
        The code map, a YAML file.

    Returns
    -------
    A row per animal's session or person's block, in order: its file, whether its log is ``new``,
    its ``minutes`` and what it was ``ended_by``, its counts, and the codes that were ``ignored``.
    """
    out, code_map = Path(out), read_settings(Path(codes), CodeMap)
    sessions = matched(read_sessions(Path(source), code_map, [Path(codes), out]), Path(codes))
    sessions = distinct(named(without_copies(sessions), code_map))
    earlier = (path.name.removeprefix("sub-") for path in out.glob("sub-*"))
    check_look_alikes({session.participant for session in sessions}, earlier)
    _check_labels(sessions, code_map, Path(codes))
    for doubt in doubts(sessions, code_map):
        logger.warning(doubt)
    counts = []
    with staged(out, replace=False) as folder:
        for _, grouped in groupby(sessions, lambda session: (session.participant, session.day)):
            blocks = list(grouped)
            header = writing.header(blocks, code_map)
            path = write_log(folder, header, list(writing.events(blocks, code_map)))
            if held := header.path(out).is_file():
                _check_same(header.path(out), path, blocks[0])
                path.unlink()
            counts += [_counts(block, not held, code_map) for block in blocks]
    return pd.DataFrame(counts)


def _check_labels(sessions: Sequence[Session], codes: CodeMap, path: Path) -> None:
    """The analysis takes a condition as a plain label, which must stand for it alone."""
    labels: dict[str, str] = {}
    for session in sessions:
        typed = " ".join(str(session.design.get("condition", "")).lower().split())
        if (other := labels.setdefault(tidy_label(typed), typed)) != typed:
            raise InputError(
                f"{session.where}: the conditions {other} and {typed} cannot be told apart. "
                "Make them differ in a letter or digit, within their first 40."
            )
    if cause := Contrast.parse(codes.contrast).lacks([*filter(None, labels), *FREE_LABELS, *RANKS]):
        raise InputError(f"{locate(path, 'contrast')}: {cause}.")


def _check_same(old: Path, new: Path, session: Session) -> None:
    """Only the raw file's name and the software's version may differ."""
    logs = [read_log(path) for path in (old, new)]
    one, other = (log.events.iloc[1:].astype(object) for log in logs)
    said, says = ({**log.header.about, "file": ""} for log in logs)
    if said != says or not one.equals(other):
        raise InputError(
            f"{old} exists, and differs from {session.where}: the file, the map or the release has "
            "changed since. A log is never overwritten, so import everything into a new folder."
        )


def _counts(session: Session, new: bool, codes: CodeMap) -> dict[str, object]:
    meanings = [codes.meanings[event.code] for event in session.events]
    kinds, actions = Counter(own.kind for own in meanings), Counter(own.action for own in meanings)
    return {
        "participant" if codes.human else "animal": session.participant,
        "session": session.day,
        **({"block": session.block} if codes.human else {}),
        "file": session.path.name,
        "new": new,
        "minutes": round(session.duration / MICROSECONDS / 60, 1),
        "ended_by": session.ended_by,
        **{action: actions[action] for action in ACTIONS if len(codes.earns) > 1},
        "presses": kinds["press"],
        **({} if codes.human else {"visits": kinds["visit"]}),
        "rewards": kinds["reward"],
        "ignored": ", ".join(f"{code} ({count})" for code, count in session.ignored),
    }
