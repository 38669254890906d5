"""One run's log as a table of events, with a model's updates at each press and outcome."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...task.conditions import Conditions, read_conditions, tidy_label
from ...task.log import MICROSECONDS, check_name, microseconds
from ...task.log_reader import finished_blocks
from ..data.recordings import Block
from .updates import MODULATORS

Rows = Mapping[str, np.ndarray]
Learned = tuple[Block, np.ndarray, np.ndarray]  # a block, with what ``updates`` gives for it
MOMENTS = ("press", "outcome", "signal", "button", "rating", "answer")
PHASES = {"rating": "questions"}  # the other phases go by their kinds


def event_table(rows: Rows, learned: list[Learned], zero: float) -> pd.DataFrame:
    """The events from the first block on, in order, with onsets in seconds from ``zero``.

    ``rows`` holds the log's columns. Events outside the ``learned`` blocks have no modulators.
    """
    event, time = rows["event"], rows["time"]
    modulators = np.full((len(time), len(MODULATORS)), np.nan)
    presses, outcomes = event == "press", event == "outcome"
    for block, at_presses, at_outcomes in learned:
        own = rows["block"] == block.number
        modulators[own & outcomes] = at_outcomes
        where, which = _steps(rows, np.flatnonzero(own & presses), block)
        modulators[where] = at_presses[which]

    kinds, durations = event.copy(), np.zeros(len(time))
    keep = np.isin(event, MOMENTS) & (time >= time[event == "block_start"][0])
    keep[_repeated_presses(rows)] = False
    for row, kind, end in _periods(rows):
        inside = event[row] != "phase_start" or time[row] >= zero
        keep[row], kinds[row], durations[row] = inside, kind, end - time[row]

    for snack in set(rows["outcome"][keep]) - {""}:
        check_name("a snack's name", snack)
    numbers, designs = rows["block"][keep], _designs(rows)
    blocks = [designs.get(number) for number in numbers.tolist()]
    condition, p_free = [c.name if c else "" for c in blocks], [c and c.p_free for c in blocks]
    columns: dict[str, Any] = {
        "onset": np.round(time[keep] - zero, 6),
        "duration": np.round(durations[keep], 6),
        "trial_type": _words(kinds[keep]),
        "block": pd.arrays.IntegerArray(numbers, numbers == 0),
        "condition": _words(np.array(condition, object)),
        "p_free": np.array(p_free, float),
        **{name: _words(rows[name][keep]) for name in ("action", "outcome", "source")},
        "rating": np.where(np.isin(event, ("rating", "answer")), rows["value"], np.nan)[keep],
        **dict(zip(MODULATORS, modulators[keep].T + 0.0, strict=True)),
    }
    if any(c.label_by_action for c in designs.values()):
        pairs = zip(blocks, rows["action"][keep], strict=True)
        labels = [c.label_by_action.get(action, "") if c else "" for c, action in pairs]
        columns["label"] = _words(np.array(labels, object))
    if (named := keep & np.isin(event, ("cue", "answer", "phase_start"))).any():
        shown = np.full(len(event), "", object)
        shown[named] = [_stimulus(rows, row) for row in np.flatnonzero(named).tolist()]
        columns["stimulus"] = _words(shown[keep])
    return pd.DataFrame(columns)


def _stimulus(rows: Rows, row: int) -> str:
    """A cue's colours, what a question asked, or a phase's name."""
    phase = rows["event"][row] == "phase_start"
    name = json.loads(rows["detail"][row] or "{}").get("name", "") if phase else rows["note"][row]
    return tidy_label(str(name))


def _steps(rows: Rows, presses: np.ndarray, block: Block) -> tuple[np.ndarray, np.ndarray]:
    """Those of the rows ``presses`` that are steps, and their places among the block's presses."""
    times = np.rint(rows["time"][presses] * MICROSECONDS).astype(np.int64)
    second = rows["action"][presses] != next(iter(block.conditions.earns), "")
    logged = 2 * (times - microseconds(block.start)) + second
    _, where, which = np.intersect1d(
        logged, 2 * block.press_times + block.press_actions, return_indices=True
    )
    return presses[where], which


def _repeated_presses(rows: Rows) -> np.ndarray:
    """Presses of one action with one timestamp count once: these are the rows after the first."""
    presses = np.flatnonzero(rows["event"] == "press")
    keys = 2 * np.rint(rows["time"][presses] * MICROSECONDS) + (rows["action"][presses] == "right")
    return np.delete(presses, np.unique(keys, return_index=True)[1])


def _periods(rows: Rows) -> Iterator[tuple[int, str, float]]:
    """The first row, kind and end of each period. One that was cut ends with the log."""
    event, time, block = rows["event"], rows["time"], rows["block"]

    def ends(mark: str) -> dict[int, float]:
        return dict(zip(block[event == mark].tolist(), time[event == mark].tolist(), strict=True))

    blocks, ratings, finished = ends("block_end"), ends("rating_end"), finished_blocks(block, event)
    for row in np.flatnonzero(event == "block_start").tolist():
        kind = "block" if block[row] in finished else "unfinished_block"
        yield row, kind, blocks.get(block[row], time[-1])
    for row in np.flatnonzero(event == "rating_start").tolist():
        yield row, "rating_period", ratings.get(block[row], time[-1])
    for start, end in (("cue", "cue_end"), ("phase_start", "phase_end")):
        closes = np.append(time[event == end], time[-1])
        for row in np.flatnonzero(event == start).tolist():
            kind = "cue" if start == "cue" else rows["note"][row]
            yield row, PHASES.get(kind, kind), closes[closes[:-1].searchsorted(time[row], "right")]


def _designs(rows: Rows) -> dict[int, Conditions]:
    starts = rows["event"] == "block_start"
    conditions = map(read_conditions, rows["detail"][starts])
    return dict(zip(rows["block"][starts].tolist(), conditions, strict=True))


def _words(words: np.ndarray) -> pd.Categorical:
    return pd.Categorical(np.where(words == "", None, words))  # type: ignore[call-overload]
