"""What may be a slip, though it may also be meant: the operator is asked before the run."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..design import differences, recorded_design
from ..log import Header, likeness
from .history import History, PastRun

_BUTTONS = ("left", "right", "trigger", "box_port")


class Doubt(NamedTuple):
    """A fact, and the question that it raises. A ``grave`` one stops a run with nobody to ask."""

    fact: str
    question: str
    grave: bool = False


def doubts(header: Header, history: History, begun: Sequence[PastRun]) -> Iterator[Doubt]:
    """Compare a new run's header with the study so far, or with its visit's ``begun`` runs."""
    if begun:
        yield from _about_the_rig(header, begun[-1].header)
    elif not header.pilot and history.real:
        yield from _about_the_visit(header, history)
        yield from _about_the_group(header, history)
        yield from _about_the_design(header, history)


def lookalike(participant: str, history: History) -> str | None:
    """For an ID that is new to the study, someone else's that is easily typed for it."""
    people = dict.fromkeys(run.header.participant for run in history.real)
    if participant in people:
        return None
    return next((name for name in people if likeness(name) == likeness(participant)), None)


def name_visit(header: Header) -> str:
    """``exp1 in session drug``."""
    return header.protocol + (f" in session {header.session}" if header.session else "")


def _about_the_rig(header: Header, last: Header) -> Iterator[Doubt]:
    old, new = last.about.get("rig") or {}, header.about["rig"]
    if changed := [name for name in _BUTTONS if old.get(name, new[name]) != new[name]]:
        was = ", ".join(f"{name} was {old[name] or 'none'}" for name in changed)
        rig = f"the rig {name}" if (name := last.about.get("rig_name")) else "another rig"
        yield Doubt(
            f"{header.participant} began on {rig} ({was}), and this is {header.about['rig_name']}.",
            "Have they really moved to these buttons?",
            grave=True,
        )


def _about_the_visit(header: Header, history: History) -> Iterator[Doubt]:
    """A mistyped ID in a follow-up looks like a newcomer who skips the first visit."""
    name, firsts = header.participant, dict[str, Header]()
    for run in history.real:
        if not run.header.practice:
            firsts.setdefault(run.header.participant, run.header)
    usual = sorted({name_visit(first) for first in firsts.values()})
    sessions = sorted({run.header.session for run in history.real if not run.header.practice})
    if other := lookalike(name, history):
        yield Doubt(f"{name} is a new ID, and looks like {other}.", "Is this a new person?", True)
    elif header.practice or not firsts:
        return
    elif name not in firsts and name_visit(header) not in usual:
        yield Doubt(
            f"{name} has done nothing yet, and everyone else began with {' or '.join(usual[:5])}.",
            f"Is this a new person, who begins with {name_visit(header)}?",
        )
    elif header.session not in sessions:
        known = ", ".join(session or "(none)" for session in sessions[:8])
        yield Doubt(
            f"Nobody has had the session {header.session or '(none)'} yet, only {known}.",
            "Is it a new session?",
        )


def _about_the_group(header: Header, history: History) -> Iterator[Doubt]:
    group, known = header.about["group"], sorted(set(history.groups.values()))
    if known and group not in known:
        yield Doubt(
            f"{header.participant} has {f'the group {group}' if group else 'no group'}, "
            f"and the groups so far are {', '.join(known)}.",
            "Is that meant?",
        )


def _about_the_design(header: Header, history: History) -> Iterator[Doubt]:
    same_name = (run for run in reversed(history.real) if run.header.protocol == header.protocol)
    if (last := next((run.header for run in same_name), None)) is None:
        return
    since = f"{header.protocol} has changed since {last.participant} did it"
    if changes := differences(recorded_design(last), recorded_design(header)):
        yield Doubt(
            f"{since}: {'; '.join(changes)}. The analysis will keep the designs apart.",
            "Run the changed design?",
        )
    elif last.about.get("materials", header.about["materials"]) != header.about["materials"]:
        yield Doubt(f"{since}: its text or pictures differ.", "Run it with the new ones?")
