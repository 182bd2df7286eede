"""A Markov-jump system as arrays: what a filter assumes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from trackeval.data import Array, components
from trackeval.errors import InputError
from trackeval.models.motion import Motion
from trackeval.models.sensor import Sensor


@dataclass(frozen=True)
class Model:
    """The prior holds at step 0. A transition and a prediction over `dts[k]` precede measurement k."""

    state: tuple[str, ...]
    modes: tuple[str, ...]
    motions: tuple[Motion, ...]  # by mode
    sensors: tuple[Sensor, ...]  # by mode; they measure the same things
    transition: Array  # [i, j]: from mode i to mode j
    prior_mean: Array
    prior_covariance: Array
    prior_modes: Array
    initialise: str
    times: Array  # (step,)
    dts: Array  # (step,)

    @property
    def measured(self) -> tuple[str, ...]:
        return self.sensors[0].names

    @property
    def linear(self) -> bool:
        return all(sensor.linear for sensor in self.sensors) and not any(each.turn for each in self.motions)

    def averaged(self, observations: int) -> Self:
        """With that many independent observations at each step."""
        return replace(self, sensors=tuple(sensor.averaged(observations) for sensor in self.sensors))

    def during(self, steps: slice) -> Self:
        return self.at(self.times[steps], self.dts[steps])

    def only(self, modes: tuple[str, ...]) -> Self:
        """Without the other modes, nor the components that only they have."""
        kept = [self.modes.index(name) for name in modes]
        state = tuple(name for name in self.state if any(name in self.motions[j].components for j in kept))
        return replace(
            self,
            state=state,
            modes=modes,
            motions=tuple(Motion(self.motions[j].table, state) for j in kept),
            sensors=tuple(self.sensors[j].of(state) for j in kept),
            transition=normalised(self.transition[np.ix_(kept, kept)]),
            prior_mean=components(self.prior_mean[None], self.state, state)[0],
            prior_covariance=components(self.prior_covariance[None], self.state, state, axes=2)[0],
            prior_modes=normalised(self.prior_modes[kept]),
        )

    def at(self, times: Array, dts: Array) -> Self:
        return replace(self, times=times, dts=dts)

    def timed(self, times: Array) -> Self:
        """At the times of a measurement file. The prior holds one of the scenario's steps before them."""
        dts = np.diff(times, prepend=times[0] - self.dts[0])
        if not (dts > 0).all():
            raise InputError(f"times must increase, but step {np.argmin(dts > 0) + 1} does not.")
        usual = np.resize(self.dts, len(dts))
        # Times that were rounded when written still mean the scenario's own steps.
        if np.allclose(dts, usual, rtol=1e-6, atol=4 * np.spacing(np.abs(times).max())):
            return self.at(times, usual)
        if any(motion.table.model == "matrices" for motion in self.motions):
            step = np.abs(dts - usual).argmax()
            raise InputError(
                f"step {step + 1} comes {dts[step]:g} after the one before, but the scenario's F and Q hold"
                f" for dt = {usual[step]:g}. Give a missed measurement an empty row, or use a named model."
            )
        return self.at(times, dts)


def normalised(weights: Array) -> Array:
    """Rows that sum to 1; an empty row becomes uniform."""
    weights = np.where(weights.sum(-1, keepdims=True) > 0, weights, 1.0)
    return weights / weights.sum(-1, keepdims=True)
