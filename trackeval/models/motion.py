"""Motion: x' = f(x) + v, with v ~ N(0, Q). The kinds of motion are in `motions/`.

A mode leaves the components that it lacks at zero, with zero variance.
"""

from typing import Any, ClassVar

import numpy as np

from trackeval.models.document import FieldError
from trackeval.models.equation import Context, Equation, EquationPart
from trackeval.models.equation_table import EquationTable, Step
from trackeval.models.sensor import Sensed


class MotionTable(EquationTable, Sensed):
    """A `[[modes]]` table. Its methods are given the components that it moves."""

    key: ClassVar[str] = "model"
    kinds: ClassVar[dict[str, Any]] = {}

    name: str
    """The mode's name."""
    model: str = "matrices"
    """The kind of motion. A table with `f` or `dxdt` is of the kind `formulas`."""

    @classmethod
    def chosen(cls, given: dict[str, Any]) -> Any:
        return given.get("model", "formulas" if {"f", "dxdt"} & given.keys() else "matrices")

    def components(self, state: tuple[str, ...]) -> tuple[str, ...]:
        """Those that it moves, in the order of its own matrices and formulas."""
        return state

    def stages(self) -> int:
        """If its formulas give dx/dt, the Runge-Kutta steps in one step; else 0."""
        return 0

    def holds_for_one_dt(self, reads: set[str]) -> bool:
        return "dt" not in reads

    def turning_at(self, rate: float) -> "MotionTable":
        """For a leg of a script that turns at a rate of its own."""
        raise FieldError("rate", "needs a 'turn' or plain 'constant-velocity' mode")


class Motion(Equation):
    def __init__(self, table: MotionTable, context: Context, place: str = "mode") -> None:
        self.table, self.components, self.substeps = table, table.components(context.state), table.stages()
        with FieldError.within(place):
            table.check(context.state)
            if lacking := [name for name in self.components if name not in context.state]:
                raise FieldError("model", f"'{table.model}' needs {', '.join(lacking)} in the state")
        part = EquationPart(place, table, self.components, tuple(map(context.state.index, self.components)))
        super().__init__([part], context, np.isin(context.state, context.angles))

    def on(self, state: tuple[str, ...]) -> "Motion":
        """The same motion, in a part of the state that has its components."""
        return Motion(self.table, self.context._replace(state=state), self.parts[0].place)

    def reversible(self, clock: Step) -> bool:
        return self.linear and bool(np.all(np.linalg.matrix_rank(self.matrices(clock).matrix) == len(self.components)))

    @property
    def holds_for_one_dt(self) -> bool:
        return self.table.holds_for_one_dt(self.reads)
