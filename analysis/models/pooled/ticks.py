"""A learner that lives in time: every 0.1 s it meets the causes' traces, and any outcomes.

A press sets its action's trace to 1 and the other's to 0, and a cue holds its trace at 1 while it
shows. Traces then fade with a time constant of 3 s. The background is always 1. While outcomes
are hidden there is nothing to learn from, so beliefs stand still.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numba import types

from ....task.errors import InputError
from ....task.log import microseconds
from ....task.rules import NONE
from ...data.recordings import Block
from ..addresses import RULE_FAILED, Address, address, caller, kernels
from ..compiling import compiled, compiled_leaf
from ..lanes import load, store
from ..rule import BACKGROUND, FIRST_CUE, TRACE_SECONDS, FlatRule, Rule, Shape, flatten
from ..unrolling import Numbers, unroll
from .habit import MICROTICK, TICK
from .rounds import Met, Round

FADING = math.exp(-TICK / TRACE_SECONDS)
IMAGINED_RATE = 1 / 6  # outcomes a second, as in the original study
_ARRAY = types.float64[::1]
_SIGNATURE = types.boolean(_ARRAY, _ARRAY, _ARRAY, types.boolean)
_call = caller(_SIGNATURE)


class Learner(NamedTuple):
    """A compiled rule. A *mind* is a row of ``width`` numbers: the rule's state (``size`` of
    them), what the present cues foretell of each outcome, and then the rule's own terms."""

    code: Address
    size: int
    width: int


class Lesson(NamedTuple):
    """One block's steps. Its ``start`` in its round, in microseconds, is at the tick ``first``.

    It lasts ``length`` ticks, and the round's last block has steps until its last outcome too.
    """

    block: Block
    round: Round
    shape: Shape
    learner: Learner
    steps: np.ndarray
    start: int
    first: int
    length: int

    def ticks(self, times: np.ndarray) -> np.ndarray:
        """The steps in which these times in the block fall."""
        return np.maximum((times + self.start) // MICROTICK - self.first, 0)


@lru_cache
def learner(rule: Rule, shape: Shape) -> Learner:
    """Compile a rule for a design."""
    flat = FlatRule(rule, shape)
    width = flat.size + shape.outcomes + len(rule.term_names)
    return Learner(address(_loop, _SIGNATURE, flat), flat.size, width)


@compiled_leaf
def learn(
    code: Address, steps: np.ndarray, parameters: np.ndarray, minds: np.ndarray, afresh: bool
) -> None:
    """Fill ``minds`` with the mind after each step. The first is given, or else starts ``afresh``.

    Both arrays are flat.
    """
    if not _call(code, (steps, parameters, minds, afresh)):
        raise InputError(RULE_FAILED)


def lessons(rounds: Sequence[Met], rule: Rule, design: Shape, blind: bool = False) -> list[Lesson]:
    """What one person's learner meets, block by block; or what a ``blind`` twin's does."""
    taught = []
    for met in rounds:
        own, steps = met.round, _round_steps(met, design)
        edges, ends = own.edges, [*own.edges[1:-1], len(steps)]
        for at, block in enumerate(met.blocks):
            shape, first = own.shape(block.conditions, design), edges[at]
            some = _blinded(steps[first : ends[at]], shape) if blind else steps[first : ends[at]]
            when = own.starts[at], first, edges[at + 1] - first
            taught.append(Lesson(block, own, shape, learner(rule, shape), some, *when))
    return taught


def histories(taught: Sequence[Lesson], parameters: Numbers) -> Iterator[np.ndarray]:
    """For each block's steps, the mind before each of them and after the last."""
    values, last = np.array(parameters), None
    for lesson in taught:
        minds = np.empty((len(lesson.steps) + 1, lesson.learner.width))
        if carried := last is not None and lesson.block.conditions.carry:
            minds[0] = last
        learn(lesson.learner.code, lesson.steps.ravel(), values, minds.ravel(), not carried)
        last = minds[-1]
        yield minds


def traces_at(met: Met, times: np.ndarray) -> np.ndarray:
    """The actions' traces at these moments (times × actions), with no later press of their tick."""
    latest = np.searchsorted(met.press_times, times, side="right") - 1
    ticks = times // MICROTICK - np.append(met.press_times, 0)[latest] // MICROTICK
    return np.eye(3, 2)[np.append(met.press_sides, 2)[latest]] * FADING ** np.abs(ticks[:, None])


@compiled_leaf
def next_step(
    step: np.ndarray, causes: int, tick: int, pressed: int, lit: int, hidden: bool
) -> None:
    """Turn the last tick's step into this one's, with no outcome yet. ``lit`` has a bit a cue."""
    for index in range(len(step)):
        step[index] = step[index] * FADING if index < causes and step[index] > 1e-9 else 0.0
    if pressed != NONE:
        step[pressed], step[1 - pressed] = 1.0, 0.0
    for cue in range(causes - FIRST_CUE):
        if lit >> cue & 1:
            step[FIRST_CUE + cue] = 1.0
    step[BACKGROUND], step[-2], step[-1] = 1.0, 0.0 if hidden else TICK, tick * TICK


@compiled
def each_alone(
    code: Address, steps: np.ndarray, parameters: np.ndarray, minds: np.ndarray
) -> np.ndarray:
    """The mind that each step would make of its own mind."""
    pairs = np.empty((len(steps), 2 * minds.shape[1]))
    for row in range(len(steps)):
        for entry in range(minds.shape[1]):
            pairs[row, entry] = minds[row, entry]
        learn(code, steps[row], parameters, pairs[row], False)
    return pairs[:, minds.shape[1] :]


def _round_steps(met: Met, shape: Shape) -> np.ndarray:
    """A ``FlatRule``'s step for each tick, until the round's end or its last outcome."""
    own, outcome_ticks = met.round, np.maximum(met.outcome_times, 0) // MICROTICK
    ticks = max(own.edges[-1], outcome_ticks[-1] + 1 if len(outcome_ticks) else 0)
    pressed, lit = np.full(ticks, NONE), own.showing(ticks)
    pressed[met.press_times // MICROTICK] = met.press_sides
    for block, start in zip(met.blocks, own.starts, strict=False):
        if block.conditions.signalled:  # the light fills the bin before its snack
            for snack in (start + block.outcome_times[block.outcome_free]).tolist():
                first = max(snack - microseconds(block.conditions.bin), 0)
                lit[first // MICROTICK : snack // MICROTICK] |= 1
    steps = _steps(pressed, lit, shape.causes, shape.outcomes, own.plan[0].hidden)
    np.add.at(steps, (outcome_ticks, shape.causes + met.outcome_places), 1)
    return steps


def _blinded(steps: np.ndarray, shape: Shape) -> np.ndarray:
    """The same steps for a twin who sees no outcome, and imagines a steady flow of them.

    Each second after a press brings that action's outcome, and each other second any outcome. So
    whatever the twin believes, it owes to the presses alone.
    """
    blind, busy = steps.copy(), steps[:, :2] > math.exp(-1 / TRACE_SECONDS)
    idle = ~busy.any(axis=1, keepdims=True)
    flow = busy @ np.eye(shape.outcomes)[list(shape.earns)] + idle / shape.outcomes
    blind[:, shape.causes : -2] = flow * IMAGINED_RATE * TICK
    return blind


@compiled
def _steps(
    pressed: np.ndarray, lit: np.ndarray, causes: int, outcomes: int, hidden: bool
) -> np.ndarray:
    steps, step = np.empty((len(pressed), causes + outcomes + 2)), np.zeros(causes + outcomes + 2)
    for tick in range(len(steps)):
        next_step(step, causes, tick, pressed[tick], lit[tick], hidden)
        for index in range(len(step)):
            steps[tick, index] = step[index]
    return steps


def _loop(flat: FlatRule) -> Callable[..., bool]:
    rule, (causes, outcomes, _) = flat.rule, flat.shape
    (start, update), size, count = kernels(flat), flat.size, len(rule.parameters)
    length, width = causes + outcomes + 2, size + outcomes + len(rule.term_names)
    idle = (0.0,) * length

    def mind(state: Numbers, parameters: Numbers, step: Numbers) -> Numbers:
        cues = range(FIRST_CUE, causes)
        foretold = [sum(step[c] * state[c * outcomes + o] for c in cues) for o in range(outcomes)]
        terms = rule.terms(flat.nested(state), parameters).values() if rule.terms else ()
        return (*state, *foretold, *flatten(terms))

    unroll(rule.name, mind, width)

    def run(steps: np.ndarray, values: np.ndarray, minds: np.ndarray, afresh: bool) -> bool:
        parameters = load(values, 0, count, 1)
        if afresh:
            store(minds, 0, start((), parameters, ()), 1)
            store(minds, 0, mind(load(minds, 0, size, 1), parameters, idle), 1)
        for row in range(len(steps) // length):
            step, before = load(steps, row * length, length, 1), load(minds, row * width, size, 1)
            if steps[(row + 1) * length - 2] > 0:  # the seconds in which it could learn
                store(minds, (row + 1) * width, update(before, parameters, step), 1)
            else:
                store(minds, (row + 1) * width, before, 1)
            after = load(minds, (row + 1) * width, size, 1)
            store(minds, (row + 1) * width, mind(after, parameters, step), 1)
        return True

    return run
