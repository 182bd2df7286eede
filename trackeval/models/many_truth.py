"""The truth of many targets: scripted, born and dying at random, or recorded."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from trackeval import limits
from trackeval.data import Array, Tracks, components, ranges
from trackeval.errors import InputError
from trackeval.models.equation_table import Step
from trackeval.models.formulas.parsing import wrap
from trackeval.models.model import Model
from trackeval.models.roots import square_root
from trackeval.models.scenario import Scenario
from trackeval.models.streams import Streams, outside_domain, student


class Lives(NamedTuple):
    """Some targets. Steps count from 0."""

    first: Array
    end: Array  # the first step without it
    at: Array  # the step at which it is in the state `start`; -1 is the prior's
    start: Array


class ManyTruth:
    def __init__(self, scenario: Scenario, model: Model) -> None:
        assert model.targets
        self.scenario, self.model, self.targets, self.table = scenario, model, model.targets, scenario.truth
        self.scripted, n = self.table.targets or [], len(model.state)
        spreads = [each.matrix(np.zeros((n, n))) for each in self.scripted]
        self.roots = square_root(
            np.array(spreads) if spreads else np.concat([self.targets.known.covariance, self.targets.births.covariance])
        )

    def draw(self, streams: Streams) -> Tracks:
        if self.table.recording:
            return self._recorded(streams.runs)
        steps, n = streams.steps, len(self.model.state)
        by_run, noise, turns = [], [], []
        for generator in streams.each("targets"):
            by_run.append(lives := self._scripted(generator) if self.scripted else self._random(generator))
            rows = int((lives.end - np.minimum(lives.first, lives.at)).sum())
            limits.refuse_above(limits.ROWS_A_RUN, rows, f"{self.scenario.name}: targets times steps in one run")
            noise.append(student(generator, self.table.tails, rows, n) * self.table.noise)
            turns.append(generator.random(rows))
        first, end, at, start = map(np.concat, zip(*by_run, strict=True))
        counts = np.array([len(each.first) for each in by_run])
        run, number = np.repeat(np.arange(streams.runs), counts), ranges(0 * counts, counts)

        # Each target has a row for each step, from the earlier of its first and of the one at which it is placed.
        opening = np.minimum(first, at)
        target, step = np.repeat(np.arange(len(run)), end - opening), ranges(opening, end)
        order = np.argsort(step, kind="stable")
        by_step = np.split(order, np.searchsorted(step[order], np.arange(step.max(initial=steps - 1) + 1)))[1:]
        mode = self._modes(by_step, step == opening[target], np.concat(turns), number[target], step - first[target])
        state = np.empty((len(step), n))
        state[step == at[target]] = start
        self._move(state, mode, np.concat(noise), by_step, step - at[target])
        state[:, self.model.angles] = wrap(state[:, self.model.angles])

        last = np.array([min(each.last or steps, steps) for each in self.scripted])[number] if self.scripted else end
        kept = np.flatnonzero((step >= first[target]) & (step < last[target]))
        if not (np.abs(state[kept]) < 1e150).all():
            row = kept[(np.abs(state[kept]) < 1e150).all(axis=1).argmin()]
            if np.isfinite(state[row]).all():
                raise InputError(f"{self.scenario.name}: modes: a true state overflows. Is an F unstable?")
            cause = self.model.motions[mode[row]].fault(state[row - 1], self.model.clock.take(step[row]))
            raise InputError(f"{self.scenario.name}: {outside_domain(streams, run[target[row]], 'made', cause)}")
        return Tracks.of_rows(
            streams.runs, steps, (run[target] * steps + step)[kept], mean=state[kept], id=number[target][kept],
            mode_probabilities=np.eye(len(self.model.modes))[mode[kept]], state=self.model.state,
            modes=self.model.modes,
        )  # fmt: skip

    def _scripted(self, generator: Generator) -> Lives:
        """One that is placed after its last step has rows up to there."""
        steps, given = self.scenario.steps, self.scripted
        first, at = np.array([[each.first, each.at or each.first] for each in given]).T - 1
        first, at = (np.where(first < steps, each, steps) for each in (first, at))
        end = np.maximum([min(each.last or steps, steps) for each in given], at + 1)
        start = np.array([each.start for each in given]) + _times(self.roots, generator)
        return Lives(first, end, at, start)

    def _random(self, generator: Generator) -> Lives:
        targets, steps, known = self.targets, self.scenario.steps, len(self.targets.known.mean)
        born = generator.poisson(np.vstack([targets.initial, np.tile(targets.rate, (steps - 1, 1))]))
        limits.refuse_above(limits.ROWS_A_RUN, int(born.sum()), f"{self.scenario.name}: births in one run")
        step, place = (np.repeat(each, born[born > 0]) for each in np.nonzero(born))
        at, source = np.append(np.full(known, -1), step), np.append(np.arange(known), known + place)
        life = generator.geometric(1 - targets.survival, len(at)) if targets.survival < 1 else steps + 1
        start = np.concat([targets.known.mean, targets.births.mean])[source] + _times(self.roots[source], generator)
        return Lives(np.maximum(at, 0), np.minimum(at + life, steps), at, start)

    def _modes(self, by_step: list[Array], opens: Array, uniform: Array, number: Array, age: Array) -> Array:
        """By row: the mode that leads to that step."""
        model, mode = self.model, np.zeros(len(opens), int)
        if len(model.modes) == 1:
            return mode
        mode[opens] = (uniform[opens, None] >= model.prior_modes.cumsum()[:-1]).sum(axis=1)
        for rows in (rows[~opens[rows]] for rows in by_step):
            mode[rows] = (uniform[rows, None] >= model.transition.cumsum(axis=1)[mode[rows - 1], :-1]).sum(axis=1)
        for index, target in enumerate(self.scripted):
            if target.script:
                ends, named = np.cumsum([leg.steps for leg in target.script]), [leg.mode for leg in target.script]
                leg = np.searchsorted(ends[:-1], age[number == index], "right")
                mode[number == index] = np.array([model.modes.index(name) for name in named])[leg]
        return mode

    @np.errstate(all="ignore")
    def _move(self, state: Array, mode: Array, noise: Array, by_step: list[Array], since: Array) -> None:
        """Forwards from where each target is placed, and then backwards. `since` counts the steps from there."""
        clock = Step(np.arange(len(by_step)) + 1, *self.scenario.clock(len(by_step)))
        for sense, order in ((1, slice(None)), (-1, slice(None, None, -1))):
            for now, rows in list(zip(clock.each(), by_step, strict=True))[order]:
                rows = rows[since[rows] > 0] if sense > 0 else rows[(since[rows] <= 0) & (since[rows - 1] < 0)]
                for j, motion in enumerate(self.model.motions):
                    if not len(own := rows[mode[rows] == j]):
                        continue
                    push = np.einsum("ij,rj->ri", square_root(motion.noise(now)), noise[own - (sense < 0)])
                    if sense > 0:
                        state[own] = motion(state[own - 1, None], now)[:, 0] + push
                    else:
                        F, _, u = motion.matrices(now)
                        state[own - 1] = np.einsum("ij,rj->ri", np.linalg.pinv(F), state[own] - u - push)

    def _recorded(self, runs: int) -> Tracks:
        """Each is there from its first row to its last, and moves in straight lines between them."""
        recording, steps = self.table.recording, self.scenario.steps
        assert recording
        times, values, track = np.array(recording.times), np.array(recording.values), np.array(recording.tracks)
        now, parts = self.model.times - self.model.times[0], []
        for own in np.split(np.arange(len(track)), np.flatnonzero(np.diff(track)) + 1):
            step = np.flatnonzero((now >= times[own[0]] - 1e-9) & (now <= times[own[-1]] + 1e-9))
            columns = [
                wrap(np.interp(now[step], times[own], np.unwrap(column)))
                if name in self.scenario.angles
                else np.interp(now[step], times[own], column)
                for name, column in zip(recording.names, values[own].T, strict=True)
            ]
            parts.append((step, np.full(len(step), track[own[0]]), np.column_stack(columns)))
        step, number, path = map(np.concat, zip(*parts, strict=True))
        mean = np.tile(components(path, recording.names, self.model.state), (runs, 1))
        frame = (steps * np.arange(runs)[:, None] + step).ravel()
        return Tracks.of_rows(runs, steps, frame, mean=mean, id=np.tile(number, runs), state=self.model.state)


def _times(roots: Array, generator: Generator) -> Array:
    return np.einsum("tij,tj->ti", roots, generator.standard_normal(roots.shape[:2]))
