"""Who has done what, from the logs in a data folder."""

import json
import logging
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from ..folder import csv_files
from ..log import Header
from ..log_reader import Log, read_log
from ..tables import NoHeaderError

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class PastRun:
    """What one log says of a participant's progress."""

    path: Path
    header: Header
    snacks: tuple[str, ...]  # the chosen pair, or nothing if the run stopped before the choice
    began: bool  # whether any block began
    finished: frozenset[int]
    won: Counter[str]
    ended: str  # why, or empty if the run is under way or was killed

    @property
    def false_start(self) -> bool:
        """Whether the run was stopped before its first block."""
        return bool(self.ended) and not self.began


@dataclass(frozen=True)
class History:
    """The runs in a data folder, oldest first, and the logs that could not be read."""

    runs: tuple[PastRun, ...]
    damaged: dict[Path, str]

    def of(self, participant: str) -> list[PastRun]:
        """One participant's runs."""
        return [run for run in self.runs if run.header.participant == participant]

    def visits(self) -> dict[tuple[str, str, str], list[PastRun]]:
        """The runs of each participant, session and protocol."""
        visits = defaultdict(list)
        for run in self.runs:
            visits[run.header.participant, run.header.session, run.header.protocol].append(run)
        return dict(sorted(visits.items()))


def blocks_done(runs: Iterable[PastRun]) -> set[int]:
    """The blocks that any of these runs finished."""
    return {block for run in runs for block in run.finished}


def snacks_won(runs: Iterable[PastRun]) -> Counter[str]:
    """Every snack that appeared in these runs, unfinished blocks included."""
    return sum((run.won for run in runs), Counter())


def read_history(data: Path) -> History:
    """Read every log under ``data``. Copies count once, and other files are passed over."""
    runs: dict[tuple[str, str, str, int], PastRun] = {}
    damaged = {}
    for path in csv_files(data):
        try:
            run = _past_run(read_log(path))
        except NoHeaderError:
            continue
        except (InputError, OSError) as error:
            damaged[path] = str(error)
            logger.warning("Left out: %s", error)
            continue
        if run.header.species == "human":
            key = (run.header.participant, run.header.session, run.header.protocol, run.header.run)
            runs[key] = max(runs.get(key, run), run, key=_progress)
    ordered = sorted(runs.values(), key=lambda run: (run.header.started, run.header.run))
    return History(tuple(ordered), damaged)


def _progress(run: PastRun) -> tuple[int, int, int, bool]:
    return len(run.finished), run.won.total(), len(run.snacks), bool(run.ended)


def _past_run(log: Log) -> PastRun:
    def cells(event: str, column: str) -> list[str]:
        return list(log.events[column].array[log.events["event"].array == event])

    try:
        assigned = [json.loads(detail)["snacks"] for detail in cells("assignment", "detail")]
    except (ValueError, TypeError, LookupError):
        raise InputError(f"{log.path}: the assignment row is damaged.") from None
    return PastRun(
        log.path,
        log.header,
        snacks=tuple(assigned[-1]) if assigned else (),
        began=bool(cells("block_start", "event")),
        finished=frozenset(log.finished),
        won=Counter(cells("outcome", "outcome")),
        ended="".join(cells("run_end", "note")[-1:]),
    )
