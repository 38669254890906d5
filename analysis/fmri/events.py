"""One run's log as a table of events, with a model's updates at each press and outcome."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...task.conditions import read_conditions
from ...task.log import MICROSECONDS, check_name, microseconds
from ...task.log_reader import finished_blocks
from ..data.recordings import Block
from .updates import MODULATORS

Rows = Mapping[str, np.ndarray]
Learned = tuple[Block, np.ndarray, np.ndarray]  # a block, with what ``updates`` gives for it
MOMENTS = ("press", "outcome", "signal", "button", "rating")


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
        keep[row], kinds[row], durations[row] = True, kind, end - time[row]

    for snack in set(rows["outcome"][keep]) - {""}:
        check_name("a snack's name", snack)
    numbers, designs = rows["block"][keep], _designs(rows)
    condition, p_free = zip(*(designs.get(n, ("", np.nan)) for n in numbers.tolist()), strict=True)
    columns: dict[str, Any] = {
        "onset": np.round(time[keep] - zero, 6),
        "duration": np.round(durations[keep], 6),
        "trial_type": _words(kinds[keep]),
        "block": pd.arrays.IntegerArray(numbers, numbers == 0),
        "condition": _words(np.array(condition, object)),
        "p_free": p_free,
        **{name: _words(rows[name][keep]) for name in ("action", "outcome", "source")},
        "rating": np.where(event == "rating", rows["value"], np.nan)[keep],
        **dict(zip(MODULATORS, modulators[keep].T + 0.0, strict=True)),
    }
    return pd.DataFrame(columns)


def _steps(rows: Rows, presses: np.ndarray, block: Block) -> tuple[np.ndarray, np.ndarray]:
    """Those of the rows ``presses`` that are steps, and their places among the block's presses."""
    times = np.rint(rows["time"][presses] * MICROSECONDS).astype(np.int64)
    second = rows["action"][presses] != next(iter(block.conditions.earns))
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
    """The first row, kind and end of each block and rating period. A cut one ends with the log."""
    event, time, block = rows["event"], rows["time"], rows["block"]

    def ends(mark: str) -> dict[int, float]:
        return dict(zip(block[event == mark].tolist(), time[event == mark].tolist(), strict=True))

    blocks, ratings, finished = ends("block_end"), ends("rating_end"), finished_blocks(block, event)
    for row in np.flatnonzero(event == "block_start").tolist():
        kind = "block" if block[row] in finished else "unfinished_block"
        yield row, kind, blocks.get(block[row], time[-1])
    for row in np.flatnonzero(event == "rating_start").tolist():
        yield row, "rating_period", ratings.get(block[row], time[-1])


def _designs(rows: Rows) -> dict[int, tuple[str, float]]:
    """Each block's condition and ``p_free``."""
    starts = rows["event"] == "block_start"
    conditions = [read_conditions(detail) for detail in rows["detail"][starts]]
    numbers = rows["block"][starts].tolist()
    return {
        n: (c.name, np.nan if c.p_free is None else c.p_free)
        for n, c in zip(numbers, conditions, strict=True)
    }


def _words(words: np.ndarray) -> pd.Categorical:
    return pd.Categorical(np.where(words == "", None, words))  # type: ignore[call-overload]
