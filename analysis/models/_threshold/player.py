"""A model plays one block. It learns and chooses by the same code as the likelihood."""

import math
from collections.abc import Mapping

import numpy as np

from ....task.conditions import Conditions
from ....task.log import microseconds
from ....task.rules import EARNED, MEMORY_SIZE, NONE, PRESSES, Rules, begin_block
from ..addresses import Address
from ..compiling import compiled
from ..lanes import LANES
from ..machine import DECISION, ONSET, OUTCOME, close_bin
from ..model import LEFT, RIGHT, WAIT, Played
from ..parameter import Parameter
from ..pressing import Pressing
from ..rule import Rule, State
from .learner import learn, learner, new_states
from .parameters import WEIGHTS
from .policy import Weights, drive
from .steps import LENGTH, add_choice, add_outcome, add_step, begin, new_program

MAX_PRESSES_PER_BIN = 20
_NEVER = np.iinfo(np.int64).max


def _known(parameters: State) -> State:
    left, right = parameters
    return (left, left, right, right, 0.0, 0.0)


def _keep(
    state: State, parameters: State, left: float, right: float, o1: float, o2: float
) -> State:
    return state


# Stands in where a model has no rule: its beliefs are the programmed contingencies.
_KNOWN = Rule("known", (Parameter("left", -1, 1, 0), Parameter("right", -1, 1, 0)), _known, _keep)


def play_block(
    conditions: Conditions,
    draws: np.ndarray,
    learning: Rule | None,
    parameters: Mapping[str, float],
    pressing: Pressing,
    rng: np.random.Generator,
) -> Played:
    """Play a block. A rating is the action's last belief, with the best chance at the top."""
    c, rule = conditions, learning or _KNOWN
    known = (0.0 if math.isnan(p := c.delta_p(action)) else p for action in [*c.earns] * 2)
    own = rule.own(parameters) if learning else tuple(known)[:2]
    tau, rho, bias = (float(parameters.get(weight.name, 0)) for weight in WEIGHTS)
    presses, won, state = _play(
        *learner(rule),
        np.array(own, float).repeat(LANES),
        microseconds(parameters.get("k", 0)),
        (tau, rho, bias),
        (float(pressing.start), float(pressing.stop), float(pressing.extra)),
        len(c.earns),
        c.rules,
        draws,
        rng,
    )
    top = max((chance for a in c.earns if (chance := c.chance(a)) > 0), default=1)
    ratings = [state.item((2 * a + c.rules.earns[a]) * LANES) / top for a in range(len(c.earns))]
    free = won[DECISION] != EARNED
    return Played(presses[0], presses[1], won[ONSET], won[OUTCOME], free, ratings)


@compiled
def _play(
    rule: Address,
    size: int,
    parameters: np.ndarray,
    k: int,
    weights: Weights,
    pressing: tuple[float, float, float],
    actions: int,
    rules: Rules,
    draws: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The presses, the outcomes and the last state."""
    bins, (start, stop, extra) = len(draws), pressing
    program, cursor = new_program(bins, bins * MAX_PRESSES_PER_BIN, bins)
    presses = np.empty((bins * MAX_PRESSES_PER_BIN, 2), np.int64)
    won, memory = np.empty((bins, 4), np.int64), np.zeros(MEMORY_SIZE, np.int64)
    states, preference = new_states(size), np.empty((1, 1))
    begin(program, cursor, actions == 1)
    begin_block(rules, memory)
    learned = made = drawn = shown = 0
    previous, active = 0.0, False

    def choose(learned: int, previous: float) -> tuple[int, float]:
        add_choice(program, cursor, actions)
        learn(rule, program[learned : cursor[LENGTH]], parameters, states, preference, 0, 1)
        odds_against = math.exp(min(-drive(weights, preference[0, 0], previous), 700.0))
        return cursor[LENGTH], 1.0 if rng.random() * (1 + odds_against) < 1 else -1.0

    def show(shown: int, drawn: int, before: int) -> int:
        while shown < drawn and won[shown, ONSET] < before:
            if not rules.signalled or won[shown, DECISION] == EARNED:
                add_outcome(program, cursor, won[shown, OUTCOME], won[shown, ONSET], k)
            shown += 1
        return shown

    for index in range(bins):
        time, end = index * rules.bin, (index + 1) * rules.bin
        if actions == 1:
            learned, previous = choose(learned, previous)
            active = previous > 0
        else:
            active = rng.random() < (1 - stop if active else start)

        action = NONE
        count = min(1 + rng.poisson(extra), MAX_PRESSES_PER_BIN) if active else 0
        for remaining in range(count, 0, -1):  # the earliest of the uniform moments that remain
            time += 1 + int(
                (end - time - remaining) * (1 - rng.random() ** (1 / remaining)) * 0.999999
            )
            shown = show(shown, drawn, time)
            if actions == 2:
                learned, previous = choose(learned, previous)
            action = LEFT if previous > 0 else RIGHT
            add_step(program, cursor, action, time)
            presses[made, 0], presses[made, 1], made = time, action, made + 1
            memory[PRESSES + action] += 1
        shown = show(shown, drawn, end)
        if not active:
            add_step(program, cursor, WAIT, end)
        drawn = close_bin(rules, memory, (0, 0, end, action, NONE, draws[index]), won, drawn)
    show(shown, drawn, _NEVER)
    learn(rule, program[learned : cursor[LENGTH]], parameters, states, preference, 0, 1)
    return presses[:made].T.copy(), won[:drawn].T.copy(), states[0]
