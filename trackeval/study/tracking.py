"""One filter over the runs of a measurement file, whose clocks and lengths may differ."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any

from trackeval.data import Array
from trackeval.errors import InputError
from trackeval.io.measurements import Measurements, read_measurements
from trackeval.models.model import Model
from trackeval.models.scenario import Scenario
from trackeval.trackers.resolve import Filter

_ROWS = 2**17


def measurements_for(
    scenario: Scenario, source: object, notes: list[str], columns: Mapping[str, str] | None = None
) -> Measurements:
    """A file's measurements, in the units that the scenario's sensor has."""
    sensor = scenario.model().sensors[0]
    sensors = sensor.source if scenario.has_scans else None
    return read_measurements(
        source, sensor.names, scenario.dt, sensor.angles, scenario.units.values(), columns, notes, sensors
    )


def track_file(filter: Filter, measured: Measurements, source: object) -> Iterator[tuple[slice, Array, Any]]:
    """For each stretch of runs that share a clock: which they are, their times, and their estimates or tracks."""
    clocks = (times[:length].tobytes() for times, length in zip(measured.times, measured.lengths, strict=True))
    start = 0
    for _, same in groupby(clocks):
        end, steps = start + sum(1 for _ in same), int(measured.lengths[start])
        times, together = measured.times[start, :steps], max(16, _ROWS // steps)
        try:
            model: Model = filter.model.timed(times)
        except InputError as error:
            raise InputError(f"{source}: run {measured.runs[start]}: {error}") from None
        for first in range(start, end, together):
            runs = slice(first, min(first + together, end))
            yield runs, times, filter.tracker.track(model, measured.values[runs, :steps], first)
        start = end
