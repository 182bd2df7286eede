"""Follows the runs of a block with a tracker of many targets, a few at a time so that they stay in the cache."""

from collections.abc import Callable
from functools import partial

import numpy as np

from trackeval import limits
from trackeval.data import Array, Scans, Tracks
from trackeval.kernels.many import stages
from trackeval.kernels.many.loop import follow
from trackeval.kernels.many.marginals import Joint
from trackeval.kernels.many.one_hypothesis import Nearest
from trackeval.kernels.many.phd import Mixture
from trackeval.kernels.many.tables import NoRoom, Work
from trackeval.models.model import Model
from trackeval.trackers.association import layout
from trackeval.trackers.association.layout import Room
from trackeval.trackers.association.many_hypotheses import PMBM, TOMHT
from trackeval.trackers.association.reports import Reports
from trackeval.trackers.association.rules import Association
from trackeval.trackers.compiled import points_of
from trackeval.trackers.protocol import Design

_DETECTIONS_TOGETHER = 256  # in one scan of the runs that are followed together
_FRAMES_TOGETHER = 2**16  # whose estimates wait for the last step


def follow_many(model: Model, design: Design, rules: Association, scans: Scans) -> tuple[Tracks, Array]:
    """The tracks, and which runs failed."""
    assert model.targets
    bounds, reports, first = scans.bounds(len(model.detectors)), Reports(model, scans), 0
    sizes, together = np.diff(bounds), len(scans)  # all, where each step takes many calls of NumPy
    if rules.method == "gmphd":
        together = 1
    elif rules.method in ("gnn", "jpda"):
        together = max(
            1, min(together, int(_DETECTIONS_TOGETHER / max(sizes.mean(), 16)), _FRAMES_TOGETHER // scans.steps)
        )
    room = _first_room(together * sizes.max(), together * (len(model.targets.known.mean) + len(model.targets.rate)))

    with model.tabulated[0].in_use() as motions, model.tabulated[1].in_use() as sensors:
        compiled = layout.compiled_for(model, motions, sensors, points_of(design, model))
        while first < len(scans):
            work = layout.work(model, rules, scans, bounds, room, compiled, reports.out)
            advance = _method(model, rules, room, work)
            try:
                for first in range(first, len(scans), together):  # noqa: B020
                    work.first_run, work.runs = first, min(together, len(scans) - first)
                    _follow_together(work, advance, reports)
                break
            except NoRoom as error:
                room = _more(room, *error.args)
    tracks, failed = reports.tracks(rules), reports.out.failed[: len(scans)] > 0
    return tracks.where(~failed[tracks.frames() // scans.steps]) if failed.any() else tracks, failed


def _follow_together(work: Work, advance: Callable[[], None], reports: Reports) -> None:
    work.step = work.labels = work.tracks.size = work.undetected.size = 0
    reports.begin(work)
    advance()
    while work.step < work.steps:
        reports.make_room(work)
        advance()
    reports.write(work)


def _first_room(detections: int, known_and_born: int) -> Room:
    rows = layout.whole_lanes(4 * (detections + known_and_born))
    return Room(rows, 2 * rows, 64, 2**15)


def _more(room: Room, what: str) -> Room:
    if what == "pairs":
        limits.refuse_above(limits.NEAR_PAIRS, room.pairs, "pairs of a track and a detection in its gate")
    return room._replace(**{what: 4 * getattr(room, what)})


def _method(model: Model, rules: Association, room: Room, work: Work) -> Callable[[], None]:
    """What takes `work` through as many steps as the log has room for."""
    length, n = room.rows + room.pairs, len(model.state)
    if rules.method == "gnn":
        return partial(follow, work, Nearest(length), None, None)
    if rules.method == "jpda":
        return partial(
            follow, work, None, Joint(length, exact=rules.exact, room=room.sums, sums=np.empty(room.sums)), None
        )
    if rules.method != "gmphd":
        return {"pmbm": PMBM, "tomht": TOMHT}[rules.method](work, rules).advance

    work.stages.outline, work.stages.fit_states = stages.outlining(n).address, stages.fitting(n).address
    apart_on = [model.state.index(name) for name in model.sensors[0].needs] or [0]
    means = layout.points(model.angles, room.rows, across=apart_on[0], along=apart_on[-1])
    near = layout.pairs(0, n, 1, room)
    near.threshold = rules.merge
    mixture = Mixture(length, most=rules.most, by_count=rules.extract == "count", means=means, near=near)
    return partial(follow, work, None, None, mixture)
