"""Run a program through a learning rule. This is the only code compiled once per rule."""

from collections.abc import Callable
from functools import cache
from threading import Lock

import numba
import numpy as np
from numba import types
from numba.core.errors import NumbaError
from numba.extending import register_jitable

from ...task.errors import InputError
from .compiling import CAN_CACHE, MODELS, compiled
from .lanes import LANES, load, store
from .rule import Rule
from .steps import ARGUMENT, LEFT, OPERATION, READ_ONE, READ_TWO, RIGHT, SAVE, START, WAIT

Learner = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray, int, int], bool]
_SIGNATURE = types.boolean(
    types.int64[:, ::1],
    types.float64[::1],
    types.float64[:, ::1],
    types.float64[:, ::1],
    types.int64,
    types.int64,
)
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}, "_nrt": False}
_compiling = Lock()


def learner(rule: Rule) -> Learner:
    """The compiled ``learn(program, parameters, states, preferences, first, lanes)`` of a rule.

    ``parameters`` holds a tuple in each lane, and ``states`` comes from ``new_states``. Each choice
    of the program puts its preference in the next column of ``preferences`` (lanes × choices),
    from column ``first`` on: Q of left less Q of right or, with one action, that action's Q.
    Pass its result to ``check``.
    """
    with _compiling:
        return _compile(rule.name, rule.start, rule.update, rule.size, len(rule.parameters))


@compiled
def check(succeeded: bool) -> None:
    """Stop if a rule raised an error, which a call through a C pointer can only print."""
    if not succeeded:
        raise InputError("the learning rule raised the error above.")


@compiled
def new_states(size: int) -> np.ndarray:
    """Room for the state in use and the two saved ones, in every lane."""
    return np.zeros((3, size * LANES))


@cache
def _compile(name: str, start: Callable, update: Callable, size: int, count: int) -> Learner:
    def learn(
        program: np.ndarray,
        parameters: np.ndarray,
        states: np.ndarray,
        preferences: np.ndarray,
        choice: int,
        lanes: int,
    ) -> bool:
        state = states[0]
        for row in range(len(program)):
            operation, argument = program[row, OPERATION], program[row, ARGUMENT]
            if operation <= WAIT:
                left, right = 1.0 * (operation == LEFT), 1.0 * (operation == RIGHT)
                o1, o2 = 1.0 * (argument == 0), 1.0 * (argument == 1)
                for lane in range(lanes):
                    before, own = load(state, lane, size), load(parameters, lane, count)
                    store(state, lane, update(before, own, left, right, o1, o2))
            elif operation == READ_TWO:
                for lane in range(lanes):
                    l1, l2, r1, r2 = load(state, lane, 4)
                    preferences[lane, choice] = max(l1, l2) - max(r1, r2)
                choice += 1
            elif operation == READ_ONE:
                for lane in range(lanes):
                    preferences[lane, choice] = state[lane]
                choice += 1
            elif operation == START:
                for lane in range(lanes):
                    store(state, lane, start(load(parameters, lane, count)))
            else:
                source, target = (0, argument) if operation == SAVE else (argument, 0)
                for lane in range(lanes):
                    store(states[target], lane, load(states[source], lane, size))
        return True

    if numba.config.DISABLE_JIT:
        return learn
    for function in (start, update):
        register_jitable(forceinline=True, **_OPTIONS)(function)
    # A researcher's rule may call into files that we cannot watch, so only ours are cached.
    ours = all(str(f.__module__).startswith(f"{__package__}.") for f in (start, update))
    learn.__qualname__ = f"learn_{name.replace('-', '_')}_{MODELS}"
    try:
        return numba.cfunc(_SIGNATURE, cache=ours and CAN_CACHE, **_OPTIONS)(learn)
    except NumbaError as error:
        raise InputError(f"{name}: numba cannot compile the rule.\n{error}") from None
