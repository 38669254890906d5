"""Run a program through a learning rule, for many values of its parameters at once."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numba import types

from ....task.errors import InputError
from ....task.log import MICROSECONDS
from ..addresses import RULE_FAILED, Address, address, caller, kernels
from ..compiling import compiled, compiled_leaf
from ..lanes import LANES, load, store
from ..model import LEFT, RIGHT, WAIT
from ..rule import FlatRule, Rule, Shape
from .steps import ARGUMENT, OPERATION, READ_ONE, READ_TWO, SAVE, START, TIME

_SIGNATURE = types.boolean(
    types.int64[:, ::1],
    types.float64[::1],
    types.float64[:, ::1],
    types.float64[:, ::1],
    types.int64,
    types.int64,
)
_call = caller(_SIGNATURE)


@lru_cache
def learner(rule: Rule) -> tuple[Address, int]:
    """A rule's compiled code, to pass to ``learn``, and the length of its state."""
    flat = FlatRule(rule, Shape())
    return address(_loop, _SIGNATURE, flat), flat.size


@compiled_leaf
def learn(
    learner: Address,
    program: np.ndarray,
    parameters: np.ndarray,
    states: np.ndarray,
    preferences: np.ndarray,
    first: int,
    lanes: int,
) -> None:
    """Run a program in the first ``lanes`` lanes.

    ``parameters`` holds a tuple in each lane, and ``states`` comes from ``new_states``. Each choice
    of the program puts its preference in the next column of ``preferences`` (lanes × choices),
    from column ``first`` on: Q of left less Q of right or, with one action, that action's Q.
    """
    if not _call(learner, (program, parameters, states, preferences, first, lanes)):
        raise InputError(RULE_FAILED)


@compiled
def new_states(size: int) -> np.ndarray:
    """Room for the state in use and the two saved ones, in every lane."""
    return np.zeros((3, size * LANES))


def _loop(flat: FlatRule) -> Callable[..., bool]:
    (start, update), size, count = kernels(flat), flat.size, len(flat.rule.parameters)

    def run(
        program: np.ndarray,
        parameters: np.ndarray,
        states: np.ndarray,
        preferences: np.ndarray,
        choice: int,
        lanes: int,
    ) -> bool:
        state, spare = states[0], states[1]  # with two actions, nothing is saved there
        for row in range(len(program)):
            operation, argument = program[row, OPERATION], program[row, ARGUMENT]
            if operation <= WAIT:
                left, right = 1.0 * (operation == LEFT), 1.0 * (operation == RIGHT)
                o1, o2 = 1.0 * (argument == 0), 1.0 * (argument == 1)
                step = (left, right, 1.0, o1, o2, 1.0, program[row, TIME] / MICROSECONDS)
                for lane in range(lanes):
                    before, own = (
                        load(state, lane, size, LANES),
                        load(parameters, lane, count, LANES),
                    )
                    store(state, lane, update(before, own, step), LANES)
            elif operation == READ_TWO:
                for lane in range(lanes):
                    l1, l2, r1, r2 = load(state, lane, 4, LANES)
                    spare[lane] = max(l1, l2) - max(r1, r2)
                for lane in range(lanes):  # apart, so that the loop above is vectorised
                    preferences[lane, choice] = spare[lane]
                choice += 1
            elif operation == READ_ONE:
                for lane in range(lanes):
                    preferences[lane, choice] = state[lane]
                choice += 1
            elif operation == START:
                for lane in range(lanes):
                    store(state, lane, start((), load(parameters, lane, count, LANES), ()), LANES)
            else:
                source, target = (0, argument) if operation == SAVE else (argument, 0)
                for lane in range(lanes):
                    store(states[target], lane, load(states[source], lane, size, LANES), LANES)
        return True

    return run
