"""Who has done what, from the logs in a data folder."""

import json
import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..damage import faults
from ..flow.plan import SHOWN, Topic
from ..folder import Conflict, conflicts, csv_files, read_folder, visit
from ..log import Header
from ..log_reader import Log
from ..money import balance

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class PastRun:
    """What one log says of a participant's progress."""

    path: Path
    header: Header
    snacks: tuple[str, ...]  # those chosen, or nothing if the run stopped before the choice
    began: bool  # whether any block, picture or video began
    finished: frozenset[int]
    faults: Mapping[int, str]  # those finished blocks that are damaged or spoilt
    asked: tuple[tuple[int, Topic], ...]  # each rating, by its block
    rated: frozenset[int]  # the blocks whose ratings came to their end, or that have none
    answered: tuple[tuple[int, Topic], ...]  # each rating of a phase, by that
    shown: frozenset[int]  # the phases of a picture or a video that began
    phases_ended: frozenset[int]
    won: Counter[str]  # snacks that are not money
    balance: float
    ended: str  # why, or empty if the run is under way or was killed

    @property
    def false_start(self) -> bool:
        """Whether the run was stopped before its first block."""
        return bool(self.ended) and not self.began

    @property
    def kept(self) -> bool:
        """Whether it holds anything that starting afresh would not undo."""
        return bool(self.finished or self.shown)

    @property
    def phases_left(self) -> list[int]:
        """Those that it set out to show, and did not see to their end."""
        planned = self.header.about.get("planned", {}).get("phases", ())
        return [phase for phase in planned if phase not in self.phases_ended]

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


def blocks_spoilt(runs: Sequence[PastRun]) -> dict[int, str]:
    """The blocks that were finished, but never soundly, with the fault."""
    done = blocks_done(runs)
    return {block: why for run in runs for block, why in run.faults.items() if block not in done}


def blocks_unrated(runs: Iterable[PastRun]) -> dict[int, frozenset[Topic]]:
    """The sound blocks of a visit whose ratings were cut off, with the questions answered."""
    unrated: dict[int, frozenset[Topic]] = {}
    for run in runs:
        if run.header.origin == "task":
            unrated |= dict.fromkeys(sorted(blocks_done([run])), frozenset())
        for block, topic in run.asked:
            if block in unrated:
                unrated[block] |= {topic}
        unrated = {block: said for block, said in unrated.items() if block not in run.rated}
    return unrated


def snacks_won(runs: Iterable[PastRun]) -> Counter[str]:
    """Every snack won in these runs, hidden ones and unfinished blocks included."""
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
    starts, worth = log.details("block_start"), log.header.about.get("design", {}).get("worth", ())
    phases = log.rows("phase_start", "value", "note")
    shown = frozenset(int(phase) for phase, kind in phases if kind in SHOWN)
    asked = [
        (n, Topic("cause", *of)) for n, *of in log.rows("rating", "block", "action", "outcome")
    ]
    answered = []
    for block, detail, *of in log.rows("answer", "block", "detail", "note", "action", "outcome"):
        if block:
            asked.append((block, Topic(*of)))
        elif detail:
            answered.append((json.loads(detail).get("phase"), Topic(*of)))
    unasked = (block for block, conditions in starts if not conditions.get("ratings", True))
    return PastRun(
        log.path,
        log.header,
        snacks=tuple(assigned[-1]) if assigned else (),
        began=bool(starts or shown),
        finished=frozenset(log.finished),
        faults=faults(log),
        asked=tuple(asked),
        rated=frozenset((*log.column("block", "rating_end", "asked_again"), *unasked)),
        answered=tuple(answered),
        shown=shown,
        phases_ended=frozenset(map(int, log.column("value", "phase_end"))),
        won=Counter(s for s in log.column("outcome", "outcome", "hidden") if s not in worth),
        balance=balance(log) if worth else 0.0,
        ended="".join(log.column("note", "run_end")[-1:]),
    )
