"""The cross-check: a few runs of each compiled filter again, on filterpy and on Stone Soup.

It takes a second, so one that passed is remembered. It holds again only for the same scenario, filter, measurements,
code and libraries, and only if the compiled filter, run anew, gives the same estimates to the last bit.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from trackeval.cache import cache_folder
from trackeval.data import Array, Scans
from trackeval.errors import CrossCheckError
from trackeval.io.atomic import write_whole
from trackeval.metrics.values import Data
from trackeval.models.document import storable
from trackeval.models.simulation import Simulator
from trackeval.results.origin import installation
from trackeval.results.record import CrossCheck
from trackeval.study.definition import Study
from trackeval.trackers.own.inputs import digest
from trackeval.trackers.protocol import LIBRARIES
from trackeval.trackers.resolve import Filter

_OFFERED_RUNS, _OFFERED_STEPS = 4, slice(100)


class _Passed(Data):
    checks: list[CrossCheck]
    estimates: str  # a digest of the compiled filter's


@dataclass(frozen=True)
class _Subject:
    study: Study
    filter: Filter
    measurements: Array | Scans

    @cached_property
    def memory(self) -> Path:
        documents = [storable(each.document()) for each in (self.study.scenario, self.filter.spec)]
        key = json.dumps([installation(), documents, _digest(self.measurements)])
        return cache_folder() / "cross-checks" / f"{digest(key.encode())}.json"

    def checks(self) -> list[CrossCheck]:
        with suppress(OSError, ValueError):  # absent or damaged
            passed = _Passed.model_validate_json(self.memory.read_bytes())
            if not passed.checks or passed.estimates == self._estimates():
                return [each.model_copy(update={"filter": self.filter.label}) for each in passed.checks]
        checks = list(self._on_the_libraries())
        if not self.filter.model.has_functions:  # what those do cannot be told
            passed = _Passed(checks=checks, estimates=self._estimates() if checks else "")
            with suppress(OSError):
                write_whole(self.memory, passed.model_dump_json())
        return checks

    def _estimates(self) -> str:
        return _digest(self.filter.tracker.track(self.filter.model.during(_OFFERED_STEPS), self.measurements, 0))

    def _on_the_libraries(self) -> Iterator[CrossCheck]:
        label, model = self.filter.label, self.filter.model.during(_OFFERED_STEPS)
        for library in LIBRARIES:
            if not (found := self.filter.spec.cross_check(model, self.measurements, library)):
                continue
            if found.disagreement > found.tolerance:
                raise CrossCheckError(
                    f"the compiled {label} and the same filter on {library} disagree by {found.disagreement:.1e},"
                    f" where rounding explains {found.tolerance:.1e}. No result was written. Please report this,"
                    " with the scenario."
                )
            yield CrossCheck(filter=label, library=library, **found._asdict())


def _digest(data: object) -> str:
    """Of an array, or of the arrays in an object."""
    parts = [data] if isinstance(data, np.ndarray) else vars(data).values()
    arrays = (each for each in parts if isinstance(each, np.ndarray))
    return digest(b"".join(repr(each.shape).encode() + each.tobytes() for each in arrays))


def cross_checks(study: Study) -> list[CrossCheck]:
    """On runs of their own, since a filter that is right stays so with another seed."""
    if not (filters := [each for each in study.filters if each.compiled and study.options.cross_check]):
        return []
    runs = Simulator(study.simulator.opening.scenario, seed=0).block(0, min(study.runs, _OFFERED_RUNS))
    return [check for each in filters for check in _Subject(study, each, runs.given[:, _OFFERED_STEPS]).checks()]
