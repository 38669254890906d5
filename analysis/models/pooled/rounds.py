"""Blocks as a learner meets them: in rounds, with its beliefs fresh or carried over.

A *round* is a block with those that follow it seamlessly. Traces and habits run on through a round.
Beliefs run on wherever a block says ``carry``, so such blocks must number their outcomes alike.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from ....task.conditions import ACTIONS, Conditions
from ....task.log import microseconds
from ...data.recordings import Block
from ..rule import FIRST_CUE, Shape
from .habit import MICROTICK

LIGHT = "light"  # the first cue, in a design that has it


class Round(NamedTuple):
    """Some blocks in a row. Times are microseconds from the round's start."""

    plan: Sequence[Conditions]
    starts: Sequence[int]  # of each block, and then the last one's end
    outcomes: Sequence[str]  # in the learner's order
    cues: Sequence[str]  # likewise
    sides: tuple[int, ...]  # its actions' places among the causes
    edges: Sequence[int]  # the starts in ticks. One that straddles two blocks is the first's

    def places(self, c: Conditions) -> list[int]:
        """Where the learner holds each of a block's outcomes."""
        return [self.outcomes.index(name) for name in c.outcomes]

    def shape(self, c: Conditions, design: Shape) -> Shape:
        """The design's shape, with what each action earns in one block."""
        left, right = (
            self.outcomes.index(c.earns[action]) if action in c.earns else side
            for side, action in enumerate(ACTIONS)
        )
        return Shape(design.causes, design.outcomes, (left, right))

    def showing(self, ticks: int) -> np.ndarray:
        """The colours that show in each tick, as a bit for each of the ``cues``."""
        bits = np.zeros(ticks, np.int64)
        for c, start in zip(self.plan, self.starts, strict=False):
            for onset, seconds, colours, _ in c.cues:
                first, last = (
                    (start + microseconds(t)) // MICROTICK for t in (onset, onset + seconds)
                )
                bits[first:last] |= sum(1 << self.cues.index(colour) for colour in colours)
        return bits


class Met(NamedTuple):
    """A round, with what was done and seen in it, in order of time and by the learner's places."""

    round: Round
    blocks: Sequence[Block]
    press_times: np.ndarray
    press_sides: np.ndarray
    outcome_times: np.ndarray
    outcome_places: np.ndarray


def shape_of(plan: Sequence[Conditions]) -> Shape:
    """How many causes and outcomes a learner needs for these blocks."""
    outcomes = max(len(_outcomes(chain)) for chain in _runs(plan, [c.carry for c in plan]))
    return Shape(FIRST_CUE + len(_cues(plan)), max(outcomes, Shape().outcomes))


def lay_out(plan: Sequence[Conditions], numbers: Sequence[int] = ()) -> Iterator[Round]:
    """One person's blocks in rounds. A gap in their ``numbers`` ends a round."""
    cues, gaps = _cues(plan), iter([False, *(b != a + 1 for a, b in pairwise(numbers))])
    for chain in _runs(plan, [c.carry for c in plan]):
        outcomes, seamless = _outcomes(chain), [not next(gaps, False) and c.seamless for c in chain]
        for blocks in _runs(chain, seamless):
            starts = [0, *accumulate(microseconds(c.duration) for c in blocks)]
            sides, edges = map(ACTIONS.index, blocks[0].earns), [-(-s // MICROTICK) for s in starts]
            yield Round(blocks, starts, outcomes, cues, tuple(sides), edges)


@lru_cache(maxsize=64)  # one person's blocks meet value after value of a rule's parameters
def meet(blocks: tuple[Block, ...]) -> list[Met]:
    """One person's recorded blocks, round by round."""
    met, waiting = [], iter(blocks)
    for own in lay_out([b.conditions for b in blocks], [b.number for b in blocks]):
        played, sides = [next(waiting) for _ in own.plan], np.array(own.sides, np.int64)
        parts = [
            (
                b.press_times + start,
                sides[b.press_actions],
                b.outcome_times + start,
                np.array(own.places(b.conditions), np.int64)[b.outcome_snacks],
            )
            for b, start in zip(played, own.starts, strict=False)
        ]
        presses, pressed, onsets, shown = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(onsets, kind="stable")  # a delayed outcome may come in the next block
        met.append(Met(own, played, presses, pressed, onsets[order], shown[order]))
    return met


def _runs(plan: Sequence[Conditions], joined: Sequence[bool]) -> list[Sequence[Conditions]]:
    firsts = [at for at, follows in enumerate(joined) if not (at and follows)]
    return [plan[first:last] for first, last in pairwise([*firsts, len(plan)])]


def _outcomes(chain: Sequence[Conditions]) -> Sequence[str]:
    """The left action's first, then the right's, then the others."""
    if len(chain) == 1:
        return chain[0].outcomes
    own = (next((c.earns[a] for c in chain if a in c.earns), "") for a in ACTIONS)
    return list(dict.fromkeys(filter(None, [*own, *(name for c in chain for name in c.outcomes)])))


def _cues(plan: Sequence[Conditions]) -> list[str]:
    colours = {colour for c in plan for cue in c.cues for colour in cue.colours}
    return [LIGHT] * any(c.signalled for c in plan) + sorted(colours)
