"""What people do without learning: they press in runs, to a rhythm, and react to a snack.

A *memory* holds the recent past of a block. The terms read it, both for fits and for play.
"""

import math
from typing import Any

import numpy as np

from ..compiling import compiled, compiled_leaf

TICK = 0.1  # seconds
MICROTICK = 100_000  # the same in microseconds
QUICK = 0.65  # a shorter gap lies within a burst
KNOTS = tuple(
    np.log([0.15, 0.25, 0.35, 0.5, 0.8, 1.5, 4, 20]).tolist()
)  # of the wait, to a tick's end
WHICH = (
    *("side", "recent_side", "stay", "stay_gap", "stay_gap_squared", "stay_pause"),
    *("stay_slowing", "stay_run", "stay_single", "stay_seconds", "stay_same_run"),
    *("stay_switching", "stay_snack", "stay_snacks"),
)
WHEN = (
    *(f"wait_{knot}" for knot in range(1, len(KNOTS) + 1)),
    *("gap_in_burst", "gap_in_pause", "presses_2s"),
    *("presses_10s", "snack_1s", "snack_3s", "time"),
)
MEMORY = np.dtype(
    [
        (name, float)
        for name in (
            *("last_press", "side", "log_gap"),  # side: +1 left, -1 right
            *("run", "run_start", "run_snacks", "last_run", "run_before"),
            *("presses", "switches", "presses_2s", "presses_10s", "sides_10s"),
            "last_snack",
        )
    ]
)
Memory = Any  # one record of that type


@compiled
def new_memory() -> np.ndarray:
    """An array that holds the memory at a block's start."""
    memories = np.zeros(1, MEMORY)
    memories[0]["last_snack"] = -math.inf
    return memories


@compiled_leaf
def note_press(m: Memory, time: float, side: float) -> None:
    """Remember a press."""
    gap = time - m["last_press"]
    fading = math.exp(-gap / 10)
    m["presses_2s"] = m["presses_2s"] * fading**5 + 1
    m["presses_10s"] = m["presses_10s"] * fading + 1
    m["sides_10s"] = m["sides_10s"] * fading + side
    m["log_gap"] = _log_gap(gap)
    if side != m["side"]:
        m["switches"] += abs(m["side"])
        m["run_before"], m["last_run"] = m["last_run"], m["run"]
        m["run"], m["run_start"], m["run_snacks"] = 0, time, 0
    m["run"] += 1
    m["presses"] += 1
    m["last_press"], m["side"] = time, side


@compiled_leaf
def note_snack(m: Memory, time: float) -> None:
    """Remember a snack. Habit does not know which snack it was."""
    m["last_snack"] = time
    m["run_snacks"] += 1


@compiled_leaf
def which_terms(m: Memory, time: float, out: np.ndarray) -> None:
    """The ``WHICH`` terms of the log odds that a press at ``time`` is a left one."""
    stay, run, gap = m["side"], m["run"], _log_gap(time - m["last_press"])
    snack = 1.0 * (m["last_snack"] >= m["last_press"])
    terms = (
        1.0,
        math.asinh(m["sides_10s"] * math.exp((m["last_press"] - time) / 10)),
        stay,
        stay * gap,
        stay * gap * gap,
        stay * max(gap - math.log(0.6), 0.0),
        stay * math.tanh(gap - m["log_gap"]),
        stay * math.log(max(run, 1.0)),
        stay * (run == 1),
        stay * math.log1p(time - m["run_start"]),
        stay * (run == m["run_before"]),
        stay * math.log((m["switches"] + 0.5) / (m["presses"] + 5)),
        stay * snack,
        stay * math.log1p(m["run_snacks"]),
    )
    for index, term in enumerate(terms):
        out[index] = term


@compiled_leaf
def when_terms(m: Memory, time: float, duration: float, out: np.ndarray) -> None:
    """The ``WHEN`` terms of the log odds of a press in the tick that begins at ``time``."""
    idle, after_snack = time - m["last_press"], time - m["last_snack"]
    wait, fading = math.log(idle + TICK), math.exp(-idle / 10)
    passed = 1.0  # each knot's term rises from the knot before, and falls to the next
    for knot in range(len(KNOTS) - 1):
        beyond = min(max((wait - KNOTS[knot]) / (KNOTS[knot + 1] - KNOTS[knot]), 0.0), 1.0)
        out[knot], passed = passed - beyond, beyond
    terms = (
        passed,
        m["log_gap"] * (idle < QUICK),
        m["log_gap"] * (idle >= QUICK),
        math.log((m["presses_2s"] * fading**5 + 0.2) / 2),
        math.log((m["presses_10s"] * fading + 0.5) / 10),
        1.0 * (0.25 < after_snack < 1.25),
        1.0 * (1.25 <= after_snack < 3),
        time / duration - 0.5,
    )
    for index, term in enumerate(terms):
        out[len(KNOTS) - 1 + index] = term


@compiled
def recorded_terms(
    press_times: np.ndarray,
    press_sides: np.ndarray,
    snack_times: np.ndarray,
    ticks: int,
) -> np.ndarray:
    """A block's ``WHEN`` terms at each of its ``ticks`` or, with none, ``WHICH`` at each press."""
    times = np.arange(ticks) * MICROTICK if ticks else press_times
    terms = np.empty((len(times), len(WHEN) if ticks else len(WHICH)), np.float32)
    memories, p, s = new_memory(), 0, 0
    for row, now in enumerate(times):
        m = memories[0]
        while True:  # a snack that comes with a press follows it
            press = p < len(press_times) and (press_times[p] < now if ticks else p < row)
            snack = s < len(snack_times) and snack_times[s] < now
            if press and not (snack and snack_times[s] < press_times[p]):
                note_press(m, press_times[p] / 1e6, press_sides[p])
                p += 1
            elif snack:
                note_snack(m, snack_times[s] / 1e6)
                s += 1
            else:
                break
        if ticks:
            when_terms(m, now / 1e6, ticks * TICK, terms[row])
        else:
            which_terms(m, now / 1e6, terms[row])
    return terms


@compiled_leaf
def _log_gap(seconds: float) -> float:
    return math.log(max(seconds, 0.05))
