"""The factorized-states model: the state x is one decaying trace for each kind of event.

    Q(x, a) = W[a] . x        W[b] += alpha (r + gamma Q(x', a') - Q(x, a)) e[b], for every b

An action's eligibility e[b] is the state in which it was last taken, decaying since as x does.
"""

import math
from typing import Any

import numpy as np
from numba.extending import register_jitable

from ...task.log import microseconds
from .days import REWARDED, Day, Rat
from .models import Parameters, Timing, compiled, inlined
from .steps import PRESS, RD, WAIT, Course, Steps, join, magazine, td_error, with_waits
from .vectors import LANES, table, vector

HEARD, MOVED = 1, 2  # the cue's flags: since the last step, a reward came; time moved on
# Traces fade to this, not to zero: smaller numbers would slow the processor down a hundredfold.
FAINTEST = 1e-30


@register_jitable
def per_step(p: Parameters, step: float) -> tuple[float, float]:
    """The share of a trace that outlasts one time step, and the discount over it."""
    return math.exp(-step / p.trace), p.gamma**step


@inlined
def perceive(x: np.ndarray, last: int, heard: bool, decay: float) -> None:
    """The last action's event, and a reward's delivery, set their traces to 1. Then all decay."""
    if last != WAIT:
        x[last] = 1.0
    if heard:
        x[RD] = 1.0
    for event in range(4):
        x[event] = x[event] * decay + FAINTEST


@inlined
def value(w: np.ndarray, action: int, x: np.ndarray) -> float:
    """Q(x, action)."""
    return (w[action, 0] * x[0] + w[action, 1] * x[1]) + (w[action, 2] * x[2] + w[action, 3] * x[3])


@inlined
def learn(
    w: np.ndarray,
    e: np.ndarray,
    x: np.ndarray,
    alpha: float,
    cost: float,
    last: int,
    action: int,
    decay: float,
    discount: float,
) -> None:
    """Update the weights by the surprise about the ``last`` action, and mark the new one."""
    change = alpha * td_error(cost, last, value(w, last, e[last]), discount * value(w, action, x))
    for b in range(4):
        for event in range(4):
            w[b, event] += change * e[b, event]
            e[b, event] = e[b, event] * decay + FAINTEST
    for event in range(4):
        e[action, event] = x[event]


@inlined
def advantages(w: np.ndarray, x: np.ndarray, food: bool) -> tuple[float, float]:
    """How much more pressing, and going to the magazine, are worth than waiting."""
    waiting = value(w, WAIT, x)
    return value(w, PRESS, x) - waiting, value(w, magazine(food), x) - waiting


@compiled
def replay(
    steps: Steps,
    starts: np.ndarray,
    sets: np.ndarray,
    rows: np.ndarray,
    out: np.ndarray,
    sizes: np.ndarray,
) -> None:
    """Learn from an animal's own steps, with ``LANES`` ``sets`` of alpha, cost, decay, discount.

    Puts the advantages before the steps ``rows`` in ``out``, as sets × 2 × rows, for as many sets
    as it holds. Puts the sum of their squares at all events in ``sizes``.
    """
    alpha, cost = vector(sets[0]), vector(sets[1])
    decay, discount = vector(sets[2]), vector(sets[3])
    rate = alpha * (discount * decay - 1)
    w, e, x, row, squares = table((4, 4)), table((4, 4)), table((4,)), 0, 0.0 * alpha
    one = squares + 1.0
    _fill(w, 0.0)
    for day in range(len(starts) - 1):
        _fill(e, 0.0)
        x[0] = x[1] = x[2] = x[3] = 0.0
        i, end, last = starts[day], starts[day + 1], WAIT
        while i < end:
            cue, action, food = steps.cue[i], int(steps.action[i]), steps.food[i]
            if last == WAIT and action == WAIT and cue == MOVED:
                i, row = _rest(w, e, x, rate, decay, steps, i, end, rows, row, out)
                continue
            fading, worth = (decay, discount) if cue & MOVED else (one, one)
            perceive(x, last, cue & HEARD > 0, fading)
            press, visit = advantages(w, x, food)
            row = _note(press, visit, i, rows, row, out)
            squares += press * press + visit * visit
            learn(w, e, x, alpha, cost, last, action, fading, worth)
            i, last = i + 1, action
    for lane in range(LANES):
        sizes[lane] = squares[lane]


@inlined
def _rest(
    w: np.ndarray,
    e: np.ndarray,
    x: np.ndarray,
    rate: float,
    decay: float,
    steps: Steps,
    i: int,
    end: int,
    rows: np.ndarray,
    row: int,
    out: np.ndarray,
) -> tuple[int, int]:
    """Go quickly through waits that follow a wait, with no event, as most steps do.

    All traces and eligibilities shrink by one factor s, so the weights are W + m e, with W, e and
    x as they were before. With ``rate`` = alpha (gamma decay - 1), SARSA's update is then
    m += rate (W[wait] . x + m x . x) s².
    """
    press, visit = advantages(w, x, steps.food[i])
    more_press, more_visit = advantages(e, x, steps.food[i])
    change, feedback, m = rate * value(w, WAIT, x), rate * value(e, WAIT, x), 0.0 * rate
    s = m + 1.0
    while i < end and steps.action[i] == WAIT and steps.cue[i] == MOVED:
        square, s = s * s, s * decay + FAINTEST
        row = _note(s * (press + m * more_press), s * (visit + m * more_visit), i, rows, row, out)
        m, i = m * (1 + feedback * square) + change * square, i + 1
    for event in range(4):
        x[event] = x[event] * s + FAINTEST
        for b in range(4):
            w[b, event] += m * e[b, event]
            e[b, event] = e[b, event] * s + FAINTEST
    return i, row


@inlined
def _note(press: Any, visit: Any, i: int, rows: np.ndarray, row: int, out: np.ndarray) -> int:
    """Keep the advantages if step ``i`` is the next ``row`` that is wanted, and give the next."""
    if row == len(rows) or rows[row] != i:
        return row
    for lane in range(LANES):
        if lane < len(out):
            out[lane, 0, row], out[lane, 1, row] = press[lane], visit[lane]
    return row + 1


@inlined
def _fill(w: np.ndarray, number: float) -> None:
    for b in range(4):
        for event in range(4):
            w[b, event] = number


@compiled
def traces(steps: Steps, p: Parameters, step: float) -> np.ndarray:
    """The state before each step of one day, as events × steps."""
    history, x, last = np.empty((4, len(steps.cue))), np.zeros(4), WAIT
    decay, _ = per_step(p, step)
    for i, cue in enumerate(steps.cue):
        perceive(x, last, cue & HEARD > 0, decay if cue & MOVED else 1.0)
        for event in range(4):
            history[event, i] = x[event]
        last = int(steps.action[i])
    return history


def course(rat: Rat, timing: Timing) -> Course:
    """An animal's steps."""
    return join([day_steps(day, timing) for day in rat.days])


def day_steps(day: Day, timing: Timing) -> Steps:
    """A step for each action, and a wait for each time step that holds none."""
    step, acts = microseconds(timing.step), day.times[day.kinds != REWARDED]
    idle = np.ones(day.duration // step + 1, bool)
    idle[acts // step], idle[-1] = False, False  # the last time step is not whole
    time, action, food, delivered = with_waits(day, np.flatnonzero(idle) * step)
    heard, moved = np.diff(delivered, prepend=0) > 0, np.diff(time // step, prepend=-1) > 0
    ready = np.maximum.accumulate(np.where(action == WAIT, 0, time + day.busy))
    chosen = (action != WAIT) | (time >= ready)
    cue = HEARD * heard + MOVED * moved
    return Steps(time, action, food, chosen.astype(np.float32), cue.astype(np.int8))
