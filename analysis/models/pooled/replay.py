"""What a learner that lives in time believes at each tick, and makes of each event.

Its learning from a press is spread over the seconds that follow. So a press or an outcome is given
the update of one step of a second, from the beliefs and the traces at its moment.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice

import numpy as np

from ...data.recordings import Block
from ..model import NO_OUTCOME, WAIT, Trace, Updates
from ..parameter import Values
from ..rule import BACKGROUND, FIRST_CUE, FlatRule, Rule, Shape
from ..unrolling import Numbers
from .habit import MICROTICK
from .rounds import Met, meet, shape_of
from .ticks import Lesson, each_alone, histories, lessons, traces_at


def trace_blocks(blocks: Sequence[Block], rule: Rule, values: Values) -> list[Trace]:
    """A step is a tick, and is timed at its end."""
    rounds, own = meet(tuple(blocks)), rule.own(values)
    taught = lessons(rounds, rule, shape_of([block.conditions for block in blocks]))
    run = zip(taught, histories(taught, own), strict=True)
    return [t for met in rounds for t in _round(met, list(islice(run, len(met.blocks))), rule, own)]


@lru_cache
def _covariances(rule: Rule, shape: Shape) -> list[int]:
    return FlatRule(rule, shape).covariances


def _round(
    met: Met, run: Sequence[tuple[Lesson, np.ndarray]], rule: Rule, own: Numbers
) -> Iterator[Trace]:
    """Events are placed in the whole round, since a block's outcome may come in the next."""
    shape = run[0][0].shape
    covariances, (causes, outcomes, _) = _covariances(rule, shape), shape
    steps = np.vstack([lesson.steps for lesson, _ in run])
    minds = np.vstack([run[0][1][:1], *(after[1:] for _, after in run)])
    action, outcome, onset = np.repeat([[WAIT], [NO_OUTCOME], [0]], len(steps), axis=1)
    shown = np.maximum(met.outcome_times, 0) // MICROTICK
    action[met.press_times // MICROTICK] = met.press_sides - sum(met.round.sides[:1])
    outcome[shown], onset[shown] = met.outcome_places, met.outcome_times

    def beliefs(minds: np.ndarray) -> np.ndarray:
        return minds[:, : causes * outcomes].reshape(-1, causes, outcomes)

    def ordered(minds: np.ndarray) -> np.ndarray:
        order = (sides[:, None] * outcomes + places).ravel()
        return minds[:, order] if (np.diff(order) < 0).any() else minds

    def updates(steps: np.ndarray, before: np.ndarray, after: np.ndarray) -> Updates:
        held, (left, right) = beliefs(before), steps[:, :2].T
        taken = held[np.arange(len(steps)), 1 * (right > left)]
        expected = rule.expect(taken, held[:, BACKGROUND], (left + right)[:, None])
        cued = np.einsum("sc,sco->so", steps[:, FIRST_CUE:causes], held[:, FIRST_CUE:])
        fall = (before - after)[:, covariances] if covariances else np.full((len(steps), 2), np.nan)
        change = beliefs(ordered(after - before))
        return Updates(change, ((expected + cued) * steps[:, -2:-1])[:, places], fall[:, sides[:2]])

    def alone(lesson: Lesson, times: np.ndarray, came: np.ndarray | int) -> Updates:
        moments = np.maximum(times + lesson.start, 0)
        at, before = steps[moments // MICROTICK], minds[moments // MICROTICK]
        at[:, :2], at[:, causes:-2], at[:, -2] = traces_at(met, moments), came, 1.0
        made = updates(at, before, each_alone(lesson.learner.code, at, np.array(own), before))
        return (
            Updates(*(part * np.nan for part in made)) if lesson.block.conditions.hidden else made
        )

    # A trace has the block's own order: its first action and that one's outcome come first.
    sides = np.array([*dict.fromkeys([*met.round.sides, *range(causes)])])
    for lesson, _ in run:
        block, first = lesson.block, lesson.first
        places = np.array([*dict.fromkeys([*met.round.places(block.conditions), *range(outcomes)])])
        ticks, later = (slice(first + n, first + len(lesson.steps) + n) for n in (0, 1))
        yield Trace(
            np.arange(later.start, later.stop) * MICROTICK - lesson.start,
            action[ticks],
            np.append(places.argsort(), NO_OUTCOME)[outcome[ticks]],
            onset[ticks] - lesson.start,
            beliefs(ordered(minds[first : later.stop])),
            updates(steps[ticks], minds[ticks], minds[later]),
            alone(lesson, block.press_times, 0),
            alone(lesson, block.outcome_times, np.eye(outcomes)[places[block.outcome_snacks]]),
        )
