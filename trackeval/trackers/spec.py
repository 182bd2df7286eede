"""A filter file: which tracker to run, and what it assumes where that differs from the scenario."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from trackeval import notation
from trackeval.data import Array, Scans
from trackeval.errors import InputError, require_among
from trackeval.models.document import FieldError, Kind, overlaid, storable
from trackeval.models.model import Model
from trackeval.models.parameters import with_parameters
from trackeval.models.scenario import Scenario
from trackeval.trackers.own.spec import OwnSpec
from trackeval.trackers.protocol import Agreement, Tracker

_ASSUMPTIONS = {"state", "angles", "constants", "modes", "transition", "prior", "sensor", "sensors", "targets"}


def belongs_to_filter(path: str) -> bool:
    """As against the scenario that it assumes."""
    return path.startswith("arguments.") or any(path in family.parameters for family in FilterSpec.kinds.values())


class FilterSpec(OwnSpec, Kind):
    """As it stands, a tracker of the user's own. Each built-in family is a subclass, in `families/`."""

    key: ClassVar[str] = "family"
    kinds: ClassVar[dict[str, Any]] = {}
    parameters: ClassVar[tuple[str, ...]] = ()  # its own numbers, for `sweep` and `tune`
    usage: ClassVar[dict[str, str]] = {}  # the names that `named` takes, for `trackeval list`
    title: ClassVar[str] = "an external implementation"  # what it is, in LaTeX, with its source

    label: str = ""
    """Its name in the results."""
    description: str = ""
    """A sentence for `trackeval list`."""
    family: str | None = None
    """The built-in family. Give one of `family`, `python`, `stonesoup` and `command`."""

    # These replace the scenario's keys, and are checked with it.
    state: list[str] | None = None
    """Laid over the scenario's `state`."""
    angles: list[str] | None = None
    """Laid over the scenario's `angles`."""
    constants: dict[str, float] | None = None
    """Laid over the scenario's `constants`."""
    modes: list[dict[str, Any]] | None = None
    """Laid over the scenario's `modes`."""
    transition: list[list[float]] | None = None
    """Laid over the scenario's `transition`."""
    prior: dict[str, Any] | None = None
    """Laid over the scenario's `prior`."""
    sensor: dict[str, Any] | None = None
    """Laid over the scenario's `sensor`."""
    sensors: list[dict[str, Any]] | None = None
    """Laid over the scenario's `sensors`."""
    targets: dict[str, Any] | None = None
    """Laid over the scenario's `targets`."""
    set: dict[str, float] = {}
    """Changes single numbers of the assumed model, by their paths."""
    only: tuple[str, ...] = ()
    """Keeps these modes alone, and drops the components that they lack. If those are scored, they count as zero."""
    free_parameters: int | None = Field(default=None, ge=0)
    """The number of free parameters in AIC and BIC. By default, M(M − 1) transitions for M modes, and one noise level
    for each mode and each sensor."""

    @model_validator(mode="before")
    @classmethod
    def _flatten_paths(cls, given: Any) -> Any:
        """TOML reads an unquoted `modes.cv.q = 1` as nested tables."""
        if isinstance(given, dict) and isinstance(given.get("set"), dict):
            return given | {"set": _flattened(given["set"])}
        return given

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if bool(self.family) == bool(self.user_code):
            raise FieldError("family", "give one of family, python, stonesoup, command")
        return self

    @classmethod
    def named(cls, name: str) -> dict[str, Any] | None:
        """The keys that a short name such as `mht16` stands for, if it is one of this family's."""
        return {} if cls.kinds.get(name.lower()) is cls else None

    @property
    def compiled(self) -> bool:
        """Whether it is quick, and frees the interpreter's lock: it then runs on threads."""
        return False

    @property
    def cheap(self) -> bool:
        """Whether a small study can afford thousands more runs of it, to look for its rare failures."""
        return False

    @property
    def looks_ahead(self) -> bool:
        """Whether it is known to use later measurements. A tracker of the user's own is tested for that."""
        return False

    def notices(self, model: Model, values: Mapping[str, float]) -> list[str]:
        """What a study's measures of it mean, where only its family can say."""
        return []

    def check_suits(self, scenario: Scenario, source: object) -> None:
        """By default, a family takes one measurement at a step."""
        if scenario.has_scans:
            what = "many targets" if scenario.targets else "clutter"
            raise InputError(
                f"{source}: takes one measurement at a step, but the scenario has {what}. Use a filter such as "
                f"{' or '.join(scenario.usual_filters[:2])}."
            )

    def tracker(self, model: Model, source: object) -> Tracker:
        """Of a built-in family. Raises an `InputError` that names `source` if it does not suit the model."""
        raise NotImplementedError

    def method(self, model: Model) -> str:
        """What follows "LABEL is" in a paper, in LaTeX: the filter and its settings."""
        keys = self.arguments or {key: getattr(self, key) for key in self.parameters}
        given = [notation.escaped(f"{key} = {value}") for key, value in keys.items()]
        return self.title + f", with {notation.listed(given)}" * bool(given)

    def told(self, observations: int) -> int:
        """How many observations it is told that each measurement is the mean of."""
        return observations

    def cross_check(self, model: Model, measurements: Array | Scans, library: str) -> Agreement | None:
        """How it agrees with the same filter on that library, if there is one."""
        return None

    def setting(self, path: str, value: float) -> dict[str, Any]:
        """The keys that give a parameter this value: one of the filter's own, or one in the scenario it assumes."""
        if path.startswith("arguments."):
            return {"arguments": {path.removeprefix("arguments."): value}} if self.python else {}
        if belongs_to_filter(path):
            return {path: value} if path in self.parameters else {}
        return {"set": {path: value}}

    def pinned(self, scenario: Scenario, source: object) -> dict[str, Any]:
        """The keys that hold it to what it assumes in `scenario`, whatever later becomes of that."""
        document = self.assumed(scenario, source, with_set=False).document()
        return {key: value for key, value in document.items() if key in _ASSUMPTIONS}

    def assumed(self, scenario: Scenario, source: object, with_set: bool = True) -> Scenario:
        """The scenario as this filter believes it to be. Its truth and its scoring play no part."""
        changes = self.model_dump(include=_ASSUMPTIONS, exclude_none=True)
        if changes:
            document = {key: value for key, value in scenario.document().items() if key in _ASSUMPTIONS}
            if self.modes and len(self.modes) != len(scenario.modes):
                document.pop("transition", None)
                document["prior"].pop("modes", None)
            if self.state:
                document["angles"] = [
                    name for name in scenario.angles if name in self.state or name not in scenario.state
                ]
            document = overlaid(document, changes) | {"steps": 1, "dt": scenario.dt}
            scenario = Scenario.checked(document | {"score": document["state"]}, source)
        return with_parameters(scenario, self.set if with_set else {}, source)

    def model(self, scenario: Scenario, source: object) -> Model:
        """The model that the tracker is given."""
        real = scenario.model()
        assumed, model = self.assumed(scenario, source), real
        if assumed is not scenario:
            model = replace(assumed.model().at(real.times, real.dts), process_tails=real.process_tails)
        if len(model.detectors) == len(real.detectors):  # a sensor that it names anew keeps what it does not state
            stated = zip(model.detectors, real.detectors, assumed.sensor_tables().values(), strict=True)
            detectors = (
                own._replace(**{key: getattr(true, key) for key in {"detection", "clutter"} - table.model_fields_set})
                for own, true, table in stated
            )
            model = replace(model, detectors=tuple(detectors))
        if scenario.has_scans and [each.rows for each in model.detectors] != [each.rows for each in real.detectors]:
            raise InputError(f"{source}: sensors: must be as many as the scenario's, and of the same sizes.")
        if bool(model.targets) != bool(real.targets):
            raise InputError(f"{source}: targets: the scenario has one target.")
        if np.ptp(real.dts) > 1e-6 * real.dts[0] and model.holds_for_one_dt:
            raise InputError(f"{source}: modes: the steps are uneven, but F and Q hold for one dt.")
        if len(model.measured) != len(real.measured):
            raise InputError(f"{source}: sensor: must measure {', '.join(real.measured)}, as the scenario's does.")
        for name in self.only:
            require_among(name, model.modes, f"{source}: only: '{name}' is not a mode.")
        return model.only(tuple(dict.fromkeys(self.only))) if self.only else model

    def with_formulas(self, scenario: Scenario, source: object) -> Self:
        """In place of the Python functions that have them, so that a result can hold them."""
        if storable(document := self.document()) == document:
            return self
        pinned = self.pinned(scenario, source)
        return self.checked(
            document | {key: pinned[key] for key in ("modes", "sensor", "sensors") if key in document}, source
        )


def _flattened(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= _flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat
