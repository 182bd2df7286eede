"""A Numba number type that holds one value for each of several runs.

Arithmetic on `Lanes` is the processor's vector arithmetic. So the kernels read as formulas for a single run,
and work on WIDTH runs at once. Only the files that import llvmlite know how, and no filter logic lives in them.
"""

import operator
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from llvmlite import ir
from numba import extending, njit, types
from numba.core import cgutils
from numba.extending import lower_builtin, lower_cast, models, register_model, type_callable

WIDTH = 16
VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)

# For annotations: these exist only inside compiled code.
Lanes = Any
Mask = Any

# Reference counts would cost more than the arithmetic, and the kernels allocate nothing.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_INTERNAL: dict[str, Any] = OPTIONS | {"no_cpython_wrapper": True}
inlined: Callable[..., Any] = njit(forceinline=True, **_INTERNAL)
# Numba makes machine code for each function with all that it inlines. This spares that for a thin layer of calls.
pasted: Callable[..., Any] = njit(inline="always", **_INTERNAL)
routine: Callable[..., Any] = njit(**_INTERNAL)
intrinsic: Callable[..., Any] = extending.intrinsic


class _Wide(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"{type(self).__name__}{width}")


class LanesType(_Wide):
    def unify(self, context: Any, other: types.Type) -> types.Type | None:
        return self if isinstance(other, types.Number) else None


class MaskType(_Wide):
    pass


lanes, mask = LanesType(WIDTH), MaskType(WIDTH)
# What `spread`, `vector`, `view` and `load` make in the kernel that is being compiled. The rest follows its operands.
new_lanes = ContextVar("new_lanes", default=lanes)


@register_model(LanesType)
@register_model(MaskType)
def _model(manager: Any, kind: _Wide) -> Any:
    item = ir.DoubleType() if isinstance(kind, LanesType) else ir.IntType(1)
    return models.PrimitiveModel(manager, kind, ir.VectorType(item, kind.width))


@lower_cast(types.Number, LanesType)
def _broadcast(context: Any, builder: Any, source: types.Type, target: LanesType, value: Any) -> Any:
    number = context.cast(builder, value, source, types.float64)
    first = builder.insert_element(context.get_value_type(target)(None), number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, target.width)(None))


def _define(function: Any, result: type[_Wide], operands: tuple[type[_Wide], ...], emit: Callable[..., Any]) -> None:
    """Gives `function` a meaning on lanes. A plain number among its operands stands for every lane."""

    def fits(*given: types.Type) -> types.Type | None:
        widths, pairs = {each.width for each in given if isinstance(each, _Wide)}, zip(given, operands, strict=True)
        usable = all(isinstance(have, (want, types.Number) if want is LanesType else want) for have, want in pairs)
        return result(*widths) if usable and len(widths) == 1 else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wanted = (kind(signature.return_type.width) for kind in operands)
        return emit(
            builder, *(context.cast(builder, *each) for each in zip(values, signature.args, wanted, strict=True))
        )

    typers: dict[int, Any] = {1: lambda a: fits(a), 2: lambda a, b: fits(a, b), 3: lambda a, b, c: fits(a, b, c)}
    type_callable(function)(lambda context: typers[len(operands)])
    lower_builtin(function, *operands)(lower)
    for place in range(len(operands)):
        if operands[place] is LanesType and len(operands) > 1:
            lower_builtin(function, *operands[:place], types.Number, *operands[place + 1 :])(lower)
    if len(operands) == 3:
        lower_builtin(function, MaskType, types.Number, types.Number)(lower)


def _arithmetic(instruction: str) -> Callable[..., Any]:
    # `contract` allows fused multiply-adds, and assumes nothing about NaN or infinity.
    return lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"])


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(sign, a, b)


def _builtin(name: str) -> Callable[..., Any]:
    def emit(builder: Any, x: Any) -> Any:
        signature, full_name = ir.FunctionType(x.type, [x.type]), f"llvm.{name}.v{x.type.count}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, signature, full_name), [x])

    return emit


def where(condition: Mask, chosen: Lanes, otherwise: Lanes) -> Lanes:
    """The `if` of lanes: each run takes its own branch."""


def spread(number: float) -> Lanes:
    """The same number in every lane."""


def maximum(a: Lanes, b: Lanes) -> Lanes: ...
def minimum(a: Lanes, b: Lanes) -> Lanes: ...
def sqrt(x: Lanes) -> Lanes: ...
def rint(x: Lanes) -> Lanes: ...


def power_of_two(k: Lanes) -> Lanes:
    """2^k for whole k from -1022 to 1023, and 0 for -1023."""


def exponent(x: Lanes) -> Lanes:
    """floor(log2 x) for positive x."""


# Adding 2^52 to a small whole number leaves that number in the lowest bits.
_SHIFTER, _BIAS = 2.0**52, 1023


def _power_of_two(builder: Any, k: Any) -> Any:
    integers = ir.VectorType(INTEGERS.element, k.type.count)
    bits = builder.bitcast(builder.fadd(k, k.type(_SHIFTER + _BIAS)), integers)
    return builder.bitcast(builder.shl(bits, integers(52)), k.type)


def _exponent(builder: Any, x: Any) -> Any:
    integers = ir.VectorType(INTEGERS.element, x.type.count)
    bits = builder.lshr(builder.bitcast(x, integers), integers(52))
    shifted = builder.or_(bits, builder.bitcast(x.type(_SHIFTER), integers))
    return builder.fsub(builder.bitcast(shifted, x.type), x.type(_SHIFTER + _BIAS))


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _operator in (getattr(operator, _name), getattr(operator, f"i{_name}")):
        _define(_operator, LanesType, (LanesType, LanesType), _arithmetic(_instruction))
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define(getattr(operator, _name), MaskType, (LanesType, LanesType), _comparison(_sign))
for _function, _name in {abs: "fabs", sqrt: "sqrt", rint: "rint"}.items():
    _define(_function, LanesType, (LanesType,), _builtin(_name))
_define(operator.neg, LanesType, (LanesType,), lambda builder, x: builder.fneg(x))
_define(operator.and_, MaskType, (MaskType, MaskType), lambda builder, a, b: builder.and_(a, b))
_define(operator.or_, MaskType, (MaskType, MaskType), lambda builder, a, b: builder.or_(a, b))
_define(where, LanesType, (MaskType, LanesType, LanesType), lambda builder, *operands: builder.select(*operands))
_define(
    maximum,
    LanesType,
    (LanesType, LanesType),
    lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b),
)
_define(
    minimum,
    LanesType,
    (LanesType, LanesType),
    lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b),
)
_define(power_of_two, LanesType, (LanesType,), _power_of_two)
_define(exponent, LanesType, (LanesType,), _exponent)
type_callable(spread)(lambda context: lambda number: new_lanes.get())
lower_builtin(spread, types.Any)(
    lambda context, builder, signature, values: context.cast(builder, *values, *signature.args, signature.return_type)
)
