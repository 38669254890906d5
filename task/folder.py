"""A data folder as the task and the analysis both see it: each run once, with its corrections."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from glob import glob
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .corrections import SUFFIX, Correction, identity
from .damage import faults
from .errors import InputError
from .log import SAFE_NAME, Header, likeness, spelling
from .log_reader import Log, read_log
from .settings import read_settings
from .tables import NoHeaderError

CORRECT = "vending-task correct"


@dataclass(frozen=True)
class Folder:
    """The runs, oldest first; ``notes`` on what was passed over; and why files were refused."""

    logs: list[Log]
    notes: list[str]
    unreadable: dict[Path, str]


class Conflict(NamedTuple):
    """Something that only a person can settle, and the IDs that it concerns."""

    message: str
    people: tuple[str, ...]


def csv_files(folder: Path) -> list[Path]:
    """The CSV files at any depth, through links too. Copies, with their longer names, come last."""
    paths = (folder / name for name in glob("**/*.[cC][sS][vV]", root_dir=folder, recursive=True))  # noqa: PTH207
    return sorted((path for path in paths if path.is_file()), key=lambda p: (len(str(p)), p))


def read_folder(paths: Sequence[Path]) -> Folder:
    """Read the logs among a folder's ``csv_files``."""
    logs, notes, unreadable = [], [], {}
    for path in paths:
        try:
            logs.append(read_log(path))
        except NoHeaderError:
            notes.append(f"{path} is left out: it is not a log, or holds no event.")
        except (InputError, OSError) as error:
            unreadable[path] = str(error)
    corrections = read_corrections(path.parent for path in paths)
    logs = [
        found.apply(log) if (found := corrections.get(identity(log.recorded))) else log
        for log in _originals(logs, notes)
    ]
    logs.sort(key=lambda log: (log.header.started, log.header.run))
    for name in ("session", "protocol"):
        logs = _one_spelling(logs, name, notes)
    return Folder(_redone(logs), notes, unreadable)


def read_corrections(folders: Iterable[Path]) -> dict[tuple[str, str], Correction]:
    """The latest correction of each run."""
    paths = (path for folder in set(folders) for path in folder.glob(f"[!.]*{SUFFIX}"))
    found = sorted((read_settings(path, Correction) for path in paths), key=lambda c: c.made)
    return {(correction.log, correction.started): correction for correction in found}


def visit(header: Header) -> tuple[str, str, str]:
    """What the runs of one visit share."""
    return header.participant, header.session, header.protocol


def conflicts(logs: Sequence[Log]) -> Iterator[Conflict]:
    """Whatever would count two people as one, or one run twice."""
    spellings: dict[str, Log] = {}
    runs: dict[tuple[str, str, str, int], Log] = {}
    starts: dict[tuple[str, int | None], Log] = {}
    for log in logs:
        header, name = log.header, log.header.participant
        yield from _renamed(log)
        other = spellings.setdefault(name.lower(), log)
        if other.header.participant != name:
            yield _between(other, log, f"have IDs that differ only in letter case. Use {CORRECT}.")
        if (other := runs.setdefault((*visit(header), header.run), log)) is not log:
            yield _between(
                other,
                log,
                f"both hold participant {name}'s run {header.run} of {header.protocol}, but they "
                f"differ. If they are two people, give one a new ID with {CORRECT}. If not, move "
                "the wrong one out of the folder.",
            )
        if header.origin == "task":
            other = starts.setdefault((header.started, header.seed), log)
            same = np.array_equal(other.numbers["time"], log.numbers["time"])
            if same and other.header.participant != name:
                yield _between(other, log, "hold one run under two IDs.")
    yield from _finished_twice(runs.values())


def lookalikes(headers: Iterable[Header]) -> Iterator[tuple[str, str]]:
    """Pairs of typed IDs, such as P01 and PO1, that may be one person's.

    Not so if both did the same visit, or if an operator has vouched for either.
    """
    alike: dict[str, dict[str, set[tuple[str, str]]]] = defaultdict(lambda: defaultdict(set))
    vouched = set()
    for header in headers:
        if header.origin == "task":
            alike[likeness(header.participant)][header.participant].add(visit(header)[1:])
        if header.about.get("new_person") or "participant" in header.about.get("corrected", ()):
            vouched.add(header.participant)
    for visits in alike.values():
        for first, second in combinations(visits, 2):
            if not (vouched & {first, second} or visits[first] & visits[second]):
                yield first, second


def _between(first: Log, second: Log, fault: str) -> Conflict:
    people = (first.header.participant, second.header.participant)
    return Conflict(f"{first.path} and {second.path} {fault}", people)


def _finished_twice(logs: Iterable[Log]) -> Iterator[Conflict]:
    visits = defaultdict(list)
    for log in logs:
        visits[visit(log.header)].append(log)
    for pair in (pair for own in visits.values() for pair in combinations(own, 2)):
        first, second = (set(log.finished).difference(faults(log)) for log in pair)
        if twice := ",".join(map(str, sorted(first & second))):
            cure = f"Move the wrong one out of the folder, or use {CORRECT} --spoilt {twice} on it."
            yield _between(*pair, f"both hold a finished block {twice}. {cure}")


def _renamed(log: Log) -> Iterator[Conflict]:
    """A new name for a folder or a file changes nothing in the log, though it was meant to."""
    name, headers = log.header.participant, (log.recorded, log.header)
    folder = re.fullmatch(f"sub-({SAFE_NAME})", log.path.absolute().parent.name)
    if folder and folder[1].lower() not in (header.participant.lower() for header in headers):
        yield Conflict(
            f"{log.path} holds participant {name}, but its folder says {folder[1]}. Rename the "
            "folder back, or change the ID: "
            f'{CORRECT} "{log.path.parent}" --participant {folder[1]}',
            (name, folder[1]),
        )
    elif re.fullmatch(r"sub-.+_run-\d+", stem := log.path.stem.lower()) and stem not in (
        header.name.lower() for header in headers
    ):
        yield Conflict(
            f"{log.path} holds the run {log.header.name}. Give the file that name, or change "
            f"the run's record with {CORRECT}.",
            (name,),
        )


def _originals(logs: Sequence[Log], notes: list[str]) -> Iterator[Log]:
    """Each run's fullest file. A copy may have been cut short, or kept under another name."""
    files = defaultdict(list)
    for log in logs:
        files[identity(log.recorded)].append(log)
    for same in files.values():
        kept: list[Log] = []
        for log in sorted(same, key=lambda log: (-len(log.numbers["time"]), any(_renamed(log)))):
            if whole := next((other for other in kept if _begins_with(other, log)), None):
                notes.append(f"{log.path} is left out: it is a copy of {whole.path}.")
            else:
                kept.append(log)
        yield from kept


def _begins_with(whole: Log, copy: Log) -> bool:
    rows = np.arange(len(copy.numbers["time"]))
    return all(
        np.array_equal(whole.numbers[name][rows], values, equal_nan=True)
        for name, values in copy.numbers.items()
    ) and all(whole.words[name].at(rows) == words.at(rows) for name, words in copy.words.items())


def _one_spelling(logs: Sequence[Log], column: str, notes: list[str]) -> list[Log]:
    """``Drug`` and ``drug`` are one session of a study, under its commoner spelling."""
    counts = Counter(getattr(log.header, column) for log in logs if log.header.species == "human")
    usual: dict[str, str] = {}
    right = {name: usual.setdefault(spelling(name), name) for name, _ in counts.most_common()}
    wrong = {name: meant for name, meant in right.items() if name != meant}
    notes += [f"The {column} {name} counts as {meant}." for name, meant in wrong.items()]
    return [
        replace(log, header=replace(log.header, **{column: wrong[name]}))  # type: ignore[arg-type]
        if (name := getattr(log.header, column)) in wrong
        else log
        for log in logs
    ]


def _redone(logs: Sequence[Log]) -> list[Log]:
    """Once a run that redoes some blocks has begun, the earlier attempts at them are spoilt."""
    redoing = defaultdict(list)
    for log in logs:
        if log.header.about.get("redo") and log.column("block", "block_start"):
            redoing[visit(log.header)].append(log.header)
    return [
        replace(
            log,
            spoilt={
                block: f"spoilt (run {later.run} was started to redo it)"
                for later in redoing[visit(log.header)]
                if later.run > log.header.run
                for block in later.about["redo"]
            }
            | dict(log.spoilt),
        )
        for log in logs
    ]
