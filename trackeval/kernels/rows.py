"""`Lanes` that are rows of an array: tracks, detections or pairs of them. Indices are not checked.

A row's numbers lie together in memory, so they are moved several at a time and transposed in the registers.
"""

from collections.abc import Iterator
from math import prod
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from trackeval.kernels.arrays import emit_prefetch
from trackeval.kernels.lanes import INTEGERS, VECTOR, WIDTH, intrinsic, lanes, mask

_INDEX, _DOUBLE = cgutils.intp_t, ir.DoubleType()
_EVEN, _ODD = range(0, 2 * WIDTH, 2), range(1, 2 * WIDTH, 2)
_ZIPPED = [place + side for place in range(WIDTH) for side in (0, WIDTH)]


@intrinsic
def rows_from(typing: Any, first: Any, count: Any) -> Any:
    """The numbers from `first` on. Past the last of `count` rows, that one repeats."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first, count = (context.cast(builder, *each, lanes) for each in zip(values, signature.args, strict=True))
        rows, last = (
            builder.fadd(first, VECTOR([*map(float, range(WIDTH))])),
            builder.fsub(count, VECTOR([1.0] * WIDTH)),
        )
        return builder.select(builder.fcmp_ordered("<", rows, last), rows, last)

    return lanes(first, count), emit


def _addresses(context: Any, builder: Any, signature: Any, values: Any, size: int = 1) -> list[Any]:
    assert signature.args[0].layout == "C"
    data, rows = context.make_array(signature.args[0])(context, builder, values[0]).data, values[1]
    offsets = builder.mul(builder.fptosi(rows, INTEGERS), INTEGERS([size] * WIDTH))
    return [builder.gep(data, [builder.extract_element(offsets, _INDEX(lane))]) for lane in range(WIDTH)]


@intrinsic
def gather(typing: Any, array: Any, rows: Any) -> Any:
    """`array.flat[rows]`, of whole or real numbers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = (VECTOR if array.dtype == types.float64 else INTEGERS)(None)
        for lane, address in enumerate(_addresses(context, builder, signature, values)):
            value = builder.insert_element(value, builder.load(address), _INDEX(lane))
        return value if array.dtype == types.float64 else builder.sitofp(value, VECTOR)

    return lanes(array, lanes), emit


@intrinsic
def scatter(typing: Any, array: Any, rows: Any, value: Any) -> Any:
    """`array.flat[rows] = value`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        for lane, address in enumerate(_addresses(context, builder, signature, values)):
            builder.store(builder.extract_element(values[2], _INDEX(lane)), address)
        return context.get_dummy_value()

    return types.none(array, lanes, lanes), emit


def _shuffled(builder: Any, a: Any, b: Any, order: Any) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(cgutils.int32_t, len(order))(list(order)))


def _piece(builder: Any, address: Any, start: int, length: int) -> Any:
    return builder.bitcast(builder.gep(address, [_INDEX(start)]), ir.VectorType(_DOUBLE, length).as_pointer())


def _pieces(size: int) -> Iterator[tuple[int, int]]:
    """A row, cut into powers of two: the start and the length of each."""
    start = 0
    for length in (8, 4, 2, 1):
        while start + length <= size:
            yield start, length
            start += length


@intrinsic
def get_rows(typing: Any, array: Any, rows: Any, into: Any) -> Any:
    """Fills in a vector or matrix from an array of such."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        addresses = _addresses(context, builder, signature, values, prod(into.shape))
        for start, length in _pieces(prod(into.shape)):
            parts = [builder.load(_piece(builder, address, start, length), align=8) for address in addresses]
            while len(parts) > length:
                pairs = zip(parts[::2], parts[1::2], strict=True)
                parts = [_shuffled(builder, a, b, range(2 * a.type.count)) for a, b in pairs]
            for _ in range(length.bit_length() - 1):
                parts = [
                    _shuffled(builder, parts[i], parts[i + 1], half)
                    for half in (_EVEN, _ODD)
                    for i in range(0, length, 2)
                ]
            for i, part in enumerate(parts):
                builder.store(part, builder.gep(values[2], [_INDEX(start + i)]))
        return context.get_dummy_value()

    return types.none(array, lanes, into), emit


@intrinsic
def put_rows(typing: Any, array: Any, rows: Any, given: Any) -> Any:
    """The reverse of `get_rows`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        addresses = _addresses(context, builder, signature, values, prod(given.shape))
        for start, length in _pieces(prod(given.shape)):
            parts = [builder.load(builder.gep(values[2], [_INDEX(start + i)])) for i in range(length)]
            for _ in range(length.bit_length() - 1):
                pairs = zip(parts[: length // 2], parts[length // 2 :], strict=True)
                parts = [
                    _shuffled(builder, a, b, half) for a, b in pairs for half in (_ZIPPED[:WIDTH], _ZIPPED[WIDTH:])
                ]
            for lane, address in enumerate(addresses):
                part, at = divmod(lane * length, WIDTH)
                own = _shuffled(builder, parts[part], parts[part], range(at, at + length))
                builder.store(own, _piece(builder, address, start, length), align=8)
        return context.get_dummy_value()

    return types.none(array, lanes, given), emit


@intrinsic
def get_next_rows(typing: Any, array: Any, first: Any, into: Any) -> Any:
    """As `get_rows`, for the WIDTH rows from `first` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        size, data = prod(into.shape), context.make_array(array)(context, builder, values[0]).data
        start = builder.gep(data, [builder.mul(values[1], _INDEX(size))])
        numbers = builder.load(_piece(builder, start, 0, WIDTH * size), align=8)
        for i in range(size):
            part = _shuffled(builder, numbers, numbers, range(i, WIDTH * size, size))
            builder.store(part, builder.gep(values[2], [_INDEX(i)]))
        return context.get_dummy_value()

    assert array.layout == "C"
    return types.none(array, types.intp, into), emit


@intrinsic
def prefetch_rows(typing: Any, array: Any, first: Any, like: Any) -> Any:
    """Starts to bring what `get_next_rows` would read into the cache. That may lie past the end."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        size, data = prod(like.shape), context.make_array(array)(context, builder, values[0]).data
        for line in range(0, WIDTH * size + 1, 8):  # rows need not begin with a cache line
            emit_prefetch(
                builder, builder.gep(data, [builder.add(builder.mul(values[1], _INDEX(size)), _INDEX(line))]), 0
            )
        return context.get_dummy_value()

    return types.none(array, types.intp, like), emit


@intrinsic
def bits(typing: Any, condition: Any) -> Any:
    """A whole number with a bit for each lane, the first lowest."""
    return types.intp(mask), lambda context, builder, signature, values: builder.zext(
        builder.bitcast(values[0], ir.IntType(WIDTH)), _INDEX
    )


@intrinsic
def lowest_bit(typing: Any, number: Any) -> Any:
    return types.intp(types.intp), lambda context, builder, signature, values: builder.cttz(
        values[0], cgutils.false_bit
    )
