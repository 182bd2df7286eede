"""PMBM (García-Fernández, Williams, Granström and Svensson, 2018), and the track-oriented MHT.

`work.tracks` holds the leaves: each is one history of a track, with its probability of existence. Both report the
likeliest global hypothesis. They differ in what becomes of an old doubt: PMBM averages over it, and the MHT decides it.
"""

from typing import NamedTuple

import numpy as np

from trackeval.data import Array
from trackeval.kernels.clustering import clusters
from trackeval.kernels.many import steps
from trackeval.kernels.many.tables import Work
from trackeval.kernels.ordering import first_alike
from trackeval.trackers.association.hypotheses import Branches, Hypotheses, Limits, scrambled
from trackeval.trackers.association.rules import Association

_LEAST_WEIGHT = 1e-200  # of a hypothesis over the best, so that nothing underflows


class Leaves(NamedTuple):
    run: Array
    label: Array
    weight: Array


class ManyHypotheses:
    def __init__(self, work: Work, rules: Association) -> None:
        self.work, self.rules = work, rules
        self.limits = Limits(rules.most, float(-np.log(max(rules.prune, _LEAST_WEIGHT))))

    @property
    def leaves(self) -> Leaves:
        tracks = self.work.tracks
        return Leaves(*(column[: tracks.size] for column in (tracks.run, tracks.label, tracks.weight)))

    def advance(self) -> None:
        """As `loop.follow`."""
        work = self.work
        while steps.next_step(work):
            steps.predict(work, work.undetected)
            if work.step == 0:
                self.hypotheses = Hypotheses.certain(np.arange(work.tracks.size))
                # (scan, leaf): its recent detections. They are numbered through all the scans, and -1 is none.
                self.history, self.detections = np.full((self.rules.depth, work.tracks.size), -1), 0
            for sensor in range(work.sensors):
                work.sensor = sensor
                steps.gate(work)
                self.associate()
            self.report()

    def associate(self) -> None:
        work, gated, (run, _, r) = self.work, self.work.gated, self.leaves
        leaves, pairs, detections = len(r), gated.size, work.scan.size
        leaf, column, density = gated.row[:pairs], gated.column[:pairs], work.density[:detections]
        hidden = r * work.missing[work.sensor]
        miss = (1 - r) + hidden
        cost = np.log(density[column] * (miss / (work.detection[work.sensor] * r))[leaf]) - gated.log_likelihood[:pairs]

        # The leaves that may follow: each one missed, each pair, and a new track for each detection.
        row = np.concat([np.arange(leaves), leaf, np.full(detections, -1)])
        detection = np.concat([np.full(leaves, -1), self.detections + np.append(column, np.arange(detections))])
        existence = np.concat([hidden / miss, np.ones(pairs), work.expected[:detections] / density])
        number = np.where(existence > self.rules.delete, np.arange(len(row)), -1)
        pair = np.flatnonzero(cost < self.limits.slack)
        branches = Branches(
            leaf[pair],
            column[pair],
            cost[pair],
            leaves + pair,
            -np.log(miss),
            number[:leaves],
            number[leaves + pairs :],
        )
        hypotheses, capped = self.hypotheses.after_scan(branches, self.limits)
        work.out.capped[(work.first_run + run[capped]) * work.steps + work.step] = 1

        used = np.bincount(hypotheses.leaf, minlength=len(row)) > 0
        old = np.flatnonzero(used[: leaves + pairs])
        self._plan(row[old], existence[old])
        work.plan.first[: len(old)], work.free[:detections] = old - leaves, used[leaves + pairs :]
        work.plan.certain = True
        steps.update_tracks(work)
        steps.start(work)
        self.hypotheses, self.detections = hypotheses.renumbered(np.cumsum(used) - 1), self.detections + detections
        earlier = np.column_stack([self.history, np.full(self.rules.depth, -1)]).take(row[used], axis=1)
        self.reduce(np.vstack([earlier, detection[used]]))
        self.hypotheses = self.hypotheses.split(self._clusters())

    def _plan(self, parent: Array, weight: Array) -> None:
        plan = self.work.plan
        plan.size, plan.parent[: len(parent)], plan.weight[: len(parent)] = len(parent), parent, weight

    def reduce(self, history: Array) -> None:
        """Leaves fewer leaves, and forgets the oldest scan of their `history`."""
        raise NotImplementedError

    def _clusters(self) -> Array:
        """By leaf. Tracks are linked while they share a recent detection."""
        marks, leaves = np.append(self.history, -2 - self.leaves.label), self.work.tracks.size
        leaf, marked = np.tile(np.arange(leaves), self.rules.depth + 1), np.flatnonzero(marks != -1)
        leaf = leaf[marked]
        return clusters(leaves, leaf, leaf[first_alike(marks[marked])])

    def report(self) -> None:
        best, weight = np.sort(self.hypotheses.likeliest()), self.leaves.weight
        best = best[weight[best] > self.rules.confirm]
        self._plan(best, weight[best])
        steps.report(self.work)


class PMBM(ManyHypotheses):
    def reduce(self, history: Array) -> None:
        """The leaves of a track whose last N detections are the same become one."""
        history = np.where(history[-1] < 0, history[:-1], history[1:])
        alike = first_alike(scrambled(np.vstack([history, -2 - self.leaves.label])).sum(axis=0))
        is_first = alike == np.arange(len(alike))
        group, chance = (np.cumsum(is_first) - 1)[alike], self.hypotheses.chances(len(alike))
        self.leaves.weight[:] *= chance
        self.work.plan.first[: len(group)] = group
        steps.merge_tracks(self.work, len(group))
        self.leaves.weight[:] = np.minimum(self.leaves.weight / np.bincount(group, chance), 1)
        self.hypotheses, self.history = self.hypotheses.renumbered(group), history.compress(is_first, axis=1)


class TOMHT(ManyHypotheses):
    def reduce(self, history: Array) -> None:
        """Drops the hypotheses that differ from the best N scans ago: on a track's detection, or on its owner."""
        best, track = self.hypotheses.likeliest(), first_alike(self.leaves.label)
        then, seen = first_alike(history[0]), history[0] >= 0
        decided, owner = np.full((2, len(track)), -1)
        decided[track[best]], owner[then[best]] = then[best], track[best]
        other_detection = (decided[track] >= 0) & (decided[track] != then)
        hypotheses = self.hypotheses.without(other_detection | (seen & (owner[then] >= 0) & (owner[then] != track)))

        is_kept = np.bincount(hypotheses.leaf) > 0
        kept = np.flatnonzero(is_kept)
        self._plan(kept, self.leaves.weight[kept])
        steps.keep_tracks(self.work)
        self.hypotheses, self.history = hypotheses.renumbered(np.cumsum(is_kept) - 1), history[1:].take(kept, axis=1)
