"""Who has done what, the balance of cells, and what is owed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from ..design import name_designs
from ..flow.amounts import Currency
from ..folder import CORRECT, lookalikes, visit
from ..log import Header
from .assignment import cell_of, replacements
from .history import History, PastRun, blocks_done, blocks_spoilt, blocks_unrated, snacks_won

Visits = list[tuple[str, list[PastRun]]]  # each with the name of its design


def status(history: History) -> str:
    """The state of a study, as text."""
    visits, changes = _visits(history)
    tables = {
        "Runs": _runs(history, visits),
        "Cells": _cells(history, visits),
        "Snacks owed": _snacks_owed(history),
        "Money owed": _money_owed(history),
    }
    sections = [f"{title}\n{table(rows)}" for title, rows in tables.items() if rows[1:]]
    checks = [*(conflict.message for conflict in history.conflicts), *changes, *_oddities(history)]
    return "\n\n".join(filter(None, [*sections, "\n".join(f"CHECK: {line}" for line in checks)]))


def table(rows: Sequence[Sequence[object]]) -> str:
    """Rows in aligned columns."""
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, map(str, row), widths)) for row in rows)
    return "\n".join(f"  {line}".rstrip() for line in lines)


def list_snacks(won: Mapping[str, int]) -> str:
    """``3 crackers, 5 sweets``."""
    return ", ".join(f"{count} {snack}" for snack, count in sorted(won.items())) or "none"


def _visits(history: History) -> tuple[Visits, list[str]]:
    """The visits, and any changes of design. Two people under one ID get a row for each log."""
    firsts: dict[tuple[str, str, str], Header] = {}
    for run in history.real:
        if run.finished or not run.ended:
            firsts.setdefault(visit(run.header), run.header)
    names, changes = name_designs(list(firsts.values()))
    designs, visits = dict(zip(firsts, names, strict=True)), []
    for key, runs in history.visits.items():
        shared = len({run.header.run for run in runs}) < len(runs)
        for own in [[run] for run in runs] if shared else [runs]:
            visits.append((designs.get(key, key[2]), own))
    return visits, [f"{change}. That design is {name}." for name, change in changes.items()]


def _cell(runs: Sequence[PastRun]) -> int | None:
    """The number of the cell that a visit took, if it took one."""
    taken = [run.header for run in runs if not run.false_start]
    if not taken or taken[-1].pilot or taken[-1].practice:
        return None
    return taken[-1].about.get("cell_number")


def _finished(runs: Sequence[PastRun]) -> bool:
    return len(blocks_done(runs)) >= runs[-1].header.blocks and not runs[-1].phases_left


def _runs(history: History, visits: Visits) -> list[Sequence[object]]:
    replaced = replacements(history)
    rows: list[Sequence[object]] = [
        (
            "participant",
            "group",
            "session",
            "protocol",
            "cell",
            "blocks",
            "state",
            "last started",
            "",
        )
    ]
    for design, runs in visits:
        header = runs[-1].header
        name, blocks = header.participant, f"{len(blocks_done(runs))} of {header.blocks}"
        who = (name, history.groups.get(name, ""), header.session, design)
        state = "finished" if _finished(runs) else "unfinished"
        remarks = ", ".join(_remarks(runs, replaced.get(name)))
        rows.append((*who, _cell(runs) or "", blocks, state, header.started[:10], remarks))
    return _without_groups(rows, history)


def _remarks(runs: list[PastRun], replacement: str | None) -> Iterable[str]:
    header = runs[-1].header
    if header.pilot:
        yield "rehearsal" if header.about.get("rehearsal") else "pilot"
    if header.origin == "simulation":
        yield "simulated"
    if len(runs) > 1:
        yield f"{len(runs)} logs"
    if any("corrected" in run.header.about for run in runs):
        yield "corrected"
    yield from (f"block {block} {why}" for block, why in blocks_spoilt(runs).items())
    yield from (f"block {block}'s ratings cut off" for block in blocks_unrated(runs))
    if len(blocks_done(runs)) >= header.blocks:
        yield from (f"phase {phase} still to do" for phase in runs[-1].phases_left)
    if replacement:
        yield f"replaced by {replacement}"


def _cells(history: History, visits: Visits) -> list[Sequence[object]]:
    """For each design and group, those who hold each cell, and how many of them have finished."""
    replaced, sizes = replacements(history), {}
    started, finished = (defaultdict[tuple[str, str, int], set[str]](set) for _ in range(2))
    for design, runs in visits:
        name = runs[-1].header.participant
        if (cell := _cell(runs)) and name not in replaced:
            group = history.groups.get(name, "")
            sizes[design, group] = runs[-1].header.about["cells"]
            started[design, group, cell].add(name)
            finished[design, group, cell].update([name] * _finished(runs))
    places = [(*key, cell) for key, size in sorted(sizes.items()) for cell in range(1, size + 1)]
    rows: list[Sequence[object]] = [("protocol", "group", "cell", "started", "finished")]
    rows += [(*place, len(started[place]), len(finished[place])) for place in places]
    return _without_groups(rows, history)


def _without_groups(rows: list[Sequence[object]], history: History) -> list[Sequence[object]]:
    """The second column, which is the group, goes unless the study has groups."""
    return rows if history.groups else [(row[0], *row[2:]) for row in rows]


def _oddities(history: History) -> Iterable[str]:
    """Signs of one person under two IDs, or of two under one."""
    for first, second in lookalikes(run.header for run in history.real):
        yield f"{first} and {second} look alike. If they are one person, use {CORRECT}."
    sides = defaultdict(set)
    for run in history.real:
        if run.began and (cell := cell_of(run)):
            offered = (*run.header.about["design"]["snacks"], len(run.snacks))
            sides[run.header.participant, offered].add((run.snacks, cell.swapped))
    for (name, _), had in sides.items():
        if len(had) > 1:
            yield f"{name} had different snacks or sides in different runs. Is this one person?"


def _snacks_owed(history: History) -> list[Sequence[object]]:
    visits = defaultdict(list)
    for run in history.runs:
        if not run.header.about.get("rehearsal") and (
            run.won or "currency" not in run.header.about
        ):
            visits[run.header.participant, run.header.session].append(run)
    rows = [(*visit, list_snacks(snacks_won(runs))) for visit, runs in sorted(visits.items())]
    return [("participant", "session", "snacks"), *rows]


def _money_owed(history: History) -> list[Sequence[object]]:
    rows: list[Sequence[object]] = [("participant", "session", "protocol", "money")]
    for key, runs in history.visits.items():
        about = runs[-1].header.about
        if "currency" in about and not about.get("rehearsal"):
            rows.append((*key, Currency(**about["currency"]).payable(sum(r.balance for r in runs))))
    return rows
