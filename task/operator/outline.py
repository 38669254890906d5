"""A protocol's phases, blocks, cells and length, for the person who wrote it."""

from collections.abc import Iterator, Sequence

from ..block_table import BlockRow
from ..counterbalancing import Cell, cells, play_order
from ..flow.plan import describe_length
from ..flow.ratings import least_seconds
from ..hardware.rig import Rig
from ..protocol import Protocol
from ..timetable import Timetable, timetable
from .status import table

HURRIED_SECONDS = 3.5
Rows = Iterator[Sequence[object]]


def describe_protocol(protocol: Protocol, rig: Rig) -> str:
    """As text. Refuses a protocol that cannot run on this rig."""
    steps = timetable(protocol, scanner=bool(rig.trigger), timed=rig.timed)
    tables = {"Phases": _phases(protocol, steps, rig), "Blocks": _blocks(protocol)}
    tables["Cells"] = _cells(protocol)
    sections = (f"{title}\n{table(list(rows))}" for title, rows in tables.items())
    each = least_seconds(protocol)
    hurry = f"CHECK: a rating has only {each:.1f} s. Raise rating_seconds, or ask fewer."
    hurried = rig.timed and each < HURRIED_SECONDS
    return "\n\n".join([*sections, *[hurry] * hurried, describe_length(steps, rig)])


def _phases(protocol: Protocol, steps: Timetable, rig: Rig) -> Rows:
    settings, during = protocol.settings, "in the scan" if rig.trigger else ""
    parts = zip(steps, ("before the scan", during, "after the scan"), strict=True)
    found = {step.phase: (step, when) for part, when in parts for step in part}
    baseline = [step.seconds for step in steps.clocked if step.kind == "baseline"]
    yield "phase", "what", "seconds", ""
    for number, phase in enumerate(protocol.phases, 1):
        if baseline and phase.kind in ("blocks", "rest"):
            yield "", "baseline", f"{baseline.pop():g}", during
        if rows := phase.rows(len(protocol.blocks)):
            seconds = sum(protocol.blocks[row].duration for row in rows)
            what = f"blocks {rows.start + 1}-{rows.stop}, {phase.order or settings.order}"
            yield number, what, f"{seconds:g} of play", during
            continue
        step, when = found[number]
        timed = rig.timed and (step.kind == "rating" or step in steps.clocked)
        length = f"{phase.rest or step.seconds:g}" + f" +/- {phase.jitter:g}" * bool(phase.jitter)
        paced = step.kind in ("instructions", "quiz", "rating") and not timed
        what = f"{step.kind} {step.name}"
        yield number, what, "self-paced" if paced else length, when * bool(rig.trigger)


def _blocks(protocol: Protocol) -> Rows:
    rows = [row.model_dump() for row in protocol.blocks]
    used = {name for row in protocol.blocks for name in row.model_fields_set}
    columns = [name for name in BlockRow.model_fields if name in used]
    yield "block", *columns
    for number, row in enumerate(rows, 1):
        yield number, *(_written(name, row[name]) for name in columns)


def _written(column: str, cell: object) -> str:
    """A cell as the table could hold it."""
    match cell:
        case bool():
            return "yes" if cell else "no"
        case float():
            return f"{cell:g}"
        case tuple() if column == "cues":
            return " ".join(f"{'+'.join(lit)}:{letter.upper()}".rstrip(":") for lit, letter in cell)
        case tuple():
            return " ".join(cell).upper()
        case str():
            return cell.upper() if len(cell) == 1 and not column.startswith("label") else cell
    return ""


def _cells(protocol: Protocol) -> Rows:
    settings = protocol.settings
    order = "p_free by block" if settings.counterbalance_p_free else "order of blocks"
    yield "cell", "left earns", "snack A is earned by", order
    for number, cell in enumerate(cells(protocol), 1):
        snack = "second snack" if cell.swapped else "first snack"
        yield number, snack, cell.first_degraded, " ".join(_order(protocol, cell))


def _order(protocol: Protocol, cell: Cell) -> Iterator[str]:
    if protocol.settings.counterbalance_p_free:
        yield from (f"{protocol.orders[cell.order - 1][row.p_free]:g}" for row in protocol.blocks)
        return
    for phase, rounds in zip(protocol.phases, play_order(protocol, cell, 0), strict=True):
        if rounds and (phase.order or protocol.settings.order) == "shuffled":
            yield "(shuffled)"
        else:
            yield from (str(row + 1) for rows in rounds for row in rows)
