"""Sessions as logs: one for an animal's day, or for a person's blocks in one session."""

from collections.abc import Iterator
from typing import Any

from ....task.errors import InputError
from ....task.log import MICROSECONDS, Event, Header
from ....task.protocol import MAX_BLOCKS
from .codes import EVENTS, UNSIDED, CodeMap
from .sessions import Session

BETWEEN_BLOCKS = 10 * MICROSECONDS  # on the log's clock; the real pauses are not known


def header(blocks: list[Session], codes: CodeMap) -> Header:
    """What the log of these blocks says of itself."""
    first, last = blocks[0], blocks[-1]
    if last.block > MAX_BLOCKS:
        raise InputError(f"{last.where}: block is {last.block}; the limit is {MAX_BLOCKS}.")
    grouped = next((block for block in blocks if block.group), first)
    for block in blocks:
        if block.group not in ("", grouped.group):
            raise InputError(f"{grouped.where} and {block.where} give one person two groups.")
    about: dict[str, Any] = {"file": first.path.name, "group": grouped.group}
    about |= {"rating_scale": codes.rating_scale} if codes.human else {"program": first.program}
    about |= {"contrast": codes.contrast} if codes.contrast else {}
    return Header(
        first.participant,
        codes.protocol,
        first.day,
        origin="import",
        species=codes.species,
        blocks=len(blocks),
        started=first.started.isoformat() if first.started else "",
        about=about,
    )


def events(blocks: list[Session], codes: CodeMap) -> Iterator[Event]:
    """The log's rows, with the blocks end to end on one clock."""
    start = 0
    for block in blocks:
        number, end = block.block, start + block.duration
        tail = max(end, start + block.events[-1].time if block.events else 0)
        rows = list(_rows(block, start, codes))
        yield Event(number, start / MICROSECONDS, "block_start", detail=_detail(block, rows, codes))
        yield from rows
        yield Event(number, end / MICROSECONDS, "block_end")
        yield Event(number, tail / MICROSECONDS, "tail_end")
        for action, outcome in codes.earns.items():
            if (value := block.design.get(f"rating_{action}")) is not None:
                yield Event(number, tail / MICROSECONDS, "rating", action, outcome or "", "", value)
        start = tail + BETWEEN_BLOCKS


def _rows(block: Session, start: int, codes: CodeMap) -> Iterator[Event]:
    pooled = len(codes.press.get(UNSIDED, ())) > 2
    for time, kind, code, source in block.events:
        meaning = codes.meanings[code]
        action, source, press = meaning.action, source or meaning.source, meaning.kind == "press"
        earners = [own for own, outcome in codes.earns.items() if outcome == meaning.outcome]
        if source == "earned" and len(earners) == 1:
            (action,) = earners
        yield Event(
            block.block,
            (start + time) / MICROSECONDS,
            EVENTS[kind],
            action,
            meaning.outcome,
            source,
            note="tail" if press and codes.human and time >= block.duration else "",
            detail={"code": code} if press and pooled else None,
        )


def _detail(block: Session, rows: list[Event], codes: CodeMap) -> dict[str, Any]:
    """A block's conditions, with ``None`` for a probability that the lab does not give."""
    seconds, design = block.duration / MICROSECONDS, block.design
    if not codes.human:
        return {"duration": seconds, "earns": codes.earns}
    each = {a: design.get(f"p_earn_{a}", design.get("p_earn")) for a in codes.earns}
    named = design.get("free_outcome")
    free = [named] if named else _free_outcomes(rows, codes, design.get("p_free") is not None)
    detail = {
        "duration": seconds,
        "bin": codes.bin,
        "earns": codes.earns,
        "p_earn": next(iter(each.values())) if len(set(each.values())) == 1 else None,
        "p_free": design.get("p_free"),
        "free_snack": free[0] if len(free) == 1 else "",
        "signalled": False,
    }
    if any(f"p_earn_{action}" in design for action in each):
        detail["p_earn_by_action"] = each
    if free[1:]:
        detail["p_free_by_outcome"] = dict.fromkeys(free)
    if "condition" in design:
        detail["label"] = design["condition"]
    return detail


def _free_outcomes(rows: list[Event], codes: CodeMap, has_chance: bool) -> list[str]:
    """The outcomes that came for free in a block, or the only one that its ``p_free`` can mean."""
    seen, possible = {r.outcome for r in rows if r.source == "free"}, set(codes.outcomes.values())
    return sorted(seen or (possible if has_chance and len(possible) == 1 else ()))
