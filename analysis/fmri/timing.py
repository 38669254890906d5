"""When a scan's first stored volume began, from the pulses in a log or from the user."""

import logging
import math
from dataclasses import dataclass

import numpy as np

from ...task.errors import InputError
from ...task.log import Header
from .events import Rows
from .scans import ScanFacts, run_label

OFF_GRID = 0.15  # of a TR
TR_TOLERANCE = 0.01
FEW_PULSES = 10
NEAR_TRS = 3.5  # a pulse on the beat, no earlier than this, may be the same scan's
LATENCY = 0.1  # seconds by which a row may trail its deadline
CURE = "Give its scan_start in a --scans table."
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Scan:
    """A scan, as far as the log and the user know it.

    Attributes
    ----------
    start
        When the first stored volume began, in seconds on the log's clock.
    tr
        Seconds from pulse to pulse on that clock, or else the rig's TR, if it has one.
    pulses
        How many stored volumes began while the log was kept; 0 if the user gave the start.
    dummies
        How many of the stored volumes are dummies.
    """

    start: float
    tr: float | None = None
    pulses: int = 0
    dummies: int = 0


def locate_scan(header: Header, rows: Rows, facts: ScanFacts) -> Scan | None:
    """The run's scan, or ``None`` if it has no pulses and the user gave no start."""
    rig, who = header.about.get("rig") or {}, run_label(header)
    triggers = rows["time"][rows["event"] == "trigger"]
    tr = _interval(triggers, rig.get("tr"))
    if facts.scan_start is not None:
        if facts.missed_pulses or facts.discarded or facts.dummies_stored is not None:
            raise InputError(
                f"{who}: a scan start already says when the file's first volume began, so it "
                "cannot go with missed pulses, stored dummies or discarded volumes."
            )
        return Scan(facts.scan_start, tr)
    if not len(triggers):
        return None

    times, numbers = _volumes(rows, tr, who) if tr else (triggers, np.ones(1, int))
    if len(times) > FEW_PULSES:
        tr = float(np.polyfit(numbers, times, 1)[0])
    if tr and rig.get("tr") and abs(tr / rig["tr"] - 1) > TR_TOLERANCE:
        logger.warning(f"{who}: the rig's TR is {rig['tr']:g} s, but the pulses' is {tr:.3f} s.")

    stored = rig.get("dummies_stored") if facts.dummies_stored is None else facts.dummies_stored
    dummies = rig.get("dummy_pulses", 0)
    if tr and len(times) > 1 and not facts.missed_pulses:
        _warn_if_short(rows, int(numbers[-1]) - dummies, tr, who)
    before = (0 if stored else dummies) + facts.discarded  # volumes that the file lacks
    first = 1 + before - facts.missed_pulses  # the file's first volume, as the log counts
    nearest = np.abs(numbers - first).argmin()
    if numbers[nearest] != first and not tr:
        raise InputError(f"{who}: one pulse and no TR cannot place the scan. {CURE}")
    start = float(times[nearest] + (first - numbers[nearest]) * (tr or 0))
    return Scan(start, tr, max(int(numbers[-1]) - first + 1, 0), max(dummies - before, 0))


def _interval(times: np.ndarray, declared: float | None) -> float | None:
    """The usual gap between pulses. A few pulses, with some missed, are worse than the rig's TR."""
    gaps = np.diff(times)
    gaps = gaps[gaps > OFF_GRID * (declared or 0)]  # a pulse may be seen twice
    if not len(gaps) or (declared and len(gaps) < FEW_PULSES):
        return declared
    return float(np.median(gaps))


def _volumes(rows: Rows, tr: float, who: str) -> tuple[np.ndarray, np.ndarray]:
    """The times and numbers of a scan's pulses, from 1, with those sent before it was armed."""
    event, time = rows["event"], rows["time"]
    armed = np.argmax(event == "trigger")
    counted = int(np.nan_to_num(rows["value"][armed], nan=1))
    early = (event == "early_trigger") & (time > time[armed] - (counted - 0.5) * tr)
    end = time[np.isin(event, ("press", "bin", "rating_end"))].max(initial=time[armed])
    times, numbers = _on_grid(time[early | (event == "trigger")], tr, end, who)
    if not early.any():
        numbers += counted - 1
    earlier = (times[0] - time[(event == "early_trigger") & ~early]) / tr
    same_scan = (earlier < NEAR_TRS) & (np.abs(earlier - earlier.round()) <= OFF_GRID)
    if same_scan.any() or numbers[0] + round((time[armed] - times[0]) / tr) != counted:
        raise InputError(f"{who}: the pulses before arming leave the scan's start unclear. {CURE}")
    if len(numbers) > 1 and numbers[1] > numbers[0] + 1:
        logger.warning(
            f"{who}: pulses are missing between the first, at {times[0]:.3f} s, and the one at "
            f"{times[1]:.3f} s. Was the first a key press? Then give scan_start in a --scans table."
        )
    return times, numbers


def _warn_if_short(rows: Rows, volumes: int, tr: float, who: str) -> None:
    """A scan of the planned length shows too few ``volumes`` if its first pulses were missed."""
    run = rows["time"][np.isin(rows["event"], ("block_start", "rating_end"))]
    if (short := math.ceil((np.ptp(run) - LATENCY) / tr) - volumes) > 0:
        logger.warning(
            f"{who}: the pulses are {short} short of what the run needs. If the scan had its "
            f"full length, it began before the first pulse logged: give missed_pulses = {short} in "
            "a --scans table, or every onset is early."
        )


def _on_grid(times: np.ndarray, tr: float, end: float, who: str) -> tuple[np.ndarray, np.ndarray]:
    """The pulses that keep time with the first, and their volume numbers from 1."""
    kept, numbers, strays = [times[0]], [1], 0
    for time in times[1:].tolist():
        gap = (time - kept[-1]) / tr
        if abs(gap - round(gap)) <= OFF_GRID:
            strays = 0
            if round(gap):  # if not, one pulse was seen twice
                kept.append(time)
                numbers.append(numbers[-1] + round(gap))
        elif time > end:  # the next scan
            break
        elif strays:
            raise InputError(
                f"{who}: the pulses keep a TR of {tr:.3f} s up to {kept[-1]:.3f} s, and then leave "
                f"it. The scan was restarted, or the run began on a key press. {CURE}"
            )
        else:
            strays = 1
            logger.warning(f"{who}: the pulse at {time:.3f} s is off the beat, and is ignored.")
    return np.array(kept), np.array(numbers)
