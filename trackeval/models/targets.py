"""Clutter and many targets: their tables in a scenario file, and what a tracker is told of them."""

from dataclasses import dataclass
from math import prod, tau
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from trackeval import limits
from trackeval.data import Array, components
from trackeval.models.document import Covariance, FieldError, NonNegative, TomlTable, require_one, require_shape


class ClutterTable(TomlTable):
    rate: NonNegative = Field(le=limits.OBJECTS)
    """The Poisson mean of the number of false alarms in a scan."""
    region: list[tuple[float, float]]
    """They are uniform in this box: `[low, high]` for each measured component."""

    def check(self, angles: Array) -> None:
        require_shape("region", self.region, len(angles), 2)
        for index, (low, high) in enumerate(self.region):
            if not low < high:
                raise FieldError(f"region[{index}]", "must be [low, high], with low the smaller")
            if angles[index] and high - low > 1.001 * tau:
                raise FieldError(f"region[{index}]", "is an angle, in radians, and spans more than a full turn")


class Detector(NamedTuple):
    """One sensor, as far as association is concerned."""

    rows: slice  # of the measurement
    detection: float
    clutter: ClutterTable | None

    @property
    def rate(self) -> float:
        return self.clutter.rate if self.clutter else 0.0

    @property
    def density(self) -> float:
        """False alarms in a scan, for each unit of volume."""
        return self.rate / prod(high - low for low, high in self.clutter.region) if self.clutter else 0.0


class Spread(TomlTable):
    covariance: Covariance | None = None
    """The covariance of the state at the start."""
    variances: list[NonNegative] | None = None
    """In place of `covariance`, its diagonal."""

    @model_validator(mode="after")
    def _check_spread(self) -> Self:
        if self.covariance and self.variances:
            require_one(self, "covariance", "variances")
        return self

    def check(self, n: int) -> None:
        require_shape("covariance", self.covariance, n, n)
        require_shape("variances", self.variances, n)

    def matrix(self, otherwise: Array) -> Array:
        given = np.array(self.covariance) if self.covariance else np.diag(self.variances or [])
        return (given + given.T) / 2 if given.size else otherwise


class GaussianTable(Spread):
    """A Gaussian. What it leaves out is the prior's."""

    mean: list[float] | None = None
    """The mean of the state at the start."""

    def check(self, n: int) -> None:
        super().check(n)
        require_shape("mean", self.mean, n)


class BirthTable(GaussianTable):
    rate: NonNegative = Field(le=limits.OBJECTS)
    """The Poisson mean of the number of new targets in a step."""
    initial: NonNegative | None = Field(default=None, le=limits.OBJECTS)
    """The same, in the first step; by default `rate`."""


class TargetsTable(TomlTable):
    survival: float = Field(default=0.99, gt=0, le=1)
    """The probability that a target lives through a step."""
    births: list[BirthTable] = []
    """The places where targets appear. Each is a Gaussian, and takes from the prior what it leaves out."""
    known: list[GaussianTable] = []
    """Targets that are there at step 0 for certain. Each is such a Gaussian, with no rate."""

    @model_validator(mode="after")
    def _check_any(self) -> Self:
        if not (self.known or any(birth.rate or birth.initial for birth in self.births)):
            raise FieldError("births", "is missing: say where targets appear, as in births = [{ rate = 0.05 }]")
        return self


class Stay(TomlTable):
    mode: str
    """The mode's name."""
    steps: int = Field(gt=0)
    """How long it lasts. The last leg goes on to the end."""


class TrueTarget(Spread):
    """With a covariance, its start is drawn anew in each run."""

    start: list[float]
    """Its state at its first step. With a covariance, that is drawn anew in each run."""
    first: int = Field(default=1, ge=1)
    """The first step of its life."""
    last: int | None = Field(default=None, ge=1)
    """The last step of its life; by default the run's last."""
    at: int | None = Field(default=None, le=limits.STEPS)
    """A later step at which `start` holds. It is run backwards from there, which needs linear modes."""
    script: list[Stay] = []
    """Its modes, as in `[{ mode = "left", steps = 10 }]`. The last goes on."""

    def check(self, n: int) -> None:
        super().check(n)
        require_shape("start", self.start, n)
        if self.last and self.last < self.first:
            raise FieldError("last", "comes before `first`")
        if self.at is not None and self.at < self.first:
            raise FieldError("at", "comes before `first`")


class Gaussians(NamedTuple):
    mean: Array  # (Gaussian, n)
    covariance: Array


@dataclass(frozen=True)
class Population:
    """How targets come and go. A birth's Gaussian holds at the step of the birth."""

    survival: float
    births: Gaussians
    rate: Array  # (birth,)
    initial: Array
    known: Gaussians

    @classmethod
    def of(cls, table: TargetsTable, mean: Array, covariance: Array) -> Self:
        def gaussians(places: list[BirthTable] | list[GaussianTable]) -> Gaussians:
            means = np.array([each.mean or mean for each in places])
            matrices = np.array([each.matrix(covariance) for each in places])
            return Gaussians(means.reshape(-1, *mean.shape), matrices.reshape(-1, *covariance.shape))

        rate = np.array([each.rate for each in table.births])
        initial = np.array([each.rate if each.initial is None else each.initial for each in table.births])
        return cls(table.survival, gaussians(table.births), rate, initial, gaussians(table.known))

    def on(self, have: tuple[str, ...], want: tuple[str, ...]) -> "Population":
        """In a part of the state."""
        births, known = (
            Gaussians(components(each.mean, have, want), components(each.covariance, have, want, axes=2))
            for each in (self.births, self.known)
        )
        return Population(self.survival, births, self.rate, self.initial, known)

    def rate_at(self, step: int) -> Array:
        """Steps count from 0."""
        return self.rate if step else self.initial
