"""The loop that the trackers of many targets share, and the targets that have not been detected yet."""

import numpy as np

from trackeval.data import Array, Tracks
from trackeval.models.formulas.parsing import wrap
from trackeval.trackers.association.bank import Bank, Filtering, Gated, Scan
from trackeval.trackers.association.reports import Reports
from trackeval.trackers.association.rules import LEAST


class ManyTargets:
    """`tracks` are the targets that have been detected or were known. `capped` marks the runs that reach a limit."""

    def __init__(self, steps: Filtering) -> None:
        assert steps.model.targets
        self.steps, self.rules, self.targets = steps, steps.rules, steps.model.targets
        self.tracks = steps.in_every_run(self.targets.known, 1.0)
        self.capped = np.zeros(steps.runs, bool)

    def births(self, step: int) -> Bank:
        if step < 2:  # they are the same from then on
            born = self.steps.in_every_run(self.targets.births, self.targets.rate_at(step))
            self._born = born.where(born.weight > 0)
        return self._born.labelled(self.steps.labels(len(self._born)))

    def predict(self, step: int) -> None:
        self.tracks = self.steps.predicted(self.tracks, step, self.targets.survival)

    def update(self, scan: Scan) -> None:
        raise NotImplementedError

    def report(self) -> Bank:
        return self.tracks.where(self.tracks.weight > self.rules.confirm)

    def follow(self) -> Tracks:
        steps, model = self.steps, self.steps.model
        reports, capped = Reports(steps.runs, steps.length, len(model.state), len(model.modes)), []
        for step in range(steps.length):
            self.capped = np.zeros(steps.runs, bool)
            self.predict(step)
            for scan in steps.scans(step):
                self.update(scan)
            found = self.report()
            reports.add(
                step, steps.offsets(found), found.label, *steps.combined(found), found.weight, found.probability
            )
            capped.append(self.capped)

        offsets, identity, mean, covariance, weight, probability = reports.finished()
        mean[:, model.angles] = wrap(mean[:, model.angles])
        tracks = Tracks(
            steps.length, offsets, mean, identity, covariance,
            existence=self.rules.existence(weight), mode_probabilities=probability, state=model.state,
            modes=model.modes, capped=np.transpose(capped).ravel(), cap=self.rules.cap,
        )  # fmt: skip
        return tracks.where(~steps.failed[tracks.frames() // steps.length]) if steps.failed.any() else tracks


class WithUndetected(ManyTargets):
    """A Poisson intensity stands for the targets that no track has. A detection that fits it may start one.

    This is the model of Williams (2015): the first existence of a track is that of its detection not being clutter.
    """

    def __init__(self, steps: Filtering) -> None:
        super().__init__(steps)
        self.undetected = self.tracks.take(np.empty(0, int))

    def predict(self, step: int) -> None:
        super().predict(step)
        self.undetected = self.steps.predicted(self.undetected, step, self.targets.survival).joined(self.births(step))

    def update(self, scan: Scan) -> None:
        gated = self.steps.gated(self.tracks, scan)
        self.associate(gated, NewTracks(self.steps, self.undetected, gated, scan), scan)
        if len(self.undetected):
            missed = self.undetected.weighted(self.undetected.weight * self.rules.missing(scan.detector))
            self.undetected = missed.where(missed.weight > self.rules.delete)

    def associate(self, gated: Gated, new: "NewTracks", scan: Scan) -> None:
        """Updates, starts and ends `tracks`."""
        raise NotImplementedError


class NewTracks:
    """The tracks that the detections of a scan would start."""

    def __init__(self, steps: Filtering, undetected: Bank, tracks: Gated, scan: Scan) -> None:
        self._steps, self._new, self.possible = steps, np.zeros(len(scan.z)), len(undetected) > 0
        if self.possible:
            self._unseen = unseen = steps.gated(undetected, scan)
            self._hit = scan.detector.detection * undetected.weight[unseen.row] * unseen.likelihood
            self._new += np.bincount(unseen.detection, self._hit, len(scan.z))
        self.density = scan.detector.density + self._new  # of what is no track's: clutter, or new
        if not scan.detector.density:
            self.density += np.finfo(float).tiny
            np.maximum.at(self.density, tracks.detection, LEAST * tracks.likelihood)

    def existence(self) -> Array:
        return self._new / self.density

    def started(self, free: Array) -> Bank:
        """`free` is the probability that a detection is no track's. Tracks that are too faint to keep are left out."""
        unseen, existence = self._unseen, self.existence() * free
        kept = existence > self._steps.rules.delete
        (pair,) = (kept[unseen.detection] & (self._hit > 0)).nonzero()
        found = self._steps.merged(unseen.branches(unseen.row[pair], pair, self._hit[pair]), unseen.detection[pair])
        return found.weighted(existence[kept]).labelled(self._steps.labels(len(found)))
