"""Every set measure's tallies, for one tracker on one block of runs."""

from dataclasses import dataclass

import numpy as np

from trackeval.data import Array, Block, Tracks
from trackeval.errors import InputError
from trackeval.metrics import curves
from trackeval.metrics.sets import clear, details, gospa, identity, matched
from trackeval.metrics.sets.scene import Scene, Tallies, TooManyPairsError
from trackeval.metrics.sets.settings import CUTOFF_FACTORS, EXISTS, SetSettings
from trackeval.metrics.sets.trajectory import trajectory_gospa
from trackeval.metrics.settings import Settings

BY_STEP = ("frames", "targets", "tracks", "gospa", "gospa.localisation", "gospa.missed", "gospa.false", "ospa")


@dataclass(frozen=True)
class SeenSets:
    first_run: int
    by_unit: dict[str, Array]  # (unit, ...): a unit is a run or, in one recording, a block of time
    unit: Array  # (frame,)
    by_step: dict[str, Array]  # (run, step)
    errors: matched.Errors | None
    worst: list[details.WorstTarget]
    drawn: details.DrawnRun | None
    failures: dict[int, str]


def observe(settings: Settings, block: Block, tracks: Tracks) -> SeenSets:
    sets, targets = settings.sets, block.targets
    assert sets and targets
    counted = _counted(settings, block)
    if tracks.existence is not None:
        tracks = tracks.where(~(tracks.existence < EXISTS))
    if not counted.all():
        targets, tracks = (each.where(counted.ravel()[each.frames()]) for each in (targets, tracks))
    scene, c, p = Scene(targets, tracks, settings.layout.position(), settings.layout.angles), sets.cutoff, sets.order

    pairs, chosen = gospa.assigned(scene, c, p)
    found, errors = matched.on_matched(settings.layout, pairs, chosen)
    found |= gospa.gospa_and_ospa(pairs, chosen, scene, c, p) | clear.picture(scene, sets.match)
    found |= {"frames": counted.ravel(), "targets": scene.targets.count, "tracks": scene.tracks.count}
    found["count_error"] = np.abs(scene.tracks.count - scene.targets.count)
    found["by_cutoff"] = np.column_stack([_gospa_at(scene, factor * c, p) for factor in CUTOFF_FACTORS])
    # Counts per run are divided by this, which adds up to 1 in each run.
    found["per_run"] = (counted / np.maximum(counted.sum(axis=1, keepdims=True), 1)).ravel()

    worst, timeline = [], None
    if targets.id is not None and tracks.id is not None:
        held = clear.holding(scene, sets.match)
        found |= _with_identities(scene, sets, held)
        cost = np.full(len(targets.mean), c**p / 2)
        cost[pairs.target_row[chosen]] = pairs.distance[chosen] ** p
        cost = np.bincount(scene.targets.object, cost + sets.switch_cost**p * held.switched)
        worst = details.worst_targets(scene, held, cost, block.first_run)
        timeline = None if block.first_run else details.timeline(scene, held, cost, block.times)
    drawn = None
    if not block.first_run:
        true, given = (details.paths(side, block.times) for side in (scene.targets, scene.tracks))
        times = block.times[curves.last_steps(scene.steps) - 1]
        drawn = details.DrawnRun(axes=scene.axes[:2], times=times, targets=true, tracks=given, timeline=timeline)

    unit, units = np.repeat(np.arange(scene.runs), scene.steps), scene.runs
    if sets.block_edges:
        unit, units = np.searchsorted(sets.block_edges, block.times), len(sets.block_edges) + 1
    by_unit = {name: add_up(values, unit, units) for name, values in found.items()}
    by_step = {name: found[name].reshape(counted.shape) for name in BY_STEP}
    return SeenSets(block.first_run, by_unit, unit, by_step, errors, worst, drawn, tracks.failures)


def add_up(values: Array, into: Array, length: int) -> Array:
    """Sums along the first axis."""
    if values.ndim > 1:
        return np.column_stack([np.bincount(into, column, length) for column in values.T])
    return np.bincount(into, values, length)


def _counted(settings: Settings, block: Block) -> Array:
    """(run, step)"""
    window = settings.parsed_window()
    if window.peak or window.modes is not None:
        raise InputError(f"window '{settings.window}': with many targets, write all, after:K or steps:A-B.")
    counted = window.inside(block).T
    return counted if block.lengths is None else counted & (np.arange(counted.shape[1]) < block.lengths[:, None])


def _gospa_at(scene: Scene, c: float, p: float) -> Array:
    try:
        return gospa.gospa_and_ospa(*gospa.assigned(scene, c, p), scene, c, p)["gospa"]
    except TooManyPairsError:
        return np.full(len(scene.targets.count), np.nan)


def _with_identities(scene: Scene, sets: SetSettings, held: clear.Holding) -> Tallies:
    found = trajectory_gospa(scene, sets.cutoff, sets.order, sets.switch_cost)
    found |= gospa.ospa2(scene, sets.cutoff, sets.order) | clear.clear_mot(scene, held)
    found |= identity.idf1(scene, sets.match) | identity.hota(scene, sets.match) | identity.information(scene, held)
    return found | {"lives": scene.targets.by_frame(slice(None), scene.targets.life[scene.targets.object])}
