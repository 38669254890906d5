"""A recording as the rows of three regressions: which key, when, and how it was rated."""

from collections.abc import Sequence

import numpy as np

from ...data.recordings import Block, Recording
from ..parameter import Values
from ..parts import LAPSE, Rows
from ..rule import Rule, Shape
from .beliefs import BELIEF_WEIGHTS, BLIND_WEIGHTS, choice_terms, rating_habits, rating_terms
from .habit import MICROTICK, WHEN, WHICH, recorded_terms
from .ticks import blind_steps, block_steps, count_ticks, histories, learner


def which_rows(recording: Recording) -> Rows:
    """Each press where there were two actions. The answer is whether it was left."""
    blocks = [block for block in recording.blocks if len(block.conditions.earns) == 2]
    parts = [(_habits(b, 0), b.press_actions == 0, b.number) for b in blocks]
    return _joined(parts, len(WHICH))


def when_rows(recording: Recording) -> Rows:
    """Each tick in which there was an action to take. The answer is whether it held a press."""
    parts = []
    for block in (block for block in recording.blocks if block.conditions.earns):
        ticks = count_ticks(block.conditions.duration)
        pressed = np.bincount(block.press_times // MICROTICK, minlength=ticks) > 0
        parts.append((_habits(block, ticks), pressed, block.number))
    return _joined(parts, len(WHEN))


def rating_rows(recording: Recording) -> Rows:
    """Each rating of an action against its own snack, from 0 to 1."""
    (low, high), parts = recording.rating_scale, []
    for block in recording.blocks:
        actions, ratings = _rated(block)
        terms = rating_habits(block.press_actions, block.conditions)[actions]
        parts.append((terms, (ratings - low) / (high - low), block.number))
    return _joined(parts, 2)


def learnt_choices(
    rule: Rule | None,
    shape: Shape,
    two: bool,
    names: Sequence[str],
    recording: Recording,
    sets: Sequence[Values],
) -> list[np.ndarray]:
    """The named learnt terms of ``which_rows`` or, with one action, of ``when_rows``.

    A choice sees the ticks before its own.
    """
    assert rule
    compiled = learner(rule, shape)
    terms, ticks = (
        choice_terms(compiled, shape, 1 + two),
        [_ticks(b, two) for b in recording.blocks],
    )
    if rule.lapse:
        terms = np.vstack([terms, np.zeros(compiled.width)])
    seeing = [block_steps(block, shape) for block in recording.blocks]
    sources, known = [seeing], [*BELIEF_WEIGHTS, *rule.term_names, *[LAPSE.name] * rule.lapse]
    if BLIND_WEIGHTS[0] in names:
        sources.append([blind_steps(steps, shape) for steps in seeing])
        known += BLIND_WEIGHTS

    def read(steps: list[np.ndarray], values: Values) -> np.ndarray:
        run = zip(histories(compiled, steps, rule.own(values)), ticks, strict=True)
        return np.hstack([terms @ minds[own].T for minds, own in run], dtype="f")

    wanted = list(map(known.index, names))
    return [np.vstack([read(steps, values) for steps in sources])[wanted] for values in sets]


def learnt_ratings(
    rule: Rule | None, shape: Shape, recording: Recording, sets: Sequence[Values]
) -> list[np.ndarray]:
    """The learnt terms of ``rating_rows``, from each block's last beliefs."""
    assert rule
    compiled, steps = learner(rule, shape), [block_steps(b, shape) for b in recording.blocks]
    terms = [rating_terms(compiled, shape)[_rated(block)[0]] for block in recording.blocks]
    runs = (zip(terms, histories(compiled, steps, rule.own(own)), strict=True) for own in sets)
    return [np.vstack([own @ minds[-1] for own, minds in run], dtype="f").T for run in runs]


def _ticks(block: Block, two: bool) -> np.ndarray | slice:
    if len(block.conditions.earns) != 1 + two:
        return slice(0)
    return block.press_times // MICROTICK if two else slice(count_ticks(block.conditions.duration))


def _habits(block: Block, ticks: int) -> np.ndarray:
    presses, snacks = map(np.ascontiguousarray, (block.press_times, block.outcome_times))
    return recorded_terms(presses, 1.0 - 2 * block.press_actions, snacks, ticks)


def _rated(block: Block) -> tuple[np.ndarray, np.ndarray]:
    ratings = np.array([block.ratings.get(pair, np.nan) for pair in block.conditions.earns.items()])
    given = np.flatnonzero(np.isfinite(ratings))
    return given, ratings[given]


def _joined(parts: Sequence[tuple[np.ndarray, np.ndarray, int]], terms: int) -> Rows:
    rows, answers, numbers = zip((np.empty((0, terms)), np.empty(0), 0), *parts, strict=True)
    return Rows(
        np.concatenate(rows, dtype="f").T.copy(),
        np.concatenate(answers, dtype="f"),
        np.repeat(np.array(numbers, np.int16), list(map(len, answers))),
    )
