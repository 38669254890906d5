"""Run a program through a learning rule. This is the only code compiled once per rule."""

from collections.abc import Callable
from functools import cache
from threading import Lock
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import unpack_tuple
from numba.core.errors import NumbaError
from numba.extending import intrinsic, register_jitable

from ....task.errors import InputError
from ..compiling import CAN_CACHE, MODELS, compiled, compiled_leaf
from ..model import LEFT, RIGHT, WAIT
from ..rule import Rule
from .lanes import LANES, load, store
from .steps import ARGUMENT, OPERATION, READ_ONE, READ_TWO, SAVE, START

Learner = Any  # the address of a rule's compiled code or, with numba off, the function itself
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
    """A rule's compiled code, to pass to ``learn``.

    It travels as an address, so that its callers are compiled and cached once for all rules.
    """
    with _compiling:
        code = _compile(rule.name, rule.start, rule.update, rule.size, len(rule.parameters))
    return code if numba.config.DISABLE_JIT else code.address


@compiled_leaf
def learn(
    learner: Learner,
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
        raise InputError("the learning rule raised the error above.")  # which C can only print


@intrinsic
def _call_address(typing: Any, address: Any, arguments: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = zip(unpack_tuple(builder, values[1]), arguments, _SIGNATURE.args, strict=True)
        cast = [context.cast(builder, *each) for each in given]
        kind = ir.FunctionType(context.get_value_type(types.boolean), [v.type for v in cast])
        return builder.call(builder.inttoptr(values[0], kind.as_pointer()), cast)

    return types.boolean(address, arguments), emit


_call = (lambda code, arguments: code(*arguments)) if numba.config.DISABLE_JIT else _call_address


@compiled
def new_states(size: int) -> np.ndarray:
    """Room for the state in use and the two saved ones, in every lane."""
    return np.zeros((3, size * LANES))


@cache
def _compile(name: str, start: Callable, update: Callable, size: int, count: int) -> Any:
    def run(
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
        return run
    for function in (start, update):
        register_jitable(forceinline=True, **_OPTIONS)(function)
    # A researcher's rule may call into files that we cannot watch, so only ours are cached.
    ours = all(str(f.__module__).startswith("vending.") for f in (start, update))
    run.__qualname__ = f"learn_{name.replace('-', '_')}_{MODELS}"
    try:
        return numba.cfunc(_SIGNATURE, cache=ours and CAN_CACHE, **_OPTIONS)(run)
    except NumbaError as error:
        raise InputError(f"{name}: numba cannot compile the rule.\n{error}") from None
