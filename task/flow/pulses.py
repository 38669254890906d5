"""Number the scanner's pulses on the grid of its TR, so that a missed one shifts nothing."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from ..log import Event

ON_TIME = 0.05  # of a TR
SILENT_TRS = 2.5


@dataclass
class Pulses:
    """The scanner's train of pulses."""

    tr: float
    dummies: int
    armed: float = math.inf  # the time from which a pulse can start the run
    volume: int = 0
    last: float = -math.inf  # when that volume began

    def arriving(self, now: float) -> bool:
        """Whether the scan seems to be going on."""
        return now - self.last < SILENT_TRS * self.tr

    def count(self, time: float) -> Event:
        """The row for a pulse. One before arming counts only if its scan is still going on."""
        if self.last < self.armed and abs((time - self.last) / self.tr - 1) > ON_TIME:
            self.volume = 0
        steps = round((time - self.last) / self.tr) if self.volume else 1
        if steps:
            self.volume, self.last = self.volume + steps, time
        if time < self.armed:
            return Event(None, time, "early_trigger")
        note = "dummy" if self.volume <= self.dummies else "" if steps else "extra"
        return Event(None, time, "trigger", value=self.volume, note=note)


def measure_tr(times: Sequence[float]) -> float:
    """The TR of two or more pulses, to which a few missed or extra ones make no difference."""
    gaps = [later - earlier for earlier, later in pairwise(times)]
    usual = statistics.median_low(gaps)
    return statistics.fmean(gap for gap in gaps if abs(gap - usual) <= 0.25 * usual)
