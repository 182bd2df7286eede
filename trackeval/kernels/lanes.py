"""A Numba number type that holds one value for each of several runs.

Arithmetic on `Lanes` is the processor's vector arithmetic. So the kernels read as formulas for a single run,
and work on WIDTH runs at once. Only this file and `arrays.py` know how; no filter logic lives in them.
"""

import operator
from collections.abc import Callable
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


class LanesType(types.Type):
    def unify(self, context: Any, other: types.Type) -> types.Type | None:
        return self if isinstance(other, types.Number) else None


class MaskType(types.Type):
    pass


lanes, mask = LanesType("Lanes"), MaskType("Mask")
register_model(LanesType)(lambda manager, type_: models.PrimitiveModel(manager, type_, VECTOR))
register_model(MaskType)(
    lambda manager, type_: models.PrimitiveModel(manager, type_, ir.VectorType(ir.IntType(1), WIDTH))
)


@lower_cast(types.Number, LanesType)
def _broadcast(context: Any, builder: Any, source: types.Type, target: types.Type, value: Any) -> Any:
    first = builder.insert_element(
        VECTOR(None), context.cast(builder, value, source, types.float64), cgutils.int32_t(0)
    )
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, WIDTH)(None))


def _define(function: Any, result: types.Type, operands: tuple[types.Type, ...], emit: Callable[..., Any]) -> None:
    """Gives `function` a meaning on lanes. A plain number among its operands stands for every lane."""

    def fits(*given: types.Type) -> types.Type | None:
        pairs = list(zip(given, operands, strict=True))
        usable = all(have == want or (want == lanes and isinstance(have, types.Number)) for have, want in pairs)
        return result if usable and any(have == want for have, want in pairs) else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(
            builder, *(context.cast(builder, *each) for each in zip(values, signature.args, operands, strict=True))
        )

    typers: dict[int, Any] = {1: lambda a: fits(a), 2: lambda a, b: fits(a, b), 3: lambda a, b, c: fits(a, b, c)}
    type_callable(function)(lambda context: typers[len(operands)])
    kinds = [type(each) for each in operands]
    lower_builtin(function, *kinds)(lower)
    for place in range(len(kinds)):
        if kinds[place] is LanesType and len(kinds) > 1:
            lower_builtin(function, *kinds[:place], types.Number, *kinds[place + 1 :])(lower)
    if len(kinds) == 3:
        lower_builtin(function, MaskType, types.Number, types.Number)(lower)


def _arithmetic(instruction: str) -> Callable[..., Any]:
    # `contract` allows fused multiply-adds, and assumes nothing about NaN or infinity.
    return lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"])


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(sign, a, b)


def _builtin(name: str) -> Callable[..., Any]:
    def emit(builder: Any, x: Any) -> Any:
        signature = ir.FunctionType(VECTOR, [VECTOR])
        return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{WIDTH}f64"), [x])

    return emit


def where(condition: Mask, chosen: Lanes, otherwise: Lanes) -> Lanes:
    """The `if` of lanes: each run takes its own branch."""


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
    bits = builder.bitcast(builder.fadd(k, VECTOR([_SHIFTER + _BIAS] * WIDTH)), INTEGERS)
    return builder.bitcast(builder.shl(bits, INTEGERS([52] * WIDTH)), VECTOR)


def _exponent(builder: Any, x: Any) -> Any:
    bits = builder.lshr(builder.bitcast(x, INTEGERS), INTEGERS([52] * WIDTH))
    shifted = builder.or_(bits, builder.bitcast(VECTOR([_SHIFTER] * WIDTH), INTEGERS))
    return builder.fsub(builder.bitcast(shifted, VECTOR), VECTOR([_SHIFTER + _BIAS] * WIDTH))


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _operator in (getattr(operator, _name), getattr(operator, f"i{_name}")):
        _define(_operator, lanes, (lanes, lanes), _arithmetic(_instruction))
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define(getattr(operator, _name), mask, (lanes, lanes), _comparison(_sign))
for _function, _name in {abs: "fabs", sqrt: "sqrt", rint: "rint"}.items():
    _define(_function, lanes, (lanes,), _builtin(_name))
_define(operator.neg, lanes, (lanes,), lambda builder, x: builder.fneg(x))
_define(operator.and_, mask, (mask, mask), lambda builder, a, b: builder.and_(a, b))
_define(operator.or_, mask, (mask, mask), lambda builder, a, b: builder.or_(a, b))
_define(where, lanes, (mask, lanes, lanes), lambda builder, *operands: builder.select(*operands))
_define(maximum, lanes, (lanes, lanes), lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_define(minimum, lanes, (lanes, lanes), lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_define(power_of_two, lanes, (lanes,), _power_of_two)
_define(exponent, lanes, (lanes,), _exponent)


@intrinsic
def spread(typing: Any, number: types.Type) -> Any:
    """The same number in every lane."""
    return lanes(number), lambda context, builder, signature, values: context.cast(builder, values[0], number, lanes)
