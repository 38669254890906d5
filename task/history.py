"""Who has done what, skimmed from the logs in a data folder."""

import json
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from .errors import InputError
from .log import FINISH_MARKS, FORMAT_VERSION, Header
from .log_reader import csv_files, parse_header
from .tables import NoHeaderError, parse_table, read_text

_COLUMNS = ("format_version", "block", "event", "outcome", "note", "detail")
_MILESTONES = ("run_start", "assignment", *FINISH_MARKS, "run_end")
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


def finished_blocks(runs: Iterable[PastRun]) -> set[int]:
    """The blocks that any of these runs finished."""
    return {block for run in runs for block in run.finished}


def snacks_won(runs: Iterable[PastRun]) -> Counter[str]:
    """Every snack that appeared in these runs, unfinished blocks included."""
    return sum((run.won for run in runs), Counter())


def read_history(data: Path) -> History:
    """Skim every log under ``data``. Copies count once, and other files are passed over."""
    runs: dict[tuple[str, str, str, int], PastRun] = {}
    damaged = {}
    for path in csv_files(data):
        try:
            run = _skim(path)
        except (InputError, OSError) as error:
            damaged[path] = str(error)
            logger.warning("Left out: %s", error)
            continue
        if run and run.header.species == "human":
            key = (run.header.participant, run.header.session, run.header.protocol, run.header.run)
            runs[key] = max(runs.get(key, run), run, key=_progress)
    ordered = sorted(runs.values(), key=lambda run: (run.header.started, run.header.run))
    return History(tuple(ordered), damaged)


def _progress(run: PastRun) -> tuple[int, int, int, bool]:
    return len(run.finished), run.won.total(), len(run.snacks), bool(run.ended)


def _skim(path: Path) -> PastRun | None:
    """Parse only the few rows that matter here: that is many times quicker than ``read_log``."""
    try:
        text = read_text(path)
    except NoHeaderError:
        return None
    text = re.sub(r"\r\n?", "\n", text) if "\r" in text else text
    rows = _rows_with(text[: text.rfind("\n") + 1], ("outcome", *_MILESTONES))
    if "run_start" not in rows:
        return None
    try:
        records = parse_table(path, rows, _COLUMNS).records()
        if (version := float(records[0]["format_version"])) <= FORMAT_VERSION:
            return _past_run(path, records)
    except (ValueError, TypeError, LookupError):
        raise InputError(f"{path}: the log is damaged.") from None
    raise InputError(f"{path}: format version {version:g} needs a newer release of vending-task.")


def _rows_with(text: str, words: Iterable[str]) -> str:
    rows, lowered = {}, text.lower()
    for word in words:
        end = 0
        while (at := lowered.find(word, end)) >= 0:
            start, end = text.rfind("\n", 0, at) + 1, text.index("\n", at) + 1
            rows[start] = text[start:end]
    return "".join(rows[start] for start in sorted(rows))


def _past_run(path: Path, records: list[dict[str, str]]) -> PastRun:
    rows = defaultdict(list)
    for record in records:
        rows[record["event"].lower()].append(record)
    begun, ended, tailed = (
        {int(float(row["block"])) for row in rows[event]} for event in FINISH_MARKS
    )
    assigned = [json.loads(row["detail"])["snacks"] for row in rows["assignment"]]
    return PastRun(
        path,
        parse_header(rows["run_start"][0]["detail"]),
        snacks=tuple(assigned[-1]) if assigned else (),
        began=bool(begun),
        finished=frozenset(begun & ended & tailed),
        won=Counter(row["outcome"] for row in rows["outcome"]),
        ended=rows["run_end"][-1]["note"] if rows["run_end"] else "",
    )
