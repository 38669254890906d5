"""Blocks packed into the flat arrays that compiled code reads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ....task.log import microseconds
from ...data.recordings import Block, count_actions
from .parameters import K

PADDING = 16  # each block's choices fill whole vectors
STRETCHES, SHORTEST = 16, 96  # how many a block may have, and their fewest choices
K_MAX = microseconds(K.high)


class Choices(NamedTuple):
    """The choices in some blocks, and the events that led to them. Times are in microseconds."""

    actions: int
    number: int
    bins: np.ndarray  # each block's number of bins, and their width
    bounds: np.ndarray  # where each block begins in presses, outcomes and the choices
    presses: np.ndarray  # rows of time and action
    outcomes: np.ndarray  # rows of time and snack
    chosen: np.ndarray  # +1 for left (with one action: pressed), -1 for the other, 0 as padding
    previous: np.ndarray  # the choice before, 0 at a block's start
    ks: np.ndarray  # each distinct k, from 0: the lowest at which the steps are what they are
    changes: np.ndarray  # rows of a k and the first stretch that changes there, in order of k
    stretches: np.ndarray  # where each begins in the choices. A block is cut into a few
    firsts: np.ndarray  # each block's first stretch


def press_rows(block: Block) -> np.ndarray:
    """A block's presses, as rows of time and action."""
    return np.array([block.press_times, block.press_actions], np.int64).T.copy()


def outcome_rows(block: Block) -> np.ndarray:
    """The outcomes that a model learns from. A signalled one is explained by its light."""
    rows = np.array([block.outcome_times, block.outcome_snacks], np.int64).T
    return rows[~block.outcome_free] if block.conditions.signalled else rows.copy()


def pack(blocks: Sequence[Block]) -> Choices:
    """Pack blocks of one participant, or of a group."""
    actions = count_actions(blocks)
    presses, outcomes = [press_rows(b) for b in blocks], [outcome_rows(b) for b in blocks]
    bins = np.array([(b.conditions.bins, microseconds(b.conditions.bin)) for b in blocks])
    made = [_choices(p, b[0], b[1], actions) for p, b in zip(presses, bins.tolist(), strict=True)]
    sizes = [
        (len(p), len(o), -(-len(signs) // PADDING) * PADDING)
        for p, o, (signs, _) in zip(presses, outcomes, made, strict=True)
    ]
    bounds = np.cumsum([(0, 0, 0), *sizes], axis=0)
    chosen, previous = np.zeros((2, bounds[-1, 2]))
    changes, firsts = [], [0]
    stretches: list[int] = []
    for index, (signs, last_choice) in enumerate(made):
        first = bounds[index, 2]
        chosen[first : first + len(signs)] = signs
        previous[first + 1 : first + len(signs)] = signs[:-1]
        length = max(SHORTEST, -(-len(signs) // (STRETCHES * PADDING)) * PADDING)
        count = max(round(len(signs) / length), 1)
        for k, press in _delays(presses[index], outcomes[index], last_choice):
            choice = press if actions == 2 else presses[index][press, 0] // bins[index, 1]
            changes.append((k, firsts[-1] + min(choice // length, count - 1)))
        stretches += range(first, first + count * length, length)
        firsts.append(len(stretches))
    return Choices(
        actions=actions,
        number=int(np.count_nonzero(chosen)),
        bins=bins,
        bounds=bounds,
        presses=np.concatenate(presses),
        outcomes=np.concatenate(outcomes),
        chosen=chosen,
        previous=previous,
        ks=np.array(sorted({0, *(k for k, _ in changes)})),
        changes=np.array(sorted(changes), np.int64).reshape(-1, 2),
        stretches=np.array([*stretches, len(chosen)]),
        firsts=np.array(firsts),
    )


def static_preferences(blocks: Sequence[Block], choices: Choices) -> np.ndarray:
    """The preference at each choice of someone who knows the programmed contingencies.

    It is 0 where they are unknown, for ``repeat``, which gives it no weight.
    """
    values = [[b.conditions.delta_p(action) for action in b.conditions.earns] for b in blocks]
    preferences = [first - sum(other) for first, *other in values]
    return np.repeat(np.nan_to_num(preferences), np.diff(choices.bounds[:, 2])).astype(float)


def _choices(presses: np.ndarray, bins: int, width: int, actions: int) -> tuple[np.ndarray, int]:
    """A block's choices as +1 or -1, and the time of the last."""
    if actions == 2:
        return 1.0 - 2 * presses[:, 1], presses[-1, 0] if len(presses) else 0
    pressed = np.bincount(presses[:, 0] // width, minlength=bins)[:bins] > 0
    return 2.0 * pressed - 1, (bins - 1) * width


def _delays(presses: np.ndarray, outcomes: np.ndarray, last_choice: int) -> list[tuple[int, int]]:
    """The values of k at which an outcome moves to a press and changes a choice, and the press.

    Only the first outcome after a press can: whenever a second is in reach, so was the first.
    """
    times = outcomes[outcomes[:, 0] < last_choice, 0]
    latest = np.searchsorted(presses[:, 0], times, side="right") - 1
    first = latest >= 0
    first[1:] &= latest[1:] > latest[:-1]
    delays = times[first] - presses[latest[first], 0]
    pairs = zip(delays.tolist(), latest[first].tolist(), strict=True)
    return [(delay, press) for delay, press in pairs if delay <= K_MAX]
