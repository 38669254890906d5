"""What a learner that lives in time believes at each tick, and makes of each event.

Its learning from a press is spread over the seconds that follow. So a press or an outcome is given
the update of one step of a second, from the beliefs and the traces at its moment.
"""

from collections.abc import Sequence

import numpy as np

from ...data.recordings import Block
from ..model import NO_OUTCOME, WAIT, Trace, Updates
from ..parameter import Values
from ..rule import BACKGROUND, FlatRule, Rule
from .beliefs import shape_of
from .habit import MICROTICK
from .ticks import block_steps, each_alone, histories, learner, traces_at


def trace_blocks(blocks: Sequence[Block], rule: Rule, values: Values) -> list[Trace]:
    """A step is a tick, and is timed at its end."""
    shape, own = shape_of([block.conditions for block in blocks]), rule.own(values)
    flat, compiled = FlatRule(rule, shape), learner(rule, shape)
    covariances, traces = flat.covariances, []

    def beliefs(minds: np.ndarray) -> np.ndarray:
        return minds[:, : shape.causes * shape.outcomes].reshape(-1, *shape[:2])

    def updates(steps: np.ndarray, before: np.ndarray, after: np.ndarray) -> Updates:
        held, (left, right) = beliefs(before), steps[:, :2].T
        taken = held[np.arange(len(steps)), 1 * (right > left)]
        expected = rule.expect(taken, held[:, BACKGROUND], (left + right)[:, None])
        cued = np.einsum("sc,sco->so", steps[:, 3 : shape.causes], held[:, 3:])
        fall = (before - after)[:, covariances] if covariances else np.full((len(steps), 2), np.nan)
        return Updates(beliefs(after) - held, (expected + cued) * steps[:, -2:-1], fall)

    def alone(steps: np.ndarray, before: np.ndarray, outcomes: np.ndarray | int) -> Updates:
        steps[:, shape.causes : -2], steps[:, -2] = outcomes, 1.0
        return updates(steps, before, each_alone(compiled.code, steps, np.array(own), before))

    every = [block_steps(block, shape) for block in blocks]
    for block, steps, minds in zip(blocks, every, histories(compiled, every, own), strict=True):
        pressed, shown = (
            np.maximum(t, 0) // MICROTICK for t in (block.press_times, block.outcome_times)
        )
        action, outcome, onset = np.repeat([[WAIT], [NO_OUTCOME], [0]], len(steps), axis=1)
        action[pressed], outcome[shown], onset[shown] = (
            block.press_actions,
            block.outcome_snacks,
            block.outcome_times,
        )
        at_presses, at_outcomes = steps[pressed], steps[shown]
        at_presses[:, :2], at_outcomes[:, :2] = (
            traces_at(block, t) for t in (block.press_times, block.outcome_times)
        )
        traces.append(
            Trace(
                np.arange(1, len(steps) + 1) * MICROTICK,
                action,
                outcome,
                onset,
                beliefs(minds),
                updates(steps, minds[:-1], minds[1:]),
                alone(at_presses, minds[pressed], 0),
                alone(at_outcomes, minds[shown], np.eye(shape.outcomes)[block.outcome_snacks]),
            )
        )
    return traces
