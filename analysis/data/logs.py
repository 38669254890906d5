"""Read a folder of logs into one table, with no run counted twice."""

import logging
from collections import defaultdict
from pathlib import Path

import pandas as pd
from pandas.api.types import union_categoricals

from ...task.errors import InputError
from ...task.log_reader import Log, csv_files, read_log
from ...task.tables import NoHeaderError

MAX_LOGS = 50_000
logger = logging.getLogger(__name__)


def read_logs(folder: str | Path, *, pilots: bool = False) -> pd.DataFrame:
    """Read every log under ``folder``, or one log.

    Parameters
    ----------
    folder
        A data folder. Copies of a log count once, and other files are passed over.
    pilots
        Whether to keep pilot and practice runs.

    Returns
    -------
    A row per event, in the log's columns, with ``block`` 0 between blocks.
    ``attrs["notes"]`` says which files were left out, and why.
    """
    root, notes = Path(folder), []
    runs: dict[tuple[str, str, str, int], Log] = {}
    for path in _csv_files(root):
        try:
            log = read_log(path)
        except NoHeaderError:
            notes.append(f"{path} is left out: it is not a log, or holds no event.")
            continue
        header = log.header
        if (header.pilot or header.practice) and not pilots:
            notes.append(f"{path} is left out: it is a {'pilot' if header.pilot else 'practice'}.")
            continue
        key = (header.participant.lower(), header.session.lower(), header.protocol, header.run)
        if key in runs:
            log, copy = _original(runs[key], log)
            notes.append(f"{copy.path} is left out: it is a copy of {log.path}.")
        runs[key] = log

    logs = [runs[key] for key in sorted(runs)]
    notes += [note for log in logs for note in log.notes]
    for note in notes:
        logger.warning(note)
    if not logs:
        hint = "" if pilots or not notes else " Pilots and practice count with --pilots."
        raise InputError(f"{root}: no logs to analyse.{hint}")
    _check_runs(logs)
    events = _concatenate([log.events for log in logs])
    events.attrs["notes"] = tuple(notes)
    return events


def _csv_files(root: Path) -> list[Path]:
    if not root.exists():
        raise InputError(f"{root}: no such file or folder.")
    paths = csv_files(root) if root.is_dir() else [root]
    if len(paths) > MAX_LOGS:
        raise InputError(f"{root}: {len(paths):,} CSV files; the limit is {MAX_LOGS:,}.")
    return paths


def _original(first: Log, second: Log) -> tuple[Log, Log]:
    """Of two files for one run, the whole one and its copy, which may have been cut short."""
    whole, copy = sorted((first, second), key=lambda log: -len(log.events))
    start = whole.events[: len(copy.events)]
    if whole.header != copy.header or not start.astype(object).equals(copy.events.astype(object)):
        raise InputError(
            f"{first.path} and {second.path} both hold participant {first.header.participant}'s "
            f"run {first.header.run} of {first.header.protocol}, but they differ. "
            "Move the wrong one out of the folder."
        )
    return whole, copy


def _check_runs(logs: list[Log]) -> None:
    """Refuse what would count a person or a block twice."""
    spellings: dict[str, Log] = {}
    starts: dict[tuple[str, int | None], Log] = {}
    blocks: dict[tuple[str, str, str], dict[int, Log]] = defaultdict(dict)
    for log in logs:
        header = log.header
        other = spellings.setdefault(header.participant.lower(), log)
        if other.header.participant != header.participant:
            raise InputError(f"{other.path} and {log.path}: the IDs differ only in letter case.")
        if header.origin == "task":
            other = starts.setdefault((header.started, header.seed), log)
            if other.header.participant != header.participant and other.events.time.equals(
                log.events.time
            ):
                raise InputError(f"{other.path} and {log.path} hold one run under two IDs.")
        for block in log.finished:
            seen = blocks[header.participant, header.session, header.protocol]
            if seen.setdefault(block, log) is not log:
                raise InputError(
                    f"{seen[block].path} and {log.path} both hold a finished block {block}. "
                    "Move the wrong one out of the folder."
                )


def _concatenate(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Join tables, and keep text as categories: plain strings would need many times the memory."""
    columns = {}
    for name, dtype in tables[0].dtypes.items():
        parts = [table.pop(str(name)) for table in tables]
        if isinstance(dtype, pd.CategoricalDtype):
            columns[name] = pd.Series(union_categoricals(parts, sort_categories=True))
        else:
            columns[name] = pd.concat(parts, ignore_index=True)
    return pd.DataFrame(columns, copy=False)
