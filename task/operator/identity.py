"""Refuse names that would split one person or session in two, or join two."""

import os
from pathlib import Path

import psutil

from ..corrections import tidy_group
from ..errors import InputError
from ..folder import CORRECT
from ..log import Header, spelling
from .assignment import cell_of, replacements
from .history import History, PastRun


def check_identity(header: Header, history: History, data: Path) -> None:
    """Refuse a run whose names clash with the folder's, or whose past cannot be known."""
    name, own = header.participant, history.of(header.participant)
    for conflict in history.conflicts:
        if name in conflict.people:
            raise InputError(conflict.message)
    people = {run.header.participant for run in history.runs}
    people |= {folder.name.removeprefix("sub-") for folder in data.glob("sub-*")}
    for what, new, used in (
        ("participant", name, people if not own else set()),
        ("session", header.session, {run.header.session for run in history.runs}),
        ("protocol", header.protocol, {run.header.protocol for run in history.runs}),
    ):
        for old in sorted(used - {new}):
            if spelling(old) == spelling(new):
                raise InputError(
                    f"{what} is {new}, but {data} already has {old}, which differs only in case "
                    f"or leading zeros. Type {old} if that is meant, or choose another name."
                )
    for path, cause in history.unreadable.items():
        if path.name.startswith(f"sub-{name}_"):
            raise InputError(
                f"{cause} Without it, what {name} has done is not known. Put the original back, "
                f"or move the file out of {data} to go on without it."
            )
    for run in own:
        if run.began and run.header.pilot != header.pilot:
            kind = "a pilot: add --pilot" if run.header.pilot else "a real participant, not a pilot"
            raise InputError(f"{name} is {kind}. Anyone else needs a new ID.")
        if not run.ended and _is_running(run):
            raise InputError(f"{name} is being run right now, in another window of the task.")


def check_replacement(header: Header, dropout: str, history: History) -> None:
    """Refuse ``--replaces`` unless the dropout has a cell to give."""
    if not dropout:
        return
    if header.pilot or dropout == header.participant:
        raise InputError(f"--replaces is {dropout}, but a replacement is a new, real participant.")
    if not any(cell_of(run) and not run.header.pilot for run in history.of(dropout)):
        raise InputError(f"--replaces is {dropout}, but nobody with that ID holds a cell.")
    if (other := replacements(history).get(dropout, header.participant)) != header.participant:
        raise InputError(f"--replaces is {dropout}, who has already been replaced by {other}.")


def settle_group(typed: str, participant: str, dropout: str, history: History) -> str:
    """The group in the study's spelling. A participant keeps theirs, and inherits a dropout's."""
    try:
        group = tidy_group(typed)
    except ValueError as error:
        raise InputError(f"group is {typed!r}; {error}.") from None
    group = {g.casefold(): g for g in history.groups.values()}.get(group.casefold(), group)
    for person in (participant, dropout):
        if kept := history.groups.get(person):
            if group not in ("", kept):
                raise InputError(
                    f"group is {group}, but {person} is in {kept}. If that is wrong, use {CORRECT}."
                )
            return kept
    return group


def _is_running(run: PastRun) -> bool:
    """Whether the process that wrote this log is still alive, on this computer."""
    pid, born = run.header.about.get("process", (os.getpid(), 0))
    try:
        process = psutil.Process(pid)
        alive = process.create_time() == born and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
    return bool(alive and pid != os.getpid())
