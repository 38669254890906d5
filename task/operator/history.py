"""Who has done what, from the logs in a data folder."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..damage import faults
from ..folder import Conflict, conflicts, csv_files, read_folder, visit
from ..log import Header
from ..log_reader import Log

Pairs = frozenset[tuple[str, str]]  # of an action and a snack
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class PastRun:
    """What one log says of a participant's progress."""

    path: Path
    header: Header
    snacks: tuple[str, ...]  # the chosen pair, or nothing if the run stopped before the choice
    began: bool  # whether any block began
    finished: frozenset[int]
    faults: Mapping[int, str]  # those finished blocks that are damaged or spoilt
    asked: tuple[tuple[int, str, str], ...]  # the block, action and snack of each rating
    rated: frozenset[int]  # the blocks whose ratings came to their end
    won: Counter[str]
    ended: str  # why, or empty if the run is under way or was killed

    @property
    def false_start(self) -> bool:
        """Whether the run was stopped before its first block."""
        return bool(self.ended) and not self.began

    @property
    def group(self) -> str:
        """The group that the operator entered, if any."""
        return self.header.about.get("group") or ""


@dataclass(frozen=True)
class History:
    """The runs in a data folder, oldest first, and what is wrong with its ``files``."""

    runs: tuple[PastRun, ...]
    files: list[Path]
    unreadable: dict[Path, str]
    conflicts: tuple[Conflict, ...]

    def of(self, participant: str) -> list[PastRun]:
        """One participant's runs."""
        return [run for run in self.runs if run.header.participant == participant]

    @cached_property
    def real(self) -> list[PastRun]:
        """The runs of the study proper: no pilot, simulation or false start."""
        return [
            run
            for run in self.runs
            if not (run.header.pilot or run.header.origin == "simulation" or run.false_start)
        ]

    @cached_property
    def visits(self) -> dict[tuple[str, str, str], list[PastRun]]:
        """The runs of each participant, session and protocol."""
        visits = defaultdict(list)
        for run in sorted(self.runs, key=lambda run: run.header.run):
            visits[visit(run.header)].append(run)
        return dict(sorted(visits.items()))

    @cached_property
    def groups(self) -> dict[str, str]:
        """The group of each participant who has one."""
        return {run.header.participant: run.group for run in self.real if run.group}


def blocks_done(runs: Iterable[PastRun]) -> set[int]:
    """The blocks that any of these runs finished soundly."""
    return {block for run in runs for block in run.finished if block not in run.faults}


def blocks_spoilt(runs: list[PastRun]) -> dict[int, str]:
    """The blocks that were finished, but never soundly, with the fault."""
    done = blocks_done(runs)
    return {block: why for run in runs for block, why in run.faults.items() if block not in done}


def blocks_unrated(runs: Iterable[PastRun]) -> dict[int, Pairs]:
    """The sound blocks of a visit whose ratings were cut off, with the questions answered."""
    unrated: dict[int, Pairs] = {}
    for run in runs:
        if run.header.origin == "task":
            unrated |= dict.fromkeys(sorted(blocks_done([run])), frozenset())
        for block, action, snack in run.asked:
            if block in unrated:
                unrated[block] |= {(action, snack)}
        unrated = {block: pairs for block, pairs in unrated.items() if block not in run.rated}
    return unrated


def snacks_won(runs: Iterable[PastRun]) -> Counter[str]:
    """Every snack that appeared in these runs, unfinished blocks included."""
    return sum((run.won for run in runs), Counter())


def read_history(data: Path) -> History:
    """Read every log under ``data``. Copies count once, and other files are passed over."""
    files = csv_files(data)
    folder = read_folder(files)
    for cause in folder.unreadable.values():
        logger.warning("Left out: %s", cause)
    logs = [log for log in folder.logs if log.header.species == "human"]
    return History(tuple(map(_past_run, logs)), files, folder.unreadable, tuple(conflicts(logs)))


def _past_run(log: Log) -> PastRun:
    assigned = [detail.get("snacks") or () for _, detail in log.details("assignment")]
    return PastRun(
        log.path,
        log.header,
        snacks=tuple(assigned[-1]) if assigned else (),
        began=bool(log.column("block", "block_start")),
        finished=frozenset(log.finished),
        faults=faults(log),
        asked=tuple(log.rows("rating", "block", "action", "outcome")),
        rated=frozenset(log.column("block", "rating_end", "asked_again")),
        won=Counter(log.column("outcome", "outcome")),
        ended="".join(log.column("note", "run_end")[-1:]),
    )
