"""Rats as the pooled models take them: each day is a block, and beliefs carry over."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...task.conditions import ACTIONS, Conditions
from ...task.log import MICROSECONDS, Header
from ..data.operant.codes import NOTHING
from ..data.recordings import Block, Recording
from .days import PRESSED, REWARDED, VISITED, Day, Rat
from .routine import DayBlock

ANY, OTHER = "any reward", "another reward"
PROTOCOLS = ("one-lever", "two-lever")


def as_recording(rat: Rat) -> Recording:
    """An animal. Its protocol says whether it ever had two levers in one day."""
    blocks = tuple(_blocks(rat))
    protocol = PROTOCOLS[any(len(block.conditions.earns) == 2 for block in blocks)]
    header = Header(rat.name, protocol, species="rat", about={"group": rat.group})
    return Recording(rat.name, "", protocol, blocks, (header,))


def _blocks(rat: Rat) -> Iterator[Block]:
    """No log says which levers were out, so they are those pressed that day, or last pressed."""
    levers: list[str] = []
    known = all(day.earns and None not in day.earns.values() for day in rat.days)
    for number, day in enumerate((day for day in rat.days if day.duration), 1):
        times = day.of(PRESSED)
        sides = np.array([lever == ACTIONS[1] for lever in day.levers or [""] * len(times)], int)
        presses = np.unique((2 * times + sides)[times < day.duration])
        levers = [ACTIONS[side] for side in np.unique(presses % 2)] or levers
        earns = _earns(day, levers) if known else dict.fromkeys(levers, ANY)
        own = [outcome if outcome in day.earns.values() else OTHER for outcome in day.outcomes]
        came = own if known else [ANY] * len(day.of(REWARDED))
        others = tuple(sorted(set(came).difference(earns.values())))
        c = Conditions(day.duration / MICROSECONDS, 1.0, earns, carry=True, others=others)
        yield DayBlock(
            number,
            c,
            press_times=presses // 2,
            press_actions=presses % 2 * (len(levers) == 2),
            outcome_times=day.of(REWARDED),
            outcome_snacks=np.array([c.outcomes.index(outcome) for outcome in came], np.int64),
            outcome_free=np.zeros(len(came), bool),
            sourced=False,
            visit_times=day.of(VISITED),
        )


def _earns(day: Day, levers: Sequence[str]) -> dict[str, str]:
    """A lever that earns nothing is judged by the other's reward."""
    earned = [str(outcome) for outcome in day.earns.values() if outcome != NOTHING] or [NOTHING]
    return {a: str(day.earns[a]) if day.earns.get(a) in earned else earned[0] for a in levers}
