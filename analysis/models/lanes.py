"""Hold many states side by side, so that one vector instruction serves several parameter values.

A rule is written for one state, as a tuple. Entry ``i`` of lane ``j`` lies at ``i * LANES + j`` of
a flat array, and the compiler turns a loop over lanes into vector code. With a ``stride`` of 1
in place of ``LANES``, the same calls read and write a run of entries.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic, overload

LANES = 16


def load(array: np.ndarray, lane: int, size: int, stride: int) -> tuple[float, ...]:
    """One lane's tuple. In compiled code, ``size`` and ``stride`` must be constants."""
    return tuple(array[lane : lane + size * stride : stride].tolist())


def store(array: np.ndarray, lane: int, values: tuple[float, ...], stride: int) -> None:
    """Put a tuple of numbers into one lane."""
    array[lane : lane + len(values) * stride : stride] = values


def _pointers(
    context: Any, builder: Any, kind: Any, arguments: Any, size: int, stride: Any
) -> list[Any]:
    array, lane = arguments[:2]
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [lane], True)
    return [
        builder.gep(first, [lane.type(entry * stride.literal_value)], True) for entry in range(size)
    ]


@intrinsic(prefer_literal=True)
def _load(typing: Any, array: Any, lane: Any, size: Any, stride: Any) -> Any:
    result = types.UniTuple(types.float64, size.literal_value)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointers = _pointers(context, builder, array, arguments, result.count, stride)
        return context.make_tuple(builder, result, [builder.load(p) for p in pointers])

    return result(array, types.intp, size, stride), emit


@intrinsic(prefer_literal=True)
def _store(typing: Any, array: Any, lane: Any, values: Any, stride: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        for entry, pointer in enumerate(
            _pointers(context, builder, array, arguments, len(values), stride)
        ):
            value = builder.extract_value(arguments[2], entry)
            builder.store(context.cast(builder, value, values[entry], types.float64), pointer)
        return context.get_dummy_value()

    return types.none(array, types.intp, values, stride), emit


@overload(load, prefer_literal=True, strict=False, inline="always")
def _compiled_load(array: Any, lane: Any, size: Any, stride: Any) -> Callable[..., Any]:
    return lambda array, lane, size, stride: _load(array, lane, size, stride)


@overload(store, prefer_literal=True, strict=False, inline="always")
def _compiled_store(array: Any, lane: Any, values: Any, stride: Any) -> Callable[..., Any]:
    return lambda array, lane, values, stride: _store(array, lane, values, stride)
