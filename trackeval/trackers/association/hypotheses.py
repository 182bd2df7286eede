"""The hypotheses of PMBM and of the track-oriented MHT.

A leaf is one history of one track. A hypothesis is a set of leaves that share no detection. Tracks that compete for
no detection are independent, so each cluster of tracks has hypotheses of its own, and a global hypothesis takes one
from every cluster. A scan joins some clusters, extends their hypotheses, and lets others come apart.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from trackeval.data import Array, offsets_of, ranges
from trackeval.kernels.clustering import clusters
from trackeval.kernels.ordering import by_group, first_alike, heaviest_first
from trackeval.kernels.ranking import ranked_assignments


class Branches(NamedTuple):
    """What a scan can do to each leaf. The leaves that result are numbered, and -1 is one not worth keeping."""

    leaf: Array  # (pair,) in rising order
    detection: Array  # (pair,)
    cost: Array  # (pair,) above that of a miss, with the detection left to be clutter or a new track
    detected: Array  # (pair,) the leaf that results
    miss_cost: Array  # (leaf,)
    missed: Array  # (leaf,)
    started: Array  # (detection,)


class Limits(NamedTuple):
    most: int  # hypotheses in a cluster
    slack: float  # the highest cost


@dataclass(frozen=True)
class Hypotheses:
    cluster: Array  # (hypothesis,) those of a cluster are together, the best first
    cost: Array  # -ln of its weight over the best's
    size: Array  # how many leaves it has
    leaf: Array  # those of one hypothesis after another

    @classmethod
    def certain(cls, leaves: Array, first_cluster: int = 0) -> Self:
        """Each leaf is a cluster."""
        return cls(first_cluster + np.arange(len(leaves)), np.zeros(len(leaves)), np.ones(len(leaves), int), leaves)

    @cached_property
    def offsets(self) -> Array:
        """Where the hypotheses of each cluster begin."""
        return np.flatnonzero(np.diff(self.cluster, prepend=-1, append=-2) != 0)

    @cached_property
    def starts(self) -> Array:
        return offsets_of(self.size)

    @cached_property
    def holder(self) -> Array:
        """The hypothesis of each entry of `leaf`."""
        return np.repeat(np.arange(len(self.size)), self.size)

    def entries(self, rows: Array) -> Array:
        return ranges(self.starts[rows], self.starts[rows + 1])

    def take(self, rows: Array) -> "Hypotheses":
        return Hypotheses(self.cluster[rows], self.cost[rows], self.size[rows], self.leaf[self.entries(rows)])

    def concatenated(self, other: "Hypotheses") -> "Hypotheses":
        names = ("cluster", "cost", "size", "leaf")
        return Hypotheses(*(np.concat([getattr(self, name), getattr(other, name)]) for name in names))

    def renumbered(self, number: Array) -> Self:
        return replace(self, leaf=number[self.leaf])

    def likeliest(self) -> Array:
        """The leaves of the best global hypothesis."""
        return self.leaf[self.entries(self.offsets[:-1])]

    def chances(self, leaves: int) -> Array:
        """The probability of each leaf."""
        weight = np.exp(-self.cost)
        weight /= np.bincount(self.cluster, weight)[self.cluster]
        return np.bincount(self.leaf, weight[self.holder], leaves)

    def without(self, leaves: Array) -> "Hypotheses":
        """Those that hold no leaf that is True there."""
        return self.take(np.flatnonzero(np.bincount(self.holder[leaves[self.leaf]], minlength=len(self.size)) == 0))

    def after_scan(self, branches: Branches, limits: Limits) -> tuple["Hypotheses", Array]:
        """The best hypotheses after a scan; and for each earlier leaf, whether its cluster had more than were kept."""
        count, home = len(self.offsets) - 1, np.empty(len(branches.missed), int)
        home[self.leaf] = self.cluster[self.holder]
        linked = clusters(count + len(branches.started), home[branches.leaf], count + branches.detection)
        group, of_detection = linked[:count], linked[count:]
        groups = group.max(initial=-1) + 1

        joined, capped = self._joined(group, limits)
        extended, more = joined._extended(branches, np.where(branches.started >= 0, of_detection, groups), limits)
        capped[joined.cluster[joined.offsets[:-1]]] |= more
        apart = branches.started[(branches.started >= 0) & (of_detection >= groups)]
        return extended.concatenated(self.certain(apart, groups)), capped[group[home]]

    def _joined(self, group: Array, limits: Limits) -> tuple["Hypotheses", Array]:
        """The clusters of each group as one; and by group, whether it had too many hypotheses.

        To choose a hypothesis in each cluster is an assignment: a cluster is a row, and takes its best if unassigned.
        """
        members = np.bincount(group)
        shared, capped = np.flatnonzero(members > 1), np.zeros(len(members), bool)
        row = np.flatnonzero(members[group] > 1)
        row, rows = row[by_group(group[row])[0]], offsets_of(members[shared])
        best, last = self.offsets[row], self.offsets[row + 1]
        other = ranges(best + 1, last)
        problem, cost, choice, capped[shared] = ranked_assignments(
            np.arange(len(rows)), np.zeros(len(shared)), rows, offsets_of(last - best - 1), other, self.cost[other],
            len(self.cost), *limits,
        )  # fmt: skip
        source = best[ranges(rows[problem], rows[problem + 1])]
        source[choice >= 0] = other[choice[choice >= 0]]
        parts = self.take(source)
        size = np.diff(parts.starts[offsets_of(members[shared[problem]])])
        alone = self.take(np.flatnonzero(members[group[self.cluster]] == 1))
        alone = replace(alone, cluster=group[alone.cluster])
        return alone.concatenated(Hypotheses(shared[problem], cost, size, parts.leaf)), capped

    def _extended(self, branches: Branches, home: Array, limits: Limits) -> tuple["Hypotheses", Array]:
        """Each hypothesis is an assignment problem, whose rows are those of its leaves that have a pair.

        `home` is the cluster of each detection that can start a track, and is past the last cluster for the others.
        """
        count = len(self.offsets) - 1
        bounds = offsets_of(np.bincount(branches.leaf, minlength=len(branches.missed)))
        is_row = np.diff(bounds)[self.leaf] > 0
        first, last = bounds[self.leaf[is_row]], bounds[self.leaf[is_row] + 1]
        pair = ranges(first, last)
        base = self.cost + np.bincount(self.holder, branches.miss_cost[self.leaf], len(self.cost))
        parent, cost, choice, more = ranked_assignments(
            self.offsets, base, offsets_of(is_row)[self.starts], offsets_of(last - first), branches.detection[pair],
            branches.cost[pair], len(home), *limits,
        )  # fmt: skip
        entry, cluster, size = self.entries(parent), self.cluster[parent], self.size[parent]
        holder, hit = np.repeat(np.arange(len(parent)), size), np.flatnonzero(is_row[entry])[choice >= 0]
        leaf, pair = branches.missed[self.leaf[entry]], pair[choice[choice >= 0]]
        leaf[hit] = branches.detected[pair]

        # Each of the cluster's detections starts a track, unless the hypothesis has taken it.
        opening = np.flatnonzero(home < count)
        opening, place = opening[by_group(home[opening])[0]], np.full(len(home), -1)
        place[opening], bounds = np.arange(len(opening)), offsets_of(np.bincount(home[opening], minlength=count))
        first, last, taken = bounds[cluster], bounds[cluster + 1], place[branches.detection[pair]]
        new = branches.started[opening[ranges(first, last)]]
        new[((np.cumsum(last - first) - last)[holder[hit]] + taken)[taken >= 0]] = -1

        leaf, holder = np.append(leaf, new), np.append(holder, np.repeat(np.arange(len(parent)), last - first))
        leaf, holder = leaf[leaf >= 0], holder[leaf >= 0]
        size = np.bincount(holder, minlength=len(parent))
        return Hypotheses(cluster, cost, size, leaf[by_group(holder)[0]]), more

    def split(self, part: Array) -> "Hypotheses":
        """Into the clusters that `part` gives for each leaf. Hypotheses that are then the same add their weights."""
        home = np.empty(part.max(initial=-1) + 1, int)
        home[part[self.leaf]] = np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.starts[self.offsets]))
        # Each part has a row for each hypothesis of the cluster that it comes from.
        first, last = self.offsets[home], self.offsets[home + 1]
        cluster = np.repeat(np.arange(len(home)), last - first)
        row = (np.cumsum(last - first) - last)[part[self.leaf]] + self.holder
        key = scrambled(-1 - cluster)
        np.add.at(key, row, scrambled(np.arange(len(part)))[self.leaf])
        weight = np.bincount(first_alike(key), np.exp(-self.cost[ranges(first, last)]), len(key))

        kept, place = np.flatnonzero(weight > 0), np.full(len(key), -1)
        kept = kept[heaviest_first(cluster[kept], weight[kept])]
        place[kept], cluster, weight = np.arange(len(kept)), cluster[kept], weight[kept]
        held = np.flatnonzero((holder := place[row]) >= 0)
        holder, leaf = holder[held], self.leaf[held]
        cost = np.log(weight[offsets_of(np.bincount(cluster))[cluster]] / weight)
        size = np.bincount(holder, minlength=len(kept))
        return Hypotheses(cluster, cost, size, leaf[by_group(holder)[0]])


def scrambled(numbers: Array) -> Array:
    """SplitMix64: sums of these tell two sets apart, but for one time in 2^64."""
    bits = (numbers + 1).view(np.uint64) * 0x9E3779B97F4A7C15
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB
    return bits ^ bits >> 31
