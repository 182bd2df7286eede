"""Arrays and numbers that compiled code reaches through one pointer, and calls between kernels that are compiled apart.

A call then costs the same however much it is given, and a loop that is compiled once can use the kernels of any model.
"""

import operator
from inspect import get_annotations
from typing import Annotated, Any, ClassVar

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import lower_builtin, models, register_model, type_callable

from trackeval.data import Array
from trackeval.kernels.arrays import aligned, gathered, view
from trackeval.kernels.lanes import INTEGERS, VECTOR, WIDTH, intrinsic, lanes

_WORD = cgutils.intp_t


class ColumnType(types.Type):
    """An array of one axis and no known length. Indices are not checked, and none counts from the end.

    `a[i]` is a number. `a[i:]` is `Lanes` of the WIDTH numbers from there on, and `a[rows]` is `Lanes` if `rows` is.
    `a + i` is the column that begins at `a[i]`.
    """

    def __init__(self, item: types.Number) -> None:
        self.item = item
        super().__init__(f"column of {item}")


Floats = Annotated[Array, ColumnType(types.float64)]
Singles = Annotated[Array, ColumnType(types.float32)]
Integers = Annotated[Array, ColumnType(types.int64)]


class StructType(types.Type):
    def __init__(self, name: str, fields: dict[str, Any]) -> None:
        self.fields = fields
        super().__init__(name)


class Struct:
    """Its fields are declared as a dataclass's: `int`, `float`, a column, or another `Struct`.

    A column that is not given is `length` zeros, with lanes to spare. Any other field that is not given is 0.
    """

    _numba_type_: ClassVar[StructType]
    _places: ClassVar[dict[str, int]]

    def __init_subclass__(cls) -> None:
        known = {int: types.intp, float: types.float64}
        fields = {
            name: known.get(kind) or getattr(kind, "_numba_type_", None) or kind.__metadata__[0]
            for name, kind in get_annotations(cls).items()
        }
        cls._numba_type_, cls._places = StructType(cls.__name__, fields), {name: i for i, name in enumerate(fields)}

    def __init__(self, length: int = 0, **given: Any) -> None:
        fields, words = self._numba_type_.fields, np.zeros(len(self._places), int)
        vars(self).update(_words=words, _address=words.ctypes.data, _parts={})
        blank = [name for name, kind in fields.items() if isinstance(kind, ColumnType) and name not in given]
        # An odd number of vectors apart, the columns do not compete for the same places in the cache.
        (block := aligned(len(blank), (length // WIDTH + 4 | 1) * WIDTH)).fill(0)
        words[[self._places[name] for name in blank]] = block.ctypes.data + block.strides[0] * np.arange(len(blank))
        vars(self).update((name, row.view(fields[name].item.name)) for name, row in zip(blank, block, strict=True))
        for name, value in given.items():
            setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        kind = self._numba_type_.fields[name]
        if isinstance(kind, ColumnType):
            array = vars(self)[name] = np.ascontiguousarray(value, kind.item.name)
            value = array.ctypes.data
        elif isinstance(kind, StructType):
            self._parts[value._address], value = value, value._address
        (self._words.view(float) if kind is types.float64 else self._words)[self._places[name]] = value

    def __getattr__(self, name: str) -> Any:
        """Compiled code may have changed a number, or swapped two structs."""
        if (kind := self._numba_type_.fields.get(name)) is None:
            raise AttributeError(name)
        value = (self._words.view(float) if kind is types.float64 else self._words).item(self._places[name])
        return self._parts[value] if isinstance(kind, StructType) else value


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


@extending.infer_getattr
class _Fields(AttributeTemplate):
    key = StructType

    def generic_resolve(self, kind: StructType, name: str) -> Any:  # type: ignore[override]
        return kind.fields.get(name)


def _field(context: Any, builder: Any, kind: StructType, struct: Any, name: str) -> Any:
    word = builder.gep(struct, [_WORD(list(kind.fields).index(name))])
    return builder.bitcast(word, context.get_value_type(kind.fields[name]).as_pointer())


@extending.lower_getattr_generic(StructType)
def _get_field(context: Any, builder: Any, kind: StructType, struct: Any, name: str) -> Any:
    return builder.load(_field(context, builder, kind, struct, name))


@extending.lower_setattr_generic(StructType)
def _set_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    kind, given = signature.args
    value = context.cast(builder, values[1], given, kind.fields[name])
    builder.store(value, _field(context, builder, kind, values[0], name))


@type_callable(operator.getitem)
def _type_item(context: Any) -> Any:
    def item(column: Any, index: Any) -> types.Type | None:
        if not isinstance(column, ColumnType):
            return None
        return column.item if isinstance(index, types.Integer) else lanes

    return item


type_callable(operator.setitem)(lambda _: lambda a, index, value: types.none if isinstance(a, ColumnType) else None)
type_callable(operator.add)(lambda _: lambda a, index: a if isinstance(a, ColumnType) else None)
lower_builtin(view, ColumnType, types.Any)(
    lambda _, builder, __, values: builder.bitcast(values[0], VECTOR.as_pointer())
)


@lower_builtin(operator.add, ColumnType, types.Integer)
def _place(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    (column, index), kind = values[:2], signature.args[1]
    if not isinstance(kind, types.SliceType):
        return builder.gep(column, [context.cast(builder, index, kind, types.intp)])
    first = builder.gep(column, [context.make_helper(builder, kind, index).start])
    return builder.bitcast(first, ir.VectorType(column.type.pointee, WIDTH).as_pointer())


@lower_builtin(operator.getitem, ColumnType, types.Any)
def _get(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    if signature.args[1] == lanes:
        rows = builder.fptosi(values[1], INTEGERS)
        places = [builder.gep(values[0], [builder.extract_element(rows, _WORD(lane))]) for lane in range(WIDTH)]
        value = builder.bitcast(
            gathered(builder, [builder.bitcast(each, VECTOR.element.as_pointer()) for each in places]),
            ir.VectorType(values[0].type.pointee, WIDTH),
        )
    else:
        value = builder.load(_place(context, builder, signature, values), align=4)
    return builder.sitofp(value, VECTOR) if value.type == INTEGERS else value


@lower_builtin(operator.setitem, ColumnType, types.Any, types.Any)
def _set(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    (column, index, given), place = signature.args, _place(context, builder, signature, values)
    value = context.cast(builder, values[2], given, lanes if isinstance(index, types.SliceType) else column.item)
    if value.type != (kind := place.type.pointee):
        value = builder.fptosi(value, kind) if kind == INTEGERS else builder.fptrunc(value, kind)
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
    """Leaves any value in an array of WIDTH² numbers, where a `stage` finds it as `pointer[0]`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind, start = context.get_data_type(value), context.make_array(room)(context, builder, values[1]).data
        assert context.get_abi_sizeof(kind) <= 8 * WIDTH**2
        context.pack_value(builder, value, values[0], builder.bitcast(start, kind.as_pointer()))
        return context.get_dummy_value()

    return types.none(value, room), emit
