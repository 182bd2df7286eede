"""A model given as a Python function: turned into formulas where that can be done, and else called as it is."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any, NoReturn

import numpy as np

from trackeval import limits
from trackeval.data import Array
from trackeval.errors import suggest
from trackeval.models.document import FieldError
from trackeval.models.formulas.parsing import FUNCTIONS, parse

Function = Callable[..., Any]

_SIGNS = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "pow": "**"}
_COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}
# NumPy's name for each function, and how a formula writes it.
_FORMS = {each.__name__: f"{name}({', '.join(['{}'] * count)})" for name, (each, count) in FUNCTIONS.items()} | {
    "add": "({} + {})", "subtract": "({} - {})", "multiply": "({} * {})", "divide": "({} / {})",
    "power": "({} ** {})", "negative": "(-{})", "square": "({} ** 2)", "fabs": "abs({})",
    "deg2rad": "({} * pi / 180)", "radians": "({} * pi / 180)", "rad2deg": "({} * 180 / pi)",
    "degrees": "({} * 180 / pi)", "remainder": "({0} - {1} * floor({0} / {1}))", "conjugate": "{}",
    "less": "({} < {})", "less_equal": "({} <= {})", "greater": "({} > {})", "greater_equal": "({} >= {})",
}  # fmt: skip


class Traced:
    """Stands for a number, and writes down what is done to it."""

    def __init__(self, text: str) -> None:
        if len(text) > limits.FORMULA_CHARACTERS:
            raise TypeError("its formulas would be too long")
        self.text = text

    def __bool__(self) -> NoReturn:
        raise TypeError("it branches on a value; np.where would be traced")

    def __float__(self) -> NoReturn:
        raise TypeError("it needs a plain number, as the math module, a table, or an array of floats does")

    def __eq__(self, other: object) -> NoReturn:
        self.__bool__()

    def __array_function__(self, function: Function, types: Any, given: Sequence[Any], keywords: Any) -> Any:
        if function in (np.where, np.sinc):
            return self.__array_ufunc__(function, "__call__", *given, **keywords)
        return function(*(np.asarray(each) if isinstance(each, Traced) else each for each in given), **keywords)

    def __array_ufunc__(self, function: Function, method: str, *given: Any, **keywords: Any) -> Any:
        if function.__name__ not in _FORMS or method != "__call__" or keywords:
            raise TypeError(f"formulas have no np.{function.__name__}")
        return np.frompyfunc(_writer(_FORMS[function.__name__]), len(given), 1)(*map(np.asarray, given))


def _text(value: Any) -> str:
    return value.text if isinstance(value, Traced) else f"({float(value)!r})"


def _writer(form: str, swapped: bool = False) -> Function:
    def write(*operands: Any) -> Any:
        if any(np.ndim(each) for each in operands if not isinstance(each, Traced)):
            return NotImplemented  # NumPy then goes through the array
        return Traced(form.format(*map(_text, operands[::-1] if swapped else operands)))

    return write


# On an array of objects, np.sin(x) calls each element's method of that name.
for _name, _form in _FORMS.items():
    setattr(Traced, _name, _writer(_form))
for _name, _sign in (_SIGNS | _COMPARISONS).items():
    setattr(Traced, f"__{_name}__", _writer(f"({{}} {_sign} {{}})"))
for _name, _sign in _SIGNS.items():
    setattr(Traced, f"__r{_name}__", _writer(f"({{}} {_sign} {{}})", swapped=True))
for _name, _like in {"neg": "negative", "abs": "absolute", "mod": "remainder", "floor": "floor"}.items():
    setattr(Traced, f"__{_name}__", getattr(Traced, _like))


def parameters(function: Function, offered: Collection[str], place: str = "") -> list[str]:
    """Those to fill. One with a default keeps it, unless it is on offer. One that `partial` has set stays so."""
    names, bound = [], function.keywords if isinstance(function, partial) else {}
    for name, each in inspect.signature(function).parameters.items():
        if name in offered and name not in bound:
            if name == "k" and isinstance(each.default, float):
                raise FieldError(place, f"k is the step's number, which would replace k={each.default}: rename it")
            names.append(name)
        elif each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            raise FieldError(place, f"the function's parameter '{name}' is not known. {suggest(name, offered)}")
    return names


def call(function: Function, x: Array, arguments: Mapping[str, Any]) -> Array:
    """With x among the arguments, if they name it."""
    with np.errstate(all="ignore"):
        return np.ravel(function(**{name: x.copy() if name == "x" else arguments[name] for name in arguments})) * 1.0


def trace(
    function: Function, state: Sequence[str], trials: Sequence[tuple[Array, dict[str, float]]]
) -> list[str] | str:
    """Its formulas, or why it has none. They are held against the function at each trial: a state, and the rest."""
    names = list(trials[0][1])
    given: dict[str, Any] = {name: Traced(name) for name in parameters(function, ["x", *names])}
    try:
        if "x" in given:
            given["x"] = np.array([Traced(name) for name in state], object)
        texts = [_text(each) for each in np.ravel(np.array(function(**given), object))]
        formulas = [parse("", text, [*state, *names]) for text in texts]
        for x, known in trials:
            real = call(function, x, {name: known.get(name) for name in given})
            ours = [each(known | dict(zip(state, x, strict=True))) for each in formulas]
            if not np.allclose(ours, real, rtol=1e-9, atol=0, equal_nan=True):
                return "its values differ from those of the formulas that were traced"
    except Exception as error:
        return str(error).partition("\n")[0]
    return texts
