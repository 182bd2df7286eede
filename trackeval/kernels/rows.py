"""`Lanes` that are rows: tracks, detections or pairs of them. Indices are not checked.

A *record* is a named tuple of vectors and matrices. A column of records keeps each WIDTH rows together, as lanes, and
only the lower triangle of a field that is called P or L. In NumPy's arrays a row's numbers lie
together instead, so they are moved several at a time and transposed in the registers.
"""

from collections.abc import Iterator
from math import prod
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from trackeval.kernels.across import bits, first_of
from trackeval.kernels.arrays import emit_prefetch, gathered
from trackeval.kernels.lanes import INTEGERS, VECTOR, WIDTH, Lanes, inlined, intrinsic, lanes, mask, pasted
from trackeval.kernels.structs import Floats

_INDEX, _DOUBLE = cgutils.intp_t, ir.DoubleType()
_ZIPPED = [place + side for place in range(WIDTH) for side in (0, WIDTH)]


@intrinsic
def rows_from(typing: Any, first: Any) -> Any:
    """The numbers from `first` on."""
    return lanes(lanes), lambda context, builder, signature, values: builder.fadd(
        values[0], VECTOR([*map(float, range(WIDTH))])
    )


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


def _addresses(builder: Any, column: Any, offsets: Any) -> list[Any]:
    return [builder.gep(column, [builder.extract_element(offsets, _INDEX(lane))]) for lane in range(WIDTH)]


@intrinsic
def read(typing: Any, column: Any, rows: Any, record: Any) -> Any:
    """Fills in a record. `rows` are lanes, or else a multiple of WIDTH that stands for the rows from there on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        entries = _entries(builder, record, values[2])
        if rows == lanes:
            row = builder.fptosi(values[1], INTEGERS)
            others = builder.mul(builder.and_(row, INTEGERS(-WIDTH)), INTEGERS(len(entries) - 1))
            starts, length = _addresses(builder, values[0], builder.add(row, others)), WIDTH // 2
            # Half of the lanes at a time, so that their addresses fit in the registers.
            for half in (0, length):
                for i, places in enumerate(entries):
                    value = gathered(builder, [builder.gep(at, [_INDEX(WIDTH * i)]) for at in starts[half:][:length]])
                    builder.store(value, _piece(builder, builder.bitcast(places[0], values[0].type), half, length))
        else:
            start = builder.gep(values[0], [builder.mul(values[1], _INDEX(len(entries)))])
            for i, places in enumerate(entries):
                builder.store(builder.load(_piece(builder, start, WIDTH * i, WIDTH), align=8), places[0])
        for places in entries:
            builder.store(builder.load(places[0]), places[-1])
        return context.get_dummy_value()

    return types.none(column, lanes if rows == lanes else types.intp, record), emit


@intrinsic
def write(typing: Any, column: Any, first: Any, record: Any) -> Any:
    """The reverse of `read`, at a multiple of WIDTH."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        entries = _entries(builder, record, values[2])
        start = builder.gep(values[0], [builder.mul(values[1], _INDEX(len(entries)))])
        for i, places in enumerate(entries):
            builder.store(builder.load(places[0]), _piece(builder, start, WIDTH * i, WIDTH), align=8)
        return context.get_dummy_value()

    return types.none(column, types.intp, record), emit


@inlined
def _as_they_lie(rows: Lanes) -> int:
    first = int(first_of(rows))
    return first if bits(rows == rows_from(first & -WIDTH)) == (1 << WIDTH) - 1 else -1


@pasted
def fetch(column: Floats, rows: Lanes, record: Any) -> None:
    """`read`, which is several times as fast where the rows are wanted as they lie."""
    first = _as_they_lie(rows)
    if first >= 0:
        read(column, first, record)
    else:
        read(column, rows, record)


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
        size = prod(given.shape)
        addresses = _addresses(builder, values[0], builder.mul(builder.fptosi(values[1], INTEGERS), INTEGERS(size)))
        for start, length in _pieces(size):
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

    return types.none(column, lanes, given), emit


@intrinsic
def get_next_rows(typing: Any, column: Any, first: Any, into: Any) -> Any:
    """Fills in a vector from the WIDTH rows from `first` on, of a NumPy array of such."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        size = prod(into.shape)
        start = builder.gep(values[0], [builder.mul(values[1], _INDEX(size))])
        numbers = builder.load(_piece(builder, start, 0, WIDTH * size), align=8)
        for i in range(size):
            part = _shuffled(builder, numbers, numbers, range(i, WIDTH * size, size))
            builder.store(part, builder.gep(values[2], [_INDEX(i)]))
        return context.get_dummy_value()

    return types.none(column, types.intp, into), emit


@intrinsic
def prefetch_rows(typing: Any, column: Any, first: Any, like: Any) -> Any:
    """Starts to bring what `get_next_rows` would read into the cache. That may lie past the end."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        size = prod(like.shape)
        start = builder.gep(values[0], [builder.mul(values[1], _INDEX(size))])
        for line in range(0, WIDTH * size + 1, 8):  # rows need not begin with a cache line
            emit_prefetch(builder, builder.gep(start, [_INDEX(line)]), 0)
        return context.get_dummy_value()

    return types.none(column, types.intp, like), emit


@intrinsic
def between(typing: Any, column: Any, low: Any, high: Any) -> Any:
    """Which of the first WIDTH numbers of a column lie within those bounds, in the column's precision."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.VectorType(values[0].type.pointee, WIDTH)
        numbers = builder.load(builder.bitcast(values[0], kind.as_pointer()), align=4)
        low, high = (builder.insert_element(kind(None), bound, _INDEX(0)) for bound in values[1:])
        above, below = (
            builder.fcmp_ordered(sign, numbers, _shuffled(builder, bound, bound, [0] * WIDTH))
            for sign, bound in ((">=", low), ("<=", high))
        )
        return builder.and_(above, below)

    return mask(column, column.item, column.item), emit
