"""Compile arithmetic on small NumPy arrays into straight-line code.

numba would allocate each little array, and take forty times as long as scalar code. So the
function is run once, on arrays of stand-ins that write down each operation for the compiler.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import unpack_tuple
from numba.extending import intrinsic, overload

from ...task.errors import InputError

Numbers = tuple[float, ...]
_FLAGS = ("contract", "nsz")


def _operation(emit: Callable[..., Any], reverse: bool = False) -> Callable[..., Any]:
    def method(self: "StandIn", *others: Any) -> Any:
        if any(isinstance(other, np.ndarray) for other in others):
            return NotImplemented
        values = [self.value, *map(_value, others)]
        return StandIn(self.builder, emit(self.builder, *values[:: -1 if reverse else 1]))

    return method


def _arithmetic(name: str) -> tuple[Callable[..., Any], Callable[..., Any]]:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        if name == "fmul" and 0 in (getattr(a, "constant", None), getattr(b, "constant", None)):
            return _value(0)
        return getattr(builder, name)(a, b, flags=_FLAGS)

    return _operation(emit), _operation(emit, reverse=True)


def _function(name: str, reverse: bool = False) -> Callable[..., Any]:
    def emit(builder: Any, *values: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * len(values))
        function = builder.module.declare_intrinsic(f"llvm.{name}", [ir.DoubleType()], kind)
        return builder.call(function, values)

    return _operation(emit, reverse)


def _comparison(sign: str) -> Callable[..., Any]:
    return _operation(lambda b, x, y: b.uitofp(b.fcmp_ordered(sign, x, y), ir.DoubleType()))


class StandIn:
    """A number that is not known yet. A comparison gives 0 or 1."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value

    __add__, __radd__ = _arithmetic("fadd")
    __sub__, __rsub__ = _arithmetic("fsub")
    __mul__, __rmul__ = _arithmetic("fmul")
    __truediv__, __rtruediv__ = _arithmetic("fdiv")
    __pow__, __rpow__ = _function("pow"), _function("pow", reverse=True)
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("<", "<=", ">", ">="))
    __eq__, __ne__ = map(_comparison, ("==", "!="))
    __abs__, exp, log, sqrt = map(_function, ("fabs", "exp", "log", "sqrt"))
    __neg__ = _operation(lambda builder, x: builder.fneg(x))

    def __bool__(self) -> bool:
        raise TypeError("if, min and max cannot be used; multiply by a comparison, as in (x > 0)")


def _value(number: Any) -> Any:
    return number.value if isinstance(number, StandIn) else ir.DoubleType()(float(number))


def unroll(name: str, function: Callable[[Numbers, Numbers, Numbers], Numbers], size: int) -> None:
    """Let compiled code call ``function``, which turns three tuples into one of this ``size``."""
    result = types.UniTuple(types.float64, size)

    @intrinsic
    def unrolled(typing: Any, a: Any, b: Any, c: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            given: list[Any] = [
                tuple(StandIn(builder, v) for v in unpack_tuple(builder, t)) for t in arguments
            ]
            try:
                return context.make_tuple(builder, result, list(map(_value, function(*given))))
            except (TypeError, ValueError, AttributeError) as error:
                raise InputError(f"{name}: the rule cannot be compiled: {error}.") from error

        return result(a, b, c), emit

    overload(function, strict=False, inline="always")(
        lambda a, b, c: lambda a, b, c: unrolled(a, b, c)
    )
