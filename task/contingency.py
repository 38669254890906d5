"""Experienced contingency: how much more often an action's snack came with it than without.

ΔP is the earned outcomes per bin with that press, less that snack's free outcomes per bin with
no press. Locked bins count like any other, which pulls it from the programmed value.
"""

from typing import NamedTuple

import numpy as np

from .conditions import Conditions
from .log import microseconds


class Counts(NamedTuple):
    """What one action's ΔP is made of. To pool blocks, add their counts, as ``pool`` does."""

    earned: int  # outcomes that the action earned
    pressed: int  # bins with a press of it
    free: int  # free outcomes of its snack
    idle: int  # bins with no press at all

    @property
    def delta_p(self) -> float:
        """Experienced ΔP, or NaN where the action was never pressed or no bin was idle."""
        if not self.pressed or not self.idle:
            return float("nan")
        return self.earned / self.pressed - self.free / self.idle


def count_contingency(
    conditions: Conditions,
    press_times: np.ndarray,
    press_actions: np.ndarray,
    outcome_snacks: np.ndarray,
    outcome_free: np.ndarray,
) -> dict[str, Counts]:
    """Count one block, for each of its actions.

    Parameters
    ----------
    press_times
        Whole microseconds from the block's start. Those outside its whole bins are left out.
    press_actions, outcome_snacks
        Positions in ``conditions.earns`` and ``conditions.outcomes``.
    outcome_free
        Whether each outcome was free. Signalled ones count too: they did arrive without a press.
    """
    bins = np.asarray(press_times, np.int64) // microseconds(conditions.bin)
    inside = (bins >= 0) & (bins < conditions.bins)
    bins, actions = bins[inside], np.asarray(press_actions)[inside]
    snacks, free = np.asarray(outcome_snacks), np.asarray(outcome_free, bool)
    idle = conditions.bins - len(set(bins.tolist()))
    return {
        action: Counts(
            earned=int(np.count_nonzero(own & ~free)),
            pressed=len(set(bins[actions == position].tolist())),
            free=int(np.count_nonzero(own & free)),
            idle=idle,
        )
        for position, (action, snack) in enumerate(conditions.earns.items())
        for own in [snacks == conditions.outcomes.index(snack)]
    }


def pool(*counts: Counts) -> Counts:
    """Several blocks' counts as one."""
    return Counts(*map(sum, zip(Counts(0, 0, 0, 0), *counts, strict=True)))
