"""Follows the runs of a block with a tracker of many targets, a few at a time so that they stay in the cache."""

from collections.abc import Callable
from functools import partial

import numpy as np

from trackeval import limits
from trackeval.data import Array, Scans, Tracks
from trackeval.kernels.many import stages
from trackeval.kernels.many.loop import loop
from trackeval.kernels.many.marginals import Joint
from trackeval.kernels.many.one_hypothesis import Nearest
from trackeval.kernels.many.phd import Mixture
from trackeval.kernels.many.tables import NoRoom, Plan, Work
from trackeval.models.model import Model
from trackeval.trackers.association import layout
from trackeval.trackers.association.layout import Room
from trackeval.trackers.association.many_hypotheses import PMBM, TOMHT
from trackeval.trackers.association.reports import Reports
from trackeval.trackers.association.rules import Association
from trackeval.trackers.compiled import points_of
from trackeval.trackers.protocol import Design

# The most detections and given targets in a scan of the runs that are followed together. GM-PHD takes one run at a
# time. PMBM and the MHT call NumPy many times a step, which only a large number repays.
_TOGETHER = {"gnn": 512, "jpda": 512, "gmphd": 0, "pmbm": 2**12, "tomht": 2**12}
_FRAMES_TOGETHER = 2**16  # whose estimates wait for the last step
# The first room is generous, since memory that is never touched costs nothing.
_ROWS_EACH, _PAIRS_EACH = 8, 16  # for each of those detections and targets
_FIRST_MEMBERS, _FIRST_SUMS, _MOST_FIRST_LOG = 256, 2**15, 2**21
_GROWTH = 4


def follow_many(model: Model, design: Design, rules: Association, scans: Scans) -> tuple[Tracks, Array]:
    """The tracks, and which runs failed."""
    bounds, reports, first = scans.bounds(len(model.detectors)), Reports(model, scans), 0
    together, room = _first_room(model, rules.method, scans, int(np.diff(bounds).max()))
    with model.tabulated[0].in_use() as motions, model.tabulated[1].in_use() as sensors:
        compiled = layout.compiled_for(model, motions, sensors, points_of(design, model))
        while first < len(scans):
            work = layout.work(model, rules, scans, bounds, room)
            work.stages, work.first_run, work.runs = compiled, first, min(together, len(scans) - first)
            work.out, work.out.log = reports.out, layout.table(model, room.log + work.tracks.room)
            advance = _method(model, rules, room, work)
            try:
                while work.runs:
                    advance()
                    reports.make_room(work)
            except NoRoom as error:
                room = _more(room, *error.args)
                reports.rewind(work.first_run)
            first = work.first_run
    tracks, failed = reports.tracks(rules), reports.out.failed > 0
    return tracks.where(~failed[tracks.frames() // scans.steps]) if failed.any() else tracks, failed


def _first_room(model: Model, method: str, scans: Scans, detections: int) -> tuple[int, Room]:
    """How many runs to follow together, and their room. No scan has more than those `detections`."""
    assert model.targets
    in_a_scan = max(detections + len(model.targets.known.mean) + len(model.targets.rate), 2)
    fitting = min(_TOGETHER[method] // in_a_scan, _FRAMES_TOGETHER // scans.steps, len(scans))
    together = max(fitting, 1)
    in_all = together * in_a_scan
    log = min(in_all * scans.steps, _MOST_FIRST_LOG) if together > 1 else in_all
    return together, Room(detections, _ROWS_EACH * in_all, _PAIRS_EACH * in_all, _FIRST_MEMBERS, _FIRST_SUMS, log)


def _more(room: Room, what: str) -> Room:
    size = _GROWTH * getattr(room, what)
    if what == "pairs":
        limits.refuse_above(limits.NEAR_PAIRS, room.pairs + 1, "pairs of a track and a detection in its gate")
        size = min(size, limits.NEAR_PAIRS)
    return room._replace(**{what: size})


def _method(model: Model, rules: Association, room: Room, work: Work) -> Callable[[], None]:
    """What takes `work` on, for as long as there is a `next_step`."""
    if rules.method in ("pmbm", "tomht"):
        return (PMBM if rules.method == "pmbm" else TOMHT)(work, rules).advance
    length, follow = layout.plan_length(room), partial(loop(rules.method), work)
    if rules.method == "gnn":
        return partial(follow, Nearest(length), None, None)
    if rules.method == "jpda":
        return partial(follow, None, Joint(length, exact=rules.exact, room=room.sums, sums=room.sums), None)

    width, n = layout.width_for(model), len(model.state)
    work.stages.outline, work.stages.fit_states = stages.outlining(width, n).address, stages.fitting(width, n).address
    apart_on = [model.state.index(name) for name in model.sensors[0].needs] or [0]
    mixture = Mixture(length, most=rules.most, by_count=rules.extract == "count", kept=Plan(length))
    mixture.means = layout.points(model.angles, room, runs=1, across=apart_on[0], along=apart_on[-1])
    mixture.near = layout.pairs(0, n, 1, room, earlier=True, threshold=rules.merge)
    return partial(follow, None, None, mixture)
