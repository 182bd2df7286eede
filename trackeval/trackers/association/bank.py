"""The tracks of many runs side by side, and the Kalman and IMM steps on all of them at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import isfinite
from typing import NamedTuple, Self

import numpy as np

from trackeval.data import Array, Scans, offsets_of, runs_last
from trackeval.kernels import moments
from trackeval.kernels.arrays import aligned
from trackeval.kernels.equations import Equations
from trackeval.kernels.gating import within
from trackeval.kernels.lanes import WIDTH
from trackeval.kernels.mixture import bank_space
from trackeval.kernels.ordering import by_group, copy_ranges
from trackeval.kernels.projection import prediction, projected_space, projection
from trackeval.models.formulas.parsing import wrap
from trackeval.models.model import Model
from trackeval.models.targets import Detector, Gaussians
from trackeval.trackers.association.rules import Association
from trackeval.trackers.compiled import points_of
from trackeval.trackers.protocol import Design

_NONE = np.empty(0)


@dataclass
class Bank:
    """A row is a track, one history of a track, or a term of an intensity. It has a Gaussian for each mode."""

    run: Array  # in rising order
    label: Array  # of its track; no two runs share one
    weight: Array  # its probability of existence or, in an intensity, the targets expected
    probability: Array  # (row, component)
    mean: Array  # (row, component, n)
    covariance: Array

    def __len__(self) -> int:
        return len(self.run)

    @property
    def mixtures(self) -> moments.Moments:
        return self.probability, self.mean, self.covariance

    def take(self, rows: Array) -> "Bank":
        return Bank(*(array.take(rows, axis=0) for array in vars(self).values()))

    def where(self, kept: Array) -> "Bank":
        (rows,) = kept.nonzero()
        return self if len(rows) == len(kept) else self.take(rows)

    def weighted(self, weight: Array) -> "Bank":
        return Bank(self.run, self.label, weight, self.probability, self.mean, self.covariance)

    def labelled(self, label: Array) -> "Bank":
        return Bank(self.run, label, self.weight, self.probability, self.mean, self.covariance)

    def concatenated(self, other: "Bank") -> "Bank":
        return Bank(*map(np.concat, zip(vars(self).values(), vars(other).values(), strict=True)))

    def joined(self, other: "Bank") -> "Bank":
        if not len(other):
            return self
        both = self.concatenated(other)
        return both.take(by_group(both.run)[0])

    def blank(self, rows: int, components: int) -> moments.Moments:
        n = self.mean.shape[2]
        return np.empty((rows, components)), np.empty((rows, components, n)), np.empty((rows, components, n, n))


class Scan(NamedTuple):
    """One sensor's detections at one step, in every run."""

    step: int
    detector: Detector
    offsets: Array  # (run + 1,)
    z: Array  # (detection, measured); NaN in the components of the other sensors


class Gated(NamedTuple):
    """A bank held against a scan. A pair is a row, and a detection in its gate."""

    bank: Bank
    starts: Array  # (row + 1,) of its pairs
    row: Array  # (pair,)
    detection: Array
    log_likelihood: Array  # (pair,) of the detection, if it is the row's
    likelihood: Array
    update: tuple[Array, Array, Array, Array]  # see `moments.association`
    room: Array

    def averaged(self, row: Array, miss: Array, beta: Array, weight: Array) -> Bank:
        """Those rows after the PDA update, given the probability of their misses and of every pair."""
        return self._updated(row, self.starts[row], self.starts[1:][row], miss, beta, weight)

    def branches(self, row: Array, pair: Array, weight: Array) -> Bank:
        """Those rows after Kalman's update with those pairs, where -1 is a miss."""
        return self._updated(row, pair, pair, _NONE, _NONE, weight)

    def _updated(self, row: Array, first: Array, last: Array, miss: Array, beta: Array, weight: Array) -> Bank:
        bank, (n, m) = self.bank, self.update[0].shape[2:]
        out = bank.blank(len(row), bank.mean.shape[1])
        moments.association(n, m)(bank.mixtures, *self.update, row, first, last, miss, beta, self.room, out)
        return Bank(bank.run[row], bank.label[row], weight, *out)


class Filtering:
    """The steps that every tracker of many targets is made of, for one model and the scans of a number of runs."""

    def __init__(
        self, model: Model, design: Design, rules: Association, scans: Scans, motions: Equations, sensors: Equations
    ) -> None:
        self.model, self.rules, self.runs, self.length = model, rules, len(scans), scans.steps
        n, m, modes = len(model.state), len(model.measured), len(model.modes)
        self._points, self._motions, self._sensors = points_of(design, model), motions, sensors
        rule = "sigma points" if self._points else "Jacobians"
        self._predict = prediction(n, motions.compiled_in, rule)
        self._project = projection(n, m, sensors.compiled_in, rule)

        # By step and sensor, where the detections of each run begin, and how many they are.
        bounds = scans.bounds(len(model.detectors))
        self._first, self._counts = (
            runs_last(each.reshape(self.runs, self.length, -1)) for each in (bounds[:-1], np.diff(bounds))
        )
        self._z = np.require(scans.z, float, ["C", "W"])
        self._projected, self._merging = projected_space(modes, n, m), bank_space(1, modes, n)
        self._room = aligned(2, max(m * self._counts.max(), modes), WIDTH)
        self._thresholds = {size: rules.threshold(size) for size in np.bincount(model.sensors[0].source).tolist()}
        self._angles, self._measured_angles = model.angles.copy(), model.sensors[0].angles.copy()
        self._labels, self._runs, self.failed = 0, np.arange(self.runs + 1), np.zeros(self.runs, bool)

    @classmethod
    @contextmanager
    def of(cls, model: Model, design: Design, rules: Association, scans: Scans) -> Iterator[Self]:
        with model.tabulated[0].in_use() as motions, model.tabulated[1].in_use() as sensors:
            yield cls(model, design, rules, scans, motions, sensors)

    def labels(self, count: int) -> Array:
        self._labels += count
        return np.arange(self._labels - count, self._labels)

    def offsets(self, bank: Bank) -> Array:
        return bank.run.searchsorted(self._runs)

    def in_every_run(self, gaussians: Gaussians, weight: Array | float) -> Bank:
        count, modes = len(gaussians.mean), len(self.model.modes)
        run, which = np.divmod(np.arange(self.runs * count), max(count, 1))
        mean, covariance = (np.repeat(part[:, None], modes, axis=1).take(which, axis=0) for part in gaussians)
        probability = np.tile(self.model.prior_modes, (len(run), 1))
        return Bank(run, self.labels(len(run)), np.full(count, weight)[which], probability, mean, covariance)

    def scans(self, step: int) -> Iterator[Scan]:
        """The scan of each sensor."""
        for detector, first, counts in zip(self.model.detectors, self._first[step], self._counts[step], strict=True):
            offsets = offsets_of(counts)
            z = np.empty((offsets[-1], self._z.shape[1]))
            copy_ranges(self._z, first, counts, z, offsets)
            for a in self._measured_angles.nonzero()[0]:
                z[:, a] = wrap(z[:, a])
            yield Scan(step, detector, offsets, z)

    def mixed(self, bank: Bank, into: Array) -> Bank:
        """Within each row, component k goes into the new component j with the factor `into[k, j]`."""
        rows = np.arange(len(bank) + 1)
        return Bank(bank.run, bank.label, bank.weight, *self._merge(bank, rows, rows, np.ones(len(bank)), into)[1:])

    def combined(self, bank: Bank) -> tuple[Array, Array]:
        """The mean and covariance of each row, over its modes."""
        one = self.mixed(bank, np.ones((bank.mean.shape[1], 1))) if bank.mean.shape[1] > 1 else bank
        return one.mean[:, 0], one.covariance[:, 0]

    def merged(self, bank: Bank, group: Array) -> Bank:
        """A row for each group, in their order, with the label of its first member. Each mode is merged apart."""
        (member, starts), (_, modes, n) = by_group(group), bank.mean.shape
        if (most := modes * (starts[1:] - starts[:-1]).max(initial=0)) > self._merging.weight.shape[1]:
            self._merging = bank_space(1, 2 * most, n)
        first = member[starts[:-1]]
        return Bank(bank.run[first], bank.label[first], *self._merge(bank, starts, member, bank.weight, np.eye(modes)))

    def _merge(self, bank: Bank, starts: Array, member: Array, weight: Array, into: Array) -> tuple[Array, ...]:
        total, out, angles = np.empty(len(starts) - 1), bank.blank(len(starts) - 1, into.shape[1]), self._angles
        moments.merging(len(angles))(bank.mixtures, starts, member, weight, into, angles, self._merging, total, out)
        return total, *out

    def predicted(self, bank: Bank, step: int, survival: float) -> Bank:
        """The modes are mixed as in the IMM."""
        if not len(bank):
            return bank
        bank = self.mixed(bank, self.model.transition) if bank.mean.shape[1] > 1 else bank
        mean, covariance = np.empty(bank.mean.shape), np.empty(bank.covariance.shape)
        self._predict(self._motions, self._points, step, bank.mean, bank.covariance, mean, covariance)
        return Bank(bank.run, bank.label, bank.weight * survival, bank.probability, mean, covariance)

    def gated(self, bank: Bank, scan: Scan) -> Gated:
        (rows, count, n), m, own = bank.mean.shape, scan.z.shape[1], scan.detector.rows
        expected, S, peak = np.empty((rows * count, m)), np.empty((rows * count, m, m)), np.empty(rows * count)
        gain, corrected = np.empty((rows, count, n, m)), np.empty((rows, count, n, n))
        out = expected, S, peak, gain, corrected
        gates = out[:3] if count == 1 else (np.empty((rows, m)), np.empty((rows, m, m)), np.empty(rows))
        given = scan.step, own.start, own.stop, self._projected, *bank.mixtures
        self._project(self._sensors, self._points, *given, out, gates)
        if not isfinite(gates[2].sum()):  # such a track gates nothing, and would die without a word
            self.failed[bank.run[~np.isfinite(gates[2])]] = True

        threshold, axes = self._thresholds[own.stop - own.start], (own.start, min(own.start + 1, own.stop - 1))
        angles = self._measured_angles
        starts, row, detection = within(
            self.offsets(bank), gates[0], gates[1], threshold, scan.offsets, scan.z, angles, axes
        )
        fits = np.empty((len(row), count, m)), np.empty((len(row), count)), np.empty(len(row)), np.empty(len(row))
        moments.fitting(m)(row, detection, scan.z, angles, bank.probability, expected, S, peak, self._room, fits)
        return Gated(bank, starts, row, detection, *fits[2:], (gain, corrected, *fits[:2]), self._room)
