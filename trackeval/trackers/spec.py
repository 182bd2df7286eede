"""A filter file: which tracker to run, and what it assumes where that differs from the scenario."""

from os.path import isfile
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from trackeval import limits
from trackeval.errors import InputError, suggest
from trackeval.models.document import AnyCase, FieldError, Positive, overlaid
from trackeval.models.model import Model
from trackeval.models.parameters import with_parameters
from trackeval.models.scenario import Scenario
from trackeval.trackers.own.spec import OwnSpec
from trackeval.trackers.protocol import Design

_ASSUMPTIONS = {"state", "modes", "transition", "prior", "sensor", "sensors"}
_BUILT_IN_KEYS = {"hypotheses", "rule", "alpha", "beta", "kappa", "backend", "fusion"}
# Numbers that belong to the filter itself, and the family or rule that has each.
_OWN_PARAMETERS = {"hypotheses": "mht", "alpha": "ukf", "beta": "ukf", "kappa": "ukf"}


def belongs_to_filter(path: str) -> bool:
    return path in _OWN_PARAMETERS or path.startswith("arguments.")


class FilterSpec(OwnSpec):
    label: str = ""
    description: str = ""

    family: Annotated[Literal["imm", "gpb1", "gpb2", "mht", "kf"], AnyCase] | None = None
    hypotheses: int = Field(default=16, ge=1, le=limits.HYPOTHESES)
    rule: Annotated[Literal["ekf", "ukf", "ckf"], AnyCase] = "ekf"
    alpha: Positive = 1.0
    beta: float = 2.0
    kappa: float = 0.0
    backend: Annotated[Literal["compiled", "filterpy", "stonesoup"], AnyCase] = "compiled"
    fusion: Annotated[Literal["centralised", "track-to-track"], AnyCase] = "centralised"

    # These replace the scenario's keys, and are checked with it.
    state: list[str] | None = None
    modes: list[dict[str, Any]] | None = None
    transition: list[list[float]] | None = None
    prior: dict[str, Any] | None = None
    sensor: dict[str, Any] | None = None
    sensors: list[dict[str, Any]] | None = None
    set: dict[str, float] = {}
    only: tuple[str, ...] = ()
    free_parameters: int | None = Field(default=None, ge=0)  # the k of AIC and BIC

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
        if self.user_code and (stray := sorted(self.model_fields_set & _BUILT_IN_KEYS)):
            raise FieldError(stray[0], "applies only to a built-in family")
        if self.family != "mht" and "hypotheses" in self.model_fields_set:
            raise FieldError("hypotheses", "applies only to the family 'mht'")
        if self.rule != "ukf" and (stray := sorted(self.model_fields_set & {"alpha", "beta", "kappa"})):
            raise FieldError(stray[0], "applies only to the rule 'ukf'")
        return self

    def files(self) -> list[Path]:
        """The user's files that it names, and the Python files beside a Python one, which it may import."""
        named = [(self.python or "").rpartition(":")[0], self.stonesoup or "", *(self.command or [])]
        files = [path for name in named if isfile(path := Path(self.folder or "", name))]  # noqa: PTH113
        return files + sorted(other for path in files if path.suffix == ".py" for other in path.parent.glob("*.py"))

    def setting(self, path: str, value: float) -> dict[str, Any]:
        """The keys that give a parameter this value: one of the filter's own, or one in the scenario it assumes."""
        if path.startswith("arguments."):
            return {"arguments": {path.removeprefix("arguments."): value}} if self.python else {}
        if path in _OWN_PARAMETERS:
            return {path: value} if _OWN_PARAMETERS[path] in (self.family, self.rule) else {}
        return {"set": {path: value}}

    def pinned(self, scenario: Scenario, source: object) -> dict[str, Any]:
        """The keys that hold it to what it assumes in `scenario`, whatever later becomes of that."""
        document = self.assumed(scenario, source, with_set=False).document()
        return {key: value for key, value in document.items() if key in _ASSUMPTIONS}

    def design(self) -> Design:
        family = "imm" if self.family in (None, "kf") else self.family
        spread = (1.0, 0.0, 0.0) if self.rule == "ckf" else (self.alpha, self.beta, self.kappa)
        return Design(family, self.hypotheses, self.rule, *spread)

    def assumed(self, scenario: Scenario, source: object, with_set: bool = True) -> Scenario:
        """The scenario as this filter believes it to be. Its truth and its scoring play no part."""
        changes = self.model_dump(include=_ASSUMPTIONS, exclude_none=True)
        if changes:
            document = {key: value for key, value in scenario.document().items() if key in _ASSUMPTIONS}
            if self.modes and len(self.modes) != len(scenario.modes):
                document.pop("transition", None)
                document["prior"].pop("modes", None)
            document = overlaid(document, changes) | {"steps": 1, "dt": scenario.dt}
            scenario = Scenario.checked(document | {"score": document["state"]}, source)
        return with_parameters(scenario, self.set if with_set else {}, source)

    def model(self, scenario: Scenario, source: object) -> Model:
        """The model that the tracker is given."""
        real = scenario.model()
        model = self.assumed(scenario, source).model().at(real.times, real.dts)
        if np.ptp(real.dts) > 1e-6 * real.dts[0] and any(motion.table.F for motion in model.motions):
            raise InputError(f"{source}: modes: the steps are uneven, but F and Q hold for one dt.")
        if len(model.measured) != len(real.measured):
            raise InputError(f"{source}: sensor: must measure {', '.join(real.measured)}, as the scenario's does.")
        for name in self.only:
            if name not in model.modes:
                raise InputError(f"{source}: only: '{name}' is not a mode. {suggest(name, model.modes)}")
        model = model.only(tuple(dict.fromkeys(self.only))) if self.only else model
        if self.family == "kf" and len(model.modes) > 1:
            choices = ", ".join(f"kf-{name}" for name in model.modes)
            raise InputError(f"{source}: a single filter needs one mode. Name it ({choices}), or set `only`.")
        if self.fusion == "track-to-track" and not (model.linear and len(model.modes) == 1):
            raise InputError(f"{source}: fusion: track-to-track fusion needs one linear mode.")
        if self.rule == "ukf" and len(model.state) + self.kappa <= 0:
            raise InputError(f"{source}: kappa: must be above -{len(model.state)}, minus the state's size.")
        return model


def _flattened(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= _flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat
