"""Who has done what, the balance of cells, and the snacks owed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from ..flow.plan import describe_length
from ..hardware.rig import Rig
from ..protocol import BlockRow, Protocol, cells
from .assignment import holders, replacements
from .history import History, PastRun, blocks_done, snacks_won


def status(history: History) -> str:
    """The state of a study, as text."""
    sections = {"Runs": _runs(history), "Cells": _cells(history), "Snacks owed": _owed(history)}
    return "\n\n".join(f"{title}\n{_table(rows)}" for title, rows in sections.items() if rows[1:])


def describe_protocol(protocol: Protocol, rig: Rig) -> str:
    """A protocol's blocks, cells and length, as text."""
    blocks = [("block", *BlockRow.model_fields)] + [
        (
            number,
            f"{row.duration:g}",
            row.p_earn,
            row.p_free,
            row.free_snack.upper(),
            "yes" if row.signalled else "no",
        )
        for number, row in enumerate(protocol.blocks, 1)
    ]
    places = [("cell", "left earns", "snack A is earned by", "p_free by block")] + [
        (
            number,
            "second snack" if cell.swapped else "first snack",
            cell.first_degraded,
            " ".join(f"{protocol.orders[cell.order - 1][row.p_free]:g}" for row in protocol.blocks),
        )
        for number, cell in enumerate(cells(protocol), 1)
    ]
    length = describe_length(protocol, rig, tuple(range(1, len(protocol.blocks) + 1)))
    return f"Blocks\n{_table(blocks)}\n\nCells\n{_table(places)}\n\n{length}"


def _table(rows: Sequence[Sequence[object]]) -> str:
    """Rows in aligned columns."""
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, map(str, row), widths)) for row in rows)
    return "\n".join(f"  {line}".rstrip() for line in lines)


def list_snacks(won: Mapping[str, int]) -> str:
    """``3 crackers, 5 sweets``."""
    return ", ".join(f"{count} {snack}" for snack, count in sorted(won.items())) or "none"


def _runs(history: History) -> list[Sequence[object]]:
    replaced = replacements(history)
    rows: list[Sequence[object]] = [
        ("participant", "session", "protocol", "cell", "blocks", "state", "last started", "")
    ]
    for (participant, session, protocol), runs in history.visits().items():
        header, done = runs[-1].header, len(blocks_done(runs))
        state = "finished" if done >= header.blocks else "unfinished"
        no_cell = header.pilot or header.practice or all(run.false_start for run in runs)
        cell = "" if no_cell else header.about.get("cell_number", "")
        remarks = ", ".join(_remarks(runs, replaced.get(participant)))
        blocks = f"{done} of {header.blocks}"
        rows.append(
            (participant, session, protocol, cell, blocks, state, header.started[:10], remarks)
        )
    return rows


def _remarks(runs: Sequence[PastRun], replacement: str | None) -> Iterable[str]:
    header = runs[-1].header
    if header.pilot:
        yield "rehearsal" if header.about.get("rehearsal") else "pilot"
    if len(runs) > 1:
        yield f"{len(runs)} logs"
    if replacement:
        yield f"replaced by {replacement}"


def _cells(history: History) -> list[Sequence[object]]:
    """For each protocol, those who hold each cell, and how many of them have finished."""
    sizes, started, finished = {}, Counter[tuple[str, int]](), Counter[tuple[str, int]]()
    held = {name: holders(history, name) for name in {r.header.protocol for r in history.runs}}
    counted = set()
    for (participant, _, protocol), runs in history.visits().items():
        header = runs[-1].header
        if participant in held[protocol] and not header.practice and "cells" in header.about:
            sizes[protocol] = header.about["cells"]
            if (participant, protocol) not in counted:
                counted.add((participant, protocol))
                cell = (protocol, header.about["cell_number"])
                started[cell] += 1
                finished[cell] += len(blocks_done(runs)) >= header.blocks
    rows: list[Sequence[object]] = [("protocol", "cell", "started", "finished")]
    for protocol, size in sorted(sizes.items()):
        places = [(protocol, number) for number in range(1, size + 1)]
        rows += [(*cell, started[cell], finished[cell]) for cell in places]
    return rows


def _owed(history: History) -> list[Sequence[object]]:
    visits = defaultdict(list)
    for run in history.runs:
        if not run.header.about.get("rehearsal"):
            visits[run.header.participant, run.header.session].append(run)
    rows = [(*visit, list_snacks(snacks_won(runs))) for visit, runs in sorted(visits.items())]
    return [("participant", "session", "snacks"), *rows]
