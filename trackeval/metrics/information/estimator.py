"""The grid's mutual information at one step, as one figure for each run whose mean is the estimate.

I = H(truth) - H(truth | estimate), and `chain.cost` gives both. Where the cells are well filled, a
bias-corrected count takes over.
"""

import numpy as np

from trackeval.data import Array
from trackeval.metrics.information import counts
from trackeval.metrics.information.chain import Cells, cost
from trackeval.metrics.information.columns import FARTHEST, describe, shuffled

MOST_COMPONENTS = 12
# The shares of runs alone in their pair of cells, between which the count hands over to the model.
WELL_FILLED, SPARSE = 0.01, 0.03
FEWEST_COUNTED = 20


def fewest_runs(components: int) -> int:
    """Below this, the model's lines have too few runs for each coefficient."""
    return 16 + 16 * max(components, 1)


def _alone(company: Array) -> float:
    return int(np.count_nonzero(company == 1)) / len(company)


class Truth:
    """The truth's cells at one step, with the work that all estimates share."""

    def __init__(self, cells: Cells) -> None:
        self.cells = cells
        self.runs = cells.boxes.shape[1]
        self.columns = describe(cells.boxes)
        self.enough = self.runs >= fewest_runs(len(self.columns))
        self.company = counts.company(cells.names)
        self.alone = _alone(self.company)
        self.measurable = self.enough or (self.runs >= FEWEST_COUNTED and self.alone < SPARSE)
        self._logs = counts.corrected_logs(self.runs)
        self._cost: Array | None = None

    @property
    def _modelled(self) -> Array:
        if self._cost is None:  # before Python 3.12, cached_property lets only one thread work at a time
            self._cost = cost(self.cells, self.columns, None, shuffled(self.runs)).nats
        return self._cost

    @property
    def _counted(self) -> Array:
        return self._logs[self.runs] - self._logs[self.company]

    def entropy(self) -> Array:
        """Bits, for each run."""
        weight = self._weight(self.alone)
        return counts.BITS * (self._counted if weight == 1 else weight * self._counted + (1 - weight) * self._modelled)

    def hidden_by_bins(self) -> float:
        """Bits by which narrower bins lower the entropy. More runs narrow them so slowly that they do not show it."""
        if (weight := self._weight(self.alone)) == 1:
            return 0.0
        fine = cost(self.cells, self.columns, None, shuffled(self.runs), fine=True).nats
        return counts.BITS * (1 - weight) * float(np.mean(self._modelled - fine))

    def information(self, estimate: Cells) -> Array:
        """(3, run): bits; figures that sum to 0 and add the model's own chance to their scatter; and bits forgone."""
        weight, nats = 0.0, np.zeros((3, self.runs))
        if self.alone < SPARSE or not self.enough:
            both = self._shared_with(estimate)
            weight = self._weight(_alone(both))
            nats[0] += weight * (self._counted - (self._logs[counts.company(estimate.names)] - self._logs[both]))
        if weight < 1:
            nats += (1 - weight) * self._gained(estimate)
        return counts.BITS * nats

    def plain_count(self, estimate: Cells) -> tuple[Array, float]:
        """The paper's figure in bits for each run, and the share of runs alone in their pair of cells."""
        both = self._shared_with(estimate)
        return np.log2(both * self.runs / (self.company * counts.company(estimate.names))), _alone(both)

    def _shared_with(self, estimate: Cells) -> Array:
        return counts.company(counts.pair(self.cells.names, estimate.names))

    def _weight(self, alone: float) -> float:
        """The count's, against the model's. It changes gradually, so that like inputs give like figures."""
        return min(max((SPARSE - alone) / (SPARSE - WELL_FILLED), 0), 1) if self.enough else 1.0

    def _gained(self, estimate: Cells) -> Array:
        """A missing estimate tells only that it is missing, and runs too few to model tell nothing."""
        order = shuffled(self.runs)
        gained, luck, forgone = figures = np.zeros((3, self.runs))
        for given, among in ((estimate, estimate.found), (None, ~estimate.found)):
            if np.count_nonzero(among) >= fewest_runs(len(self.columns)) // 2:
                members = order[among[order]]
                nats, chance, saving = cost(self.cells, self.columns, given, members)
                gained += among * (self._modelled - nats)
                if given is not None and len(given.boxes):
                    gained[_diverged(given, members, gained)] = 0
                luck += chance
                forgone += among * saving
        return figures


def _diverged(estimate: Cells, members: Array, gained: Array) -> Array:
    """The outermost estimates, as far in as they mislead more than they tell. They are best ignored."""
    boxes = estimate.boxes.clip(-FARTHEST, FARTHEST)
    some = np.sort(boxes[:, members[:128]])
    low, high = some[:, some.shape[1] // 5, None], some[:, some.shape[1] * 4 // 5, None]
    boxes -= (low + high) / 2
    boxes /= high - low + 1
    distance = np.abs(boxes, out=boxes).max(axis=0)
    (far,) = ((distance > 2) & estimate.found).nonzero()
    far = far[(-distance[far]).argsort(kind="stable")]
    return far[: np.concat([[0.0], gained[far]]).cumsum().argmin()]
