"""The tables of a scenario file. Each checks what it can on its own; `scenario.py` checks the rest."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from trackeval.errors import suggest
from trackeval.models.document import (
    AnyCase,
    Covariance,
    FieldError,
    Matrix,
    Names,
    NonNegative,
    Positive,
    Probabilities,
    Table,
    Tails,
)

# The keys that each kind of model takes.
MOTION_KEYS = {
    "matrices": {"F", "Q", "input", "state"},
    "constant-velocity": {"q", "sigma", "acceleration"},
    "constant-acceleration": {"q", "sigma"},
    "singer": {"sigma", "tau"},
    "turn": {"q", "sigma", "rate", "q_rate", "sigma_rate"},
}
SENSOR_KEYS = {
    "matrices": {"H"},
    "position": set[str](),
    "range-bearing": {"at", "range_rate"},
    "range-azimuth-elevation": {"at", "range_rate"},
    "range-rate": {"at"},
    "bearing": {"at"},
}

OneOrMore = BeforeValidator(lambda given: [given] if isinstance(given, int | float | str) else given)


def _check_keys(table: Table, model: str, keys: dict[str, set[str]]) -> None:
    if model not in keys:
        raise FieldError("model", f"unknown model '{model}'. {suggest(model, keys)}")
    for key in sorted(set.union(*keys.values()) - keys[model]):
        if getattr(table, key) is not None:
            raise FieldError(key, f"does not apply to the model '{model}'")


def _require_one(table: Table, *keys: str) -> None:
    given = [key for key in keys if getattr(table, key) is not None]
    if len(given) > 1:
        raise FieldError(given[1], f"give only one of {', '.join(keys)}")
    if not given:
        raise FieldError(keys[0], "is missing" + (f": give one of {', '.join(keys)}" if keys[1:] else ""))


class SensorTable(Table):
    model: Annotated[str, AnyCase] = "matrices"
    names: Names | None = None
    H: Matrix | None = None
    R: Covariance | None = None
    sigma: Annotated[list[Positive], OneOrMore] | None = None
    at: list[float] | None = None
    range_rate: bool | None = None
    detection: float = Field(default=1.0, gt=0, le=1)
    tails: Tails | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_keys(self, self.model, SENSOR_KEYS)
        _require_one(self, "R", "sigma")
        if self.model == "matrices":
            _require_one(self, "H")
        return self


class Sensed(Table):
    """A table that may hold `[sensor]`, or several `[[sensors]]`."""

    sensor: SensorTable | None = None
    sensors: Annotated[list[SensorTable], Field(min_length=1)] | None = None

    @model_validator(mode="after")
    def _check_sensors(self) -> Self:
        if self.sensor and self.sensors:
            raise FieldError("sensors", "give only one of sensor, sensors")
        return self

    def sensor_tables(self) -> dict[str, SensorTable]:
        """By field name."""
        if self.sensor:
            return {"sensor": self.sensor}
        return {f"sensors[{index}]": table for index, table in enumerate(self.sensors or [])}


class ModeTable(Sensed):
    name: str
    model: Annotated[str, AnyCase] = "matrices"
    state: Names | None = None
    F: Matrix | None = None
    Q: Covariance | None = None
    input: list[float] | None = None
    q: NonNegative | None = None
    sigma: NonNegative | None = None
    acceleration: list[float] | None = None
    tau: Positive | None = None
    rate: float | None = None
    q_rate: NonNegative | None = None
    sigma_rate: NonNegative | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_keys(self, self.model, MOTION_KEYS)
        choices: dict[str, list[tuple[str, ...]]] = {
            "matrices": [("F",), ("Q",)],
            "singer": [("sigma",), ("tau",)],
            "turn": [("q", "sigma"), ("rate", "q_rate", "sigma_rate")],
        }
        for keys in choices.get(self.model, [("q", "sigma")]):
            _require_one(self, *keys)
        return self

    def turning_at(self, rate: float) -> Self:
        return self.model_copy(update={"model": "turn", "rate": rate})


class PriorTable(Table):
    mean: list[float] | None = None
    covariance: Covariance | None = None
    variances: list[NonNegative] | None = None
    modes: Probabilities | None = None
    initialise: Annotated[Literal["prior", "one-point", "two-point"], AnyCase] = "prior"

    @model_validator(mode="after")
    def _check(self) -> Self:
        _require_one(self, "covariance", "variances")
        return self


class Leg(Table):
    mode: str
    steps: int = Field(gt=0)
    rate: float | None = None  # the target turns at this rate, whatever its mode's table says


class Placement(Table):
    offset: NonNegative = 0.0  # standard deviation on each axis
    heading: NonNegative = 0.0  # turned about its start, uniformly within this many radians either way
    timing: int = Field(default=0, ge=0)  # the script is shifted uniformly within this many steps either way


class Recording(Table):
    """A trajectory file. Loading replaces `file` by its contents, so that a result holds them."""

    file: str | None = None
    columns: dict[str, str] = {}
    track: Annotated[str, BeforeValidator(str)] | None = None
    names: tuple[str, ...] = ()
    times: list[float] = []
    values: list[list[float]] = []
    notes: list[str] = []


class TruthTable(Table):
    start: list[float] | None = None
    noise: bool = True
    tails: Tails | None = None
    script: Annotated[list[Leg], Field(min_length=1)] | None = None
    placement: Placement = Placement()
    recording: Recording | None = None


class GridTable(Table):
    d_max: Positive | None = None
    scales: dict[str, Positive] = {}
    components: tuple[str, ...] | None = None
    modes: bool = True


FilterTables = dict[str, dict[str, Any]]
