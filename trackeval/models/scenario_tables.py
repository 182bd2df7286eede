"""The smaller tables of a scenario file. Each checks what it can on its own; `scenario.py` checks the rest."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from trackeval.data import Array
from trackeval.models.document import (
    AnyCase,
    Covariance,
    FieldError,
    NonNegative,
    Positive,
    Probabilities,
    Tails,
    TomlTable,
    require_one,
    require_shape,
)
from trackeval.models.targets import Stay, TrueTarget


class PriorTable(TomlTable):
    mean: list[float] | None = None
    """The mean of the state; zero by default."""
    covariance: Covariance | None = None
    """Its covariance."""
    variances: list[NonNegative] | None = None
    """In place of `covariance`, its diagonal."""
    modes: Probabilities | None = None
    """The probabilities of the modes; equal by default."""
    initialise: Annotated[Literal["prior", "one-point", "two-point"], AnyCase] = "prior"
    """How built-in filters start: `prior`, `one-point` or `two-point`."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        require_one(self, "covariance", "variances")
        return self

    def matrix(self) -> Array:
        return np.array(self.covariance) if self.covariance else np.diag(self.variances or [])


class Leg(Stay):
    rate: float | None = None
    """The target turns at this rate, whatever its mode's table says."""


class Placement(TomlTable):
    offset: NonNegative = 0.0
    """Each run is shifted by a Gaussian of this standard deviation on each axis."""
    heading: NonNegative = 0.0
    """Each run is turned about its start, uniformly within this many radians either way."""
    timing: int = Field(default=0, ge=0)
    """The script is shifted uniformly within this many steps either way."""


class Recording(TomlTable):
    """A trajectory file. Loading replaces `file` by its contents, so that a result holds them."""

    file: str | None = None
    """The trajectory file."""
    columns: dict[str, str] = {}
    """Its headers, where they are not recognised, as in `{ time = "Received" }`."""
    track: Annotated[str, BeforeValidator(str)] | None = None
    """Which track to take, where the file holds several."""
    names: tuple[str, ...] = ()
    times: list[float] = []
    values: list[list[float]] = []
    tracks: list[int] = []  # with many targets, the number of each row's; their rows are together
    notes: list[str] = []

    def check(self) -> None:
        if not self.times:
            raise FieldError("file", "is missing")
        require_shape("values", self.values, len(self.times), len(self.names))
        require_shape("tracks", self.tracks or None, len(self.times))
        if ((np.diff(self.times) <= 0) & (np.diff(self.tracks) <= 0 if self.tracks else True)).any():
            raise FieldError("times", "must increase")


class TruthTable(TomlTable):
    start: list[float] | None = None
    """The exact state at step 0. By default it is drawn from the prior."""
    noise: bool = True
    """Whether the truth has process noise."""
    tails: Tails | None = None
    """Makes the process noise Student's t, with these degrees of freedom (above 2)."""
    script: Annotated[list[Leg], Field(min_length=1)] | None = None
    """A list of legs that fixes the modes. By default they follow `transition`."""
    placement: Placement = Placement()
    """Moves each run at random."""
    recording: Recording | None = None
    """A recorded trajectory."""
    targets: Annotated[list[TrueTarget], Field(min_length=1)] | None = None
    """With many targets, a list of scripted ones."""


class GridTable(TomlTable):
    d_max: Positive | None = None
    """The largest squared distance inside a cell. `--d-max` overrides it."""
    scales: dict[str, Positive] = {}
    """A scale for each component; 1 where it is not given."""
    components: tuple[str, ...] | None = None
    """The components on the grid: all by default, and at most 12. With `[]`, it has only the modes."""
    modes: bool = True
    """Whether the mode is part of a cell."""


FilterTables = dict[str, dict[str, Any]]
