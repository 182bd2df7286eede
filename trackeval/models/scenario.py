"""A scenario file, checked as a whole."""

from collections.abc import Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, SerializeAsAny, model_validator

import trackeval.models.motions
import trackeval.models.sensors  # noqa: F401
from trackeval import limits
from trackeval.data import Array
from trackeval.errors import InputError
from trackeval.models.document import (
    FieldError,
    Names,
    OneOrMore,
    Positive,
    Probabilities,
    distinct,
    require_known,
    require_shape,
)
from trackeval.models.equation import Context
from trackeval.models.equation_table import Step
from trackeval.models.model import Model, normalised
from trackeval.models.motion import Motion, MotionTable
from trackeval.models.python_functions import traced
from trackeval.models.regularity import check_whole_turns
from trackeval.models.scenario_tables import FilterTables, GridTable, PriorTable, TruthTable
from trackeval.models.sensor import Sensed, Sensor, axes_of
from trackeval.models.targets import Detector, Population, Spread, TargetsTable


class Scenario(Sensed):
    name: str = "scenario"
    """The name in the report. A file's stem takes the place of the default."""
    description: str = ""
    """A sentence for the report."""
    source: str = ""
    """Where the scenario was published, for the report."""
    choices: list[str] = []
    """What the source leaves open and the file's author chose, for the report."""
    steps: int = Field(gt=0, le=limits.STEPS)
    """The number of measurements in a run."""
    dt: Annotated[list[Positive], OneOrMore, Field(min_length=1)] = [1.0]
    """The time step, 1 by default, or a list of uneven ones that repeats. Uneven steps need named models, or formulas
    with `dt` in them."""
    state: Annotated[Names, Field(max_length=limits.STATE_SIZE)]
    """The names of the state's components."""
    angles: tuple[str, ...] = ()
    """The components of the state or the measurement that wrap at ±π, in radians."""
    constants: dict[str, float] = {}
    """Numbers by name, for formulas."""
    score: Names | None = None
    """The components that are scored. By default, those that every mode has."""
    units: dict[str, str] = {}
    """The unit of each component, for the report and for reading files."""
    groups: dict[str, Names] = {}
    """Named sets of scored components. Each gets measures such as `rmse.GROUP`."""
    modes: list[SerializeAsAny[MotionTable]] = Field(min_length=1, max_length=limits.MODES)
    """One table for each mode of motion."""
    transition: list[Probabilities] | None = None
    """The probability of going from the row's mode to the column's. It is needed with two or more modes."""
    prior: PriorTable
    """The state and the mode at step 0."""
    truth: TruthTable = TruthTable()
    """How the truth departs from the model. Filters are not told."""
    targets: TargetsTable | None = None
    """How targets come and go. It makes this a scenario of many targets."""
    cutoff: Positive | None = None
    """With many targets, the default of `--cutoff`."""
    order: Positive | None = None
    """With many targets, the default of `--order`."""
    switch_cost: Positive | None = None
    """With many targets, the default of `--switch-cost`."""
    match: Positive | None = None
    """With many targets, the default of `--match`."""
    grid: GridTable = GridTable()
    """The cells of the information measures."""
    filters: list[str] = ["imm", "gpb2", "mht16"]
    """What `run` compares. By default, `imm`, `gpb2` and `mht16`, or the usual trackers for clutter."""
    filter: FilterTables = {}
    """Tables `[filter.NAME]`, each with the keys of a built-in filter's file."""

    @classmethod
    def checked(cls, document: Any, source: object) -> Self:
        """With formulas in place of the Python functions that have them."""
        scenario = super().checked(document, source)
        holders: list[Sensed] = [scenario, *scenario.modes]
        tables = [*scenario.modes, *(table for holder in holders for table in holder.sensor_tables().values())]
        try:
            if any(callable(getattr(table, table.formula_key, None)) for table in tables):
                scenario = super().checked(traced(scenario.document(), scenario.model()), source)
            if not set(scenario.angles).isdisjoint(scenario.state):
                check_whole_turns(scenario.model())
        except FieldError as error:
            raise InputError(f"{source}: {error.field}: {error}") from None
        return scenario

    def changed(self, **keys: Any) -> Self:
        """With these keys of its file replaced, and checked again."""
        return self.checked(self.document() | keys, self.name)

    @property
    def mode_names(self) -> tuple[str, ...]:
        return tuple(mode.name for mode in self.modes)

    @property
    def clutter_rate(self) -> float:
        return sum(table.clutter.rate for table in self.sensor_tables().values() if table.clutter)

    @property
    def has_scans(self) -> bool:
        """Whether a step may have any number of detections."""
        return bool(self.targets or self.clutter_rate)

    @property
    def usual_filters(self) -> list[str]:
        if "filters" in self.model_fields_set or not self.has_scans:
            return self.filters
        imm = "imm-" * (len(self.modes) > 1)
        return [f"{imm}gnn", f"{imm}jpda", "gmphd", "pmbm"] if self.targets else [f"{imm}nn", f"{imm}pda"]

    @property
    def usual_runs(self) -> int:
        return 1_000 if self.targets else 10_000

    @property
    def target_count(self) -> float:
        """About the most that there are at once."""
        if not self.targets or self.truth.targets or self.truth.recording:
            recorded = set(self.truth.recording.tracks) if self.truth.recording else ()
            return len(self.truth.targets or recorded) or 1
        life = min(self.steps, 1 / max(1 - self.targets.survival, 1e-9))
        return len(self.targets.known) + sum((each.initial or 0) + each.rate * life for each in self.targets.births)

    @property
    def scored(self) -> tuple[str, ...]:
        """By default, the components that every mode has, and that recorded truth has too."""
        owners = [mode.components(self.state) for mode in self.modes]
        owners += [self.truth.recording.names] if self.truth.recording else []
        return self.score or tuple(name for name in self.state if all(name in own for own in owners))

    def clock(self, steps: int | None = None) -> tuple[Array, Array]:
        """The time of each step, and the time since the one before."""
        steps = steps or self.steps
        if (recording := self.truth.recording) and not self.targets:
            if steps > len(recording.times):
                raise InputError(f"{steps} steps, but the recording has only {len(recording.times)}.")
            times = np.array(recording.times[:steps])
            return times, np.diff(times, prepend=times[0] - self.dt[0])
        ends = np.arange(1, -(-steps // len(self.dt)) + 1)[:, None] * sum(self.dt)  # of each cycle of uneven steps
        return (ends - (sum(self.dt) - np.cumsum(self.dt))).ravel()[:steps], np.tile(self.dt, len(ends))[:steps]

    def model(self) -> Model:
        prior, count = self.prior, len(self.modes)
        covariance, context, (times, dts) = prior.matrix(), self._context(), self.clock()
        mean, sensors = np.array(prior.mean or [0.0] * len(self.state)), self._sensors()
        covariance, ends = (covariance + covariance.T) / 2, np.cumsum([0, *np.bincount(sensors[0].source)]).tolist()
        return Model(
            self.state,
            self.mode_names,
            tuple(Motion(mode, context, f"modes[{index}]") for index, mode in enumerate(self.modes)),
            sensors,
            normalised(np.array(self.transition or [[1.0]])),
            mean,
            covariance,
            normalised(np.array(prior.modes or [1.0] * count)),
            prior.initialise,
            Step(np.arange(1, len(times) + 1), times, dts),
            self.truth.tails or 0.0,
            tuple(table.tails or 0.0 for table in self.sensor_tables().values()),
            tuple(
                Detector(slice(*ends[index : index + 2]), table.detection, table.clutter)
                for index, table in enumerate(self.sensor_tables().values())
            ),
            Population.of(self.targets, mean, covariance) if self.targets else None,
        )

    def _context(self) -> Context:
        deviations = dict(zip(self.state, np.sqrt(np.abs(self.prior.matrix().diagonal())).tolist(), strict=True))
        return Context(self.state, self.constants, self.angles, deviations)

    def _sensors(self) -> tuple[Sensor, ...]:
        usual = Sensor(self.sensor_tables(), self._context())
        sensors = []
        for index, mode in enumerate(self.modes):
            tables = {f"modes[{index}].{field}": table for field, table in mode.sensor_tables().items()}
            own = Sensor(tables, usual.context, usual.names) if tables else usual
            if own.source.tolist() != usual.source.tolist() or (own.angles != usual.angles).any():
                raise FieldError(next(iter(tables)), "must measure as many components as the scenario's, in order")
            for field, table in tables.items():
                if shared := sorted(table.model_fields_set & {"detection", "clutter", "tails"}):
                    raise FieldError(f"{field}.{shared[0]}", "belongs to the scenario's sensor, for every mode")
            sensors.append(own)
        return tuple(sensors)

    @model_validator(mode="after")
    def _check_system(self) -> Self:
        n, count = len(self.state), len(self.modes)
        with FieldError.within("modes"):
            distinct(self.mode_names)
        for name in self.constants:
            if not name.isidentifier() or name in (*Step._fields, *self.state, "x"):
                raise FieldError(
                    f"constants.{name}", "needs a name of letters and digits that is not x, k, t, dt or in the state"
                )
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
        places: dict[str, Sequence[Spread]] = {"truth.targets": self.truth.targets or []}
        if self.targets:
            places |= {"targets.births": self.targets.births, "targets.known": self.targets.known}
        for key, tables in places.items():
            for index, table in enumerate(tables):
                with FieldError.within(f"{key}[{index}]"):
                    table.check(n)
        model = self.model() if not self.truth.recording else self._check_recording()
        with FieldError.within("sensors"):
            distinct(model.measured)
        limits.refuse_above(limits.MEASUREMENT_SIZE, len(model.measured), "measured components")
        require_known("angles", self.angles, (*self.state, *model.measured), "in the state or the measurement")
        model.check()
        self._check_scans(model)
        dts = model.dts if self.truth.recording else np.array(self.dt)
        if not np.allclose(dts, self.dt[0], rtol=1e-6, atol=0) and model.holds_for_one_dt:
            raise FieldError(
                "dt",
                "the steps are uneven, but F and Q hold for one dt. Use named models, or formulas with dt in them.",
            )
        return self

    @model_validator(mode="after")
    def _check_truth(self) -> Self:
        truth = self.truth
        require_shape("truth.start", truth.start, len(self.state))
        for index, leg in enumerate(truth.script or []):
            require_known(f"truth.script[{index}].mode", [leg.mode], self.mode_names, "a mode")
            if leg.rate is not None:
                with FieldError.within(f"truth.script[{index}]"):
                    Motion(self.modes[self.mode_names.index(leg.mode)].turning_at(leg.rate), self._context(), "")
        if truth.placement.timing and not truth.script:
            raise FieldError("truth.placement.timing", "shifts a script, but there is none")
        if truth.placement.heading and not {"x", "y"} <= set(self.state):
            raise FieldError("truth.placement.heading", "needs x and y in the state")
        if truth.placement.offset and not axes_of(self.state):
            raise FieldError("truth.placement.offset", "needs x, y or z in the state")
        if truth.placement.heading and set(self.angles) & set(self.state):
            raise FieldError(
                "truth.placement.heading", "cannot turn a state that has angles: draw those from the prior"
            )
        return self

    def _check_scans(self, model: Model) -> None:
        for field, detector in zip(self.sensor_tables(), model.detectors, strict=True):
            if detector.clutter:
                with FieldError.within(f"{field}.clutter"):
                    detector.clutter.check(model.sensors[0].angles[detector.rows])
        limits.refuse_above(limits.ROWS_A_RUN, int(self.steps * self.clutter_rate), "clutter: detections in one run")
        if self.has_scans and self.prior.initialise != "prior":
            raise FieldError("prior.initialise", "must be 'prior' where a detection may not be the target's")
        if not self.targets:
            stray = [key for key in ("cutoff", "order", "switch_cost", "match") if getattr(self, key)]
            if stray := stray + ["truth.targets"] * bool(self.truth.targets):
                raise FieldError(stray[0], "is for many targets, but there is no table [targets]")
            return
        if stray := sorted(self.truth.model_fields_set & {"start", "script", "placement"}):
            raise FieldError(f"truth.{stray[0]}", "is for one target. Describe each of many under truth.targets")
        if self.truth.recording and not self.truth.recording.tracks:
            raise FieldError("truth.recording", "must be given in the same file as [targets]")
        for index, target in enumerate(self.truth.targets or []):
            field = f"truth.targets[{index}]"
            require_known(f"{field}.script", [leg.mode for leg in target.script], self.mode_names, "a mode")
            if (target.at or 0) > target.first and not all(each.reversible(model.clock) for each in model.motions):
                raise FieldError(f"{field}.at", "a target can be run backwards only by linear modes with an inverse")

    def _check_recording(self) -> Model:
        recording = self.truth.recording
        assert recording
        if clash := sorted(self.truth.model_fields_set - {"recording", "placement"}):
            raise FieldError(f"truth.{clash[0]}", "does not apply to recorded truth")
        with FieldError.within("truth.recording"):
            recording.check()
        if any(mode.sensor_tables() for mode in self.modes):
            raise FieldError("truth.recording", "has no modes, so no mode can have a sensor of its own")
        require_known("sensor", self._sensors()[0].needs, recording.names, "recorded, but the sensor needs it")
        require_known("score", self.scored, recording.names, "recorded")
        return self.model()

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
