"""Vectors and matrices of `Lanes` whose sizes are known when compiling, and the way to and from NumPy.

Known sizes let the compiler unroll the loops and keep small matrices in registers. Indices are not checked.
"""

import operator
from math import prod
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from trackeval.data import Array
from trackeval.kernels.lanes import WIDTH, Lanes, LanesType, intrinsic, lanes, new_lanes

# For annotations.
Vector = Any
Matrix = Any

_BYTES = 8 * WIDTH
_INDEX, _DOUBLE = cgutils.intp_t, ir.DoubleType()


class FixedType(types.Type):
    """A pointer to lanes, or to plain numbers, in C order. A first size of 0 means that it is not known."""

    def __init__(self, shape: tuple[int, ...], item: types.Type = lanes) -> None:
        self.shape, self.item = shape, item
        super().__init__(f"{item}{list(shape)}")


register_model(FixedType)(
    lambda manager, type_: models.PrimitiveModel(manager, type_, manager[type_.item].get_value_type().as_pointer())
)


def vector(size: int) -> Vector:
    """Uninitialised, on the stack."""


def matrix(rows: int, columns: int) -> Matrix:
    """Uninitialised, on the stack."""


def for_sigma_points(n: int, columns: int) -> Matrix:
    """A `matrix` of 2n + 1 rows. Numba forgets that a size is known once it is used in a sum."""


def view(buffer: Array, like: Any) -> Any:
    """A `workspace` as any number of items shaped `like` this number, vector or matrix."""


def load(array: Array, index: tuple[int, ...]) -> Lanes:
    """A run for each lane, from `array[index]` on, with any strides. Past the last run, that one repeats."""


def _fixed(*sizes: Any) -> FixedType | None:
    known = all(isinstance(size, types.IntegerLiteral) for size in sizes)
    return FixedType(tuple(size.literal_value for size in sizes), new_lanes.get()) if known else None


type_callable(vector)(lambda context: lambda size: _fixed(size))
type_callable(matrix)(lambda context: lambda rows, columns: _fixed(rows, columns))
type_callable(for_sigma_points)(
    lambda context: lambda n, columns: _fixed(types.literal(2 * n.literal_value + 1), columns) if _fixed(n) else None
)
type_callable(view)(lambda context: lambda buffer, like: FixedType((0, *getattr(like, "shape", ())), new_lanes.get()))
type_callable(load)(lambda context: lambda array, index: new_lanes.get() if array.dtype == types.float64 else None)
type_callable(len)(lambda context: lambda a: types.literal(a.shape[0]) if isinstance(a, FixedType) else None)


@lower_builtin(vector, types.Integer)
@lower_builtin(matrix, types.Integer, types.Integer)
@lower_builtin(for_sigma_points, types.Integer, types.Integer)
def _allocate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    pointer = context.get_value_type(signature.return_type)
    with builder.goto_entry_block():
        storage = builder.alloca(ir.ArrayType(pointer.pointee, prod(signature.return_type.shape)))
    return builder.bitcast(storage, pointer)


@lower_builtin(len, FixedType)
def _length(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _INDEX(signature.args[0].shape[0])


def aligned(*shape: int) -> Array:
    """Uninitialised, and starting where a vector can be loaded in one piece."""
    raw = np.empty(prod(shape) + WIDTH)
    start = -raw.ctypes.data % _BYTES // 8
    return raw[start : start + prod(shape)].reshape(shape)


def workspace(*shape: int, width: int = WIDTH) -> Array:
    """Room for lanes outside the stack."""
    room = aligned(*shape, width)
    room.fill(0)
    return room


@lower_builtin(view, types.Array, types.Any)
def _view(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    start = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(start, context.get_value_type(signature.return_type))


@intrinsic
def entry(typing: Any, table: Any, row: Any, column: Any, like: Any) -> Any:
    """`table[row, column]` of a NumPy array. It has the known shape of `like`, so indexing it costs nothing."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(table)(context, builder, values[0])
        place = builder.add(builder.mul(values[1], builder.extract_value(array.shape, 1)), values[2])
        return builder.gep(array.data, [builder.mul(place, _INDEX(prod(like.shape)))], inbounds=True)

    signature = FixedType(like.shape, table.dtype)(table, types.intp, types.intp, like)
    return (signature, emit) if table.layout == "C" else None


@intrinsic
def as_row(typing: Any, x: Any) -> Any:
    """A vector as a matrix of one row."""
    return FixedType((1, *x.shape), x.item)(x), lambda context, builder, signature, values: values[0]


def _parts(index: Any) -> tuple[types.Type, ...]:
    return tuple(index.types) if hasattr(index, "types") else (index,)


@type_callable(operator.getitem)
def _type_item(context: Any) -> Any:
    def item(array: Any, index: Any) -> types.Type | None:
        if not isinstance(array, FixedType):
            return None
        rest = array.shape[len(_parts(index)) :]
        return FixedType(rest, array.item) if rest else array.item

    return item


type_callable(operator.setitem)(
    lambda context: lambda array, index, value: types.none if isinstance(array, FixedType) else None
)


def _places(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The address of an item; or, where the first index is itself lanes, that of each run's own item."""
    (array, index), pointer = signature.args[:2], values[0]
    parts = cgutils.unpack_tuple(builder, values[1]) if isinstance(index, types.BaseTuple) else [values[1]]
    for axis, (kind, part) in enumerate(zip(_parts(index), parts, strict=True)):
        if not isinstance(kind, LanesType):
            offset = builder.mul(context.cast(builder, part, kind, types.intp), _INDEX(prod(array.shape[axis + 1 :])))
            pointer = builder.gep(pointer, [offset], inbounds=True)
    if not isinstance(_parts(index)[0], LanesType):
        return [pointer]
    # Each lane's index leaves the vector before it is scaled, so that arrays of any shape can share that work.
    width, numbers = array.item.width, builder.bitcast(pointer, _DOUBLE.as_pointer())
    whole, stride = builder.fptosi(parts[0], ir.VectorType(cgutils.int32_t, width)), width * prod(array.shape[1:])
    own = (builder.zext(builder.extract_element(whole, _INDEX(lane)), _INDEX) for lane in range(width))
    offsets = (builder.add(builder.mul(index, _INDEX(stride)), _INDEX(lane)) for lane, index in enumerate(own))
    return [builder.gep(numbers, [offset]) for offset in offsets]


def gathered(builder: Any, places: list[Any]) -> Any:
    value = ir.VectorType(places[0].type.pointee, len(places))(None)
    for lane, place in enumerate(places):
        value = builder.insert_element(value, builder.load(place), _INDEX(lane))
    return value


@lower_builtin(operator.getitem, FixedType, types.Any)
def _get(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    places = _places(context, builder, signature, values)
    if isinstance(signature.return_type, FixedType):
        return places[0]
    return builder.load(places[0]) if len(places) == 1 else gathered(builder, places)


@lower_builtin(operator.setitem, FixedType, types.Any, types.Any)
def _set(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    value = context.cast(builder, values[2], signature.args[2], signature.args[0].item)
    places = _places(context, builder, signature, values)
    for lane, place in enumerate(places):
        builder.store(value if len(places) == 1 else builder.extract_element(value, _INDEX(lane)), place)
    return context.get_dummy_value()


def _row(context: Any, builder: Any, signature: Any, values: Any) -> tuple[Any, Any, Any]:
    """For `array[index]`, whose last index is a run: its address, the bytes to the next run, and the runs left."""
    array = context.make_array(signature.args[0])(context, builder, values[0])
    given = zip(cgutils.unpack_tuple(builder, values[1]), signature.args[1], strict=True)
    index = [context.cast(builder, part, kind, types.intp) for part, kind in given]
    left = builder.sub(cgutils.unpack_tuple(builder, array.shape)[-1], index[-1])
    pointer = cgutils.get_item_pointer(context, builder, signature.args[0], array, index)
    return pointer, cgutils.unpack_tuple(builder, array.strides)[-1], left


def emit_prefetch(builder: Any, pointer: Any, to_write: int) -> None:
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [builder.bitcast(pointer, cgutils.voidptr_t), *map(cgutils.int32_t, (to_write, 3, 1))])


@lower_builtin(load, types.Array, types.BaseTuple)
def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    (pointer, stride, left), kind = _row(context, builder, signature, values), signature.return_type
    value, last = cgutils.alloca_once(builder, context.get_value_type(kind)), builder.sub(left, _INDEX(1))

    def place(run: Any) -> Any:
        return cgutils.pointer_add(builder, pointer, builder.mul(run, stride))

    with builder.if_else(builder.icmp_signed(">=", left, _INDEX(kind.width)), likely=True) as (whole, part):
        with whole, builder.if_else(builder.icmp_signed("==", stride, _INDEX(8))) as (adjacent, apart):
            with adjacent:
                builder.store(builder.load(builder.bitcast(pointer, value.type), align=8), value)
            with apart:
                builder.store(gathered(builder, [place(_INDEX(lane)) for lane in range(kind.width)]), value)
                # The lanes take turns, so that each line of the cache is asked for once, two lines ahead.
                turn = builder.and_(builder.lshr(builder.ptrtoint(pointer, _INDEX), _INDEX(3)), _INDEX(7))
                for lane in range(0, kind.width, 8):
                    emit_prefetch(builder, builder.gep(place(builder.add(turn, _INDEX(lane))), [_INDEX(16)]), 0)
        with part:
            builder.store(context.cast(builder, builder.load(place(last)), types.float64, kind), value)
            with cgutils.for_range(builder, last) as loop:
                number = builder.load(place(loop.index))
                builder.store(builder.insert_element(builder.load(value), number, loop.index), value)
    return builder.load(value)


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """Writes to `array[index]` and the runs after it, up to the last."""
    kind = value if isinstance(value, LanesType) else lanes

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer, _, left = _row(context, builder, signature, values)
        with builder.if_else(builder.icmp_signed(">=", left, _INDEX(kind.width)), likely=True) as (whole, part):
            with whole:
                builder.store(values[2], builder.bitcast(pointer, values[2].type.as_pointer()), align=8)
                for ahead in range(kind.width + 7, 2 * kind.width, 8):  # the lines of the cache that are written next
                    emit_prefetch(builder, builder.gep(pointer, [_INDEX(ahead)]), 1)
            with part:
                cgutils.raw_memcpy(builder, pointer, cgutils.alloca_once_value(builder, values[2]), left, 8)
        return context.get_dummy_value()

    return (types.none(array, index, kind), emit) if array.dtype == types.float64 and array.layout == "C" else None


@intrinsic
def call_back(typing: Any, address: Any, row: Any, mode: Any, x: Any, y: Any, J: Any) -> Any:
    """Calls the C function at that address with two integers and three pointers. None is a null pointer."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointers = [builder.bitcast(value, cgutils.voidptr_t) for value in values[3:]]
        function = ir.FunctionType(ir.VoidType(), [_INDEX] * 2 + [cgutils.voidptr_t] * 3)
        builder.call(builder.inttoptr(values[0], function.as_pointer()), [*values[1:3], *pointers])
        return context.get_dummy_value()

    return types.none(types.intp, types.intp, types.intp, x, y, J), emit
