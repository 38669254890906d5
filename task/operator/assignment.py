"""Give each participant a cell of the counterbalancing and their snacks, and keep them."""

from collections.abc import Sequence

from ..counterbalancing import Cell, cells
from ..design import differences, recorded_design
from ..errors import InputError
from ..protocol import Protocol
from .history import History, PastRun


def kept_snacks(own: Sequence[PastRun], protocol: Protocol) -> tuple[str, ...] | None:
    """The snacks that a participant already has, if this protocol offers them, and as many."""
    settings = protocol.settings
    for run in own:
        if len(run.snacks) == settings.outcomes and set(run.snacks) <= set(settings.snacks):
            return run.snacks
    return None


def cell_of(run: PastRun) -> Cell | None:
    """The cell in which a run took place. Imported logs have none."""
    cell = run.header.about.get("cell")
    return Cell(**cell) if cell else None


def replacements(history: History) -> dict[str, str]:
    """Each dropout's replacement."""
    return {
        dropout: run.header.participant
        for run in history.real
        if (dropout := run.header.about.get("replaces"))
    }


def holders(history: History, protocol: Protocol | None = None) -> dict[str, Cell]:
    """Who holds which cell of a design, or of any. Pilots and replaced dropouts hold none."""
    replaced, design = replacements(history), protocol.design if protocol else {}
    return {
        run.header.participant: cell
        for run in history.real
        if (protocol is None or run.header.protocol == protocol.name)
        and not (
            run.header.participant in replaced or differences(recorded_design(run.header), design)
        )
        and (cell := cell_of(run))
    }


def choose_cell(
    history: History, protocol: Protocol, participant: str, replaces: str, group: str
) -> Cell:
    """The emptiest cell that agrees with the participant's own runs, and then the dropout's.

    It is the emptiest in the participant's group and, among equals, in the whole study.
    """
    options = cells(protocol)
    for person in _lineage(history, participant, replaces):
        latest_first = reversed(history.of(person))
        for run in sorted(latest_first, key=lambda run: run.header.protocol != protocol.name):
            if not run.false_start:
                options = [cell for cell in options if _agrees(cell, run, protocol)] or options

    held = {} if protocol.settings.practice else holders(history, protocol)
    anywhere = holders(history)

    def in_group(people: dict[str, Cell]) -> list[Cell]:
        return [cell for name, cell in people.items() if history.groups.get(name, "") == group]

    def crowding(cell: Cell) -> list[int]:
        everyone = (in_group(held), list(held.values()))
        sides = (in_group(anywhere), anywhere.values())
        return [
            *(count for taken in everyone for count in _shared(cell, taken)),
            *(sum(other.swapped == cell.swapped for other in taken) for taken in sides),
        ]

    return min(options, key=crowding)


def _shared(cell: Cell, taken: list[Cell]) -> tuple[int, ...]:
    """How many hold this cell, and how many share each of its factors."""
    factors = (
        sum(vars(other)[name] == value for other in taken) for name, value in vars(cell).items()
    )
    return taken.count(cell), *factors


def cell_by_hand(own: Sequence[PastRun], protocol: Protocol, number: int) -> Cell:
    """The cell with this number, unless it would move a participant's snacks to other sides."""
    options = cells(protocol)
    if not 1 <= number <= len(options):
        raise InputError(f"--cell is {number}; {protocol.name} has cells 1 to {len(options)}.")
    for run in own:
        if run.began and (before := cell_of(run)) and _has_sides(run, protocol):
            allowed = [i for i, cell in enumerate(options, 1) if cell.swapped == before.swapped]
            if number not in allowed:
                raise InputError(
                    f"--cell is {number}, which would swap the sides that "
                    f"{run.header.participant} had in {run.header.protocol}. "
                    f"These cells keep them: {', '.join(map(str, allowed))}."
                )
    return options[number - 1]


def _lineage(history: History, participant: str, replaces: str) -> list[str]:
    """The participant, the dropout whom they replace, that one's dropout, and so on."""
    dropouts = {new: old for old, new in replacements(history).items()}
    people = [participant]
    dropout = replaces or dropouts.get(participant)
    while dropout and dropout not in people:
        people.append(dropout)
        dropout = dropouts.get(dropout)
    return people


def _agrees(cell: Cell, run: PastRun, protocol: Protocol) -> bool:
    """Sides carry over from any run, and the first degraded action from any real two-action run."""
    before, header = cell_of(run), run.header
    if before is None:
        return True
    if header.protocol == protocol.name and before in cells(protocol):
        return cell == before
    both_degrade = protocol.settings.actions == header.about["design"]["actions"] == 2
    if both_degrade and not header.practice and cell.first_degraded != before.first_degraded:
        return False
    return cell.swapped == before.swapped or not _has_sides(run, protocol)


def _has_sides(run: PastRun, protocol: Protocol) -> bool:
    """With a lone outcome, in either, there are no sides to keep."""
    return len(run.snacks) != 1 and protocol.settings.outcomes > 1
