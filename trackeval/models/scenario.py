"""A scenario file, checked as a whole."""

from dataclasses import replace
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from trackeval import limits
from trackeval.data import Array
from trackeval.errors import InputError
from trackeval.models.document import (
    FieldError,
    Names,
    Positive,
    Probabilities,
    distinct,
    require_known,
    require_shape,
)
from trackeval.models.model import Model, normalised
from trackeval.models.motion import Motion, axes_of, check_motion, own_components
from trackeval.models.sensor import Sensor, stack_sensors
from trackeval.models.tables import (
    FilterTables,
    GridTable,
    ModeTable,
    OneOrMore,
    PriorTable,
    Sensed,
    TruthTable,
)


class Scenario(Sensed):
    name: str = "scenario"
    description: str = ""
    source: str = ""
    choices: list[str] = []  # what the source leaves open, and the file's author chose
    steps: int = Field(gt=0, le=limits.STEPS)
    dt: Annotated[list[Positive], OneOrMore, Field(min_length=1)] = [1.0]  # a list repeats
    state: Annotated[Names, Field(max_length=limits.STATE_SIZE)]
    score: Names | None = None
    units: dict[str, str] = {}
    groups: dict[str, Names] = {}
    modes: list[ModeTable] = Field(min_length=1, max_length=limits.MODES)
    transition: list[Probabilities] | None = None
    prior: PriorTable
    truth: TruthTable = TruthTable()
    grid: GridTable = GridTable()
    filters: list[str] = ["imm", "gpb2", "mht16"]
    filter: FilterTables = {}

    @property
    def mode_names(self) -> tuple[str, ...]:
        return tuple(mode.name for mode in self.modes)

    @property
    def scored(self) -> tuple[str, ...]:
        """By default, the components that every mode has, and that recorded truth has too."""
        owners = [own_components(mode, self.state) for mode in self.modes]
        owners += [self.truth.recording.names] if self.truth.recording else []
        return self.score or tuple(name for name in self.state if all(name in own for own in owners))

    def clock(self, steps: int | None = None) -> tuple[Array, Array]:
        """The time of each step, and the time since the one before."""
        steps = steps or self.steps
        if recording := self.truth.recording:
            if steps > len(recording.times):
                raise InputError(f"{steps} steps, but the recording has only {len(recording.times)}.")
            times = np.array(recording.times[:steps])
            return times, np.diff(times, prepend=times[0] - self.dt[0])
        cycles, place = np.divmod(np.arange(steps), len(self.dt))
        return (cycles + 1) * sum(self.dt) - (sum(self.dt) - np.cumsum(self.dt))[place], np.array(self.dt)[place]

    def model(self) -> Model:
        prior, count = self.prior, len(self.modes)
        covariance = np.array(prior.covariance) if prior.covariance else np.diag(prior.variances or [])
        return Model(
            self.state,
            self.mode_names,
            tuple(Motion(mode, self.state) for mode in self.modes),
            self._sensors(),
            normalised(np.array(self.transition or [[1.0]])),
            np.array(prior.mean or [0.0] * len(self.state)),
            (covariance + covariance.T) / 2,
            normalised(np.array(prior.modes or [1.0] * count)),
            prior.initialise,
            *self.clock(),
        )

    def _sensors(self) -> tuple[Sensor, ...]:
        usual = stack_sensors(self.sensor_tables(), self.state)
        sensors = []
        for index, mode in enumerate(self.modes):
            tables = {f"modes[{index}].{field}": table for field, table in mode.sensor_tables().items()}
            own = stack_sensors(tables, self.state) if tables else usual
            if own.source.tolist() != usual.source.tolist() or (own.angles != usual.angles).any():
                raise FieldError(next(iter(tables)), "must measure as many components as the scenario's, in order")
            for field, table in tables.items():
                if shared := sorted(table.model_fields_set & {"detection", "tails"}):
                    raise FieldError(f"{field}.{shared[0]}", "belongs to the scenario's sensor, for every mode")
            sensors.append(replace(own, names=usual.names))
        return tuple(sensors)

    @model_validator(mode="after")
    def _check_system(self) -> Self:
        n, count = len(self.state), len(self.modes)
        _named("modes", self.mode_names)
        for index, mode in enumerate(self.modes):
            check_motion(f"modes[{index}]", mode, self.state)
        if count > 1 and self.transition is None:
            raise FieldError("transition", "is missing")
        for index, row in enumerate(self.transition or []):
            require_shape(f"transition[{index}]", row, count)
        require_shape("transition", self.transition, count, count)
        require_shape("prior.mean", self.prior.mean, n)
        require_shape("prior.covariance", self.prior.covariance, n, n)
        require_shape("prior.variances", self.prior.variances, n)
        require_shape("prior.modes", self.prior.modes, count)
        if not self.sensor_tables():
            raise FieldError("sensor", "is missing")
        measured = self._sensors()[0].names
        _named("sensors", measured)
        limits.refuse_above(limits.MEASUREMENT_SIZE, len(measured), "measured components")
        return self

    @model_validator(mode="after")
    def _check_truth(self) -> Self:
        truth = self.truth
        require_shape("truth.start", truth.start, len(self.state))
        for index, leg in enumerate(truth.script or []):
            require_known(f"truth.script[{index}].mode", [leg.mode], self.mode_names, "a mode")
            if leg.rate is not None:
                mode = self.modes[self.mode_names.index(leg.mode)]
                if mode.model not in ("turn", "constant-velocity") or mode.acceleration:
                    raise FieldError(f"truth.script[{index}].rate", "needs a 'turn' or plain 'constant-velocity' mode")
                check_motion(f"truth.script[{index}]", mode.turning_at(leg.rate), self.state)
        if truth.placement.timing and not truth.script:
            raise FieldError("truth.placement.timing", "shifts a script, but there is none")
        if truth.placement.heading and not {"x", "y"} <= set(self.state):
            raise FieldError("truth.placement.heading", "needs x and y in the state")
        if truth.placement.offset and not axes_of(self.state):
            raise FieldError("truth.placement.offset", "needs x, y or z in the state")
        if truth.recording:
            self._check_recording()
        dts = self.clock()[1] if truth.recording else np.array(self.dt)
        if not np.allclose(dts, self.dt[0], rtol=1e-6, atol=0) and any(mode.F for mode in self.modes):
            raise FieldError("dt", "the steps are uneven, but F and Q hold for one dt. Use named models.")
        return self

    def _check_recording(self) -> None:
        recording = self.truth.recording
        assert recording
        if clash := sorted(self.truth.model_fields_set - {"recording", "placement"}):
            raise FieldError(f"truth.{clash[0]}", "does not apply to recorded truth")
        if not recording.times:
            raise FieldError("truth.recording.file", "is missing")
        require_shape("truth.recording.values", recording.values, len(recording.times), len(recording.names))
        if (np.diff(recording.times) <= 0).any():
            raise FieldError("truth.recording.times", "must increase")
        if any(mode.sensor_tables() for mode in self.modes):
            raise FieldError("truth.recording", "has no modes, so no mode can have a sensor of its own")
        require_known("sensor", self._sensors()[0].needs, recording.names, "recorded, but the sensor needs it")
        require_known("score", self.scored, recording.names, "recorded")

    @model_validator(mode="after")
    def _check_scoring(self) -> Self:
        require_known("score", self.score or (), self.state, "in the state")
        require_known("units", list(self.units), self.state, "in the state")
        if not self.scored:
            raise FieldError("score", "is missing, and no component is common to every mode")
        named = {f"groups.{group}": names for group, names in self.groups.items()}
        named |= {"grid.components": self.grid.components or (), "grid.scales": tuple(self.grid.scales)}
        for field, names in named.items():
            require_known(field, names, self.state, "in the state")
            require_known(field, names, self.scored, "scored (see the key `score`)")
        return self


def _named(field: str, names: tuple[str, ...]) -> None:
    try:
        distinct(names)
    except ValueError as error:
        raise FieldError(field, str(error)) from None
