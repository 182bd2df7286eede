"""`Lanes` that are rows: tracks, detections or pairs of them. Indices are not checked.

A *record* is a named tuple of vectors and matrices. A column of records keeps each vector of rows together, and
only the lower triangle of a field that is called P or L. In NumPy's arrays a row's numbers lie
together instead, so they are moved several at a time and transposed in the registers.
"""

from collections.abc import Iterator
from math import prod
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from trackeval.kernels.arrays import emit_prefetch, gathered
from trackeval.kernels.lanes import Lanes, LanesType, inlined, intrinsic, mask, new_lanes, pasted, spread
from trackeval.kernels.structs import Floats, addresses, whole

_INDEX, _DOUBLE = cgutils.intp_t, ir.DoubleType()


def width() -> Any:
    """Of `new_lanes`. A function that uses it must be `pasted` or take lanes, so that it is compiled for each width."""


type_callable(width)(lambda context: lambda: types.intp)
lower_builtin(width)(lambda *_: _INDEX(new_lanes.get().width))


@intrinsic
def _lane_numbers(typing: Any, like: Any) -> Any:
    return like(like), lambda context, builder, signature, values: values[0].type([*map(float, range(like.width))])


@pasted
def rows_from(first: int | Lanes) -> Lanes:
    """The numbers from `first` on."""
    return _lane_numbers(spread(0.0)) + first


def _entries(builder: Any, record: Any, value: Any) -> list[list[Any]]:
    """For each number that a record keeps, its places in the record's vectors and matrices."""
    entries = []
    for name, part, start in zip(record.fields, record, cgutils.unpack_tuple(builder, value), strict=True):
        n, symmetric = part.shape[0], name in ("P", "L")
        lower = [(n * i + j, n * j + i) for i in range(n) for j in range(i + 1)]
        places = lower if symmetric else zip(range(prod(part.shape)))
        entries += [[builder.gep(start, [_INDEX(place)]) for place in same] for same in places]
    return entries


def _piece(builder: Any, address: Any, start: int, length: int) -> Any:
    return builder.bitcast(builder.gep(address, [_INDEX(start)]), ir.VectorType(_DOUBLE, length).as_pointer())


@intrinsic
def read(typing: Any, column: Any, rows: Any, record: Any) -> Any:
    """Fills in a record. `rows` are lanes, or else a multiple of the width that stands for the rows from there on."""
    count, apart = record[0].item.width, isinstance(rows, LanesType)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        entries = _entries(builder, record, values[2])
        if apart:
            row = whole(builder, values[1])
            others = builder.mul(builder.and_(row, row.type(-count)), row.type(len(entries) - 1))
            starts = addresses(builder, values[0], builder.add(row, others))
        else:
            starts = [builder.gep(values[0], [builder.mul(values[1], _INDEX(len(entries)))])]
        for i, places in enumerate(entries):
            if apart:
                value = gathered(builder, [builder.gep(start, [_INDEX(count * i)]) for start in starts])
            else:
                value = builder.load(_piece(builder, starts[0], count * i, count), align=8)
            for place in places:
                builder.store(value, place)
        return context.get_dummy_value()

    return types.none(column, rows if apart else types.intp, record), emit


@intrinsic
def write(typing: Any, column: Any, first: Any, record: Any) -> Any:
    """The reverse of `read`, at a multiple of the width."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        entries, count = _entries(builder, record, values[2]), record[0].item.width
        start = builder.gep(values[0], [builder.mul(values[1], _INDEX(len(entries)))])
        for i, places in enumerate(entries):
            builder.store(builder.load(places[0]), _piece(builder, start, count * i, count), align=8)
        return context.get_dummy_value()

    return types.none(column, types.intp, record), emit


def _shuffled(builder: Any, a: Any, b: Any, order: Any) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(cgutils.int32_t, len(order))(list(order)))


def _pieces(size: int) -> Iterator[tuple[int, int]]:
    """A row, cut into powers of two: the start and the length of each."""
    start = 0
    for length in (8, 4, 2, 1):
        while start + length <= size:
            yield start, length
            start += length


@intrinsic
def put_rows(typing: Any, column: Any, rows: Any, given: Any) -> Any:
    """A vector or matrix goes into those rows of a NumPy array of such."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        size, count, row = prod(given.shape), rows.width, whole(builder, values[1])
        starts = addresses(builder, values[0], builder.mul(row, row.type(size)))
        zipped = [place + side for place in range(count) for side in (0, count)]
        for start, length in _pieces(size):
            parts = [builder.load(builder.gep(values[2], [_INDEX(start + i)])) for i in range(length)]
            for _ in range(length.bit_length() - 1):
                pairs = zip(parts[: length // 2], parts[length // 2 :], strict=True)
                parts = [_shuffled(builder, a, b, half) for a, b in pairs for half in (zipped[:count], zipped[count:])]
            for lane, address in enumerate(starts):
                part, at = divmod(lane * length, count)
                own = _shuffled(builder, parts[part], parts[part], range(at, at + length))
                builder.store(own, _piece(builder, address, start, length), align=8)
        return context.get_dummy_value()

    return types.none(column, rows, given), emit


@intrinsic
def get_next_rows(typing: Any, column: Any, first: Any, into: Any) -> Any:
    """Fills in a vector from the rows from `first` on, of a NumPy array of such."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        size, count = prod(into.shape), into.item.width
        start = builder.gep(values[0], [builder.mul(values[1], _INDEX(size))])
        numbers = builder.load(_piece(builder, start, 0, count * size), align=8)
        for i in range(size):
            part = _shuffled(builder, numbers, numbers, range(i, count * size, size))
            builder.store(part, builder.gep(values[2], [_INDEX(i)]))
        return context.get_dummy_value()

    return types.none(column, types.intp, into), emit


@intrinsic
def _prefetch_line(typing: Any, column: Any) -> Any:
    return types.none(column), lambda _, builder, __, values: emit_prefetch(builder, values[0], 0)


@inlined
def prefetch(column: Floats, count: int) -> None:
    """Starts to bring so many numbers into the cache. They may lie past the end."""
    for line in range(0, count, 8):
        _prefetch_line(column + line)


@intrinsic
def between(typing: Any, column: Any, low: Any, high: Any) -> Any:
    """Which of the first numbers of a column lie within those bounds, in the column's precision."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.VectorType(values[0].type.pointee, mask.width)
        numbers = builder.load(builder.bitcast(values[0], kind.as_pointer()), align=4)
        low, high = (builder.insert_element(kind(None), bound, _INDEX(0)) for bound in values[1:])
        above, below = (
            builder.fcmp_ordered(sign, numbers, _shuffled(builder, bound, bound, [0] * mask.width))
            for sign, bound in ((">=", low), ("<=", high))
        )
        return builder.and_(above, below)

    return mask(column, column.item, column.item), emit
