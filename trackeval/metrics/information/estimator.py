"""The grid's mutual information at one step, as one figure for each run whose mean is the estimate.

I = H(truth) - H(truth | estimate). Both entropies are sums over the truth's columns (the chain rule), and
`tree.code` gives each term. Where the cells are well filled, a corrected count takes over.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from trackeval.data import Array
from trackeval.metrics.information import counts

MOST_COMPONENTS = 12
# The share of runs alone in their pair of cells, between which the count hands over to the model.
WELL_FILLED, SPARSE = 0.01, 0.03
FEWEST_COUNTED = 20
FARTHEST = 1e18  # cells; beyond whole-number precision, but its fourth power is finite


def fewest_runs(components: int) -> int:
    """Below this, the lines have too few runs for each coefficient."""
    return 16 + 16 * max(components, 1)


@dataclass(frozen=True)
class Cells:
    """Where each run lies: a box, a label or both."""

    boxes: Array  # (component, run), whole numbers
    labels: Array | None = None  # (run,), whole numbers

    def take(self, runs: Array | slice) -> "Cells":
        return Cells(self.boxes[:, runs], None if self.labels is None else self.labels[runs])

    @cached_property
    def found(self) -> Array:
        return np.isfinite(self.boxes).all(axis=0)

    @cached_property
    def rows(self) -> Array:
        return self.boxes if self.labels is None else np.vstack([self.boxes, self.labels])

    @cached_property
    def names(self) -> Array:
        """One number for each cell. All runs with no estimate share one."""
        if self.found.all():
            return counts.label(self.rows)
        return (counts.label(np.where(self.found, self.rows, 0)) + 1) * self.found


@dataclass(frozen=True)
class _Column:
    """One varying component of the truth."""

    component: int
    values: Array
    support: Array | None = None  # where it takes only scattered cells: those, and `values` are ranks
    atoms: Array | None = None  # where single cells stand out of a wide spread: which one, or 0


class Truth:
    """The truth's cells at one step, with the work that all estimates share."""

    def __init__(self, cells: Cells) -> None:
        self.cells = cells
        self.runs = cells.boxes.shape[1]
        self.logs = counts.corrected_logs(self.runs)
        described = (_describe(component, row) for component, row in enumerate(cells.boxes))
        self.columns = [column for column in described if column is not None]
        self.enough = self.runs >= fewest_runs(len(self.columns))
        self.company = counts.company(cells.names)
        self.alone = float(np.mean(self.company == 1))
        self.measurable = self.enough or (self.runs >= FEWEST_COUNTED and self.alone < SPARSE)

    @cached_property
    def _modelled(self) -> Array:
        return self._code(None, shuffled(self.runs))

    def entropy(self) -> Array:
        """Bits, for each run."""
        counted = self.logs[self.runs] - self.logs[self.company]
        weight = self._weight(self.alone)
        return counts.BITS * (counted if weight == 1 else weight * counted + (1 - weight) * self._modelled)

    def information(self, estimate: Cells) -> Array:
        """Bits, for each run."""
        weight, nats = 0.0, np.zeros(self.runs)
        if self.alone < SPARSE or not self.enough or not self.columns:
            both = counts.company(counts.pair(self.cells.names, estimate.names))
            weight = self._weight(float(np.mean(both == 1)))
            logs, given = self.logs, counts.company(estimate.names)
            nats += weight * (logs[self.runs] - logs[self.company] - (logs[given] - logs[both]))
        if weight < 1:
            nats += (1 - weight) * self._gained(estimate)
        return counts.BITS * nats

    def counted(self, estimate: Cells) -> tuple[Array, float]:
        """The paper's plain count in bits for each run, and the share of runs alone in their pair of cells."""
        both = counts.company(counts.pair(self.cells.names, estimate.names))
        bits = np.log2(both * self.runs / (self.company * counts.company(estimate.names)))
        return bits, float(np.mean(both == 1))

    def _weight(self, alone: float) -> float:
        if not self.enough:
            return 1.0
        return float(np.clip((SPARSE - alone) / (SPARSE - WELL_FILLED), 0, 1))

    def _gained(self, estimate: Cells) -> Array:
        """A missing estimate tells only that it is missing, and too few runs to model tell nothing."""
        order, gained = shuffled(self.runs), np.zeros(self.runs)
        for given, among in ((estimate, estimate.found), (None, ~estimate.found)):
            if among.sum() >= fewest_runs(len(self.columns)) // 2:
                gained += among * (self._modelled - self._code(given, order[among[order]]))
        if len(estimate.boxes) and len(members := order[estimate.found[order]]):
            gained[_diverged(estimate.boxes, members, gained)] = 0
        return gained

    def _code(self, estimate: Cells | None, members: Array) -> Array:
        """Each member's cost in nats, of naming its truth cell to someone who knows the estimate's."""
        from trackeval.metrics.information.tree import code

        given = [] if estimate is None else self._regressors(estimate, members)
        table = np.zeros((len(given) + 2 * len(self.columns) + 5, self.runs))
        table[0] = 1
        size, earlier, free = 1, 2, iter(range(3, len(table)))

        def add(values: Array) -> int:
            table[row := next(free)] = values
            return row

        regressors = [add(row) for row in given]
        labels = [] if estimate is None or estimate.labels is None else [add(estimate.labels)]
        nats, z = out = np.zeros((2, self.runs))

        def pay(target: int, exact: bool, runs: Array) -> None:
            rows = np.array([0, *regressors, *labels, size, earlier, target])
            code(table, rows, 0 if exact else len(regressors), len(labels), exact, runs.copy(), self.logs, out)

        if self.cells.labels is not None:
            pay(row := add(self.cells.labels), True, members)
            labels.append(row)
        for done, column in enumerate(self.columns, 1):
            rest = members
            if column.atoms is not None:
                pay(row := add(column.atoms), True, members)
                labels.append(row)
                rest = members[column.atoms[members] == 0]
            z.fill(0)
            if len(rest):
                pay(row := add(column.values), False, rest)
                regressors.append(row)
            if done < len(self.columns):  # errors are often large together, or of one sign
                table[size] += np.abs(z)
                table[earlier] = (table[earlier] * np.sqrt(done - 1) + z.clip(-3, 3)) / np.sqrt(done)
        return nats

    def _regressors(self, estimate: Cells, members: Array) -> list[Array]:
        boxes = estimate.boxes
        rows = [_centred(row, members) for row in boxes]
        if len(boxes) == len(self.cells.boxes):  # the estimate's place among a scattered truth's values
            for column in self.columns:
                if column.support is not None:
                    row, support = boxes[column.component], column.support
                    rows.append(np.interp(row, support, np.arange(len(support))))
                    rows.append(np.log(np.diff(support))[np.searchsorted(support[1:-1], row)])
        return rows


@lru_cache(maxsize=8)
def shuffled(runs: int) -> Array:
    """A fixed order that hides any order the runs came in."""
    return np.random.default_rng(0).permutation(runs)


def _centred(row: Array, members: Array) -> Array:
    some = np.sort(row[members[:15]])
    with np.errstate(over="ignore", invalid="ignore"):
        return (row - some[len(some) // 2]).clip(-FARTHEST, FARTHEST)


def _diverged(boxes: Array, members: Array, gained: Array) -> Array:
    """The outermost estimates, as far in as they mislead more than they tell. They are best ignored."""
    some = np.sort(boxes[:, members[:128]])
    low, high = some[:, [some.shape[1] // 5, some.shape[1] * 4 // 5]].T[..., None]
    with np.errstate(over="ignore", invalid="ignore"):
        distance = (np.abs(boxes - (low + high) / 2) / (high - low + 1)).max(axis=0)
    far = np.flatnonzero((distance > 2) & np.isfinite(boxes).all(axis=0))
    far = far[np.argsort(-distance[far], kind="stable")]
    return far[: np.cumsum([0, *gained[far]]).argmin()]


def _describe(component: int, row: Array) -> _Column | None:
    """Bins would blur a truth that sits on scattered cells, so those get names. None for a constant."""
    support, filled = np.unique(row, return_counts=True)
    if len(support) < 2:
        return None
    runs, touching = len(row), np.diff(support) == 1
    beside = np.zeros(len(support))
    beside[1:] += filled[:-1] * touching
    beside[:-1] += filled[1:] * touching
    mostly_seen = np.sum(filled == 1) <= 3 * np.sum(filled == 2) + runs / 100
    if mostly_seen and 2 * np.sum(filled > 2 * beside + 1) > np.sum(filled > 1):
        return _Column(component, np.searchsorted(support, row).astype(float), support=support)
    values = _centred(row, shuffled(runs))
    standing = np.flatnonzero(filled > 4 * beside + 6 + runs / 500)
    if not len(standing) or len(support) < len(standing) + 16:
        return _Column(component, values)
    names = np.zeros(len(support))
    fullest = standing[np.argsort(-filled[standing], kind="stable")[:60]]
    names[fullest] = np.arange(len(fullest)) + 1
    return _Column(component, values, atoms=names[np.searchsorted(support, row)])
