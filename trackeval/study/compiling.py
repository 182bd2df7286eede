"""After installing, the measures are compiled in another process while this one compiles the filters."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from numba import njit

from trackeval.data import Block, Estimates
from trackeval.metrics import scoring
from trackeval.metrics.information.chain import Cells
from trackeval.metrics.information.estimator import Truth
from trackeval.metrics.values import Layout
from trackeval.study.workers import Workers

if TYPE_CHECKING:  # that process needs none of the models and trackers
    from trackeval.study.definition import Study


def compile_measures(study: "Study", workers: Workers) -> Iterator[None]:
    """Starts that, if it is due. Once the iterator ends, the code is on disk."""
    if workers.count == 1 or workers.cluster or study.scenario.targets or not _is_first():
        return iter(())
    return (workers.within(2) if study.brief else workers).processes(_measures, [(study.options.information,)])


def _is_first() -> bool:
    if _probe.signatures:
        return False
    _probe()
    return bool(_probe.stats.cache_misses)


@njit(cache=True)
def _probe() -> None:
    """If this is not on disk, neither are the measures."""


def _measures(information: bool) -> None:
    layout, rows = Layout(state=("x",), modes=("a", "b")), np.ones((3, 3, 1))
    block = Block(0, np.arange(3.0), layout.state, 0 * rows, np.zeros((3, 3), np.int8))
    estimates = Estimates(rows, rows[..., None], rows.repeat(2, -1) / 2, layout.state, layout.modes, innovation=rows)
    settings = scoring.Settings(layout=layout, runs=3, steps=3, information=False)
    scoring.score_blocks(settings, [(block, {"": estimates})])
    if information:
        Truth(Cells(np.random.default_rng(0).integers(100, size=(2, 100)).astype(float))).entropy()
