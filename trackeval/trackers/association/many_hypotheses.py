"""PMBM (García-Fernández, Williams, Granström and Svensson, 2018), and the track-oriented MHT.

`tracks` holds the leaves: each is one history of a track, with its probability of existence. Both report the
likeliest global hypothesis. They differ in what becomes of an old doubt: PMBM averages over it, and the MHT decides it.
"""

import numpy as np

from trackeval.data import Array
from trackeval.kernels.clustering import clusters
from trackeval.kernels.ordering import by_group, first_alike
from trackeval.trackers.association.bank import Bank, Filtering, Gated, Scan
from trackeval.trackers.association.hypotheses import Branches, Hypotheses, Limits, scrambled
from trackeval.trackers.association.many_targets import NewTracks, WithUndetected

_LEAST_WEIGHT = 1e-200  # of a hypothesis over the best, so that nothing underflows


class ManyHypotheses(WithUndetected):
    def __init__(self, steps: Filtering) -> None:
        super().__init__(steps)
        self.limits = Limits(self.rules.most, float(-np.log(max(self.rules.prune, _LEAST_WEIGHT))))
        self.hypotheses = Hypotheses.certain(np.arange(len(self.tracks)))
        # (scan, leaf): its recent detections. They are numbered through all the scans, and -1 is none.
        self.history, self.detections = np.full((self.rules.depth, len(self.tracks)), -1), 0

    def associate(self, gated: Gated, new: NewTracks, scan: Scan) -> None:
        r, leaves, pairs = self.tracks.weight, len(self.tracks), len(gated.row)
        hidden = r * self.rules.missing(scan.detector)
        miss = (1 - r) + hidden
        cost = np.log(new.density[gated.detection] * (miss / (scan.detector.detection * r))[gated.row])
        cost -= gated.log_likelihood

        # The leaves that may follow: each one missed, each pair, and a new track for each detection.
        row = np.concat([np.arange(leaves), gated.row, np.full(len(scan.z), -1)])
        detection = np.concat(
            [np.full(leaves, -1), self.detections + np.append(gated.detection, np.arange(len(scan.z)))]
        )
        existence = np.concat([hidden / miss, np.ones(pairs), new.existence()])
        number = np.where(existence > self.rules.delete, np.arange(len(row)), -1)
        pair = np.flatnonzero(cost < self.limits.slack)
        branches = Branches(
            gated.row[pair], gated.detection[pair], cost[pair], leaves + pair,
            -np.log(miss), number[:leaves], number[leaves + pairs :],
        )  # fmt: skip
        hypotheses, capped = self.hypotheses.after_scan(branches, self.limits)
        self.capped[self.tracks.run[capped]] = True

        used = np.bincount(hypotheses.leaf, minlength=len(row)) > 0
        old = np.flatnonzero(used[: leaves + pairs])
        grown = gated.branches(row[old], np.maximum(old - leaves, -1), existence[old])
        self.tracks = grown.concatenated(new.started(used[leaves + pairs :])) if new.possible else grown
        self.hypotheses, self.detections = hypotheses.renumbered(np.cumsum(used) - 1), self.detections + len(scan.z)
        earlier = np.column_stack([self.history, np.full(self.rules.depth, -1)]).take(row[used], axis=1)
        self.reduce(np.vstack([earlier, detection[used]]))
        self.hypotheses = self.hypotheses.split(self._clusters())

    def reduce(self, history: Array) -> None:
        """Leaves fewer leaves, in order of run, and forgets the oldest scan of their `history`."""
        raise NotImplementedError

    def _clusters(self) -> Array:
        """By leaf. Tracks are linked while they share a recent detection."""
        marks, leaves = np.append(self.history, -2 - self.tracks.label), len(self.tracks)
        leaf, marked = np.tile(np.arange(leaves), self.rules.depth + 1), np.flatnonzero(marks != -1)
        leaf = leaf[marked]
        return clusters(leaves, leaf, leaf[first_alike(marks[marked])])

    def report(self) -> Bank:
        leaves = np.sort(self.hypotheses.likeliest())
        return self.tracks.take(leaves[self.tracks.weight[leaves] > self.rules.confirm])


class PMBM(ManyHypotheses):
    def reduce(self, history: Array) -> None:
        """The leaves of a track whose last N detections are the same become one."""
        history = np.where(history[-1] < 0, history[:-1], history[1:])
        alike = first_alike(scrambled(np.vstack([history, -2 - self.tracks.label])).sum(axis=0))
        first = np.flatnonzero(alike == np.arange(len(alike)))
        first, place = first[by_group(self.tracks.run[first])[0]], np.empty(len(alike), int)
        place[first] = np.arange(len(first))
        group, chance = place[alike], self.hypotheses.chances(len(alike))
        merged = self.steps.merged(self.tracks.weighted(chance * self.tracks.weight), group)
        self.tracks = merged.weighted(np.minimum(merged.weight / np.bincount(group, chance), 1))
        self.hypotheses, self.history = self.hypotheses.renumbered(group), history.take(first, axis=1)


class TOMHT(ManyHypotheses):
    def reduce(self, history: Array) -> None:
        """Drops the hypotheses that differ from the best N scans ago: on a track's detection, or on its owner."""
        best, track = self.hypotheses.likeliest(), first_alike(self.tracks.label)
        then, seen = first_alike(history[0]), history[0] >= 0
        decided, owner = np.full((2, len(track)), -1)
        decided[track[best]], owner[then[best]] = then[best], track[best]
        other_detection = (decided[track] >= 0) & (decided[track] != then)
        hypotheses = self.hypotheses.without(other_detection | (seen & (owner[then] >= 0) & (owner[then] != track)))

        kept = np.flatnonzero(np.bincount(hypotheses.leaf) > 0)
        kept, place = kept[by_group(self.tracks.run[kept])[0]], np.empty(len(track), int)
        place[kept] = np.arange(len(kept))
        self.tracks, self.history = self.tracks.take(kept), history[1:].take(kept, axis=1)
        self.hypotheses = hypotheses.renumbered(place)
