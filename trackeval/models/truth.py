"""The true trajectories and modes of a scenario: drawn, scripted or recorded, and then placed."""

import numpy as np

from trackeval.data import Array, components, runs_first
from trackeval.errors import InputError
from trackeval.kernels.paths import draw_modes, trajectories
from trackeval.models.compiled import Tabulated
from trackeval.models.formulas.parsing import wrap
from trackeval.models.model import Model
from trackeval.models.motion import Motion
from trackeval.models.roots import square_root
from trackeval.models.scenario import Scenario
from trackeval.models.sensor import axes_of
from trackeval.models.streams import Streams, outside_domain


class Truth:
    def __init__(self, scenario: Scenario, model: Model) -> None:
        self.scenario, self.model, self.table = scenario, model, scenario.truth
        # A leg with a turn rate of its own moves by a motion of its own, under its mode's name.
        motions, labels, script = list(model.motions), list(range(len(model.modes))), []
        for leg in self.table.script or []:
            mode = model.modes.index(leg.mode)
            if leg.rate is not None:
                motions.append(Motion(motions[mode].table.turning_at(leg.rate), motions[mode].context))
                labels.append(mode)
            script.append(np.full(min(leg.steps, 2 * scenario.steps), mode if leg.rate is None else len(motions) - 1))
        self.script = np.concat(script) if script else None
        self.labels = np.array(labels, np.int8)
        self.motions, self.tabulated = motions, Tabulated(motions, model.clock)
        self.roots = square_root(self.tabulated.tables.noise * self.table.noise)

    def draw(self, streams: Streams, motion: Array | None = None) -> tuple[Array, Array | None]:
        """States (run, step, component) and modes (run, step). A recording has no modes.

        `motion` takes the place of `sequences(streams)`.
        """
        if recording := self.table.recording:
            path = components(np.array(recording.values[: streams.steps]), recording.names, self.model.state)
            states = runs_first(np.repeat(path[..., None], streams.runs, axis=-1))
            return self.placed(states, states[:, 0].copy(), streams), None

        n, start = len(self.model.state), self.starts(streams)
        noise = streams.normal("process", streams.steps, n)
        if self.table.tails:
            noise *= np.sqrt(streams.tail_variance("process tails", self.table.tails))[..., None]
        motion = self.sequences(streams) if motion is None else motion
        states = np.empty((streams.steps, n, streams.runs))
        with self.tabulated.in_use() as motions:
            kernel = trajectories(n, motions.compiled_in)
            kernel(start.T, motion.astype(float), np.moveaxis(noise, 0, -1), motions, self.roots, states)
        # A formula that does not read the component that it gives can be without a value for a while only.
        if not (np.abs(states[-1]) < 1e150).all() or not (self.model.linear or np.isfinite(states).all()):
            raise InputError(f"{self.scenario.name}: {self._fault(start, states, motion, streams)}")
        states[:, self.model.angles] = wrap(states[:, self.model.angles])
        modes = motion if self.script is None else self.labels[motion]
        return self.placed(runs_first(states), start, streams), modes.T

    def _fault(self, start: Array, states: Array, motion: Array, streams: Streams) -> str:
        step, run = np.argwhere(~(np.abs(states) < 1e150).all(axis=1))[0]
        if np.isfinite(states[step, :, run]).all():
            return "modes: the true state overflows. Is an F unstable?"
        before = states[step - 1, :, run] if step else start[run]
        cause = self.motions[motion[step, run]].fault(before, self.model.clock.take(step))
        return outside_domain(streams, run, "made", cause)

    def starts(self, streams: Streams) -> Array:
        """(run, component) at step 0, before it is placed."""
        if self.table.start is not None:
            return np.tile(self.table.start, (streams.runs, 1))
        white = streams.normal("start", len(self.model.state))
        return self.model.prior_mean + white @ square_root(self.model.prior_covariance).T

    def sequences(self, streams: Streams) -> Array:
        """(step, run): which of `motions` leads to each step."""
        return self._drawn_motions(streams) if self.script is None else self._scripted_motions(streams)

    def _drawn_motions(self, streams: Streams) -> Array:
        modes = np.zeros((streams.steps, streams.runs), np.int8)
        if len(self.model.modes) > 1:
            first = np.searchsorted(self.model.prior_modes.cumsum()[:-1], streams.uniform("first mode"), "right")
            draw_modes(first, self.model.transition.cumsum(axis=1), streams.uniform("modes", streams.steps), modes)
        return modes

    def _scripted_motions(self, streams: Streams) -> Array:
        """The first leg reaches back, and the last goes on, as far as needed."""
        assert self.script is not None
        most = self.table.placement.timing
        delay = (streams.uniform("timing") * (2 * most + 1)).astype(int) - most
        return self.script.take(np.arange(streams.steps)[:, None] - delay, mode="clip")

    def placed(self, states: Array, start: Array, streams: Streams) -> Array:
        placement, state = self.table.placement, self.model.state
        if placement.heading:
            turn = np.exp(1j * placement.heading * (2 * streams.uniform("heading", 1) - 1))
            for prefix in ("", "v", "a"):
                if f"{prefix}x" in state and f"{prefix}y" in state:
                    x, y = state.index(f"{prefix}x"), state.index(f"{prefix}y")
                    pivot = 0 if prefix else start[:, [x]] + 1j * start[:, [y]]
                    turned = pivot + turn * (states[..., x] + 1j * states[..., y] - pivot)
                    states[..., x], states[..., y] = turned.real, turned.imag
        if placement.offset:
            axes = [state.index(axis) for axis in axes_of(state)]
            states[..., axes] += placement.offset * streams.normal("offset", 1, len(axes))
        return states
