"""A recording as the rows of three regressions: which key, when, and how it was rated."""

from collections.abc import Sequence

import numpy as np

from ...data.recordings import Block, Recording
from ..parameter import Values
from ..parts import LAPSE, Rows
from ..rule import Rule, Shape
from .beliefs import (
    BELIEF_WEIGHTS,
    BLIND,
    RATING_BELIEFS,
    choice_terms,
    rating_habits,
    rating_terms,
)
from .habit import MICROTICK, WHEN, WHICH, recorded_terms
from .rounds import Met, meet
from .ticks import Lesson, histories, lessons

Numbered = tuple[np.ndarray, np.ndarray, np.ndarray]  # terms, answers, and each one's block


def which_rows(recording: Recording) -> Rows:
    """Each press where there were two actions. The answer is whether it was left."""
    parts = [
        (
            _habits(met, 0),
            met.press_sides == 0,
            _numbers(met, [len(b.press_times) for b in met.blocks]),
        )
        for met in meet(recording.blocks)
        if len(met.round.sides) == 2
    ]
    return _joined(parts, len(WHICH))


def when_rows(recording: Recording) -> Rows:
    """Each tick in which there was an action to take. The answer is whether it held a press."""
    parts = []
    for met in (met for met in meet(recording.blocks) if met.round.sides):
        edges = met.round.edges
        pressed = np.bincount(met.press_times // MICROTICK, minlength=edges[-1]) > 0
        parts.append((_habits(met, edges[-1]), pressed, _numbers(met, np.diff(edges).tolist())))
    return _joined(parts, len(WHEN))


def rating_rows(recording: Recording) -> Rows:
    """Each rating of an action against its own snack, from 0 to 1."""
    (low, high), parts = recording.rating_scale, []
    for block in recording.blocks:
        actions, ratings = _rated(block)
        terms = rating_habits(block.press_actions, block.conditions)[actions]
        parts.append((terms, (ratings - low) / (high - low), np.full(len(ratings), block.number)))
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
    sources = []
    for blind in {name.startswith(BLIND) for name in names}:
        taught = lessons(meet(recording.blocks), rule, shape, blind)
        known = [*(BLIND * blind + name for name in BELIEF_WEIGHTS), *rule.term_names]
        wanted = [n for n in names if n.startswith(BLIND) == blind and n != LAPSE.name]
        rows = [known.index(name) for name in wanted]
        terms = [
            choice_terms(t.learner, t.shape, t.round, t.block.conditions, blind)[rows]
            for t in taught
        ]
        ticks = [_ticks(lesson, two) for lesson in taught]
        sources.append((taught, terms, ticks, [names.index(name) for name in wanted]))

    def read(values: Values) -> np.ndarray:
        learnt = np.empty(0)
        for taught, terms, ticks, places in sources:
            run = zip(terms, histories(taught, rule.own(values)), ticks, strict=True)
            found = np.hstack([own @ minds[at].T for own, minds, at in run], dtype="f")
            learnt = learnt if learnt.ndim == 2 else np.zeros((len(names), found.shape[1]), "f")
            learnt[places] = found
        return learnt

    return [read(values) for values in sets]


def learnt_ratings(
    rule: Rule | None,
    shape: Shape,
    names: Sequence[str],
    recording: Recording,
    sets: Sequence[Values],
) -> list[np.ndarray]:
    """The named learnt terms of ``rating_rows``, from each block's last beliefs."""
    assert rule
    taught, rows = (
        lessons(meet(recording.blocks), rule, shape),
        list(map(RATING_BELIEFS.index, names)),
    )
    terms = [rating_terms(t.learner, t.shape, t.round)[_rated(t.block)[0]][:, rows] for t in taught]
    runs = (zip(terms, histories(taught, rule.own(own)), strict=True) for own in sets)
    return [np.vstack([own @ minds[-1] for own, minds in run], dtype="f").T for run in runs]


def _ticks(lesson: Lesson, two: bool) -> np.ndarray | slice:
    if len(lesson.round.sides) != 1 + two:
        return slice(0)
    return lesson.ticks(lesson.block.press_times) if two else slice(lesson.length)


def _habits(met: Met, ticks: int) -> np.ndarray:
    return recorded_terms(met.press_times, 1.0 - 2 * met.press_sides, met.outcome_times, ticks)


def _numbers(met: Met, counts: Sequence[int]) -> np.ndarray:
    return np.repeat([block.number for block in met.blocks], counts)


def _rated(block: Block) -> tuple[np.ndarray, np.ndarray]:
    ratings = np.array([block.ratings.get(pair, np.nan) for pair in block.conditions.earns.items()])
    given = np.flatnonzero(np.isfinite(ratings))
    return given, ratings[given]


def _joined(parts: Sequence[Numbered], terms: int) -> Rows:
    rows, answers, numbers = zip(
        (np.empty((0, terms)), np.empty(0), np.empty(0)), *parts, strict=True
    )
    return Rows(
        np.concatenate(rows, dtype="f").T.copy(),
        np.concatenate(answers, dtype="f"),
        np.concatenate(numbers).astype(np.int16),
    )
