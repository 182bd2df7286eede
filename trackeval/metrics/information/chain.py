"""The cost of naming the truth's cell, one column at a time (the chain rule of entropy).

The label comes first, then each component given those before it. `tree.code` prices each column.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from trackeval.data import Array
from trackeval.metrics.information import counts

FARTHEST = 1e18  # cells; beyond whole-number precision, but its powers stay finite
MOST_ATOMS = 60


@dataclass(frozen=True)
class Cells:
    """Where each run lies: a box, a label or both."""

    boxes: Array  # (component, run), whole numbers
    labels: Array | None = None  # (run,), whole numbers

    def take(self, runs: Array | slice) -> "Cells":
        return Cells(self.boxes[:, runs], None if self.labels is None else self.labels[runs])

    @cached_property
    def found(self) -> Array:
        return np.asarray(np.isfinite(self.boxes).all(axis=0))

    @cached_property
    def names(self) -> Array:
        """One number for each cell. All runs with no estimate share one."""
        rows = self.boxes if self.labels is None else np.vstack([self.boxes, self.labels])
        if self.found.all():
            return counts.label(rows)
        return (counts.label(np.where(self.found, rows, 0)) + 1) * self.found


@dataclass(frozen=True)
class Column:
    """One varying component of the truth."""

    component: int
    values: Array
    support: Array | None = None  # where it takes only scattered cells: those, and `values` are ranks
    atoms: Array | None = None  # where single cells stand out of a wide spread: which one, or 0


@lru_cache(maxsize=8)
def shuffled(runs: int) -> Array:
    """A fixed order that hides any order the runs came in."""
    return np.random.default_rng(0).permutation(runs)


def describe(component: int, row: Array) -> Column | None:
    """Bins would blur a truth that sits on scattered cells, so those get names. None for a constant."""
    support, filled = np.unique(row, return_counts=True)
    if len(support) < 2:
        return None
    runs, touching = len(row), support[1:] == support[:-1] + 1
    beside = np.r_[0, filled[:-1] * touching] + np.r_[filled[1:] * touching, 0]
    mostly_seen = np.sum(filled == 1) <= 3 * np.sum(filled == 2) + runs / 100
    if mostly_seen and 2 * np.sum(filled > 2 * beside + 1) > np.sum(filled > 1):
        return Column(component, np.searchsorted(support, row).astype(float), support=support)
    values = _centred(row, shuffled(runs))
    standing = np.flatnonzero(filled > 4 * beside + 6 + runs / 500)
    if not len(standing) or len(support) < len(standing) + 16:
        return Column(component, values)
    fullest, names = standing[np.argsort(-filled[standing], kind="stable")[:MOST_ATOMS]], np.zeros(len(support))
    names[fullest] = np.arange(len(fullest)) + 1
    return Column(component, values, atoms=names[np.searchsorted(support, row)])


def cost(truth: Cells, columns: list[Column], estimate: Cells | None, members: Array) -> Array:
    """Nats for each of `members`, which are in random order, to someone who knows the estimate's cell."""
    from trackeval.metrics.information.tree import code

    runs = truth.boxes.shape[1]
    given = [] if estimate is None else _regressors(estimate, columns, members)
    table = np.zeros((len(given) + 2 * len(columns) + 5, runs))
    ones, size, earlier, free = 0, 1, 2, iter(range(3, len(table)))
    table[ones] = 1

    def add(values: Array) -> int:
        table[row := next(free)] = values
        return row

    regressors = [add(row) for row in given]
    labels = [] if estimate is None or estimate.labels is None else [add(estimate.labels)]
    nats, z = out = np.zeros((2, runs))

    def pay(values: Array, exact: bool, among: Array) -> None:
        rows = np.array([ones, *regressors, *labels, size, earlier, add(values)])
        slopes = 0 if exact else len(regressors)
        code(table, rows, slopes, len(labels), exact, among.copy(), counts.corrected_logs(runs), out)
        (labels if exact else regressors).append(rows[-1])

    if truth.labels is not None:
        pay(truth.labels, True, members)
    for done, column in enumerate(columns, 1):
        rest = members
        if column.atoms is not None:
            pay(column.atoms, True, members)
            rest = members[column.atoms[members] == 0]
        z.fill(0)
        if len(rest):
            pay(column.values, False, rest)
        if done < len(columns):  # errors are often large together, or of one sign
            table[size] += np.abs(z)
            table[earlier] = (table[earlier] * np.sqrt(done - 1) + z.clip(-3, 3)) / np.sqrt(done)
    return nats


def _regressors(estimate: Cells, columns: list[Column], members: Array) -> list[Array]:
    rows = [_centred(row, members) for row in estimate.boxes]
    for column in columns:
        if column.support is not None:  # the estimate's place among the truth's values, and their spacing there
            row, support = (
                each.clip(-FARTHEST, FARTHEST) for each in (estimate.boxes[column.component], column.support)
            )
            rows.append(np.interp(row, support, np.arange(len(support))))
            rows.append(np.log1p(np.diff(support))[np.searchsorted(support[1:-1], row)])
    return rows


def _centred(row: Array, members: Array) -> Array:
    some = np.sort(row[members[:15]])
    with np.errstate(over="ignore", invalid="ignore"):
        return (row - some[len(some) // 2]).clip(-FARTHEST, FARTHEST)
