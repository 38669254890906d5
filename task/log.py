"""The log's format, and writing it so that a crash loses nothing."""

import csv
import io
import json
import os
import platform
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .errors import InputError

FORMAT_VERSION = 2
MICROSECONDS = 1_000_000
EVENTS = (
    *("run_start", "liking", "assignment", "armed", "trigger", "early_trigger", "run_end"),
    *("block_start", "press", "visit", "bin", "signal", "outcome", "block_end", "tail_end"),
    *("frames", "rating_start", "question", "rating", "rating_end"),
    *("button", "marker", "lost", "found", "page", "unshown", "asked_again"),
    *("cue", "cue_end", "hidden", "phase_start", "phase_end", "answer", "quiz"),
)
SEALED_EVENTS = ("press", "outcome", "visit", "hidden")
SAFE_NAME = r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}"


class Event(NamedTuple):
    """One row of a log. Times are seconds on the run's clock; docs/log-format.md has the rest."""

    block: int | None
    time: float
    event: str
    action: str = ""
    outcome: str = ""
    source: str = ""
    value: float | None = None
    scheduled: float | None = None
    note: str = ""
    detail: Mapping[str, Any] | None = None


COLUMNS = ("format_version", "participant", "session", "protocol", "run", *Event._fields)


@dataclass(frozen=True)
class Header:
    """What a log says of itself, in its ``run_start`` row.

    ``run`` counts the starts of one protocol in one session: a resumed run is run 2.
    ``origin`` is ``task``, ``simulation`` or ``import``. ``blocks`` is the number planned.
    ``about`` holds the rest, such as the rig or a simulated participant's parameters.
    """

    participant: str
    protocol: str
    session: str = ""
    run: int = 1
    origin: str = "task"
    species: str = "human"
    blocks: int = 0
    seed: int | None = None
    started: str = ""
    pilot: bool = False
    practice: bool = False
    about: Mapping[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """The log's file name, without ``.csv``."""
        session = f"_ses-{self.session}" if self.session else ""
        return f"sub-{self.participant}{session}_{self.protocol}_run-{self.run}"

    def path(self, data: Path) -> Path:
        """Where this log lives in the folder ``data``."""
        for what in ("participant", "protocol", *(["session"] if self.session else [])):
            check_name(what, getattr(self, what))
        return data / f"sub-{self.participant}" / f"{self.name}.csv"


def check_name(what: str, name: str) -> str:
    """Refuse a name that is unsafe in a file name or a spreadsheet cell."""
    if not re.fullmatch(SAFE_NAME, name):
        raise InputError(
            f"{what} is {name!r}; it must be 1 to 40 letters (A to Z), digits, - or _, "
            "and start with a letter or digit."
        )
    return name


def spelling(name: str) -> str:
    """What is left of a name once case and leading zeros, which are easily lost, are gone."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", name.lower())


def likeness(name: str) -> str:
    """What IDs share that are easily typed for each other, such as PO1, P01 and sub-p_1."""
    return spelling(name.lower().removeprefix("sub-").translate(str.maketrans("oil", "011", "-_")))


def microseconds(seconds: float) -> int:
    """A time as the log holds it."""
    return round(seconds * MICROSECONDS)


def seal(times: Sequence[int] | np.ndarray) -> dict[str, int]:
    """A count and checksum of times in microseconds, which shows if a spreadsheet rounded them."""
    prime = 1_000_000_007
    squares = (np.asarray(times, dtype=np.int64) % prime) ** 2 % prime
    return {"rows": len(times), "checksum": int(squares.sum() % prime)}


class LogWriter:
    """A new log. Each ``write`` reaches the operating system before it returns."""

    def __init__(self, data: Path, header: Header) -> None:
        self.header = header
        self.path = header.path(data)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._file = self.path.open("xb", buffering=0)
        except FileExistsError:
            raise InputError(f"{self.path} exists, and a log is never overwritten.") from None
        self._unwritten = bytearray(",".join(COLUMNS).encode() + b"\n")
        self._sealed: dict[int | None, list[int]] = {}
        self.write(
            [Event(None, 0.0, "run_start", detail=asdict(header) | {"software": _software()})]
        )

    def write(self, events: Iterable[Event]) -> None:
        """Append rows. Those that a full disk refuses are kept, and the next call tries again."""
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(map(self._row, events))
        self._unwritten += text.getvalue().encode()
        while self._unwritten:
            del self._unwritten[: self._file.write(self._unwritten)]

    def sync(self) -> None:
        """Force the rows onto the disk, against a power cut. Too slow for the frame loop."""
        os.fsync(self._file.fileno())

    def rescue(self, folder: Path) -> Path:
        """Write the whole log into another folder, with the rows that a full disk refused."""
        path = folder / self.path.name
        with path.open("xb") as file:
            file.write(self.path.read_bytes() + self._unwritten)
        return path

    def close(self) -> None:
        """Close the file."""
        self._file.close()

    def _row(self, event: Event) -> tuple[object, ...]:
        detail = event.detail
        if event.event in SEALED_EVENTS:
            self._sealed.setdefault(event.block, []).append(microseconds(event.time))
        elif event.event == "tail_end":
            detail = seal(self._sealed.pop(event.block, []))
        header = self.header
        return (
            FORMAT_VERSION,
            header.participant,
            header.session,
            header.protocol,
            header.run,
            event.block,
            _seconds(event.time),
            event.event,
            event.action,
            event.outcome,
            event.source,
            event.value,
            "" if event.scheduled is None else _seconds(event.scheduled),
            event.note,
            json.dumps(detail) if detail else "",
        )


def write_log(data: Path, header: Header, events: Sequence[Event]) -> Path:
    """Write a whole run at once, and end it with ``run_end``."""
    log = LogWriter(data, header)
    try:
        end = max((event.time for event in events), default=0.0)
        log.write([*events, Event(None, end, "run_end", note="finished")])
    finally:
        log.close()
    return log.path


def _seconds(time: float) -> str:
    return f"{microseconds(time) / MICROSECONDS:.6f}"


@cache
def _software() -> dict[str, str]:
    return {
        "vending-task": version("vending-task"),
        "numpy": np.__version__,
        "python": platform.python_version(),
        "system": platform.platform(),
    }
