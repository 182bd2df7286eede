"""The cross-check: a few runs of each compiled filter again, on filterpy and on Stone Soup.

It takes a second, so one that passed is remembered. It holds again only for the same scenario, filter, measurements,
code and libraries, and only if the compiled filter, run anew, gives the same estimates to the last bit.
"""

import json
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from trackeval.cache import cache_folder
from trackeval.data import Array, Scans
from trackeval.errors import CrossCheckError
from trackeval.io.atomic import write_whole
from trackeval.metrics.values import Data
from trackeval.models.document import storable
from trackeval.models.model import Model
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


def cross_checks(study: Study) -> list[CrossCheck]:
    """On runs of their own, since a filter that is right stays so with another seed."""
    if not (filters := [each for each in study.filters if each.compiled and study.options.cross_check]):
        return []
    runs = Simulator(study.simulator.opening.scenario, seed=0).block(0, min(study.runs, _OFFERED_RUNS))
    return [check for each in filters for check in _remembered(study, each, runs.given[:, _OFFERED_STEPS])]


def _remembered(study: Study, filter: Filter, measurements: Array | Scans) -> list[CrossCheck]:
    documents = [storable(each.document()) for each in (study.scenario, filter.spec)]
    key = digest(json.dumps([installation(), documents, _digest(measurements)]).encode())
    memory, model = cache_folder() / "cross-checks" / f"{key}.json", filter.model.during(_OFFERED_STEPS)
    with suppress(OSError, ValueError):  # absent or damaged
        passed = _Passed.model_validate_json(memory.read_bytes())
        if not passed.checks or passed.estimates == _digest(filter.tracker.track(model, measurements, 0)):
            return [each.model_copy(update={"filter": filter.label}) for each in passed.checks]
    checks = list(_on_the_libraries(filter, model, measurements))
    if not model.has_functions:  # what those do cannot be told
        estimates = _digest(filter.tracker.track(model, measurements, 0)) if checks else ""
        with suppress(OSError):
            write_whole(memory, _Passed(checks=checks, estimates=estimates).model_dump_json())
    return checks


def _on_the_libraries(filter: Filter, model: Model, measurements: Array | Scans) -> Iterator[CrossCheck]:
    for library in LIBRARIES:
        if not (found := filter.spec.cross_check(model, measurements, library)):
            continue
        if found.disagreement > found.tolerance:
            raise CrossCheckError(
                f"the compiled {filter.label} and the same filter on {library} disagree by {found.disagreement:.1e},"
                f" where rounding explains {found.tolerance:.1e}. No result was written. Please report this,"
                " with the scenario."
            )
        yield CrossCheck(filter=filter.label, library=library, **found._asdict())


def _digest(data: object) -> str:
    """Of an array, or of the arrays in an object."""
    parts = [data] if isinstance(data, np.ndarray) else vars(data).values()
    arrays = (each for each in parts if isinstance(each, np.ndarray))
    return digest(b"".join(repr(each.shape).encode() + each.tobytes() for each in arrays))
