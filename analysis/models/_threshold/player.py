"""A model plays one block. It learns and chooses by the same code as the likelihood."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from ....task.log import microseconds
from ....task.schedule import EARNED, FREE, TAIL_BINS, Conditions, decide_bin
from ..addresses import Address
from ..compiling import compiled
from ..lanes import LANES
from ..model import LEFT, RIGHT, WAIT, Played
from ..parameter import Parameter
from ..pressing import Pressing
from ..rule import Rule, State
from .learner import learn, learner, new_states
from .parameters import WEIGHTS
from .policy import Weights, drive
from .steps import LENGTH, add_choice, add_outcome, add_step, begin, new_program

MAX_PRESSES_PER_BIN = 20
register_jitable(decide_bin)


def _known(parameters: State) -> State:
    left, right = parameters
    return (left, left, right, right, 0.0, 0.0)


def _keep(
    state: State, parameters: State, left: float, right: float, o1: float, o2: float
) -> State:
    return state


# Stands in where a model has no rule: its beliefs are the programmed contingencies.
_KNOWN = Rule("known", (Parameter("left", -1, 1, 0), Parameter("right", -1, 1, 0)), _known, _keep)


class _Design(NamedTuple):
    actions: int
    width: int
    p_earn: float
    p_free: float
    free_snack: int
    signalled: bool


def play_block(
    conditions: Conditions,
    draws: np.ndarray,
    learning: Rule | None,
    parameters: Mapping[str, float],
    pressing: Pressing,
    rng: np.random.Generator,
) -> Played:
    """Play a block. A rating is the action's last belief, with ``p_earn`` at the scale's top."""
    c, rule = conditions, learning or _KNOWN
    own = rule.own(parameters) if learning else (c.delta_p("left"), c.delta_p("right"))
    free_snack = int(c.free_snack != c.earns["left"])
    tau, rho, bias = (float(parameters.get(weight.name, 0)) for weight in WEIGHTS)
    presses, outcomes, state = _play(
        *learner(rule),
        np.array(own, float).repeat(LANES),
        microseconds(parameters.get("k", 0)),
        (tau, rho, bias),
        (float(pressing.start), float(pressing.stop), float(pressing.extra)),
        _Design(
            len(c.earns),
            microseconds(c.bin),
            float(c.p_earn),
            float(c.p_free),
            free_snack,
            c.signalled,
        ),
        draws,
        rng,
    )
    ratings = [state.item(place * LANES) / (c.p_earn or 1) for place in (0, 3)[: len(c.earns)]]
    return Played(presses[0], presses[1], outcomes[0], outcomes[1], outcomes[2] == FREE, ratings)


@compiled
def _play(
    rule: Address,
    size: int,
    parameters: np.ndarray,
    k: int,
    weights: Weights,
    pressing: tuple[float, float, float],
    design: _Design,
    draws: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The presses, the outcomes and the last state."""
    bins, (actions, width, p_earn, p_free, free_snack, signalled) = len(draws), design
    start, stop, extra = pressing
    program, cursor = new_program(bins, bins * MAX_PRESSES_PER_BIN, bins)
    presses = np.empty((bins * MAX_PRESSES_PER_BIN, 2), np.int64)
    outcomes = np.empty((bins, 3), np.int64)
    states, preference = new_states(size), np.empty((1, 1))
    begin(program, cursor, actions == 1)
    learned = made = drawn = shown = lock = 0
    previous, active = 0.0, False

    def choose(learned: int, previous: float) -> tuple[int, float]:
        add_choice(program, cursor, actions)
        learn(rule, program[learned : cursor[LENGTH]], parameters, states, preference, 0, 1)
        odds_against = math.exp(min(-drive(weights, preference[0, 0], previous), 700.0))
        return cursor[LENGTH], 1.0 if rng.random() * (1 + odds_against) < 1 else -1.0

    for index in range(bins + TAIL_BINS):
        time, end = index * width, (index + 1) * width
        if index < bins and actions == 1:
            learned, previous = choose(learned, previous)
            active = previous > 0
        elif index < bins:
            active = rng.random() < (1 - stop if active else start)
        if shown < drawn and outcomes[shown, 0] == time:
            if not (signalled and outcomes[shown, 2] == FREE):
                add_outcome(program, cursor, outcomes[shown, 1], time, k)
            shown += 1
        if index >= bins:
            continue

        action = WAIT
        count = min(1 + rng.poisson(extra), MAX_PRESSES_PER_BIN) if active else 0
        for remaining in range(count, 0, -1):  # the earliest of the uniform moments that remain
            time += 1 + int(
                (end - time - remaining) * (1 - rng.random() ** (1 / remaining)) * 0.999999
            )
            if actions == 2:
                learned, previous = choose(learned, previous)
            action = LEFT if previous > 0 else RIGHT
            add_step(program, cursor, action, time)
            presses[made, 0], presses[made, 1], made = time, action, made + 1
        if not active:
            add_step(program, cursor, WAIT, end)

        decision, lock = decide_bin(lock, active, draws[index], p_earn, p_free, signalled)
        if decision in (EARNED, FREE):
            outcomes[drawn, 0], outcomes[drawn, 2] = (index + lock) * width, decision
            outcomes[drawn, 1], drawn = action if decision == EARNED else free_snack, drawn + 1
    learn(rule, program[learned : cursor[LENGTH]], parameters, states, preference, 0, 1)
    return presses[:made].T.copy(), outcomes[:drawn].T.copy(), states[0]
