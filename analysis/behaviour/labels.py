"""Which side of a design's contrast each action is on, block by block and cue by cue.

Besides the labels that a design declares, an action has those that follow from its block:

- *degraded* if its own outcome falls free, *contingent* if only another does, else *baseline*;
- *better* or *worse*, if its chance of earning differs from the other action's;
- while a cue shows, *same* if that stands for the action's outcome, *different* if for another,
  and *neutral* if for none; and between cues, *no_cue*.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...task.conditions import UNKNOWN, Conditions
from ...task.contrast import CUE_LABELS, RANKS, Contrast
from ...task.log import microseconds
from ..data.recordings import Block, Recording

PAPER = Contrast()
DECLARE = "Give the protocol a setting such as contrast: baseline vs degraded."


class Spell(NamedTuple):
    """One action, through a whole block or under one kind of ``cue`` in it."""

    position: int
    cue: str
    label: str
    condition: str  # the contrast's name for its side, or else its label
    seconds: float
    presses: int


def contrast_of(recorded: Sequence[Recording]) -> Contrast:
    """The declared contrast, or the paper's. With nothing degraded, unequal actions make one."""
    for recording in recorded:
        if recording.contrast:
            return recording.contrast
    plan = [c for recording in recorded for c in recording.plan]
    if any(c.degraded for c in plan) or not any(_rank(c, a) for c in plan for a in c.earns):
        return PAPER
    return Contrast(RANKS[:1], RANKS[1:])


def label_of(c: Conditions, action: str) -> str:
    """The most particular of an action's labels."""
    return c.label_by_action.get(action) or c.label or c.condition(action)


def condition_of(c: Conditions, action: str, contrast: Contrast) -> str:
    """An action's side of the contrast through a whole block, or else its label."""
    if contrast == PAPER and (condition := c.condition(action)) != UNKNOWN:
        return condition
    labels = (c.label_by_action.get(action), c.label, c.condition(action), _rank(c, action))
    return next(filter(None, map(contrast.side, labels)), label_of(c, action))


def spells(block: Block, contrast: Contrast) -> Iterator[Spell]:
    """Each action's whole block and, if the contrast is of cues, its time under each kind."""
    c = block.conditions
    for position, (action, outcome) in enumerate(c.earns.items()):
        times = block.press_times[block.press_actions == position]
        whole = label_of(c, action), condition_of(c, action, contrast), c.duration, len(times)
        yield Spell(position, "", *whole)
        if not (c.cues and any(map(contrast.side, CUE_LABELS))):
            continue
        sums: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2))
        for cue in c.cues:
            kind = "same" if cue.outcome == outcome else "different" if cue.outcome else "neutral"
            edges = times.searchsorted([microseconds(cue.onset + s) for s in (0, cue.seconds)])
            sums[kind] += cue.seconds, edges[1] - edges[0]
        sums["no_cue"] = (c.duration, len(times)) - np.sum(list(sums.values()), axis=0)
        for kind, (seconds, presses) in sums.items():
            if seconds > 1e-6:
                yield Spell(
                    position, kind, kind, contrast.side(kind) or kind, seconds, int(presses)
                )


def _rank(c: Conditions, action: str) -> str:
    lead = sum(c.chance(action) - c.chance(other) for other in c.earns)
    return RANKS[0] if lead > 0 else RANKS[1] if lead < 0 else ""
