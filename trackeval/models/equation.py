"""What a motion and a sensor share: y = g(x) + noise, at a given step, with its Jacobian."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from trackeval import limits
from trackeval.data import Array
from trackeval.models.document import FieldError
from trackeval.models.equation_table import EquationTable, Known, Matrices, Step
from trackeval.models.formulas.parsing import Formula, parse, wrap
from trackeval.models.formulas.programs import Program, Row, program
from trackeval.models.formulas.tracing import parameters
from trackeval.models.untraced import Untraced


class Context(NamedTuple):
    """What a scenario tells each of its equations."""

    state: tuple[str, ...]
    constants: Mapping[str, float] = {}
    angles: tuple[str, ...] = ()
    deviations: Mapping[str, float] = {}  # of the prior


class EquationPart(NamedTuple):
    """One table's rows of an equation."""

    place: str  # of the table in the scenario, for messages
    table: EquationTable
    inputs: tuple[str, ...]
    rows: tuple[int, ...]

    def parsed(self, known: Known) -> list[Formula]:
        texts, let, key = self.table.formulas(self.inputs), self.table.definitions(self.inputs), self.table.formula_key
        if texts is None or callable(texts):
            return []
        if len(texts) != len(self.rows):
            raise FieldError(key, f"needs {len(self.rows)} formulas, one for each component, but has {len(texts)}")
        names = known.names.union(self.inputs)
        formulas = [parse(f"{key}[{row}]", text, names, let) for row, text in enumerate(texts)]
        twice = (names & let.keys() if key else set()) | {
            name for name in known.names & set(self.inputs) if any(name in each.names for each in formulas)
        }
        if sum(each.size for each in formulas) > limits.FORMULA_SIZE:
            raise FieldError(
                key, f"written out in full, the formulas are above the limit of {limits.FORMULA_SIZE:,} terms"
            )
        if twice:
            raise FieldError(key, f"'{min(twice)}' has two meanings here: rename one. k, t and dt are taken")
        return formulas


class Undefined(ArithmeticError):
    """A model has no finite value at the state that it was given."""


class Equation:
    """States are on the last axis. A step that is arrays lines up with the axes before that."""

    substeps = 0  # if not 0, its formulas give dx/dt

    def __init__(self, parts: Sequence[EquationPart], context: Context, angles: Array) -> None:
        self.parts, self.context, self.state = tuple(parts), context, context.state
        self.angles = angles  # by row: whether it wraps at ±π
        self._memo: dict[Any, tuple[Matrices, list[Any]]] = {}

    @cached_property
    def rows(self) -> tuple[Row, ...]:
        """Those that formulas give."""
        found = []
        for scope, part in enumerate(self.parts):
            with FieldError.within(part.place):
                formulas = part.parsed(self.known(part, Step()))
            found += [Row(index, formula, scope) for index, formula in zip(part.rows, formulas, strict=False)]
        return tuple(found)

    @cached_property
    def functions(self) -> dict[int, Untraced]:
        """The parts that are Python functions, by their place among the parts."""
        found = {}
        for scope, part in enumerate(self.parts):
            if callable(function := part.table.formulas(part.inputs)):
                place = f"{part.place}.{part.table.formula_key}"
                taken = parameters(function, sorted({"x", *self.known(part, Step()).names}), place)
                selection = np.equal.outer(part.inputs, self.state) * 1.0
                deviations = np.array([self.context.deviations.get(name) or 1.0 for name in self.state])
                found[scope] = Untraced(function, taken, selection, len(part.rows), deviations)
        return found

    @cached_property
    def linear(self) -> bool:
        return not self.functions and all(row.formula.is_linear(self.state) for row in self.rows)

    @cached_property
    def program(self) -> Program:
        return program(self.rows, self.state, bool(self.substeps))

    @cached_property
    def reads(self) -> set[str]:
        """Which of k, t and dt it depends on."""
        read = {"dt"} if self.substeps else set()
        for scope, part in enumerate(self.parts):
            known = self.known(part, Step(), read)
            with FieldError.within(part.place):
                part.table.matrices(part.inputs, known)
                names = {name for row in self.rows if row.scope == scope for name in row.formula.names}
                names.update(self.functions[scope].parameters if scope in self.functions else ())
                for name in names & known.names - set(part.inputs):
                    known[name]
        return read & set(Step._fields)

    @property
    def varies(self) -> bool:
        """Whether it can differ between two steps of the same length."""
        return bool(self.reads - {"dt"})

    def __call__(self, x: Array, step: Step) -> Array:
        return self.evaluate(x, step, False)[0]

    def jacobian(self, x: Array, step: Step) -> Array:
        return self.evaluate(x, step, True)[1]

    def noise(self, step: Step) -> Array:
        return self.tables(step)[0].noise

    def residual(self, y: Array, reference: Array) -> Array:
        return _difference(self.angles, y, reference)

    def matrices(self, step: Step) -> Matrices:
        """All of a linear equation. In a nonlinear one, the rows that formulas give are zero."""
        matrices = self.tables(step)[0]
        if not (self.rows and self.linear):
            return matrices
        offset, matrix = self.evaluate(np.zeros((*np.shape(step.dt), len(self.state))), step, True)
        return Matrices(matrix, matrices.noise, offset)

    def tables(self, step: Step) -> tuple[Matrices, list[Any]]:
        """What does not depend on the state: the matrices, and the values of the program's terms."""
        if self.reads and np.ndim(step.dt):
            return self._tabulate(step)
        key = step if self.varies else step.dt if self.reads else None
        if key not in self._memo:
            if len(self._memo) > 10_000:
                self._memo.clear()
            self._memo[key] = self._tabulate(step if self.reads else Step())
        return self._memo[key]

    def check_at(self, clock: Step) -> None:
        """Raises a `FieldError` unless all that the state does not enter is sound at these steps."""
        clock = clock if self.varies else clock.distinct()[0]
        for part in self.parts:
            with FieldError.within(part.place):
                part.table.check_at(self.known(part, clock))

    def defined(self, x: Array, step: Step, rows: Array | slice = slice(None)) -> Array:
        """g(x), or else `Undefined` with the cause, if one of those rows is not finite."""
        y = self(x, step)
        if not (finite := np.isfinite(y[..., rows])).all():
            raise Undefined(self.fault(x[np.unravel_index(finite.all(axis=-1).argmin(), y.shape[:-1])], step))
        return y

    def field(self, row: int) -> str:
        """Where the scenario gives that row."""
        part = next(part for part in self.parts if row in part.rows)
        return f"{part.place}.{key}[{part.rows.index(row)}]" if (key := part.table.formula_key) else part.place

    @property
    def has_written_formulas(self) -> bool:
        return any(part.table.formula_key for part in self.parts)

    def no_slope(self, x: Array, step: Step, rows: Array | slice) -> str:
        """Where its Jacobian is not finite at one state, in words."""
        row = np.arange(len(self.angles))[rows][np.isfinite(self.jacobian(x, step)[rows]).all(axis=1).argmin()]
        at = ", ".join(f"{name} = {value:.6g}" for name, value in zip(self.state, x, strict=True))
        return f"at step {step.k}, {self.field(row)} has no finite slope at {at}"

    def fault(self, x: Array, step: Step) -> str:
        """Why it has no finite value at one state, in words."""
        for scope, part in enumerate(self.parts):
            known, place = self.known(part, step), f"at step {step.k}, {part.place}.{part.table.formula_key or 'model'}"
            if fault := scope in self.functions and self.functions[scope].fault(x, known):
                return f"{place}: {fault}"
            known.update(zip(self.state, x, strict=True))
            for row in self.rows:
                if fault := row.scope == scope and row.formula.fault(known):
                    return f"{place}[{part.rows.index(row.component)}]: {fault}"
        hint = f". If the equations are fast or stiff, {self.substeps} `substeps` are too few" * bool(self.substeps)
        return f"at step {step.k}, {self.parts[0].place} overflows, or leaves a function's domain within the step{hint}"

    def known(self, part: EquationPart, step: Step, read: set[str] | None = None) -> Known:
        known = Known(part.table, part.inputs, self.context.constants, step, set() if read is None else read)
        known.update(dict.fromkeys(set(part.inputs) - set(self.state), 0.0))
        return known

    def _tabulate(self, step: Step) -> tuple[Matrices, list[Any]]:
        knowns = [self.known(part, step) for part in self.parts]
        given = [part.table.matrices(part.inputs, known) for part, known in zip(self.parts, knowns, strict=True)]
        steps = np.broadcast_shapes(
            *(np.shape(each.noise)[:-2] for each in given), *(np.shape(each.matrix)[:-2] for each in given)
        )
        m, n = len(self.angles), len(self.state)
        matrix, noise, offset = np.zeros((*steps, m, n)), np.zeros((*steps, m, m)), np.zeros((*steps, m))
        for part, own in zip(self.parts, given, strict=True):
            rows, kept = np.array(part.rows), [i for i, name in enumerate(part.inputs) if name in self.state]
            columns = [self.state.index(part.inputs[i]) for i in kept]
            linear = np.zeros((len(rows), len(part.inputs)))
            if self.substeps:
                linear = np.eye(len(rows))  # the integral is added to this
            elif not part.table.formulas(part.inputs):
                linear = linear + own.matrix
            matrix[..., rows[:, None], columns] = linear[..., kept]
            noise[..., rows[:, None], rows], offset[..., rows] = own.noise, own.offset
        terms = [term(knowns[scope]) for term, scope in self.program.terms] if self.rows else []
        return Matrices(matrix, (noise + noise.mT) / 2, offset), terms

    def evaluate(self, x: Array, step: Step, slopes: bool) -> tuple[Array, Array]:
        """g(x) and, if `slopes`, its Jacobian."""
        (matrix, _, offset), terms = self.tables(step)
        y = x @ matrix.T if x.ndim < 3 and matrix.ndim == 2 else np.einsum("...j,...ij->...i", x, matrix)
        y += offset
        J = np.full((*y.shape, x.shape[-1]), matrix) if slopes else matrix
        if self.substeps:
            return self._integrated(y, J if slopes else None, step, terms)  # type: ignore[return-value]
        self._curves(x, step, step.t, terms, y, J if slopes else None)
        return y, J

    def _integrated(self, x: Array, J: Array | None, step: Step, terms: list[Any]) -> tuple[Array, Array | None]:
        """The classical Runge-Kutta method. The Jacobian goes through the same stages, so it is exact."""

        def rate(both: Array, t: Any) -> Array:
            slope, A = np.zeros_like(both), None if J is None else np.zeros_like(J)
            self._curves(both[..., 0], step, t, terms, slope[..., 0], A)
            if A is not None:
                slope[..., 1:] = A @ both[..., 1:]
            return slope

        both, h = x[..., None] if J is None else np.concat([x[..., None], J], axis=-1), step.dt / self.substeps
        each = np.asarray(h)[..., None, None]
        for substep in range(self.substeps):
            t = step.t - step.dt + substep * h
            k1 = rate(both, t)
            k2 = rate(both + each / 2 * k1, t + h / 2)
            k3 = rate(both + each / 2 * k2, t + h / 2)
            k4 = rate(both + each * k3, t + h)
            both = both + each / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
        return both[..., 0], None if J is None else both[..., 1:]

    def _curves(self, x: Array, step: Step, t: Any, terms: list[Any], y: Array, J: Array | None) -> None:
        """Fills in the rows that formulas and functions give."""
        if self.rows:
            last = x.ndim - 1
            first = (last, *range(last))
            by_row = None if J is None else J.transpose(last, last + 1, *range(last))
            self.program.run(x.transpose(first), t, terms, y.transpose(first), by_row)
        for scope, function in self.functions.items():
            part, steps = self.parts[scope], np.broadcast_arrays(step.k, t, step.dt, x[..., 0])[:3]
            rows = list(part.rows)
            difference = partial(_difference, self.angles[rows] & (not self.substeps))
            for index in np.ndindex(x.shape[:-1]):
                known = self.known(part, Step(*(each[index].item() for each in steps)))
                y[index][rows] = function.attempt(x[index], known)
                if J is not None:
                    J[index][rows] = function.jacobian(x[index], known, difference)


def _difference(angles: Array, y: Array, reference: Array) -> Array:
    return np.where(angles, wrap(y - reference), y - reference) if angles.any() else y - reference
