"""Read a folder of logs into one table, and decide what in it counts as data."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ...task.damage import faults
from ...task.design import name_designs
from ...task.errors import InputError
from ...task.folder import CORRECT, conflicts, csv_files, lookalikes, read_folder, visit
from ...task.log_reader import LEFT_OUT, Log, Words, tabulate

MAX_LOGS = 50_000
FLAG = "flag"  # like LEFT_OUT, an event that only the table holds
Mark = tuple[str, int, str]  # one of those two events, its block or 0 for the run, and the reason
logger = logging.getLogger(__name__)


def read_logs(
    folder: str | Path,
    *,
    pilots: bool = False,
    simulated: bool = False,
    dropouts: bool = False,
    damaged: bool = False,
    pool_designs: bool = False,
) -> pd.DataFrame:
    """Read every log under ``folder``, or one log.

    Parameters
    ----------
    folder
        A data folder. Copies of a log count once, and other files are passed over.
    pilots, simulated, dropouts, damaged
        Whether to count pilot and practice runs, simulated logs that lie among real ones,
        dropouts who were replaced, and damaged blocks.
    pool_designs
        Whether different designs under one protocol's name keep that name, and so are pooled.

    Returns
    -------
    A row per event, in the log's columns, with ``block`` 0 between blocks. A block or run that
    does not count gains a ``left_out`` row, and one that counts only on request a ``flag`` row,
    with the ``reason`` in its detail. ``attrs["notes"]`` says all that was left out, and why.
    """
    root = Path(folder)
    found = read_folder(_csv_files(root))
    for cause in found.unreadable.values():
        raise InputError(cause)
    notes = list(found.notes)
    logs = _wanted(found.logs, pilots, simulated, notes)
    if not logs:
        for note in notes:
            logger.warning(note)
        hint = "" if pilots or not notes else " Pilots and practice count with --pilots."
        raise InputError(f"{root}: no logs to analyse.{hint}")
    for conflict in conflicts(logs):
        raise InputError(conflict.message)
    _check_lookalikes(logs)

    marks = _mark_blocks(logs, damaged, notes)
    for log, reason in _dropouts(logs, found.logs):
        marks[log].append((FLAG if dropouts else LEFT_OUT, 0, reason))
        if not dropouts:
            notes.append(f"{log.path} is left out: {reason}. Ask with --dropouts to count it.")
    named = _with_designs(logs, pool_designs, notes)
    marked = [_marked(new, marks[old]) for old, new in zip(logs, named, strict=True)]
    events = tabulate(sorted(marked, key=lambda log: (*visit(log.header), log.header.run)))
    events.attrs["notes"] = (*notes, *(note for log in logs for note in log.notes))
    for note in events.attrs["notes"]:
        logger.warning(note)
    return events


def _csv_files(root: Path) -> list[Path]:
    if not root.exists():
        raise InputError(f"{root}: no such file or folder.")
    paths = csv_files(root) if root.is_dir() else [root]
    if len(paths) > MAX_LOGS:
        raise InputError(f"{root}: {len(paths):,} CSV files; the limit is {MAX_LOGS:,}.")
    return paths


def _wanted(logs: Sequence[Log], pilots: bool, simulated: bool, notes: list[str]) -> list[Log]:
    """Leave out pilots, and simulations of a species that has real data."""
    kept = []
    for log in logs:
        if (log.header.pilot or log.header.practice) and not pilots:
            notes.append(
                f"{log.path} is left out: it is a {'pilot' if log.header.pilot else 'practice'}."
            )
        else:
            kept.append(log)
    real = {log.header.species for log in kept if log.header.origin != "simulation"}
    mixed = [
        log for log in kept if log.header.origin == "simulation" and log.header.species in real
    ]
    if not mixed:
        return kept
    who = ", ".join(sorted({log.header.participant for log in mixed}))
    if simulated:
        notes.append(f"Simulated logs count beside real ones, as asked: {who}.")
        return kept
    notes.append(
        f"Simulated logs among real ones are left out: {who}. Ask with --simulated to count them."
    )
    unwanted = set(mixed)
    return [log for log in kept if log not in unwanted]


def _check_lookalikes(logs: Sequence[Log]) -> None:
    for old, new in lookalikes(log.header for log in logs if log.finished):
        path = next(log.path for log in logs if log.header.participant == new)
        raise InputError(
            f"{old} and {new} may be one person with a mistyped ID. Say whose this run is: "
            f'{CORRECT} "{path}" --participant {old} (or {new}, for a second person).'
        )


def _mark_blocks(logs: Sequence[Log], damaged: bool, notes: list[str]) -> dict[Log, list[Mark]]:
    """Settle which attempt at each block counts. A damaged one can only if none is better."""
    marks: dict[Log, list[Mark]] = defaultdict(list)
    found = {log: faults(log) for log in logs}
    counted = {(visit(log.header), b) for log in logs for b in log.finished if b not in found[log]}
    for log in sorted(logs, key=lambda log: -log.header.run):
        for block, fault in found[log].items():
            if block in log.spoilt or (visit(log.header), block) in counted or not damaged:
                marks[log].append((LEFT_OUT, block, fault))
                notes.append(f"{log.path}: block {block} is left out as {fault}.")
            else:
                counted.add((visit(log.header), block))
                marks[log].append((FLAG, block, fault))
                notes.append(f"{log.path}: block {block} counts, as asked, though {fault}.")
    return marks


def _dropouts(logs: Sequence[Log], everything: Sequence[Log]) -> Iterator[tuple[Log, str]]:
    """A replaced person's runs, but for a finished protocol that the replacement never began."""
    replacements, begun = {}, set()
    done: dict[tuple[str, str, str], set[int]] = defaultdict(set)
    for log in everything:
        header = log.header
        if log.column("block", "block_start") and not header.pilot:
            replacements[header.about.get("replaces")] = header.participant
            begun.add((header.participant, header.protocol))
            done[visit(header)].update(log.finished)
    for log in logs:
        header = log.header
        if (new := replacements.get(header.participant)) and (
            (new, header.protocol) in begun or len(done[visit(header)]) < header.blocks
        ):
            yield log, f"replaced by {new}"


def _with_designs(logs: Sequence[Log], pool: bool, notes: list[str]) -> list[Log]:
    """Give each design its own name or, if they are to be pooled, say so in the headers.

    A visit has the design of its first finished block. A false start names no design of its own.
    """
    first: dict[tuple[str, str, str], Log] = {}
    for log in logs:
        if log.finished and log.header.species == "human":
            first.setdefault(visit(log.header), log)
    names, changes = name_designs([log.header for log in first.values()])
    if pool and changes:
        notes += [f"{change}, but its designs are pooled, as asked." for change in changes.values()]
        return [
            replace(log, header=replace(log.header, about={**log.header.about, "pooled": True}))
            for log in logs
        ]
    for name, change in changes.items():
        who = ", ".join(
            dict.fromkeys(v[0] for v, own in zip(first, names, strict=True) if own == name)
        )
        notes.append(
            f"{change}, so these are analysed apart as {name}: {who}. "
            "Ask with --pool-designs to pool them."
        )
    named = dict(zip(first, names, strict=True))
    return [
        replace(
            log,
            header=replace(log.header, protocol=named.get(visit(log.header), log.header.protocol)),
        )
        for log in logs
    ]


def _marked(log: Log, marks: Sequence[Mark]) -> Log:
    """The log with its header as it now stands, and a row at time 0 for each mark."""
    numbers, words = dict(log.numbers), dict(log.words)
    if log.header != log.recorded:
        codes, details = words["detail"]
        (old,) = log.column("detail", "run_start")
        new = json.dumps(json.loads(old) | asdict(log.header))
        words["detail"] = Words(codes, tuple(new if text == old else text for text in details))
    for event, block, reason in marks:
        row = {"block": block, "time": 0, "event": event, "detail": json.dumps({"reason": reason})}
        for name, values in numbers.items():
            numbers[name] = np.append(values, np.array(row.get(name, np.nan), values.dtype))
        for name, (codes, known) in words.items():
            words[name] = Words(np.append(codes, len(known)), (*known, str(row.get(name, ""))))
    return replace(log, numbers=numbers, words=words)
