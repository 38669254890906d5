"""Each learner chooses its own actions through one day, by the rules that the fits use.

A day is a grid of time steps, with a uniform draw for each. Every function changes what was
``learnt`` in place, and fills ``actions`` (WAIT for none) and ``rewards``.
"""

import math
from typing import NamedTuple

import numpy as np

from ..models._threshold.policy import drive
from ..models.addresses import kernels
from ..models.kalman import KALMAN_DRIFT
from ..models.rule import FlatRule, Shape
from . import factorized, sequence
from .models import Parameters, compiled
from .policy import choose, has_diverged
from .schedules import Schedule, deliver
from .steps import EAT, PRESS, RD, WAIT

ACTION_SECONDS = 1.0
STEP = 0.1
BUSY = round(ACTION_SECONDS / STEP)
PROMPT = round(sequence.PROMPT / 1e6 / STEP)
NEVER = 1 << 60
KALMAN_RULE = FlatRule(KALMAN_DRIFT, Shape())
_, _kalman_step = kernels(KALMAN_RULE)


class Box(NamedTuple):
    """One day in the operant box."""

    schedule: Schedule
    draws: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray


class KalmanParameters(NamedTuple):
    """The one-action Kalman learner's parameters, named as in the human fits."""

    nu: float = 5.0
    drift: float = 0.0
    tau: float = 10.0
    bias: float = -2.0


@compiled
def play_sequence(box: Box, learnt: np.ndarray, p: Parameters, wait: int, forget: int) -> bool:
    """The sequence model. Returns whether its values diverged.

    It chooses 1 s after each action or wait, and anew if an event cuts a wait short.
    """
    schedule, due, food, state = box.schedule, box.schedule.lengths[0], False, 0
    last, last_choice, last_event, latest, ready = (-1, WAIT), 0, 0, 0, BUSY
    for now in range(len(box.draws)):
        if now - last_choice >= wait:
            last = _take(learnt, p, last, state, WAIT)
            last_choice, latest, ready = now, now, now + BUSY
        if state and now - last_event >= forget:
            if now - latest > PROMPT:
                last = _take(learnt, p, last, state, WAIT)
            state, latest = sequence.remember(state, sequence.FO, len(learnt)), now
            ready = now if ready == NEVER else ready
        if now >= ready:
            press, visit = sequence.advantages(learnt, state, food)
            if has_diverged(press, visit):
                return True
            action, ready = choose(p, press, visit, schedule.lever, food, box.draws[now]), NEVER
            if action != WAIT:
                last = _take(learnt, p, last, state, action)
                state, food = sequence.remember(state, action, len(learnt)), food and action != EAT
                last_choice, last_event, latest, ready = now, now, now, now + BUSY
                box.actions[now] = action
        box.rewards[now], due = deliver(schedule, due, now, box.actions[now] == PRESS)
        if box.rewards[now]:
            if now - latest > PROMPT:
                last = _take(learnt, p, last, state, WAIT)
            state, food = sequence.remember(state, RD, len(learnt)), True
            last_event, latest, ready = now, now, now + 1 if ready == NEVER else ready
    return False


@compiled
def _take(
    q: np.ndarray, p: Parameters, last: tuple[int, int], state: int, action: int
) -> tuple[int, int]:
    if last[0] >= 0:
        sequence.learn(q, p, last, state, action)
    return state, action


@compiled
def play_factorized(box: Box, learnt: np.ndarray, p: Parameters) -> bool:
    """The factorized model, which chooses at every step. Returns whether its values diverged."""
    schedule, due, food, heard, ready = box.schedule, box.schedule.lengths[0], False, False, 0
    x, e, last = np.zeros(4), np.zeros((4, 4)), WAIT
    decay, discount = factorized.per_step(p, STEP)
    for now in range(len(box.draws)):
        factorized.perceive(x, last, heard, decay)
        press, visit = factorized.advantages(learnt, x, food)
        if has_diverged(press, visit):
            return True
        action = WAIT
        if now >= ready:
            action = choose(p, press, visit, schedule.lever, food, box.draws[now])
            ready = now if action == WAIT else now + BUSY
        factorized.learn(learnt, e, x, p.alpha, p.cost, last, action, decay, discount)
        heard, due = deliver(schedule, due, now, action == PRESS)
        box.actions[now], box.rewards[now] = action, heard
        last, food = action, heard or (food and action != EAT)
    return False


@compiled
def play_kalman(box: Box, learnt: tuple[float, ...], p: KalmanParameters) -> tuple[float, ...]:
    """The human model with one action: press or wait each second. Returns its new beliefs."""
    schedule, due = box.schedule, box.schedule.lengths[0]
    for second in range(0, len(box.draws), BUSY):
        odds = drive((p.tau, 0.0, p.bias), learnt[0], 0.0)
        pressed, fed = schedule.lever and box.draws[second] < 1 / (1 + math.exp(-odds)), False
        box.actions[second] = PRESS if pressed else WAIT
        for now in range(second, second + BUSY):
            box.rewards[now], due = deliver(schedule, due, now, pressed and now == second)
            fed = fed or box.rewards[now]
        step = (1.0 * pressed, 0.0, 1.0, 1.0 * fed, 0.0, 1.0, second * STEP)
        learnt = _kalman_step(learnt, (p.nu, p.drift), step)
    return learnt
