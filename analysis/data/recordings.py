"""What each participant did and saw, block by block, with resumed runs joined."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...task.conditions import Conditions, read_conditions
from ...task.contrast import Contrast
from ...task.design import name_designs
from ...task.errors import InputError
from ...task.log import MICROSECONDS, Header, microseconds
from ...task.log_reader import LEFT_OUT, finished_blocks, parse_header
from .keys import KEY, keyed
from .logs import FLAG


@dataclass(frozen=True, eq=False)
class Block:
    """A finished block. Times are sorted whole microseconds from its start.

    Actions are positions in ``conditions.earns``, and snacks in ``conditions.outcomes``. Presses
    are distinct. Those in the tail are left out, and so are hidden outcomes.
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
    sourced: bool = True  # whether the log says which outcomes were free


@dataclass(frozen=True, eq=False)
class Recording:
    """One participant's session of one protocol. ``headers`` has one entry per run.

    ``blocks`` holds those that count. The others are ``unfinished``, or ``spoilt`` for the reason
    given. If none counts because of who the participant is, ``dropped`` says why. ``flags`` are
    what a reader should know of how the blocks came about.
    """

    participant: str
    session: str
    protocol: str
    blocks: tuple[Block, ...]
    headers: tuple[Header, ...] = ()
    unfinished: tuple[int, ...] = ()
    spoilt: Mapping[int, str] = field(default_factory=dict)
    dropped: str = ""
    flags: tuple[str, ...] = ()

    @property
    def rating_scale(self) -> tuple[float, float]:
        """The lowest and highest rating on offer."""
        low, high = next((s for h in self.headers if (s := h.about.get("rating_scale"))), (1, 7))
        return low, high

    @cached_property
    def sourced(self) -> bool:
        """Whether the logs say of every outcome if it was earned or free."""
        return all(block.sourced for block in self.blocks)

    @property
    def plan(self) -> list[Conditions]:
        """Its blocks' conditions."""
        return [block.conditions for block in self.blocks]

    @cached_property
    def contrast(self) -> Contrast | None:
        """The comparison that its design declares, if it does."""
        stated = (h.about.get("design", h.about).get("contrast") for h in self.headers)
        try:
            return next((Contrast.parse(str(text)) for text in stated if text), None)
        except ValueError as error:
            raise InputError(f"participant {self.label}: of the contrast, {error}.") from None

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
        """The most actions that any of its blocks offers."""
        return max((len(c.earns) for c in self.plan), default=0)

    @property
    def human(self) -> bool:
        """Whether its recordings are people's."""
        return all(h.species == "human" for r in self.recordings for h in r.headers)

    @cached_property
    def plan(self) -> list[Conditions]:
        """The conditions of everyone's blocks."""
        return [c for recording in self.recordings for c in recording.plan]


Data = pd.DataFrame | Iterable[Recording]  # the table from ``read_logs``, or its recordings


def cohorts(data: Data) -> list[Cohort]:
    """Group recordings by protocol and session."""
    members = defaultdict(list)
    for recording in recordings(data):
        members[recording.protocol, recording.session].append(recording)
    return [Cohort(*key, tuple(members[key])) for key in sorted(members)]


def count_actions(blocks: Sequence[Block]) -> int:
    """The most actions that any of the blocks offers."""
    if not blocks:
        raise InputError("a fit needs blocks.")
    return max(len(block.conditions.earns) for block in blocks)


def runs(logs: object) -> Iterator[tuple[Header, dict[str, np.ndarray]]]:
    """The header and columns of each run that counts, as plain arrays in order of time.

    The table's columns name the run, so that a researcher can join or rename studies in it.
    """
    return ((header, run) for header, run in _runs(logs) if 0 not in _reasons(run, LEFT_OUT))


def _runs(logs: object) -> Iterator[tuple[Header, dict[str, np.ndarray]]]:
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
    visits = defaultdict(list)
    for header, run in _runs(logs):
        if header.species == "human":
            visits[header.participant, header.session, header.protocol].append(
                _attempt(header, run)
            )
    recorded = [_join(*key, visits[key]) for key in sorted(visits)]
    firsts = (next(h for h in r.headers if h.run == r.blocks[0].run) for r in recorded if r.blocks)
    for change in name_designs([h for h in firsts if not h.about.get("pooled")])[1].values():
        raise InputError(
            f"{change} within this table. Give each design a protocol name of its own, or read "
            "them from one folder with pool_designs=True."
        )
    return recorded


class _Attempt(NamedTuple):
    """One run's share of a recording. ``blocks`` has ``None`` for those that do not count."""

    header: Header
    blocks: dict[int, Block | None]
    left_out: dict[int, str]
    flags: dict[int, str]
    late_ratings: dict[int, dict[tuple[str, str], float]]  # of blocks that an earlier run played
    phase_ratings: list[tuple[int, tuple[str, str], float]]  # from phases, with their blocks


def _attempt(header: Header, run: dict[str, np.ndarray]) -> _Attempt:
    blocks, late = dict(_blocks(header, run)), {}
    for number in set(run["block"][run["event"] == "rating"].tolist()) - set(blocks):
        late[number] = _ratings(
            {name: cells[run["block"] == number] for name, cells in run.items()}
        )
    phased = [
        (
            json.loads(run["detail"][row]).get("block"),
            (run["action"][row], run["outcome"][row]),
            run["value"][row],
        )
        for row in np.flatnonzero(run["event"] == "answer")
        if run["note"][row] == "cause"
    ]
    return _Attempt(header, blocks, _reasons(run, LEFT_OUT), _reasons(run, FLAG), late, phased)


def _join(participant: str, session: str, protocol: str, attempts: list[_Attempt]) -> Recording:
    attempts = sorted(attempts, key=lambda attempt: attempt.header.run)
    blocks: dict[int, Block] = {}
    spoilt: dict[int, str] = {}
    flags = []
    for attempt in attempts:
        spoilt |= attempt.left_out
        flags += [
            f"block {n} counts though {why}" if n else why for n, why in attempt.flags.items()
        ]
        for number, ratings in attempt.late_ratings.items():
            if old := blocks.get(number):
                blocks[number] = replace(old, ratings={**old.ratings, **ratings})
                flags.append(f"block {number} was rated after an interruption")
        for number, block in attempt.blocks.items():
            if block and blocks.setdefault(number, block) is not block:
                raise InputError(
                    f"participant {participant}, {protocol}: two runs finished block {number}."
                )
        for number, pair, value in attempt.phase_ratings:  # unless the block has its own
            if old := blocks.get(number):
                blocks[number] = replace(old, ratings={pair: float(value), **old.ratings})
    headers = tuple(attempt.header for attempt in attempts)
    if 0 in spoilt:
        return Recording(participant, session, protocol, (), headers, dropped=spoilt[0])
    flags += [f"block {n} was played again, having been {spoilt[n]}" for n in spoilt if n in blocks]
    begun = {number for attempt in attempts for number in attempt.blocks}
    return Recording(
        participant,
        session,
        protocol,
        blocks=tuple(blocks[number] for number in sorted(blocks)),
        headers=headers,
        unfinished=tuple(sorted(begun - set(blocks) - set(spoilt))),
        spoilt={number: spoilt[number] for number in sorted(spoilt) if number not in blocks},
        flags=tuple(dict.fromkeys(flags)),
    )


def _reasons(run: dict[str, np.ndarray], event: str) -> dict[int, str]:
    """What ``read_logs`` said of each block, or under 0 of the whole run."""
    rows = np.flatnonzero(run["event"] == event)
    return {int(run["block"][row]): json.loads(run["detail"][row])["reason"] for row in rows}


def _ratings(rows: dict[str, np.ndarray]) -> dict[tuple[str, str], float]:
    ratings = rows["event"] == "rating"
    rated = zip(rows["action"][ratings], rows["outcome"][ratings], strict=True)
    return dict(zip(rated, rows["value"][ratings].tolist(), strict=True))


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
        conditions = read_conditions(rows["detail"][first])
    except InputError as error:
        raise InputError(f"{where}: in the block_start row's detail, {error}.") from None
    start = float(rows["time"][first])
    times = np.rint(rows["time"] * MICROSECONDS).astype(np.int64) - microseconds(start)

    presses = (event == "press") & (times >= 0) & (times < microseconds(conditions.duration))
    outcomes = event == "outcome"
    if conditions.p_free != 0 and not conditions.free:  # anything may have fallen free
        others = set(rows["outcome"][outcomes]) - {"", *conditions.outcomes}
        conditions = replace(conditions, others=tuple(sorted(others)))
    snacks, sources = list(conditions.outcomes), rows["source"][outcomes]
    actions = _positions(
        rows["action"][presses], list(conditions.earns), f"{where}: a press's action"
    )
    distinct = np.unique(times[presses] * 2 + actions)
    return Block(
        number=number,
        conditions=conditions,
        press_times=distinct // 2,
        press_actions=distinct % 2,
        outcome_times=times[outcomes],
        outcome_snacks=_positions(rows["outcome"][outcomes], snacks, f"{where}: an outcome"),
        outcome_free=sources == "free",
        run=header.run,
        start=start,
        ratings=_ratings(rows),
        sourced="" not in sources,
    )


def _positions(words: np.ndarray, allowed: list[str], what: str) -> np.ndarray:
    for word in set(words).difference(allowed):
        raise InputError(f"{what} is {word or 'empty'}; it must be {' or '.join(allowed)}.")
    return np.fromiter(map(allowed.index, words), np.int64, len(words))
