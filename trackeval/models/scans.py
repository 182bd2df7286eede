"""Scans: the targets' detections among Poisson clutter, in an order that says nothing of their origin."""

import numpy as np

from trackeval.data import Array, Scans, Tracks, offsets_of
from trackeval.errors import InputError
from trackeval.models.formulas.parsing import wrap
from trackeval.models.model import Model
from trackeval.models.roots import square_root
from trackeval.models.streams import Streams, outside_domain, student


def detect(model: Model, targets: Tracks, streams: Streams, observations: int) -> Scans:
    """What the sensors make of many targets, before clutter. Each detection is the mean of `observations`."""
    frame, m = targets.frames(), len(model.measured)
    white, seen = [], []
    for generator, rows in zip(streams.each("detections"), np.diff(targets.offsets[:: targets.steps]), strict=True):
        seen.append(generator.random((rows, len(model.detectors))))
        sizes = zip(model.sensor_tails, np.bincount(model.sensors[0].source), strict=True)
        white.append(np.hstack([student(generator, tails, rows, size) for tails, size in sizes]))
    z, noise = np.empty((len(frame), m)), np.concat(white) * observations**-0.5
    mode = 0 * frame if targets.mode_probabilities is None else targets.mode_probabilities.argmax(axis=1)
    for j, sensor in enumerate(model.sensors):
        step = frame[mode == j] % targets.steps
        roots = np.broadcast_to(square_root(sensor.noise(model.clock)), (targets.steps, m, m))[step]
        exact = sensor(targets.mean[mode == j, None], model.clock.take(step[:, None]))[:, 0]
        z[mode == j] = exact + np.einsum("rij,rj->ri", roots, noise[mode == j])
    if not np.isfinite(z).all():
        row = np.isfinite(z).all(axis=1).argmin()
        cause = model.sensors[mode[row]].fault(targets.mean[row], model.clock.take(frame[row] % targets.steps))
        raise InputError(outside_domain(streams, frame[row] // targets.steps, "measured", cause))
    missed = np.concat(seen) >= [each.detection for each in model.detectors]
    z[missed[:, model.sensors[0].source]] = np.nan
    return Scans.of_rows(targets.runs, targets.steps, frame, z, model.sensors[0].source)


def with_clutter(model: Model, detected: Scans, streams: Streams) -> Scans:
    """A scan is filled with clutter. Each detection then takes the place of a random earlier one, which moves up."""
    sensors, m = len(model.detectors), len(model.measured)
    low, width = np.full((2, sensors, m), np.nan)
    for index, (own, _, clutter) in enumerate(model.detectors):
        if clutter:
            low[index, own], width[index, own] = np.array(clutter.region)[:, 0], np.ptp(clutter.region, axis=1)
    rates = [each.rate for each in model.detectors]
    scan = detected.frames() * sensors + detected.sensor
    true = np.bincount(scan, minlength=len(detected) * detected.steps * sensors)
    false, uniform, turns = [], [], []
    for generator, real in zip(streams.each("clutter"), true.reshape(len(detected), -1).sum(axis=1), strict=True):
        false.append(count := generator.poisson(rates, (detected.steps, sensors)).ravel())
        uniform.append(generator.random((count.sum() + real, m)))
        turns.append(generator.random(real))
    clutter_count, turn, z = np.concat(false), np.concat(turns), np.concat(uniform)
    starts = offsets_of(clutter_count + true)
    sensor = np.repeat(np.tile(np.arange(sensors, dtype=np.int8), len(true) // sensors), clutter_count + true)
    for a, source in enumerate(model.sensors[0].source):
        z[:, a] = z[:, a] * width[source, a] + low[source, a]
        z[sensor != source, a] = np.nan

    rank = np.arange(len(scan)) - (np.cumsum(true) - true)[scan]
    for rows in _grouped(rank):
        first, filled = starts[scan[rows]], clutter_count[scan[rows]] + rank[rows]
        place = first + (turn[rows] * (filled + 1)).astype(int)
        z[first + filled] = z[place]
        z[place] = detected.z[rows]
    for angle in np.flatnonzero(model.sensors[0].angles):
        z[:, angle] = wrap(z[:, angle])
    z.flags.writeable = False
    return Scans(detected.steps, starts[::sensors].copy(), z, sensor)


def _grouped(rank: Array) -> list[Array]:
    return np.split(np.argsort(rank, kind="stable"), np.cumsum(np.bincount(rank))[:-1])
