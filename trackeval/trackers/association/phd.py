"""The Gaussian-mixture PHD filter (Vo and Ma, 2006, tables I to III). A component hands its label down."""

import numpy as np

from trackeval.data import Array, ranges
from trackeval.kernels.gating import within
from trackeval.kernels.moments import follow_leaders
from trackeval.kernels.ordering import heaviest_first
from trackeval.models.formulas.parsing import wrap
from trackeval.trackers.association.bank import Bank, Scan
from trackeval.trackers.association.many_targets import ManyTargets


class GMPHD(ManyTargets):
    def predict(self, step: int) -> None:
        super().predict(step)
        self.tracks = self.tracks.joined(self.births(step))

    def update(self, scan: Scan) -> None:
        self.tracks = self._updated(scan)
        if self.rules.merge and len(self.tracks):
            self.tracks = self._merged(self.tracks)
        if (too_many := np.diff(offsets := self.steps.offsets(self.tracks)) > self.rules.most).any():
            self.capped |= too_many
            order = heaviest_first(self.tracks.run, self.tracks.weight)
            self.tracks = self.tracks.take(order[np.arange(len(order)) - offsets[self.tracks.run] < self.rules.most])

    def _updated(self, scan: Scan) -> Bank:
        """Each component missed, and with each detection in its gate. The heaviest come first."""
        gated, count = self.steps.gated(self.tracks, scan), len(self.tracks)
        hit = scan.detector.detection * self.tracks.weight[gated.row] * gated.likelihood
        hit /= (scan.detector.density + np.bincount(gated.detection, hit, len(scan.z)))[gated.detection]
        weight = np.append(self.tracks.weight * self.rules.missing(scan.detector), hit)
        row = np.append(np.arange(count), gated.row)

        kept = np.flatnonzero(weight > self.rules.delete)
        kept = kept[heaviest_first(self.tracks.run[row[kept]], weight[kept])]
        return gated.branches(row[kept], np.maximum(kept - count, -1), weight[kept])

    def _merged(self, bank: Bank) -> Bank:
        """The heaviest takes in all that are near it by their own covariance, then the next heaviest, and so on."""
        (mean, covariance), offsets, model = self.steps.combined(bank), self.steps.offsets(bank), self.steps.model
        mean = np.where(model.angles, wrap(mean), mean) if model.angles.any() else mean
        spread_on = [model.state.index(name) for name in model.sensors[0].needs] or [0]
        axes = spread_on[0], spread_on[-1]
        leader = np.arange(len(bank))
        near = within(offsets, mean, covariance, self.rules.merge, offsets, mean, model.angles, axes, earlier=True)
        follow_leaders(*near[1:], leader)
        return self.steps.merged(bank, leader)

    def report(self) -> Bank:
        """Of the components with one label, the heaviest keeps it."""
        tracks = self.tracks
        rows, copies = self._by_count() if self.rules.extract == "count" else self._by_weight()
        by_label = rows[heaviest_first(tracks.label[rows], tracks.weight[rows])]
        others = np.sort(by_label[1:][np.diff(tracks.label[by_label]) == 0])
        tracks.label[others] = self.steps.labels(len(others))
        rows = rows.repeat(copies)
        found, further = tracks.take(rows), np.flatnonzero(rows[1:] == rows[:-1]) + 1
        found.label[further] = self.steps.labels(len(further))
        return found

    def _by_weight(self) -> tuple[Array, Array]:
        """Vo and Ma's: a component that is heavy enough is reported as often as its weight says."""
        rows = np.flatnonzero(self.tracks.weight > self.rules.confirm)
        return rows, np.maximum(np.rint(self.tracks.weight[rows]), 1).astype(int)

    def _by_count(self) -> tuple[Array, Array]:
        """As many reports as the total weight says. Each goes to the heaviest component, and takes 1 from it."""
        run, weight = self.tracks.run, self.tracks.weight
        most = np.ceil(weight).astype(int)
        row = np.repeat(np.arange(len(run)), most)
        row = row[heaviest_first(run[row], weight[row] - ranges(0 * most, most))]
        rank = np.arange(len(row)) - np.searchsorted(run[row], run[row])
        return np.unique(row[rank < np.rint(np.bincount(run, weight))[run[row]]], return_counts=True)
