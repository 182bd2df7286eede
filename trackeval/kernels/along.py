"""Along a row of many runs, which is a vector of `Lanes` of any length. `count` is always the number of those."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from trackeval.data import Array
from trackeval.kernels.across import sum_of
from trackeval.kernels.arrays import FixedType, Vector, aligned, emit_prefetch, load
from trackeval.kernels.lanes import INTEGERS, VECTOR, WIDTH, Lanes, inlined, intrinsic, lanes, maximum, minimum, spread

# For annotations: a row as plain numbers, one for each run.
Numbers = Any

INDEX = 2.0**52  # added to a small whole number, it leaves that number in the lowest bits
_WORDS = ir.VectorType(cgutils.int32_t, WIDTH)


def rows(*shape: int) -> Array:
    """Uninitialised, and aligned as `row` needs. The last size is rounded up to whole lanes."""
    return aligned(*shape[:-1], -(-shape[-1] // WIDTH) * WIDTH)


def filled(value: float, *shape: int) -> Array:
    (array := rows(*shape)).fill(value)
    return array


@intrinsic
def row(typing: Any, array: Any, index: Any) -> Any:
    """`array[index]`, for an array from `rows` and an index on every axis but its last."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = zip(cgutils.unpack_tuple(builder, values[1]), index, strict=True) if several else [(values[1], index)]
        place = [*(context.cast(builder, part, kind, types.intp) for part, kind in given), cgutils.intp_t(0)]
        start = cgutils.get_item_pointer(
            context, builder, array, context.make_array(array)(context, builder, values[0]), place
        )
        return builder.bitcast(start, VECTOR.as_pointer())

    several = isinstance(index, types.BaseTuple)
    return FixedType((0,))(array, index), emit


@intrinsic
def prefetch_next_step(typing: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        made = context.make_array(array)(context, builder, values[0])
        here = cgutils.get_item_pointer(context, builder, array, made, cgutils.unpack_tuple(builder, values[1]))
        later = cgutils.pointer_add(builder, here, builder.extract_value(made.strides, 0))
        for half in (0, 4 * WIDTH):
            emit_prefetch(builder, cgutils.pointer_add(builder, later, half), 0)
        return context.get_dummy_value()

    return types.none(array, types.UniTuple(types.intp, len(index))), emit


@inlined
def streamed(array: Array, index: tuple[int, ...]) -> Lanes:
    """`load`, for a pass over (step, ..., run) that works too long on each for the processor to fetch ahead."""
    prefetch_next_step(array, index)
    return load(array, index)


def _as_plain(kind: types.Type) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(signature.return_type))

    return intrinsic(lambda typing, x: (types.CPointer(kind)(x), emit))


numbers, integers = _as_plain(types.float64), _as_plain(types.int64)  # the same memory, a run at a time


@intrinsic
def single_fourth_root(typing: Any, x: Any) -> Any:
    """In single precision, which takes a quarter of the time."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        single = ir.VectorType(ir.FloatType(), WIDTH)
        root = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(single, [single]), f"llvm.sqrt.v{WIDTH}f32"
        )
        return builder.fpext(builder.call(root, [builder.call(root, [builder.fptrunc(values[0], single)])]), VECTOR)

    return lanes(lanes), emit


@intrinsic
def leading_bits(typing: Any, x: Any, dropped: Any) -> Any:
    """The whole number that a float's bits make without so many of the last. It rises with x."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.lshr(builder.bitcast(values[0], INTEGERS), INTEGERS([dropped.literal_value] * WIDTH))
        return builder.sitofp(builder.trunc(bits, _WORDS), VECTOR)

    return (lanes(lanes, dropped), emit) if isinstance(dropped, types.IntegerLiteral) else None


@inlined
def dot(a: Vector, b: Vector, count: int) -> float:
    total = spread(0.0)
    for i in range(count):
        total += a[i] * b[i]
    return sum_of(total)


@inlined
def add_one(table: Array, cells: Vector, runs: int) -> None:
    """To each run's cell, as INDEX plus its number. Work them all out first, or the processor waits for each."""
    for run in range(runs):
        table[np.uint32(integers(cells)[run])] += 1


@inlined
def subtract(target: Vector, factor: float, source: Vector, count: int) -> None:
    for i in range(count):
        target[i] -= factor * source[i]


def _partners(builder: Any, x: Any, difference: int) -> Any:
    return builder.shuffle_vector(x, x, _WORDS([lane ^ difference for lane in range(WIDTH)]))


def _exchanging(*differences: int) -> Any:
    """In turn, each lane and the one whose number differs in those bits put their values in order."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        x = values[0]
        for difference in differences:
            other = _partners(builder, x, difference)
            low, high = (builder.select(builder.fcmp_ordered(sign, x, other), x, other) for sign in "<>")
            later = [lane + WIDTH * (lane ^ difference < lane) for lane in range(WIDTH)]
            x = builder.shuffle_vector(low, high, _WORDS(later))
        return x

    return intrinsic(lambda typing, x: (lanes(lanes), emit))


_sorted, _merged = _exchanging(1, 3, 1, 7, 2, 1, 15, 4, 2, 1), _exchanging(8, 4, 2, 1)
_reversed = intrinsic(lambda typing, x: (lanes(lanes), lambda _, builder, __, xs: _partners(builder, xs[0], WIDTH - 1)))


@inlined
def sort(x: Vector, count: int) -> None:
    """Batcher's bitonic network, which has no branch to mispredict."""
    for i in range(count):
        x[i] = _sorted(x[i])
    ordered = 1
    while ordered < count:
        distance = ordered
        while distance:
            for i in range(count):
                j = i ^ (2 * ordered - 1 if distance == ordered else distance)
                if i < j < count:
                    other = _reversed(x[j]) if distance == ordered else x[j]
                    x[i], x[j] = minimum(x[i], other), maximum(x[i], other)
            distance >>= 1
        for i in range(count):
            x[i] = _merged(x[i])
        ordered *= 2
