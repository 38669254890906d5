"""Compile a loop around a learning rule, and call it by its address.

Only that loop is compiled once per rule. Its callers are compiled and cached once for all rules.
"""

from collections.abc import Callable
from threading import Lock
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core.cgutils import unpack_tuple
from numba.core.errors import NumbaError
from numba.extending import intrinsic, register_jitable

from ...task.errors import InputError
from .compiling import CAN_CACHE, MODELS
from .rule import FlatRule
from .unrolling import Numbers, unroll

Address = Any  # of compiled code or, with numba off, the function itself
Kernel = Callable[[Numbers, Numbers, Numbers], Numbers]  # of a state, the parameters and a step
RULE_FAILED = "the learning rule raised the error above."  # which C can only print
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}, "_nrt": False}
_compiling = Lock()
_kept: dict[tuple[Callable, FlatRule], Any] = {}


def kernels(flat: FlatRule) -> tuple[Kernel, Kernel]:
    """A rule's ``start`` and ``update``, as compiled code can call them."""
    rule = flat.rule
    if rule.in_numbers:
        first, after = (
            register_jitable(forceinline=True, **_OPTIONS)(f) for f in (rule.start, rule.update)
        )
        inline = register_jitable(forceinline=True, **_OPTIONS)
        return inline(lambda _, p, __: first(p)), inline(
            lambda state, p, step: after(state, p, step[0], step[1], step[3], step[4])
        )

    def start(state: Numbers, parameters: Numbers, step: Numbers) -> Numbers:
        return flat.start(parameters)

    def update(state: Numbers, parameters: Numbers, step: Numbers) -> Numbers:
        return flat.update(state, parameters, step)

    unroll(rule.name, start, flat.size)
    unroll(rule.name, update, flat.size)
    return start, update


def address(make: Callable[[FlatRule], Callable], signature: Any, flat: FlatRule) -> Address:
    """Compile the loop that ``make`` builds around a rule, once. The loop returns ``True``."""
    with _compiling:
        if (make, flat) not in _kept:
            _kept[make, flat] = _compile(make(flat), signature, flat)
    return _kept[make, flat] if numba.config.DISABLE_JIT else _kept[make, flat].address


def caller(signature: Any) -> Callable[[Address, tuple], bool]:
    """A function for compiled code that calls an address. It gives ``False`` after an error."""

    @intrinsic
    def call(typing: Any, address: Any, arguments: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
            given = zip(unpack_tuple(builder, values[1]), arguments, signature.args, strict=True)
            cast = [context.cast(builder, *each) for each in given]
            kind = ir.FunctionType(context.get_value_type(types.boolean), [v.type for v in cast])
            return builder.call(builder.inttoptr(values[0], kind.as_pointer()), cast)

        return types.boolean(address, arguments), emit

    return (lambda code, arguments: code(*arguments)) if numba.config.DISABLE_JIT else call


def _compile(loop: Callable, signature: Any, flat: FlatRule) -> Any:
    if numba.config.DISABLE_JIT:
        return loop
    rule, (causes, outcomes, (left, right)) = flat.rule, flat.shape
    # A researcher's rule may call into files that we cannot watch, so only ours are cached.
    functions = (rule.start, rule.update, rule.terms or rule.start)
    ours = all(str(f.__module__).startswith(f"{__package__}.") for f in functions)
    name = f"{rule.name}_{causes}_{outcomes}_{left}{right}_{MODELS}"
    loop.__qualname__ = f"learn_{name.replace('-', '_')}"
    try:
        return numba.cfunc(signature, cache=ours and CAN_CACHE, **_OPTIONS)(loop)
    except NumbaError as error:
        raise InputError(f"{rule.name}: numba cannot compile the rule.\n{error}") from None
