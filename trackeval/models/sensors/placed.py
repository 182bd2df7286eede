"""Where a sensor is: at a point, on a path given by formulas, or on a recorded one."""

import re
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import PlainSerializer, WrapValidator

from trackeval import notation
from trackeval.data import Array
from trackeval.models.document import Entry, FieldError, require_shape
from trackeval.models.equation_table import Known, Step
from trackeval.models.formulas import printing
from trackeval.models.scenario_tables import Recording
from trackeval.models.sensor import SensorTable, axes_of


def _point_or_path(given: Any, as_point: Callable[[Any], list[Any]]) -> Any:
    return Recording.model_validate(given) if isinstance(given, dict | Recording) else as_point(given)


Place = Annotated[
    list[Entry],
    WrapValidator(_point_or_path),
    PlainSerializer(lambda place: place.document() if isinstance(place, Recording) else place, return_type=Any),
]


class PlacedSensor(SensorTable):
    """Its formulas know its position as at_x, at_y and at_z, and its velocity as at_vx, at_vy and at_vz."""

    at: Place | None = None
    """Where the sensor is: numbers, formulas of time, or `{ file = ... }`. By default, the origin."""

    def provides(self) -> Sequence[str]:
        return [f"at_{prefix}{axis}" for prefix in ("", "v") for axis in "xyz"]

    def provide(self, name: str, known: Known) -> Any:
        axis, (k, t, dt) = name[-1], known.step
        if name == f"at_v{axis}":
            # A central difference: the velocity serves only as a number, in a range rate.
            before, after = (Step(k + side, t + side * dt, dt) for side in (-1e-4, 1e-4))
            return (known.then(after)[f"at_{axis}"] - known.then(before)[f"at_{axis}"]) / (after.t - before.t)
        if isinstance(self.at, Recording):
            return self._path(known["t"])[..., self.at.names.index(axis)] if axis in self.at.names else 0.0
        axes = self._axes(known.state)
        if self.at is None or axis not in axes:
            return 0.0
        return known.entries(f"at[{axes.index(axis)}]", self.at[axes.index(axis)])

    def printed(self, state: tuple[str, ...], names: Sequence[str]) -> tuple[str, dict[str, str]]:
        column, values = super().printed(state, names)
        place = self.place(state)
        if isinstance(self.at, Recording):
            values[place] = r"\mbox{a recorded path}"
        elif any(isinstance(each, str) for each in self.at or ()):
            by_axis = zip(self._axes(state), self.at or (), strict=True)
            values |= {notation.symbol(f"at_{axis}"): printing.latex(each, names) for axis, each in by_axis}
        elif self.at:
            values[place] = notation.row(printing.latex(each, names) for each in self.at)
        elif re.search(r"s}?_{[xyz]}", column + "".join(values.values())):
            values[place] = r"\mathbf{0}"
        return column, values

    def place(self, state: tuple[str, ...]) -> str:
        return notation.row(notation.symbol(f"at_{axis}") for axis in self._axes(state) or "xyz")

    def _axes(self, state: tuple[str, ...]) -> list[str]:
        return axes_of(state) or ["x", "y", "z"][: len(self.at or ())]

    @property
    def _path(self) -> Callable[[Array], Array]:
        from scipy.interpolate import make_interp_spline

        assert isinstance(self.at, Recording)
        return make_interp_spline(self.at.times, self.at.values, k=1)

    def check(self, state: tuple[str, ...]) -> None:
        super().check(state)
        if not isinstance(self.at, Recording):
            return require_shape("at", self.at, len(self._axes(state)))
        with FieldError.within("at"):
            self.at.check()
        if len(self.at.times) < 2:
            raise FieldError("at", "a path needs two rows or more")
        if lacking := [axis for axis in axes_of(state)[:2] if axis not in self.at.names]:
            raise FieldError("at", f"the path has no {lacking[0]}")

    def check_at(self, known: Known) -> None:
        super().check_at(known)
        if not isinstance(self.at, Recording):
            if self.at and not np.isfinite(known.entries("at", self.at)).all():
                raise FieldError("at", "must be finite at every step")
        else:
            clock = known.step
            (first, *_, last), slack = self.at.times, 1e-6 * clock.dt.min()
            if clock.t.min() < first - slack or clock.t.max() > last + slack:
                raise FieldError(
                    "at",
                    f"the path goes from t = {first:g} to {last:g}, but the sensor measures from t = {clock.t.min():g}"
                    f" to {clock.t.max():g}",
                )
