"""Seeded runs of a scenario: truth, and what the sensors make of it."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256

import numpy as np

from trackeval.data import Array, Block, Scans, components, runs_first
from trackeval.errors import InputError
from trackeval.models.document import storable
from trackeval.models.formulas.parsing import wrap
from trackeval.models.many_truth import ManyTruth
from trackeval.models.roots import square_root
from trackeval.models.scans import detect, with_clutter
from trackeval.models.scenario import Scenario
from trackeval.models.streams import SHORT, Streams, outside_domain
from trackeval.models.truth import Truth

# The keys that shape truth and measurements.
_DATA_KEYS = {
    "steps",
    "dt",
    "state",
    "modes",
    "transition",
    "prior",
    "truth",
    "sensor",
    "sensors",
    "angles",
    "constants",
    "targets",
}


class Simulator:
    def __init__(self, scenario: Scenario, seed: int) -> None:
        self.scenario, self.seed, self.model = scenario, seed, scenario.model()
        self.truth = Truth(scenario, self.model)
        own_sensors = any(mode.sensor_tables() for mode in scenario.modes)
        self.sensors = self.model.sensors if own_sensors else self.model.sensors[:1]
        self.roots = [square_root(sensor.noise(self.model.clock)) for sensor in self.sensors]

    @cached_property
    def opening(self) -> "Simulator":
        """The same runs, but long ones end after their first `SHORT` steps and a few more."""
        steps = SHORT + 1 + self.scenario.truth.placement.timing
        if self.scenario.steps <= steps or self.scenario.has_scans:
            return self
        return Simulator(self.scenario.model_copy(update={"steps": steps}), self.seed)

    def block(self, first_run: int, runs: int, observations: int = 1) -> Block:
        """Of any scenario. Each measurement is the mean of that many independent ones."""
        if not self.scenario.targets:
            return self.draw(first_run, runs).block(observations)
        model, scored = self.model, self.scenario.scored
        streams = Streams(self.seed, first_run, runs, self.scenario.steps)
        targets = ManyTruth(self.scenario, model).draw(streams)
        scans = with_clutter(model, detect(model, targets, streams, observations), streams)
        targets = replace(targets, mean=components(targets.mean, model.state, scored), state=scored)
        return replace(Block.of_targets(first_run, model.times, targets), scans=scans)

    def draw(self, first_run: int, runs: int) -> "Draw":
        if self.scenario.targets:
            raise InputError(f"{self.scenario.name}: has many targets, and this is for one.")
        streams = Streams(self.seed, first_run, runs, self.scenario.steps)
        states, modes = self.truth.draw(streams)
        white = np.moveaxis(streams.normal("noise", streams.steps, len(self.model.measured)), 0, -1).copy()
        exact, noise = self._measured(0, states, white)
        for mode in range(1, len(self.sensors)):
            here = np.asarray(modes) == mode
            exact[here], noise[here] = (part[here] for part in self._measured(mode, states, white))
        if not np.isfinite(exact.sum()):
            run, step = np.argwhere(~np.isfinite(exact).all(axis=-1))[0]
            sensor = self.model.sensors[0 if modes is None else modes[run, step]]
            cause = sensor.fault(states[run, step], self.model.clock.take(step))
            raise InputError(f"{self.scenario.name}: {outside_domain(streams, run, 'measured', cause)}")
        detection = np.array([table.detection for table in self.scenario.sensor_tables().values()])
        if (detection < 1).any():
            missed = streams.uniform("detection", streams.steps, len(detection)) >= detection
            exact[missed[..., self.sensors[0].source]] = np.nan
        return Draw(self, streams, states, modes, exact, noise)

    def _measured(self, mode: int, states: Array, white: Array) -> tuple[Array, Array]:
        noise = np.einsum("...ij,...jr->...ir", self.roots[mode], white)
        return self.sensors[mode](states, self.model.clock), runs_first(noise)

    def data_hash(self) -> str:
        """Of what makes the data, and of a sample of it, since NumPy's random streams may change.

        The sample is rounded: processors differ in the last bits.
        """
        recipe = storable(self.scenario.model_dump(include=_DATA_KEYS, exclude_defaults=True))
        given = self.opening.block(0, 4).given[:, :50]
        sample = np.nan_to_num(given.z if isinstance(given, Scans) else given).astype("<f4").tobytes()
        return sha256(json.dumps([recipe, self.seed], sort_keys=True).encode() + sample).hexdigest()


@dataclass(frozen=True)
class Draw:
    """Consecutive runs, with the sensor noise kept apart so that it can be scaled."""

    simulator: Simulator
    streams: Streams
    states: Array  # every component, scored or not
    modes: Array | None
    exact: Array  # h(x); NaN where missed
    noise: Array

    def block(self, observations: int = 1) -> Block:
        """Each measurement is the mean of that many independent ones, which are all missed together."""
        scenario, sensor = self.simulator.scenario, self.simulator.sensors[0]
        measurements = self.noise * observations**-0.5
        for index, table in enumerate(scenario.sensor_tables().values()):
            if table.tails:
                each = (self.streams.tail_variance("noise tails", table.tails, index, n) for n in range(observations))
                measurements[..., sensor.source == index] *= np.sqrt(sum(each) / observations)[..., None]
        measurements += self.exact
        for row in np.flatnonzero(sensor.angles):
            measurements[..., row] = wrap(measurements[..., row])
        truth = components(self.states, scenario.state, scenario.scored)
        for shared in (truth, measurements):
            shared.flags.writeable = False
        times, names = self.simulator.model.times, () if self.modes is None else scenario.mode_names
        block = Block(self.streams.first_run, times, scenario.scored, truth, self.modes, measurements, names)
        if not scenario.has_scans:
            return block
        model = self.simulator.model
        scans = with_clutter(model, model.as_scans(measurements), self.streams)
        return replace(block, measurements=None, scans=scans, detected=measurements)


def simulate(scenario: Scenario, seed: int, first_run: int, runs: int) -> Block:
    return Simulator(scenario, seed).block(first_run, runs)
