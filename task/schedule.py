"""Run the rules in time: timestamps in, events out. The rules themselves are in ``rules.py``."""

from collections import defaultdict
from collections.abc import Sequence
from heapq import heappop, heappush
from itertools import accumulate, count, pairwise
from typing import NamedTuple

import numpy as np

from . import rules
from .conditions import Conditions
from .log import MICROSECONDS, Event, microseconds

Draws = Sequence[float] | np.ndarray
_AT_ONE_TIME = (
    *("bin", "signal", "cue_end", "block_end", "block_start", "cue", "outcome", "hidden"),
    "tail_end",
)


def bin_draws(seed: int, blocks: Sequence[Conditions]) -> list[np.ndarray]:
    """Each block's uniform draws, one for each bin, in the six decimals that the log holds."""
    edges = [0, *accumulate(block.bins for block in blocks)]
    draws = np.random.default_rng(seed).integers(10**6, size=edges[-1]) / 10**6
    return [draws[first:last] for first, last in pairwise(edges)]


class _Block(NamedTuple):
    number: int
    conditions: Conditions
    draws: Draws
    start: int  # microseconds, like every time that is kept here


class Schedule:
    """One round under way: a block, and any that follow it with no sign of the change.

    Give it each press, and the time at each frame. A block's tail overlaps the next one's start.
    """

    def __init__(self, block: int, conditions: Conditions, start: float, draws: Draws) -> None:
        self.block, self.conditions, self.start = block, conditions, start
        self._blocks: dict[int, _Block] = {}
        self._agenda: list[tuple[int, int, int, Event]] = []
        self._ties = count()
        self._memory = [0] * rules.MEMORY_SIZE
        self._presses: dict[int, list[tuple[int, int]]] = defaultdict(list)  # by their bin's end
        self._decided = self._last_bin = self._end = microseconds(start)
        self.follow(conditions, draws)

    def follow(self, conditions: Conditions, draws: Draws) -> None:
        """Add the next block, which begins as the last one's final bin ends."""
        start, number = self._last_bin, self.block + len(self._blocks)
        if self._blocks:
            self._plan(start, Event(number, 0, "block_start", detail=conditions.detail))
        self._blocks[number] = _Block(number, conditions, draws, start)
        self._last_bin += conditions.bins * microseconds(conditions.bin)
        self._end = max(self._end, self._last_bin + microseconds(conditions.tail))
        self._plan(start + microseconds(conditions.bin), Event(number, 0, "bin"))
        self._plan(self._last_bin, Event(number, 0, "block_end"))
        self._plan(self._end, Event(number, 0, "tail_end"))
        for onset, seconds, colours, outcome in conditions.cues:
            cue = Event(number, 0, "cue", outcome=outcome, note="+".join(colours))
            self._plan(start + microseconds(onset), cue)
            self._plan(start + microseconds(onset + seconds), cue._replace(event="cue_end"))

    @property
    def finished(self) -> bool:
        """Whether the last tail is over."""
        return not self._agenda

    @property
    def end(self) -> float:
        """When the last tail is due to end."""
        return self._end / MICROSECONDS

    @property
    def next_deadline(self) -> float:
        """When anything is next due."""
        return self._agenda[0][0] / MICROSECONDS if self._agenda else self.end

    def begin(self) -> Event:
        """The round's first row."""
        number, conditions, *_ = next(iter(self._blocks.values()))
        start = self.start
        return Event(number, start, "block_start", scheduled=start, detail=conditions.detail)

    def press(self, time: float, action: str) -> Event:
        """Register a press by its key-down time. One for a bin already decided is flagged late."""
        moment, (block, *later) = microseconds(time), self._blocks.values()
        block = next((b for b in reversed(later) if b.start <= moment), block)
        width, note = microseconds(block.conditions.bin), ""
        if moment >= self._last_bin:
            note = "tail"
        elif moment < self._decided:
            note = "late"
        else:
            end = moment - (moment - block.start) % width + width
            self._presses[end].append((moment, list(block.conditions.earns).index(action)))
        return Event(block.number, time, "press", action, note=note)

    def advance(self, now: float) -> list[Event]:
        """Decide every bin whose deadline has come, and give all else that is due.

        What is to be seen is stamped ``now``; the window restamps it when it appears.
        """
        events = []
        while self._agenda and now >= (deadline := self.next_deadline):
            due, _, _, event = heappop(self._agenda)
            block, edge = self._blocks[event.block or 0], event.event.startswith("block_")
            event = event._replace(time=deadline if edge else now, scheduled=deadline)
            if event.event == "block_start":
                self.block, self.conditions = block.number, block.conditions
            events.append(self._decide(block, due, event) if event.event == "bin" else event)
        return events

    def _decide(self, block: _Block, end: int, row: Event) -> Event:
        c, presses = block.conditions, self._presses.pop(end, [])
        index, self._decided = (end - block.start) // c.rules.bin - 1, end
        if index == 0:
            rules.begin_block(c.rules, self._memory)
        if index + 1 < c.bins:
            self._plan(end + c.rules.bin, row)
        for _, pressed in presses:
            self._memory[rules.PRESSES + pressed] += 1
        (_, latest), draw = max(presses, default=(0, rules.NONE)), float(block.draws[index])
        decision, outcome, onset = rules.decide_bin(
            c.rules, self._memory, end - block.start, latest, int(c.cued[index]), draw
        )
        action = list(c.earns)[latest] if presses else ""
        if outcome != rules.NONE:
            who, source = (action, "earned") if decision == rules.EARNED else ("", "free")
            kind = "hidden" if c.hidden else "outcome"
            won = Event(block.number, 0, kind, who, c.outcomes[outcome], source)
            self._plan(block.start + onset, won)
        if decision == rules.FREE and c.signalled:
            self._plan(end, Event(block.number, 0, "signal"))
        return row._replace(action=action, value=draw, note=rules.DECISIONS[decision])

    def _plan(self, due: int, event: Event) -> None:
        heappush(self._agenda, (due, _AT_ONE_TIME.index(event.event), next(self._ties), event))


def open_schedule(
    numbers: Sequence[int], plan: Sequence[Conditions], seed: int, start: float
) -> Schedule:
    """The schedule of the round that holds these blocks of a participant's ``plan``."""
    draws, (first, *others) = bin_draws(seed, plan), numbers
    schedule = Schedule(first, plan[first - 1], start, draws[first - 1])
    for number in others:
        schedule.follow(plan[number - 1], draws[number - 1])
    return schedule
