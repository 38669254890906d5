"""What each animal did, day by day, and the logs that hold it."""

import json
import logging
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from ...task.errors import InputError
from ...task.log import MICROSECONDS, Event, Header, microseconds, write_log
from ...task.log_reader import finished_blocks
from ..data.operant.codes import EVENTS
from ..data.operant.names import natural_order
from ..data.operant.sessions import MAX_SECONDS
from ..data.participants import MAX_GROUPS, read_participants
from ..data.recordings import runs

PROTOCOL = "operant"
PRESSED, VISITED, REWARDED = range(3)  # also their order at one timestamp
UNGROUPED = "ungrouped"
logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Day:
    """One session. Times are sorted whole microseconds from its start.

    ``levers`` has the log's action for each of ``of(PRESSED)``, and ``outcomes`` its outcome for
    each of ``of(REWARDED)``. ``earns`` has each lever's outcome, or ``None`` if that is unknown.
    A log of the first release has empty levers, the outcome ``food``, and nothing in ``earns``.
    """

    session: str
    duration: int
    times: np.ndarray
    kinds: np.ndarray  # PRESSED, VISITED or REWARDED
    busy: int = 0  # how long a simulated animal makes no choice after an action
    levers: tuple[str, ...] = ()
    outcomes: tuple[str, ...] = ()
    earns: Mapping[str, str | None] = field(default_factory=dict)

    def of(self, kind: int) -> np.ndarray:
        """The times of one kind of event."""
        return self.times[self.kinds == kind]


@dataclass(frozen=True, eq=False)
class Rat:
    """One animal's days in order. The last ``test_days`` of them follow its training."""

    name: str
    group: str
    days: tuple[Day, ...]
    test_days: int = 0

    @property
    def last_training_day(self) -> int:
        """That day's position in ``days``."""
        return len(self.days) - self.test_days - 1


class Colony(list[Rat]):
    """Animals, with ``notes`` on the files, sessions and animals that were left out."""

    notes: tuple[str, ...] = ()


def write_day(folder: Path, header: Header, day: Day) -> Path:
    """Write a day as a log of one block."""
    end = day.duration / MICROSECONDS
    levers, outcomes = iter(day.levers), iter(day.outcomes)
    events = [
        Event(
            1,
            time / MICROSECONDS,
            EVENTS[kind],
            next(levers) if kind == PRESSED else "",
            next(outcomes) if kind == REWARDED else "",
        )
        for time, kind in zip(day.times.tolist(), day.kinds.tolist(), strict=True)
    ]
    start = Event(1, 0.0, "block_start", detail={"duration": end, "earns": day.earns})
    return write_log(
        folder, header, [start, *events, Event(1, end, "block_end"), Event(1, end, "tail_end")]
    )


def read_rats(
    logs: pd.DataFrame, *, participants: str | Path | None = None, test_days: int | None = None
) -> Colony:
    """Split the table from ``read_logs`` into animals.

    Parameters
    ----------
    participants
        A table of groups and exclusions. Without one, groups are those in the raw files.
    test_days
        How many of each animal's last days are tests. By default only simulated tests are.
    """
    found, notes = defaultdict(list), []
    for header, run in runs(logs):
        if header.species != "rat":
            continue
        if finished_blocks(run["block"], run["event"]):
            found[header.participant].append((header, _day(header, run)))
        else:
            notes.append(f"{header.participant}'s {header.session} is left out: it is unfinished.")
    if not found:
        raise InputError(
            "no finished log of a rat. Make logs with vending-analysis import --codes."
        )
    every = (header for own in found.values() for header, _ in own)
    listed, rats = read_participants(participants, found, headers=every), Colony()
    table = listed.set_index("participant")
    for name in sorted(found, key=natural_order):
        if table["exclude"][name]:
            notes.append(f"{name} is excluded: {table['reason'][name] or 'no reason given'}.")
            continue
        ordered = sorted(found[name], key=lambda pair: natural_order(pair[1].session))
        headers, days = zip(*ordered, strict=True)
        tests = sum(bool(h.about.get("test")) for h in headers) if test_days is None else test_days
        if not 0 <= tests < len(days):
            raise InputError(
                f"{name} has {len(days)} days, so {tests} tests leave no training day."
            )
        rats.append(Rat(name, table["group"][name] or UNGROUPED, days, tests))
    if not rats:
        raise InputError(f"{participants}: every animal is excluded.")
    if (groups := len({rat.group for rat in rats})) > MAX_GROUPS:
        raise InputError(
            f"the files name {groups} groups; the limit is {MAX_GROUPS}. "
            "Give the groups in a participants table."
        )
    if test_days and len({len(rat.days) for rat in rats}) > 1:
        first_tests = ", ".join(f"{r.name} {r.days[-test_days].session}" for r in rats)
        notes.append(f"The animals' numbers of days differ. Their tests begin: {first_tests}.")
    for note in notes:
        logger.warning(note)
    rats.notes = (*logs.attrs.get("notes", ()), *listed.attrs["notes"], *notes)
    return rats


def _day(header: Header, run: dict[str, np.ndarray]) -> Day:
    event, where = run["event"], f"{header.participant}, session {header.session}"
    times = np.rint(run["time"] * MICROSECONDS).astype(np.int64)
    times -= times[event == "block_start"][0]
    duration = int(times[event == "block_end"][-1])
    if not 0 <= duration <= microseconds(MAX_SECONDS):
        raise InputError(f"{where}: a day must last from 0 to {MAX_SECONDS / 3600:g} hours.")
    kinds = np.select([event == name for name in EVENTS], list(range(len(EVENTS))), -1)
    kept = np.flatnonzero((kinds >= 0) & (times >= 0) & (times <= duration))
    kept = kept[np.lexsort((kinds[kept], times[kept]))]
    busy = microseconds(header.about.get("action_seconds", 0))
    levers = tuple(run["action"][kept[kinds[kept] == PRESSED]])
    outcomes = tuple(run["outcome"][kept[kinds[kept] == REWARDED]])
    earns = json.loads(run["detail"][event == "block_start"][0]).get("earns", {})
    return Day(header.session, duration, times[kept], kinds[kept], busy, levers, outcomes, earns)
