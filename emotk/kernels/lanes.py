"""A SIMD type for numba kernels: "lanes" are eight float32 values in one LLVM vector.

numba vectorises only the simplest loops by itself. Lanes take + - * with lanes or with numbers.
Nothing checks an index: a caller pads its arrays with `whole_lanes`.
"""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from emotk.kernels.compiled import kernel
from emotk.kernels.padding import LANES

_FLOATS, _INTEGERS = (ir.VectorType(each, LANES) for each in (ir.FloatType(), ir.IntType(32)))


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_lanes = _LanesType("lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _lanes:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_FLOATS(None), number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, _INTEGERS(None))


def _lowered(build: Callable[..., Any]) -> Callable[..., Any]:
    """Let `build` take the instruction builder, and each argument as lanes."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return build(builder, *(_as_lanes(context, builder, *pair) for pair in pairs))

    return lower


def _define(function: Callable[..., Any], build: Callable[..., Any]) -> None:
    type_callable(function)(lambda _: lambda a, b: _lanes if _lanes in (a, b) else None)
    for kinds in ((_lanes, _lanes), (_lanes, types.Number), (types.Number, _lanes)):
        lower_builtin(function, *kinds)(_lowered(build))


for _name in ("add", "sub", "mul"):
    _instruction = partial(getattr(ir.IRBuilder, f"f{_name}"), flags=["contract"])
    _define(getattr(operator, _name), _instruction)
    _define(getattr(operator, f"i{_name}"), _instruction)


def _maximum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _reduced(builder: Any, values: Any, combine: Callable[..., Any]) -> Any:
    for distance in (4, 2, 1):
        partners = _INTEGERS([lane ^ distance for lane in range(LANES)])
        values = combine(builder, values, builder.shuffle_vector(values, values, partners))
    return builder.extract_element(values, cgutils.int32_t(0))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.bitcast(builder.gep(array.data, [values[1]]), _FLOATS.as_pointer())


def _holds_lanes(array: Any) -> bool:
    return array.dtype == types.float32 and array.layout == "C"


@intrinsic  # type: ignore[untyped-decorator]
def load(_: Any, array: Any, at: Any) -> Any:
    """The eight values from `array.flat[at]` on."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return (_lanes(array, types.intp), lower) if _holds_lanes(array) else None


@intrinsic  # type: ignore[untyped-decorator]
def store(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return (types.void(array, types.intp, _lanes), lower) if _holds_lanes(array) else None


@intrinsic  # type: ignore[untyped-decorator]
def broadcast(_: Any, number: Any) -> Any:
    return _lanes(number), _lowered(lambda _, values: values)


@intrinsic  # type: ignore[untyped-decorator]
def maximum(_: Any, a: Any, b: Any) -> Any:
    """Lane by lane; `b` where either is NaN."""
    return _lanes(a, b), _lowered(_maximum)


@intrinsic  # type: ignore[untyped-decorator]
def absolute(_: Any, lanes: Any) -> Any:
    def build(builder: Any, values: Any) -> Any:
        bits = builder.and_(builder.bitcast(values, _INTEGERS), _INTEGERS(0x7FFFFFFF))
        return builder.bitcast(bits, _FLOATS)

    return _lanes(lanes), _lowered(build)


@intrinsic  # type: ignore[untyped-decorator]
def reduce_max(_: Any, lanes: Any) -> Any:
    return types.float32(lanes), _lowered(lambda builder, each: _reduced(builder, each, _maximum))


@intrinsic  # type: ignore[untyped-decorator]
def reduce_sum(_: Any, lanes: Any) -> Any:
    return types.float32(lanes), _lowered(lambda b, each: _reduced(b, each, ir.IRBuilder.fadd))


@intrinsic  # type: ignore[untyped-decorator]
def at_least(_: Any, lanes: Any, least: Any) -> Any:
    """A bit mask of the lanes that are ≥ `least` or NaN, with lane 0 in the lowest bit."""

    def build(builder: Any, a: Any, b: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_unordered(">=", a, b), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.uint64(lanes, least), _lowered(build)


@intrinsic  # type: ignore[untyped-decorator]
def bit_count(_: Any, bits: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, values: builder.ctpop(values[0])


@intrinsic  # type: ignore[untyped-decorator]
def _split_exponent(_: Any, lanes: Any) -> Any:
    """2 to the power of x's whole part, and the rest of x, for x from -126 to 0."""
    pair = types.UniTuple(_lanes, 2)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole = builder.fptosi(values[0], _INTEGERS)
        bits = builder.shl(builder.add(whole, _INTEGERS(127)), _INTEGERS(23))
        rest = builder.fsub(values[0], builder.sitofp(whole, _FLOATS))
        return context.make_tuple(builder, pair, [builder.bitcast(bits, _FLOATS), rest])

    return pair(_lanes), lower


# 2^x from -1 to 0, interpolated at Chebyshev's points to float32's precision.
_SERIES = (1.0932892e-4, 1.2755401e-3, 9.5798597e-3, 0.055490933, 0.24022433, 0.69314706, 1.0)


@kernel
def exp(lanes: Any) -> Any:
    """e^x for x ≤ 0. x is clamped at -60, which keeps out denormal numbers, as they are slow."""
    power, rest = _split_exponent(maximum(lanes, -60) * math.log2(math.e))
    value = broadcast(_SERIES[0])
    for coefficient in _SERIES[1:]:
        value = value * rest + coefficient
    return value * power
