"""What may be right in an import, but only the lab can tell. Each doubt is a warning."""

from collections import defaultdict
from collections.abc import Iterator

from ....task.log import MICROSECONDS
from .codes import KINDS, UNSIDED, CodeMap
from .sessions import HEADER, LAST_EVENT, Session

ENOUGH = 10  # events, for a pattern in them to be no chance
MINUTE = 60 * MICROSECONDS


def doubts(sessions: list[Session], codes: CodeMap) -> Iterator[str]:
    """Each doubt about the sessions that are imported."""
    yield from _about_codes(sessions, codes)
    yield from _about_ends(sessions)
    yield from _about_events(sessions)
    yield from _about_gaps(sessions, codes)


def _about_codes(sessions: list[Session], codes: CodeMap) -> Iterator[str]:
    plain, cure = codes.press.get(UNSIDED, ()), "press: {left: [...], right: [...]} in the map"
    if len(plain) == 2:
        sides = " and ".join(f"{code} as {action}" for code, action in codes.levers.items())
        yield f"The press codes count as two levers, {sides}. If that is wrong, put {cure}."
    elif len(plain) > 2:
        yield f"The press codes {', '.join(plain)} are pooled as one lever. For two, put {cure}."
    for program in sorted(codes.length.keys() - {UNSIDED, *(s.program.lower() for s in sessions)}):
        yield f"The map has a length for {program}, which is no session's program."
    reach = defaultdict(list)  # how far into its session each event came
    for session in sessions:
        for event in session.events:
            reach[event.code].append(event.time / max(session.duration, 1))
    for code, meaning in codes.meanings.items():
        if meaning.kind in KINDS and not reach[code]:
            yield f"The {meaning.kind} code {code} is in no file."
        elif len(reach[code]) >= ENOUGH and max(reach[code]) < 1 / 4:
            yield (
                f"The {meaning.kind} code {code} never comes after a session's first quarter. "
                "Check the tick, and that all codes share it."
            )


def _about_ends(sessions: list[Session]) -> Iterator[str]:
    if cut := [session for session in sessions if session.ended_by == LAST_EVENT]:
        yield (
            f"Sessions that end at their last event: {len(cut)}, the first at {cut[0].where}. "
            "That hides a pause at the end, so give their length in the map."
        )
    quiet = defaultdict(list)
    for session in sessions:
        if session.ended_by == HEADER and session.events:
            rest = session.duration - session.events[-1].time
            quiet[session.program].append(rest)
            if rest > session.duration / 2:
                yield (
                    f"{session.where}: the last {rest / MINUTE:.1f} min hold no event, and count. "
                    "If the box was left running, give the session's length in the map."
                )
        elif session.events and session.events[-1].time > session.duration:
            yield f"{session.where}: events just after the block's end are kept in its tail."
    for program, rests in quiet.items():
        if len(rests) > 2 and min(rests) > MINUTE:
            yield (
                f"Every session of {program} is quiet for {min(rests) / MINUTE:.1f} min or more "
                "before its header's end. If it was over by then, give its length in the map."
            )


def _about_events(sessions: list[Session]) -> Iterator[str]:
    first, times = dict[object, Session](), defaultdict[object, list[int]](list)
    for session in sessions:
        times[session.path] += [event.time for event in session.events]
        twin = first.setdefault(session.events, session)
        if twin is not session and any(KINDS[event.kind] != "reward" for event in session.events):
            yield f"{twin.where} and {session.where} hold the very same events."
    for path, own in times.items():
        if len(own) > ENOUGH and not any(time % MICROSECONDS for time in own):
            yield (
                f"{path}: every time is a whole second. If a spreadsheet rounded them, use the "
                "original file."
            )


def _about_gaps(sessions: list[Session], codes: CodeMap) -> Iterator[str]:
    """A table has no row for a session in which nothing happened, unless the lab adds one."""
    held = defaultdict(set)
    for session in sessions:
        if codes.human:
            held[session.participant, session.day].add(f"block {session.block}")
        elif not session.started:
            held[session.participant, ""].add(session.day)
    for (name, visit), own in held.items():
        if lacking := set().union(*(held[key] for key in held if key[1] == visit)) - own:
            yield (
                f"{f'{name} {visit}'.strip()} has no rows for {', '.join(sorted(lacking))}. If it "
                "took place with no event, add a row for it with an empty time and event."
            )
