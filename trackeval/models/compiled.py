"""Models as the tables that the kernels read."""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from trackeval.data import Array
from trackeval.kernels.equations import Curve, Curves, Equations
from trackeval.kernels.lanes import WIDTH
from trackeval.models.equation import Equation
from trackeval.models.equation_table import Step

_CALLBACK = ctypes.CFUNCTYPE(None, *[ctypes.c_ssize_t] * 2, *[ctypes.POINTER(ctypes.c_double)] * 3)


class Tabulated:
    """The motions, or the sensors, of all modes, at the steps of a clock."""

    def __init__(self, equations: Sequence[Equation], clock: Step) -> None:
        if any(each.varies for each in equations):
            self.steps, row = clock, np.arange(len(clock.dt))
        else:
            self.steps, row = clock.distinct()
        self.equations, rows = equations, len(self.steps.dt)
        when = self.steps if rows > 1 else next(self.steps.each())  # an equation remembers single steps

        def by_row(values: Sequence[Array], shape: tuple[int, ...]) -> Array:
            return np.stack([np.broadcast_to(each, (rows, *shape)) for each in values], axis=1).copy()

        m, n = len(equations[0].angles), len(equations[0].state)
        matrix, noise, offset = zip(*(each.matrices(when) for each in equations), strict=True)
        by_mode = [None if each.linear else _curve(each) for each in equations]
        curves = tuple(dict.fromkeys(filter(None, by_mode)))
        given = [each.tables(when)[1] for each in equations]
        terms = np.zeros((rows, len(equations), max(map(len, given)) + 3))
        for mode, each in enumerate(equations):
            for place, term in [*enumerate(given[mode]), (-3, when.t), (-2, when.dt), (-1, each.substeps)]:
                terms[:, mode, place] = term
        curve = np.array([curves.index(each) if each else -1 for each in by_mode])
        tables = by_row(matrix, (m, n)), by_row(noise, (m, m)), by_row(offset, (m,))
        self.tables = Equations(row, *tables, terms, curve, equations[0].angles, 0, Curves(curves) if curves else None)

    @contextmanager
    def in_use(self) -> Iterator[Equations]:
        """The tables, to give to a kernel within this block. It may call a model's Python functions through them."""
        if not any(each.functions for each in self.equations):
            yield self.tables
            return
        raised: list[BaseException] = []

        def evaluate(row: int, mode: int, x: ctypes.Array, y: ctypes.Array, J: ctypes.Array) -> None:
            m, n = self.tables.matrix.shape[2:]
            try:
                if not raised:
                    equation, step = self.equations[mode], Step(*(part.item() for part in self.steps.take(row)))
                    states = np.ctypeslib.as_array(x, (n, WIDTH)).T
                    value, slopes = equation.evaluate(states, step, bool(J))
                    np.ctypeslib.as_array(y, (m, WIDTH))[:] = value.T
                    if J:
                        np.ctypeslib.as_array(J, (m, n, WIDTH))[:] = np.moveaxis(slopes, 0, -1)
            except BaseException as error:  # such as Ctrl-C, which cannot pass through compiled code
                raised.append(error)

        callback = _CALLBACK(evaluate)
        yield self.tables._replace(callback=ctypes.cast(callback, ctypes.c_void_p).value or 0)
        if raised:
            raise raised[0]


def _curve(equation: Equation) -> Curve:
    return Curve("", False) if equation.functions else Curve(equation.program.source, bool(equation.substeps))
