"""The factorized-states model: the state x is one decaying trace for each kind of event.

    Q(x, a) = W[a] . x        W[b] += alpha (r + gamma Q(x', a') - Q(x, a)) e[b], for every b

An action's eligibility e[b] is the state in which it was last taken, decaying since as x does.
"""

import math

import numpy as np

from ...task.log import microseconds
from .days import REWARDED, Day, Rat
from .models import Parameters, Timing, compiled, inlined
from .steps import PRESS, RD, WAIT, Course, Steps, join, magazine, td_error, with_waits

HEARD, MOVED = 1, 2  # the cue's flags: since the last step, a reward came; time moved on
# Traces fade to this, not to zero: smaller numbers would slow the processor down a hundredfold.
FAINTEST = 1e-30
LANES = 4  # sets of parameters that learn side by side, nearly as fast as one does


@inlined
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
def replay(steps: Steps, starts: np.ndarray, sets: tuple, step: float, out: np.ndarray) -> None:
    """Learn from an animal's own steps, with each of ``LANES`` ``sets`` of parameters.

    Puts the advantages before each step in ``out``, as sets × 2 × steps, for as many as it holds.
    """
    lanes = np.zeros((11, 4, LANES))  # w, e, x, the parameters and the advantages
    for lane, p in enumerate(sets):
        lanes[9, :, lane] = (p.alpha, p.cost, *per_step(p, step))
    for day in range(len(starts) - 1):
        lanes[4:9], last = 0, WAIT
        for i in range(starts[day], starts[day + 1]):
            cue, action, food = steps.cue[i], int(steps.action[i]), steps.food[i]
            # Most steps are quiet. Spelling them out as constants lets them compile to vector code.
            quiet = last == WAIT and action == WAIT and cue == MOVED
            if quiet and food:
                _advance(lanes, LANES, WAIT, WAIT, MOVED, True)
            elif quiet:
                _advance(lanes, LANES, WAIT, WAIT, MOVED, False)
            else:
                _advance(lanes, len(out), last, action, cue, food)
            for lane in range(len(out)):
                out[lane, 0, i], out[lane, 1, i] = lanes[10, 0, lane], lanes[10, 1, lane]
            last = action


@inlined
def _advance(lanes: np.ndarray, count: int, last: int, action: int, cue: int, food: bool) -> None:
    """One step in the first ``count`` lanes."""
    for lane in range(count):
        w, e, x = lanes[:4, :, lane], lanes[4:8, :, lane], lanes[8, :, lane]
        alpha, cost = lanes[9, 0, lane], lanes[9, 1, lane]
        decay, discount = (lanes[9, 2, lane], lanes[9, 3, lane]) if cue & MOVED else (1.0, 1.0)
        perceive(x, last, cue & HEARD > 0, decay)
        lanes[10, 0, lane], lanes[10, 1, lane] = advantages(w, x, food)
        learn(w, e, x, alpha, cost, last, action, decay, discount)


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
