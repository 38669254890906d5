"""The constant-probability schedule: timestamps in, events out.

A block is cut into bins. At a bin's end, the latest press in it earns that action's snack with
probability ``p_earn``. With no press in it, the free snack comes with probability ``p_free``.
A snack shows for the whole next bin, which is locked: nothing is drawn at its end. A signalled
free snack comes one bin later, after a light, and both bins are locked.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import accumulate, pairwise

import numpy as np

from .log import MICROSECONDS, Event, microseconds

ACTIONS = ("left", "right")
TAIL_BINS = 2
DECISIONS = ("nothing", "earned", "free", "locked")
NOTHING, EARNED, FREE, LOCKED = range(4)


@dataclass(frozen=True)
class Conditions:
    """One block's design, as its ``block_start`` row records it. Lengths are in seconds."""

    duration: float
    bin: float
    earns: Mapping[str, str]  # each available action's snack
    p_earn: float
    p_free: float
    free_snack: str
    signalled: bool = False

    @property
    def bins(self) -> int:
        """The number of whole bins."""
        return microseconds(self.duration) // microseconds(self.bin)

    @property
    def degraded(self) -> str | None:
        """The action whose own snack also falls for free."""
        own = (action for action, snack in self.earns.items() if snack == self.free_snack)
        return next(own, None) if self.p_free else None

    @property
    def label(self) -> str:
        """With one action, whether the free snack is its own. With two, which one is degraded."""
        if len(self.earns) == 1:
            return "same" if self.free_snack in self.earns.values() else "different"
        return f"{self.degraded or 'neither'}_degraded"

    def condition(self, action: str) -> str:
        """``degraded`` if the action's own snack falls free, ``contingent`` if another does, and
        ``baseline`` if none does."""
        if not self.p_free:
            return "baseline"
        return "degraded" if action == self.degraded else "contingent"

    def delta_p(self, action: str) -> float:
        """An action's programmed contingency. A signalled free snack takes nothing from it."""
        return self.p_earn - (self.p_free if action == self.degraded and not self.signalled else 0)


def decide_bin(
    lock: int, pressed: bool, draw: float, p_earn: float, p_free: float, signalled: bool
) -> tuple[int, int]:
    """Decide one bin from a uniform ``draw``.

    ``lock`` counts the locked bins from this one on. Returns the decision, and the count from the
    next bin on. A snack shows in the last bin that it locks.
    """
    if lock > 0:
        return LOCKED, lock - 1
    if pressed and draw < p_earn:
        return EARNED, 1
    if not pressed and draw < p_free:
        return FREE, 2 if signalled else 1
    return NOTHING, 0


def bin_draws(seed: int, blocks: Sequence[Conditions]) -> list[np.ndarray]:
    """Each block's uniform draws, one for each bin, in the six decimals that the log holds."""
    edges = [0, *accumulate(block.bins for block in blocks)]
    draws = np.random.default_rng(seed).integers(10**6, size=edges[-1]) / 10**6
    return [draws[first:last] for first, last in pairwise(edges)]


class Schedule:
    """One block under way. Give it each press, and the time at each frame."""

    def __init__(
        self, block: int, conditions: Conditions, start: float, draws: Sequence[float] | np.ndarray
    ) -> None:
        self.block, self.conditions, self.start, self._draws = block, conditions, start, draws
        self._bins = conditions.bins
        self._passed = 0  # deadlines so far, those of the tail included
        self._lock = 0
        self._latest: dict[int, tuple[int, str]] = {}  # each open bin's latest press
        self._due: dict[int, Event] = {}  # snacks, by the deadline at which they appear

    @property
    def finished(self) -> bool:
        """Whether the tail is over."""
        return self._passed == self._bins + TAIL_BINS

    @property
    def next_deadline(self) -> float:
        """When the bin under way ends."""
        return self.deadline(self._passed + 1)

    def deadline(self, bins: int) -> float:
        """The time at which this many bins have passed."""
        return (microseconds(self.start) + bins * microseconds(self.conditions.bin)) / MICROSECONDS

    def begin(self) -> Event:
        """The block's first row."""
        detail = asdict(self.conditions)
        return Event(self.block, self.start, "block_start", scheduled=self.start, detail=detail)

    def press(self, time: float, action: str) -> Event:
        """Register a press by its key-down time. One for a bin already decided is flagged late."""
        offset = microseconds(time) - microseconds(self.start)
        index = offset // microseconds(self.conditions.bin)
        if index >= self._bins:
            note = "tail"
        elif index < self._passed:
            note = "late"
        else:
            note = ""
            self._latest[index] = max(self._latest.get(index, (-1, "")), (offset, action))
        return Event(self.block, time, "press", action, note=note)

    def advance(self, now: float) -> list[Event]:
        """Decide every bin whose deadline has come.

        A ``signal`` or ``outcome`` is stamped ``now``; the window restamps it when it appears.
        """
        events = []
        while not self.finished and now >= (deadline := self.next_deadline):
            self._passed += 1
            if self._passed <= self._bins:
                events += self._decide(self._passed - 1, now, deadline)
            if self._passed == self._bins:
                events.append(Event(self.block, deadline, "block_end", scheduled=deadline))
            if snack := self._due.pop(self._passed, None):
                events.append(snack._replace(time=now, scheduled=deadline))
            if self.finished:
                events.append(Event(self.block, now, "tail_end", scheduled=deadline))
        return events

    def _decide(self, index: int, now: float, deadline: float) -> list[Event]:
        c, draw = self.conditions, float(self._draws[index])
        _, action = self._latest.pop(index, (0, ""))
        decision, self._lock = decide_bin(
            self._lock, bool(action), draw, c.p_earn, c.p_free, c.signalled
        )
        word = DECISIONS[decision]
        events = [Event(self.block, now, "bin", action, value=draw, scheduled=deadline, note=word)]
        if decision in (EARNED, FREE):
            snack = c.earns[action] if decision == EARNED else c.free_snack
            self._due[index + self._lock] = Event(self.block, now, "outcome", action, snack, word)
        if decision == FREE and c.signalled:
            events.append(Event(self.block, now, "signal", scheduled=deadline))
        return events
