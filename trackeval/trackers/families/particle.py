"""The bootstrap particle filter, plain or regularised."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar

from pydantic import Field

from trackeval import limits, notation
from trackeval.errors import InputError
from trackeval.models.model import Model
from trackeval.models.roots import square_root
from trackeval.trackers.bootstrap import Bootstrap
from trackeval.trackers.protocol import Tracker
from trackeval.trackers.spec import FilterSpec
from trackeval.trackers.start import check_start

_COLLAPSED_ANEES = 3.0


class Particle(FilterSpec, kind="pf"):
    title: ClassVar[str] = r"the bootstrap particle filter \cite{gordon1993}"
    parameters: ClassVar[tuple[str, ...]] = ("particles", "resample")
    usage: ClassVar[dict[str, str]] = {
        "pfN, rpfN": "Bootstrap particle filter with N particles, such as pf1000; rpfN is regularised."
    }

    particles: int = Field(default=1000, ge=1, le=limits.PARTICLES)
    """The number N of particles."""
    resample: float = Field(default=0.5, ge=0, le=1)
    """It resamples when the effective sample size falls below this share of N."""
    regularise: bool = False
    """Whether it moves the particles after resampling, as `rpfN` does."""

    @classmethod
    def named(cls, name: str) -> dict[str, Any] | None:
        found = re.fullmatch("(r?)pf([0-9]{1,12})", name.lower())
        return {"particles": int(found[2]), "regularise": bool(found[1])} if found else None

    @property
    def compiled(self) -> bool:
        return True

    def method(self, model: Model) -> str:
        kernel = r", followed by regularisation with a Gaussian kernel \cite{musso2001}" * self.regularise
        return (
            f"{self.title}, with $N = {self.particles}$ particles and systematic resampling whenever the effective "
            f"sample size falls below ${notation.number(self.resample)} N${kernel}"
        )

    def notices(self, model: Model, values: Mapping[str, float]) -> list[str]:
        if values.get("anees", 0) <= _COLLAPSED_ANEES:  # it is NaN where the particles have no spread at all
            return []
        regularised = "" if self.regularise else f", or if the process noise is small, rpf{self.particles}"
        return [
            "Its errors are far larger than the spread of its particles, in some runs or in all. Unless its model is "
            f"wrong, they have collapsed onto a few. Use more particles{regularised}."
        ]

    def tracker(self, model: Model, source: object) -> Tracker:
        for sensor in model.sensors:
            if not (square_root(sensor.noise(model.clock)).diagonal(axis1=-2, axis2=-1) > 0).all():
                raise InputError(
                    f"{source}: sensor: a particle filter needs noise in every measurement: R is singular."
                )
        check_start(model, source)
        return Bootstrap(self.particles, self.resample, self.regularise)
