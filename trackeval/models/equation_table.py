"""How a kind of motion or sensor says what it is: the interface that each named model fills in."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import BeforeValidator, PlainSerializer, WrapValidator

from trackeval import notation
from trackeval.data import Array
from trackeval.models.document import FieldError, Kind, OneOrMore, covariance_fault
from trackeval.models.formulas import printing
from trackeval.models.formulas.parsing import parse
from trackeval.models.formulas.tracing import Function


class Step(NamedTuple):
    """When: its number from 1, its time, and the time since the step before. As arrays, it is many steps."""

    k: Any = 1
    t: Any = 1.0
    dt: Any = 1.0

    def take(self, index: Any) -> "Step":
        return Step(*(part[index] for part in self))

    def distinct(self) -> tuple["Step", Array]:
        """The first step of each length, and for every step the place of its length among those."""
        even = (self.dt == self.dt[:1]).all()  # sorting a million takes 20 ms
        _, first, place = np.unique(self.dt[:1] if even else self.dt, return_index=True, return_inverse=True)
        return self.take(first), np.zeros(len(self.dt), int) if even else place

    def each(self) -> Iterator["Step"]:
        return map(Step, *(part.tolist() for part in self))


class Matrices(NamedTuple):
    """y = matrix x + offset + noise. Where they differ by step, the steps are on a first axis."""

    matrix: Any = 0.0
    noise: Any = 0.0
    offset: Any = 0.0


class Written(NamedTuple):
    """A motion or a sensor for a paper, in LaTeX: "`title`: `law` with `values`"."""

    title: str
    law: str  # with symbols for its numbers, so that it need stand only once
    values: dict[str, str]  # by symbol


class Known(dict[str, Any]):
    """What a formula knows besides the state: the constants, k, t and dt, and what its table adds.

    It notes which names are read, which tells whether a model changes with time.
    """

    def __init__(
        self, table: "EquationTable", state: tuple[str, ...], constants: Mapping[str, float], step: Step, read: set[str]
    ) -> None:
        self.table, self.state, self.constants, self.step, self.read = table, state, constants, step, read
        self.names = {*constants, *Step._fields, *table.provides()}

    def __missing__(self, name: str) -> Any:
        self.read.add(name)
        if name in self.constants:
            return self.constants[name]
        return (
            getattr(self.step, name) if name in Step._fields else self.setdefault(name, self.table.provide(name, self))
        )

    def then(self, step: Step) -> "Known":
        return Known(self.table, self.state, self.constants, step, self.read)

    def entries(self, place: str, given: Any) -> Array:
        """The values of a number or a formula, or of nested lists of them. They know no more than the clock."""
        names = {*self.constants, *Step._fields}
        cells = np.array(given, object)
        values = [
            parse(place + "".join(f"[{i}]" for i in index), cell, names)(self) if isinstance(cell, str) else cell
            for index, cell in np.ndenumerate(cells)
        ]
        stacked = np.stack(np.broadcast_arrays(*values), axis=-1).astype(float)
        return stacked.reshape(stacked.shape[:-1] + cells.shape)

    def require_covariance(self, place: str, given: Any) -> None:
        if given is not None and (fault := covariance_fault(self.entries(place, given))):
            raise FieldError(place, f"{fault}, at some step")


def _function_or_formulas(given: Any, as_formulas: Callable[[Any], list[str]]) -> Any:
    if isinstance(given, dict) and "python" in given:
        raise ValueError(
            f"this was the Python function {given['python']!r}, which could not be stored as formulas."
            " Run the study again from Python, with that function."
        )
    return given if callable(given) else as_formulas(given)


# One formula for each component, or a Python function that gives them all.
Formulas = Annotated[
    list[Annotated[str, BeforeValidator(lambda given: str(given) if isinstance(given, int | float) else given)]],
    OneOrMore,
    WrapValidator(_function_or_formulas),
    PlainSerializer(lambda given: given, return_type=Any),
]


class EquationTable(Kind):
    """The keys of one kind of motion or sensor, and what they mean. `state` names the components that it works on."""

    def formulas(self, state: tuple[str, ...]) -> Sequence[str] | Function | None:
        """One for each row, unless `matrices` says it all."""
        return None

    def definitions(self, state: tuple[str, ...]) -> dict[str, str]:
        """Further formulas by name, for use in those."""
        return {}

    def matrices(self, state: tuple[str, ...], known: Known) -> Matrices:
        """The noise's covariance and, where there are no formulas, the rest."""
        raise NotImplementedError

    def written(self, state: tuple[str, ...], names: Sequence[str]) -> Written:
        """`names` are all that its formulas may hold. Unless a kind says more, this is its name and its numbers."""
        keys = self.document()
        numbers = {key: value for key, value in keys.items() if isinstance(value, float) and key != "detection"}
        values = {notation.symbol(key): notation.number(value) for key, value in numbers.items()}
        return Written(f"the model {notation.name(keys.get('model', ''))}", "", values)

    def printed(self, state: tuple[str, ...], names: Sequence[str]) -> tuple[str, dict[str, str]]:
        """Its formulas as a column, and what they use by name."""
        formulas = self.formulas(state)
        if not formulas or callable(formulas):
            return r"\mbox{a Python function}", {}
        return printing.column(formulas, names), printing.defined(self.definitions(state), names)

    def provides(self) -> Sequence[str]:
        """Further names for its formulas, whose values `provide` gives."""
        return ()

    def provide(self, name: str, known: Known) -> Any:
        raise NotImplementedError

    def check(self, state: tuple[str, ...]) -> None:
        """Raises a `FieldError` if it does not fit the state."""

    def check_at(self, known: Known) -> None:
        """Raises a `FieldError` if it does not hold at all of `known.step`."""

    @property
    def formula_key(self) -> str:
        """The key that a user wrote its formulas under; empty for a named model."""
        return ""
