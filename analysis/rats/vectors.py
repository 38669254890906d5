"""Eight numbers that compiled code adds and multiplies as one, so eight learners cost one's time.

A rule that is written for numbers then serves vectors too. Uncompiled, a vector is a NumPy array.
"""

import operator
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

LANES = 8
_LLVM = ir.VectorType(ir.DoubleType(), LANES)
_ARITHMETIC = {
    **dict.fromkeys((operator.add, operator.iadd), "fadd"),
    operator.sub: "fsub",
    operator.mul: "fmul",
}


class Vector(types.Type):
    """The compiler's type for a vector."""


class Table(types.Type):
    """Its type for 4, or 4 × 4, vectors."""


BY_AXES = VECTOR, _, _ = Vector("vector"), Table("4 vectors"), Table("4 x 4 vectors")
register_model(Vector)(partial(models.PrimitiveModel, be_type=_LLVM))
register_model(Table)(partial(models.PrimitiveModel, be_type=_LLVM.as_pointer()))


def table(shape: tuple[int, ...]) -> np.ndarray:
    """Room for 4, or 4 × 4, vectors. It lasts until the calling function returns."""
    return np.zeros((*shape, LANES))


def vector(numbers: np.ndarray) -> Any:
    """A vector from a contiguous array of ``LANES`` numbers. ``vector[lane]`` gives one back."""
    return numbers.copy()


def _define(function: Any, kinds: tuple[Any, ...], result: Any, emit: Any) -> None:
    """Teach the compiler ``function`` of these ``kinds``. ``result`` may depend on their types."""

    class Typing(AbstractTemplate):
        key = function

        def generic(self, given: tuple[Any, ...], keywords: Any) -> Any:
            fits = len(given) == len(kinds) and all(map(isinstance, given, kinds))
            if not fits:
                return None
            return (result if isinstance(result, types.Type) else result(*given))(*given)

    infer_global(function, types.Function(Typing))
    lower_builtin(function, *kinds)(emit)


def _spread(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """A vector as it is, or a number in every lane."""
    if kind == VECTOR:
        return value
    spread, number = _LLVM(ir.Undefined), context.cast(builder, value, kind, types.float64)
    for lane in range(LANES):
        spread = builder.insert_element(spread, number, cgutils.int32_t(lane))
    return spread


def _entry(kind: Table, index: Any) -> Any:
    return BY_AXES[BY_AXES.index(kind) - getattr(index, "count", 1)]


def _place(builder: Any, signature: Any, values: Any) -> Any:
    (place, index), axes = values[:2], BY_AXES.index(signature.args[0])
    paired = isinstance(signature.args[1], types.BaseTuple)
    for axis, part in enumerate(cgutils.unpack_tuple(builder, index) if paired else [index], 1):
        place = builder.gep(place, [builder.mul(part, part.type(4 ** (axes - axis)))])
    return place


def _get(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    place = _place(builder, signature, values)
    return builder.load(place) if signature.return_type == VECTOR else place


def _calculate(name: str, context: Any, builder: Any, signature: Any, values: Any) -> Any:
    both = map(partial(_spread, context, builder), values, signature.args)
    return getattr(builder, name)(*both, flags=("contract",))


def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.load(builder.bitcast(data, _LLVM.as_pointer()), align=8)


def _store(context: Any, builder: Any, signature: Any, values: Any) -> None:
    value = _spread(context, builder, values[2], signature.args[2])
    builder.store(value, _place(builder, signature, values))


_define(
    table,
    (types.BaseTuple,),
    lambda shape: BY_AXES[len(shape)],
    lambda c, b, s, v: cgutils.alloca_once(b, _LLVM, 16),
)
_define(vector, (types.Array,), VECTOR, _load)
_define(
    operator.getitem,
    (Vector, types.Integer),
    types.float64,
    lambda c, b, s, v: b.extract_element(*v),
)
_define(operator.getitem, (Table, types.Type), _entry, _get)
_define(operator.setitem, (Table, types.Type, types.Type), types.none, _store)
for _operator, _name in _ARITHMETIC.items():
    for _kinds in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        _define(_operator, _kinds, VECTOR, partial(_calculate, _name))
