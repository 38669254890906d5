"""Give each participant a cell of the counterbalancing and a pair of snacks, and keep them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations

from ..errors import InputError
from ..protocol import Cell, Protocol, cells
from .history import History, PastRun


def closest_snacks(liking: Mapping[str, int]) -> tuple[str, str]:
    """The two snacks that were rated most alike. A tie goes to the better-liked pair."""
    return min(
        combinations(liking, 2),
        key=lambda pair: (
            abs(liking[pair[0]] - liking[pair[1]]),
            -liking[pair[0]] - liking[pair[1]],
        ),
    )


def kept_snacks(own: Sequence[PastRun], protocol: Protocol) -> tuple[str, str] | None:
    """The pair that a participant already has, if this protocol offers it."""
    for run in own:
        if run.snacks and set(run.snacks) <= set(protocol.settings.snacks):
            return run.snacks[0], run.snacks[1]
    return None


def cell_of(run: PastRun) -> Cell | None:
    """The cell in which a run took place. Imported logs have none."""
    cell = run.header.about.get("cell")
    return Cell(**cell) if cell else None


def replacements(history: History) -> dict[str, str]:
    """Each dropout's replacement."""
    return {
        dropout: run.header.participant
        for run in history.runs
        if (dropout := run.header.about.get("replaces")) and not run.false_start
    }


def holders(history: History, protocol: str | None = None) -> dict[str, Cell]:
    """Who holds which cell of a protocol, or of any. Pilots and replaced dropouts hold none."""
    replaced = replacements(history)
    return {
        run.header.participant: cell
        for run in history.runs
        if protocol in (None, run.header.protocol)
        and not (run.header.pilot or run.false_start or run.header.participant in replaced)
        and (cell := cell_of(run))
    }


def choose_cell(history: History, protocol: Protocol, participant: str, replaces: str) -> Cell:
    """The emptiest cell that agrees with the participant's own runs, and then the dropout's."""
    options = cells(protocol)
    for person in _lineage(history, participant, replaces):
        latest_first = reversed(history.of(person))
        for run in sorted(latest_first, key=lambda run: run.header.protocol != protocol.name):
            if not run.false_start:
                options = [cell for cell in options if _agrees(cell, run, protocol)] or options

    taken = [] if protocol.settings.practice else list(holders(history, protocol.name).values())
    sides = Counter(cell.swapped for cell in holders(history).values())
    return min(
        options,
        key=lambda cell: (
            taken.count(cell),
            sum(other.swapped == cell.swapped for other in taken),
            sum(other.first_degraded == cell.first_degraded for other in taken),
            sum(other.order == cell.order for other in taken),
            sides[cell.swapped],
        ),
    )


def cell_by_hand(own: Sequence[PastRun], protocol: Protocol, number: int) -> Cell:
    """The cell with this number, unless it would move a participant's snacks to other sides."""
    options = cells(protocol)
    if not 1 <= number <= len(options):
        raise InputError(f"--cell is {number}; {protocol.name} has cells 1 to {len(options)}.")
    for run in own:
        if run.began and (before := cell_of(run)):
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
    if header.protocol == protocol.name:
        return cell == before
    both_degrade = protocol.settings.actions == header.about["design"]["actions"] == 2
    if both_degrade and not header.practice and cell.first_degraded != before.first_degraded:
        return False
    return cell.swapped == before.swapped
