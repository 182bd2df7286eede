"""Lays out the memory that the compiled trackers of many targets work on."""

from typing import Any, NamedTuple

import numpy as np
from numba import typeof

from trackeval.data import Array, Scans, offsets_of
from trackeval.kernels.arrays import aligned
from trackeval.kernels.equations import Equations
from trackeval.kernels.lanes import WIDTH
from trackeval.kernels.many import stages
from trackeval.kernels.many.tables import Output, Pairs, Plan, Points, Scratch, Stages, Table, Work
from trackeval.kernels.projection import record_sizes
from trackeval.kernels.sigma import SigmaPoints
from trackeval.models.model import Model
from trackeval.trackers.association.rules import LEAST, Association

_READ_PAST = 128  # points, by the search


class Room(NamedTuple):
    """What `NoRoom` may ask for more of."""

    rows: int  # in a table; a multiple of WIDTH, as is the next
    pairs: int
    members: int  # merged into one
    sums: int  # of JPDA's events


def compiled_for(model: Model, motions: Equations, sensors: Equations, points: SigmaPoints | None) -> Stages:
    n, m, given = len(model.state), len(model.measured), ((motions, points), (sensors, points))
    kinds, parked = [typeof(each) for each in given], np.empty((2, WIDTH**2))
    for each, kind, room in zip(given, kinds, parked, strict=True):
        stages.parking(kind)(each, room)
    found: dict[str, Any] = {
        "predict": stages.predicting(n, kinds[0]),
        "load": stages.loading(m),
        "project": stages.projecting(n, m, kinds[1]),
        "fit": stages.fitting(m),
        "update": stages.updating(n, m),
        "merge": stages.merging(n),
        "take": stages.taking(n),
        "write": stages.writing(n),
    }
    return Stages(motions=parked[0], sensors=parked[1], **{name: each.address for name, each in found.items()})


def table(model: Model, room: int) -> Table:
    n, rows = len(model.state), len(model.modes) * room + 2 * WIDTH
    return Table(room, room=room, probability=aligned(rows), gaussians=aligned(rows * (n + n * (n + 1) // 2)))


def points(angles: Array, room: int, **given: int) -> Points:
    room += _READ_PAST
    return Points(room, room=room, z=aligned(len(angles) * room), angles=angles, **given)


def pairs(n: int, m: int, modes: int, room: Room) -> Pairs:
    (gate, correction), rows, most = record_sizes(n, m), room.rows + WIDTH, room.pairs + WIDTH
    return Pairs(
        max(rows, most), room=room.pairs, modes=modes, plane=rows,
        gates=aligned((modes + 1) * rows * gate), corrections=aligned(modes * rows * correction),
        innovations=aligned(modes * m * most), shares=aligned(modes * most),
    )  # fmt: skip


def _given(model: Model) -> tuple[Table, Array]:
    """The known targets, the first step's births and the others'; and where each kind begins."""
    targets = model.targets
    assert targets
    kinds = (targets.known, np.ones(len(targets.known.mean))), *((targets.births, targets.rate_at(k)) for k in (0, 1))
    i, j = np.tril_indices(len(model.state))
    rows = [np.column_stack([weight, each.mean, each.covariance[:, i, j]])[weight > 0] for each, weight in kinds]
    starts = offsets_of(np.array([len(each) for each in rows]))
    found, modes = table(model, whole_lanes(starts[-1])), len(model.modes)
    padded = np.resize(np.concat(rows), (found.room, rows[0].shape[1]))
    records = np.tile(padded[:, 1:].reshape(-1, WIDTH, padded.shape[1] - 1).mT.ravel(), modes)
    found.weight[: found.room], found.gaussians[: len(records)] = padded[:, 0], records
    found.probability[: modes * found.room] = model.prior_modes.repeat(found.room)
    return found, starts


def whole_lanes(rows: int) -> int:
    return int(rows // WIDTH + 1) * WIDTH


def work(
    model: Model, rules: Association, scans: Scans, bounds: Array, room: Room, compiled: Stages, out: Output
) -> Work:
    """No scan of the runs that are followed together may have more detections than `room.rows`."""
    assert model.targets
    n, m, modes, each = len(model.state), len(model.measured), len(model.modes), model.detectors
    given, kinds = _given(model)
    members, hits = max(room.members, modes), int(np.diff(bounds).max(initial=0)) + 1
    sizes = {"weight": 1, "share": 1, "mean": n, "covariance": n * n}
    lanes: dict[str, Any] = {name: aligned(members, size, WIDTH) for name, size in sizes.items()}
    by_sensor = {
        "measured": [0, *(one.rows.stop for one in each)],
        "threshold": [rules.threshold(one.rows.stop - one.rows.start) for one in each],
        "detection": [one.detection for one in each],
        "missing": [rules.missing(one) for one in each],
        "clutter": [one.density for one in each],
    }
    tables = {name: table(model, room.rows) for name in ("tracks", "undetected", "spare", "started")}
    return Work(
        room.rows + _READ_PAST, stages=compiled, modes=modes, angles=model.angles, transition=model.transition,
        survival=model.targets.survival, given=given, kinds=kinds, confirm=rules.confirm, delete=rules.delete,
        least=LEAST, steps=scans.steps, sensors=len(each), **by_sensor, bounds=bounds, detections=len(scans.z),
        z=scans.z, **tables, scan=points(model.sensors[0].angles, room.rows), gated=pairs(n, m, modes, room),
        unseen=pairs(n, m, modes, room), plan=Plan(2 * room.rows + room.pairs), out=out,
        scratch=Scratch(room=members, hit=aligned(hits, WIDTH), nu=aligned(hits, m, WIDTH), **lanes),
    )  # fmt: skip
