"""The truth's components, and the shapes in them that straight lines and bins would miss."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from trackeval.data import Array
from trackeval.metrics.information.ring import Ring, find

FARTHEST = 1e18  # cells; beyond whole-number precision, but its powers stay finite
MOST_ATOMS = 60


@dataclass(frozen=True)
class Column:
    """One varying component of the truth."""

    component: int
    values: Array
    support: Array | None = None  # where it takes only scattered cells: those, and `values` are ranks
    atoms: Array | None = None  # where single cells stand out of a wide spread: which one, or 0
    ring: Ring | None = None  # where it lies on one with earlier columns
    height: Array | None = None  # on that ring


@lru_cache(maxsize=8)
def shuffled(runs: int) -> Array:
    """A fixed order that hides any order the runs came in."""
    return np.random.default_rng(0).permutation(runs)


def describe(boxes: Array) -> list[Column]:
    """The columns of (component, run) that vary."""
    columns: list[Column] = []
    some = boxes[:, shuffled(boxes.shape[1])[:1024]]
    for component, row in enumerate(boxes):
        if (column := _column(component, row)) is not None:
            earlier = [each.component for each in columns if each.support is None]
            if earlier and column.support is None and (ring := find(some, [*earlier, component])):
                column = replace(column, ring=ring, height=ring.height(boxes))
            columns.append(column)
    return columns


def _column(component: int, row: Array) -> Column | None:
    """Bins would blur a truth that sits on scattered cells, so those get names. None for a constant."""
    support, filled = np.unique(row, return_counts=True)
    if len(support) < 2:
        return None
    runs, touching = len(row), support[1:] == support[:-1] + 1
    beside, count = np.zeros_like(filled), np.count_nonzero
    beside[1:] += filled[:-1] * touching
    beside[:-1] += filled[1:] * touching
    mostly_seen = count(filled == 1) <= 3 * count(filled == 2) + runs / 100
    if mostly_seen and 2 * count(filled > 2 * beside + 1) > count(filled > 1):
        return Column(component, np.searchsorted(support, row).astype(float), support=support)
    values = centred(row, shuffled(runs))
    standing = np.flatnonzero(filled > 4 * beside + 6 + runs / 500)
    if not len(standing) or len(support) < len(standing) + 16:
        return Column(component, values)
    fullest, names = standing[np.argsort(-filled[standing], kind="stable")[:MOST_ATOMS]], np.zeros(len(support))
    names[fullest] = np.arange(len(fullest)) + 1
    return Column(component, values, atoms=names[np.searchsorted(support, row)])


@np.errstate(over="ignore", invalid="ignore")
def centred(rows: Array, members: Array) -> Array:
    some = np.sort(rows[..., members[:15]])
    return (rows - some[..., some.shape[-1] // 2, None]).clip(-FARTHEST, FARTHEST)
