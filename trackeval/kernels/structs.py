"""Arrays and numbers that compiled code reaches through one pointer, and calls between kernels that are compiled apart.

A call then costs the same however much it is given, and a loop that is compiled once can use the kernels of any model.
"""

import operator
from inspect import get_annotations
from typing import Annotated, Any, ClassVar, get_args, get_origin

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from trackeval.data import Array
from trackeval.kernels.arrays import aligned, gathered, view
from trackeval.kernels.lanes import WIDTH, LanesType, intrinsic, new_lanes

_WORD = cgutils.intp_t
_SPARE = 3  # vectors past a column's length: passes end with a whole one, and may begin anywhere
PARKED = 256  # numbers, the most that `park` writes


class ColumnType(types.Type):
    """An array of one axis and no known length. Indices are not checked, and none counts from the end.

    `a[i]` is a number. `a[i:]` is `Lanes` of the numbers from there on, and `a[rows]` is `Lanes` if `rows` is.
    `a + i` is the column that begins at `a[i]`.
    """

    def __init__(self, item: types.Number) -> None:
        self.item = item
        super().__init__(f"column of {item}")


Floats = Annotated[Array, ColumnType(types.float64)]
Singles = Annotated[Array, ColumnType(types.float32)]
Integers = Annotated[Array, ColumnType(types.int64)]


class StructType(types.Record):
    """A word for each field. Unlike a plain record it holds columns and other structs, as their addresses."""

    def __init__(self, name: str, fields: dict[str, types.Type]) -> None:
        words: Any = [
            (field, {"type": kind, "offset": 8 * place}) for place, (field, kind) in enumerate(fields.items())
        ]
        super().__init__(words, 8 * len(words), aligned=True)
        self.name = name

    @property
    def dtype(self) -> Any:
        return np.dtype((int, len(self.fields)))

    @property
    def mangling_args(self) -> tuple[str, tuple[()]]:
        """A record's would be a number that differs from one process to the next."""
        return self.name, ()


class Struct:
    """Its fields are declared as a dataclass's: `int`, `float`, a column, or another `Struct`.

    A column is given as an array, or as a size to leave uninitialised: by default `length`, with lanes to spare.
    Any other field that is not given is 0.
    """

    compiled_as: ClassVar[StructType]
    _fields: ClassVar[dict[str, tuple[int, Any]]]  # the place of each, and its annotation or a column's dtype

    def __init_subclass__(cls) -> None:
        kinds, cls._fields = {}, {}
        for place, (name, kind) in enumerate(get_annotations(cls).items()):
            column = get_args(kind)[1] if get_origin(kind) is Annotated else None
            kinds[name] = column or {int: types.intp, float: types.float64}.get(kind) or kind.compiled_as
            cls._fields[name] = place, column.item.name if column else kind
        cls.compiled_as = StructType(cls.__name__, kinds)

    def __init__(self, length: int = 0, **given: Any) -> None:
        # An odd number of vectors apart, the columns do not compete for the same places in the cache.
        usual = (length // WIDTH + _SPARE | 1) * WIDTH
        words, spans, end = np.zeros(len(self._fields), int), {}, 0
        for name, (_, kind) in self._fields.items():
            if type(kind) is str and type(given.get(name, usual)) is int:
                spans[name] = slice(end, end := end + -(-given.pop(name, usual) // WIDTH) * WIDTH)
        start = (block := aligned(end)).ctypes.data
        words[[self._fields[name][0] for name in spans]] = [start + 8 * span.start for span in spans.values()]
        vars(self).update(_words=words, _address=words.ctypes.data, _block=block, _spans=spans, _parts={})
        for name, value in given.items():
            setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        place, kind = self._fields[name]
        if type(kind) is str:
            array = vars(self)[name] = np.ascontiguousarray(value, kind)
            value = array.ctypes.data
        elif isinstance(value, Struct):
            self._parts.pop(self._words.item(place), None)
            self._parts[value._address], value = value, value._address
        (self._words.view(float) if kind is float else self._words)[place] = value

    def __getattr__(self, name: str) -> Any:
        """Compiled code may have changed a number, or swapped two structs."""
        if name not in self._fields:
            raise AttributeError(name)
        place, kind = self._fields[name]
        if type(kind) is str:
            return vars(self).setdefault(name, self._block[self._spans[name]].view(kind))
        value = (self._words.view(float) if kind is float else self._words).item(place)
        return value if kind in (int, float) else self._parts[value]


extending.typeof_impl.register(Struct)(lambda struct, context: struct.compiled_as)
register_model(StructType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _WORD.as_pointer()))
register_model(ColumnType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, manager[kind.item].get_value_type().as_pointer())
)


@extending.unbox(StructType)
def _unbox(kind: StructType, struct: Any, c: Any) -> Any:
    address = c.pyapi.object_getattr_string(struct, "_address")
    pointer = c.builder.bitcast(c.pyapi.long_as_voidptr(address), _WORD.as_pointer())
    c.pyapi.decref(address)
    return extending.NativeValue(pointer)


def _field(context: Any, builder: Any, kind: StructType, struct: Any, name: str) -> Any:
    word = builder.gep(struct, [_WORD(kind.offset(name) // 8)])
    return builder.bitcast(word, context.get_value_type(kind.typeof(name)).as_pointer())


@extending.lower_getattr_generic(StructType)
def _get_field(context: Any, builder: Any, kind: StructType, struct: Any, name: str) -> Any:
    return builder.load(_field(context, builder, kind, struct, name))


@extending.lower_setattr_generic(StructType)
def _set_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    kind, given = signature.args
    value = context.cast(builder, values[1], given, kind.typeof(name))
    builder.store(value, _field(context, builder, kind, values[0], name))


@type_callable(operator.getitem)
def _type_item(context: Any) -> Any:
    def item(column: Any, index: Any) -> types.Type | None:
        if not isinstance(column, ColumnType):
            return None
        if isinstance(index, types.SliceType):
            return new_lanes.get()
        return column.item if isinstance(index, types.Integer) else index

    return item


type_callable(operator.setitem)(lambda _: lambda a, index, value: types.none if isinstance(a, ColumnType) else None)
type_callable(operator.add)(lambda _: lambda a, index: a if isinstance(a, ColumnType) else None)


@lower_builtin(view, ColumnType, types.Any)
def _view(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.bitcast(values[0], context.get_value_type(signature.return_type))


@lower_builtin(operator.add, ColumnType, types.Integer)
def _place(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    (column, index), kind = values[:2], signature.args[1]
    if not isinstance(kind, types.SliceType):
        return builder.gep(column, [context.cast(builder, index, kind, types.intp)])
    first = builder.gep(column, [context.make_helper(builder, kind, index).start])
    return builder.bitcast(first, ir.VectorType(column.type.pointee, new_lanes.get().width).as_pointer())


def addresses(builder: Any, column: Any, offsets: Any) -> list[Any]:
    return [builder.gep(column, [builder.extract_element(offsets, _WORD(lane))]) for lane in range(offsets.type.count)]


def whole(builder: Any, numbers: Any) -> Any:
    return builder.fptosi(numbers, ir.VectorType(_WORD, numbers.type.count))


@lower_builtin(operator.getitem, ColumnType, types.Any)
def _get(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    if isinstance(signature.args[1], LanesType):
        value = gathered(builder, addresses(builder, values[0], whole(builder, values[1])))
    else:
        value = builder.load(_place(context, builder, signature, values), align=4)
    wanted = context.get_value_type(signature.return_type)
    return value if value.type == wanted else builder.sitofp(value, wanted)


@lower_builtin(operator.setitem, ColumnType, types.Any, types.Any)
def _set(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    (column, index, given), place = signature.args, _place(context, builder, signature, values)
    value = context.cast(
        builder, values[2], given, new_lanes.get() if isinstance(index, types.SliceType) else column.item
    )
    if value.type != (kind := place.type.pointee):
        value = whole(builder, value) if kind.element == _WORD else builder.fptrunc(value, kind)
    builder.store(value, place, align=4)
    return context.get_dummy_value()


@intrinsic
def call(typing: Any, address: Any, *arguments: Any) -> Any:
    """Calls the `stage` at that address. Nothing checks that the arguments are the ones that it takes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = cgutils.unpack_tuple(builder, values[1])
        function = ir.FunctionType(ir.VoidType(), [each.type for each in given])
        builder.call(builder.inttoptr(values[0], function.as_pointer()), given)
        return context.get_dummy_value()

    return types.none(types.intp, types.StarArgTuple.from_types(arguments)), emit


@intrinsic
def park(typing: Any, value: Any, room: Any) -> Any:
    """Leaves any value in an array of PARKED numbers, where a `stage` finds it as `pointer[0]`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind, start = context.get_data_type(value), context.make_array(room)(context, builder, values[1]).data
        assert context.get_abi_sizeof(kind) <= 8 * PARKED
        context.pack_value(builder, value, values[0], builder.bitcast(start, kind.as_pointer()))
        return context.get_dummy_value()

    return types.none(value, room), emit
