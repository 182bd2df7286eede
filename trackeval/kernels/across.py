"""From the lanes to one plain number: their sum, their largest, or the first."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from trackeval.kernels.lanes import Mask, intrinsic, pasted


def _folded(combine: Callable[..., Any]) -> Callable[..., float]:
    """Halves are combined in a fixed order, so that every processor rounds alike."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value, width = values[0], values[0].type.count
        while width := width // 2:
            halves = (ir.VectorType(cgutils.int32_t, width)(list(range(at, at + width))) for at in (0, width))
            value = combine(builder, *(builder.shuffle_vector(value, value, half) for half in halves))
        return builder.extract_element(value, cgutils.int32_t(0))

    return intrinsic(lambda typing, x: (types.float64(x), emit))


sum_of = _folded(lambda builder, a, b: builder.fadd(a, b))
largest_of = _folded(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
first_of = _folded(lambda builder, a, b: a)


@intrinsic
def bits(typing: Any, condition: Any) -> Any:
    """A whole number with a bit for each lane, the first lowest."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(condition.width)), cgutils.intp_t)

    return types.intp(condition), emit


@intrinsic
def lowest_bit(typing: Any, number: Any) -> Any:
    return types.intp(types.intp), lambda _, builder, __, values: builder.cttz(values[0], cgutils.false_bit)


@intrinsic
def bit_count(typing: Any, number: Any) -> Any:
    return types.intp(types.intp), lambda _, builder, __, values: builder.ctpop(values[0])


@pasted
def anywhere(condition: Mask) -> bool:
    """Whether it holds in any lane. Use it only to skip work that would change no lane, or runs sway each other."""
    return bits(condition) != 0
