"""Lays out the memory that the compiled trackers of many targets work on."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numba import typeof

from trackeval.data import Array, Scans, offsets_of
from trackeval.kernels.equations import Equations
from trackeval.kernels.lanes import WIDTH
from trackeval.kernels.many import stages
from trackeval.kernels.many.search import STRIDE
from trackeval.kernels.many.tables import Pairs, Plan, Points, Scratch, Stages, Table, Work
from trackeval.kernels.projection import record_sizes
from trackeval.kernels.sigma import SigmaPoints
from trackeval.kernels.structs import PARKED
from trackeval.models.model import Model
from trackeval.trackers.association.rules import LEAST, Association, clutter_density


class Room(NamedTuple):
    """What there is room for, in the runs that are followed together. `NoRoom` asks for more of any but the first."""

    detections: int  # in one scan of one run
    rows: int  # in a table. At least the detections in one scan of all those runs, and six for each run
    pairs: int
    members: int  # merged into one
    sums: int  # of JPDA's events
    log: int  # estimates that wait to be written


def width_for(model: Model) -> int:
    """The lanes of the kernels that hold Gaussians. Half fit the registers; Python functions are called with all."""
    return WIDTH if model.has_functions else WIDTH // 2


def compiled_for(model: Model, motions: Equations, sensors: Equations, points: SigmaPoints | None) -> Stages:
    kinds, parked = [(typeof(each), typeof(points)) for each in (motions, sensors)], np.empty((2, PARKED))
    for each, kind, room in zip((motions, sensors), kinds, parked, strict=True):
        stages.parking(kind)((each, points), room)
    addresses = _addresses(width_for(model), len(model.state), len(model.measured), *kinds)
    return Stages(motions=parked[0], sensors=parked[1], **addresses)


@cache
def _addresses(width: int, n: int, m: int, motions: stages.Kinds, sensors: stages.Kinds) -> dict[str, int]:
    return {
        "predict": stages.predicting(width, n, motions).address,
        "load": stages.loading(WIDTH, m).address,
        "project": stages.projecting(width, n, m, sensors).address,
        "fit": stages.fitting(width, m).address,
        "update": stages.updating(width, n, m).address,
        "merge": stages.merging(width, n).address,
        "take": stages.taking(width, n).address,
        "write": stages.writing(width, n).address,
    }


def _whole_lanes(rows: int) -> int:
    return int(rows // WIDTH + 1) * WIDTH


def table(model: Model, rows: int) -> Table:
    n, room = len(model.state), _whole_lanes(rows)
    places = len(model.modes) * room + WIDTH
    return Table(room, room=room, probability=places, gaussians=places * (n + n * (n + 1) // 2))


def points(angles: Array, room: Room, **given: int) -> Points:
    most = _whole_lanes(room.rows) + WIDTH
    return Points(most + STRIDE, room=most, z=len(angles) * most, cell_starts=2 * most, angles=angles, **given)


def pairs(n: int, m: int, modes: int, room: Room, **given: float) -> Pairs:
    (gate, correction), rows, most = record_sizes(n, m), _whole_lanes(room.rows), room.pairs + WIDTH
    sizes = {
        "gates": (modes * rows + WIDTH) * gate,
        "corrections": (modes * rows + WIDTH) * correction,
        "innovations": modes * m * most,
        "shares": modes * most,
    }
    return Pairs(max(rows, most), room=room.pairs, stride=most, modes=modes, plane=rows, **sizes, **given)


def _scratch(n: int, m: int, modes: int, room: Room) -> Scratch:
    members, hits = max(room.members, modes) * WIDTH, max(room.detections, 1) * WIDTH
    sizes = {"weight": members, "share": members, "mean": members * n, "covariance": members * n * n}
    return Scratch(room=room.members, hit=hits, nu=hits * m, **sizes)


def _given(model: Model) -> tuple[Table, Array]:
    """The known targets, the first step's births and the others'; and where each kind begins."""
    targets, modes, lower = model.targets, len(model.modes), np.tri(len(model.state), dtype=bool)
    assert targets
    kinds = [(targets.known, np.ones(len(targets.known.mean)))] + [(targets.births, targets.rate_at(k)) for k in (0, 1)]
    rows = [np.column_stack([weight, each.mean, each.covariance[:, lower]])[weight > 0] for each, weight in kinds]
    starts = offsets_of(np.array([len(each) for each in rows]))

    found = table(model, starts[-1])
    padded = np.resize(np.concat(rows), (found.room, rows[0].shape[1]))
    records = padded[:, 1:].reshape(-1, width_for(model), padded.shape[1] - 1).mT.ravel()
    found.weight[: found.room] = padded[:, 0]
    found.gaussians[: modes * len(records)] = np.tile(records, modes)
    found.probability[: modes * found.room] = model.prior_modes.repeat(found.room)
    return found, starts


def plan_length(room: Room) -> int:
    """A row may be missed, and may be the source of each of its pairs."""
    return _whole_lanes(room.rows) + room.pairs


def work(model: Model, rules: Association, scans: Scans, bounds: Array, room: Room) -> Work:
    assert model.targets
    n, m, modes, detectors = len(model.state), len(model.measured), len(model.modes), model.detectors
    found = Work(room.rows, modes=modes, angles=model.angles, transition=model.transition)
    found.survival, (found.given, found.kinds) = model.targets.survival, _given(model)
    found.confirm, found.delete, found.least = rules.confirm, rules.delete, LEAST

    found.all_runs, found.steps, found.sensors = len(scans), scans.steps, len(detectors)
    found.bounds, found.detections, found.z = bounds, len(scans.z), scans.z
    found.measured = np.array([0, *(each.rows.stop for each in detectors)])
    found.threshold = np.array([rules.threshold(each.rows.stop - each.rows.start) for each in detectors])
    found.detection = np.array([each.detection for each in detectors])
    found.missing = np.array([rules.missing(each) for each in detectors])
    found.clutter = np.array([clutter_density(each) for each in detectors])

    found.tracks, found.undetected, found.spare, found.started = (table(model, room.rows) for _ in range(4))
    found.gated, found.unseen = pairs(n, m, modes, room), pairs(n, m, modes, room)
    found.scan, found.plan = points(model.sensors[0].angles, room), Plan(plan_length(room))
    found.scratch = _scratch(n, m, modes, room)
    return found
