"""What each participant did and saw, block by block, with resumed runs joined."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...task.errors import InputError
from ...task.log import MICROSECONDS, Header, microseconds
from ...task.log_reader import finished_blocks, parse_header
from ...task.schedule import Conditions
from .keys import KEY, keyed


@dataclass(frozen=True, eq=False)
class Block:
    """A finished block. Times are sorted whole microseconds from its start.

    Actions are positions in ``conditions.earns``. Snack 0 (O1) is the first action's, and snack 1
    (O2) is the other. Presses are distinct, and those in the tail are left out.
    """

    number: int
    conditions: Conditions
    press_times: np.ndarray
    press_actions: np.ndarray
    outcome_times: np.ndarray
    outcome_snacks: np.ndarray
    outcome_free: np.ndarray
    run: int = 1
    start: float = 0.0  # seconds on the run's clock
    ratings: Mapping[tuple[str, str], float] = field(default_factory=dict)  # by action and snack


@dataclass(frozen=True, eq=False)
class Recording:
    """One participant's session of one protocol. ``headers`` has one entry per run."""

    participant: str
    session: str
    protocol: str
    blocks: tuple[Block, ...]
    headers: tuple[Header, ...] = ()
    unfinished: tuple[int, ...] = ()

    @property
    def key(self) -> dict[str, str]:
        """The columns that name this recording in a table."""
        return {name: getattr(self, name) for name in KEY}

    @property
    def label(self) -> str:
        """How a message names this recording."""
        return " ".join(filter(None, self.key.values()))


@dataclass(frozen=True, eq=False)
class Cohort:
    """The recordings of one protocol and session, in which nobody counts twice."""

    protocol: str
    session: str
    recordings: tuple[Recording, ...]

    @property
    def key(self) -> dict[str, str]:
        """The columns that name this cohort in a table."""
        return {"protocol": self.protocol, "session": self.session}

    @property
    def label(self) -> str:
        """How a message names this cohort."""
        return f"{self.protocol} {self.session}".strip()

    @cached_property
    def actions(self) -> int:
        """How many actions its blocks offer."""
        return count_actions([b for recording in self.recordings for b in recording.blocks])


Data = pd.DataFrame | Iterable[Recording]  # the table from ``read_logs``, or its recordings


def cohorts(data: Data) -> list[Cohort]:
    """Group recordings by protocol and session."""
    members = defaultdict(list)
    for recording in recordings(data):
        members[recording.protocol, recording.session].append(recording)
    return [Cohort(*key, tuple(members[key])) for key in sorted(members)]


def count_actions(blocks: Sequence[Block]) -> int:
    """How many actions the blocks offer."""
    counts = {len(block.conditions.earns) for block in blocks}
    if len(counts) != 1:
        raise InputError("a fit needs blocks, all with one action or all with two.")
    return counts.pop()


def runs(logs: object) -> Iterator[tuple[Header, dict[str, np.ndarray]]]:
    """Each run's header and columns, as plain arrays in order of time.

    The table's columns name the run, so that a researcher can join or rename studies in it.
    """
    if not isinstance(logs, pd.DataFrame):
        raise InputError(f"logs is a {type(logs).__name__}; it must be the table from read_logs.")
    columns = {name: _lookup(logs[name]) for name in logs.columns if name not in KEY}
    time = logs["time"].to_numpy()
    groups: dict[Any, Any] = keyed(logs).groupby([*KEY, "run"], observed=True).indices
    for (participant, session, protocol, number), rows in groups.items():
        order = rows[np.argsort(time[rows], kind="stable")]
        run = {
            name: values[order] if words is None else words[values[order]]
            for name, (values, words) in columns.items()
        }
        starts = run["detail"][run["event"] == "run_start"]
        if len(starts) != 1:
            raise InputError(
                f"participant {participant}, {protocol}, run {number}: {len(starts)} run_start "
                "rows. Keep block 0 when you select rows, and give joined studies their own IDs."
            )
        names: dict[str, Any] = {
            "participant": str(participant),
            "session": str(session),
            "protocol": str(protocol),
        }
        yield replace(parse_header(starts[0]), **names, run=int(number)), run


def recordings(logs: Data) -> list[Recording]:
    """Split the table from ``read_logs`` into people's recordings. Recordings stay as they are."""
    if not isinstance(logs, pd.DataFrame | str | Path):
        return list(logs)
    headers, begun = defaultdict(list), defaultdict(set)
    blocks: dict[tuple[str, str, str], dict[int, Block]] = defaultdict(dict)
    for header, run in runs(logs):
        if header.species != "human":
            continue
        key = (header.participant, header.session, header.protocol)
        headers[key].append(header)
        for number, block in _blocks(header, run):
            begun[key].add(number)
            if block and blocks[key].setdefault(number, block) is not block:
                raise InputError(
                    f"participant {key[0]}, {key[2]}: two runs finished block {number}."
                )
    return [
        Recording(
            *key,
            blocks=tuple(blocks[key][number] for number in sorted(blocks[key])),
            headers=tuple(sorted(headers[key], key=lambda header: header.run)),
            unfinished=tuple(sorted(begun[key] - set(blocks[key]))),
        )
        for key in sorted(headers)
    ]


def _lookup(column: pd.Series) -> tuple[np.ndarray, np.ndarray | None]:
    """A column's numbers, or its codes and the words that they stand for."""
    if column.name in ("block", "time", "run", "value", "scheduled"):
        return column.to_numpy(), None
    words = pd.Categorical(column)
    return words.codes, np.append(words.categories.to_numpy(object), "")


def _blocks(header: Header, run: dict[str, np.ndarray]) -> Iterator[tuple[int, Block | None]]:
    """Each block that began, or ``None`` where it did not finish."""
    finished = finished_blocks(run["block"], run["event"])
    for number in np.unique(run["block"][run["event"] == "block_start"]).tolist():
        rows = np.flatnonzero(run["block"] == number)
        columns = {name: values[rows] for name, values in run.items()}
        yield number, _block(header, number, columns) if number in finished else None


def _block(header: Header, number: int, rows: dict[str, np.ndarray]) -> Block:
    where = f"participant {header.participant}, {header.protocol}, block {number}"
    event = rows["event"]
    first = np.argmax(event == "block_start")
    try:
        conditions = Conditions(**json.loads(rows["detail"][first]))
    except TypeError:
        raise InputError(f"{where}: the block_start row's conditions are damaged.") from None
    start = float(rows["time"][first])
    times = np.rint(rows["time"] * MICROSECONDS).astype(np.int64) - microseconds(start)

    presses = (event == "press") & (times >= 0) & (times < microseconds(conditions.duration))
    outcomes, ratings = event == "outcome", event == "rating"
    snacks = list(dict.fromkeys([*conditions.earns.values(), conditions.free_snack]))
    actions = _positions(
        rows["action"][presses], list(conditions.earns), f"{where}: a press's action"
    )
    distinct = np.unique(times[presses] * 2 + actions)
    rated = zip(rows["action"][ratings], rows["outcome"][ratings], strict=True)
    return Block(
        number=number,
        conditions=conditions,
        press_times=distinct // 2,
        press_actions=distinct % 2,
        outcome_times=times[outcomes],
        outcome_snacks=_positions(rows["outcome"][outcomes], snacks, f"{where}: an outcome"),
        outcome_free=rows["source"][outcomes] == "free",
        run=header.run,
        start=start,
        ratings=dict(zip(rated, rows["value"][ratings].tolist(), strict=True)),
    )


def _positions(words: np.ndarray, allowed: list[str], what: str) -> np.ndarray:
    for word in set(words).difference(allowed):
        raise InputError(f"{what} is {word or 'empty'}; it must be {' or '.join(allowed)}.")
    return (words != allowed[0]).astype(np.int64)
