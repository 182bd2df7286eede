"""Tracks are found step by step for several runs together, and are wanted run by run."""

import numpy as np

from trackeval.data import Scans, Tracks, offsets_of
from trackeval.kernels.many.steps import write
from trackeval.kernels.many.tables import Output, Work
from trackeval.models.model import Model
from trackeval.trackers.association.layout import table, whole_lanes
from trackeval.trackers.association.rules import Association

_LEAST_LOG = 8_192  # rows


class Reports:
    def __init__(self, model: Model, scans: Scans) -> None:
        n, self._model, self._runs, self._steps = len(model.state), model, len(scans), scans.steps
        self._shapes = {"id": (), "mean": (n,), "covariance": (n, n), "weight": (), "probability": (len(model.modes),)}
        by_frame = {name: np.zeros(self._runs * self._steps, int) for name in ("counts", "capped")}
        blank = {name: np.empty((0, *shape)) for name, shape in self._shapes.items()}
        self.out = Output(self._runs, log=table(model, _LEAST_LOG), **by_frame, **blank)

    def begin(self, work: Work) -> None:
        """Forgets all from the first run of `work` on, which may have been tried before."""
        out, frames = self.out, slice(work.first_run * self._steps, (work.first_run + work.runs) * self._steps)
        out.size -= out.counts[frames].sum() - out.log.size
        out.counts[frames] = out.capped[frames] = out.next_id[: work.runs] = out.log.size = out.steps = 0
        out.id_of = np.empty(0, int)

    def make_room(self, work: Work) -> None:
        """For the estimates of one more step. Those of a single run need not wait."""
        if work.runs == 1:
            self.write(work)
        if (needed := self.out.log.size + work.tracks.room) > (log := self.out.log).room:
            larger, modes = table(self._model, whole_lanes(2 * needed)), work.modes
            for name in ("run", "label", "weight"):
                getattr(larger, name)[: log.size] = getattr(log, name)[: log.size]
            n = len(self._model.state)
            for name, width in (("probability", 1), ("gaussians", n + n * (n + 1) // 2)):
                old, new = (getattr(t, name)[: modes * t.room * width].reshape(modes, -1) for t in (log, larger))
                new[:, : old.shape[1]] = old
            larger.size, self.out.log = log.size, larger

    def write(self, work: Work) -> None:
        out = self.out
        if (needed := out.size + out.log.size) > len(out.id):
            done = (work.first_run + work.runs * work.step / self._steps) / self._runs
            room = int(needed * (1 + 1.1 * (1 / done - 1)))  # the rest will be much the same
            for name, shape in self._shapes.items():
                old = getattr(out, name)
                (new := np.empty((max(room, min(len(old) * 3 // 2, 2 * room)), *shape), old.dtype))[: out.size] = old[
                    : out.size
                ]
                setattr(out, name, new)
        if work.labels > len(out.id_of):
            out.id_of = np.append(out.id_of, np.full(2 * work.labels - len(out.id_of), -1))
        write(work)

    def tracks(self, rules: Association) -> Tracks:
        out, model = self.out, self._model
        identity, mean, covariance, weight, probability = (getattr(out, name)[: out.size] for name in self._shapes)
        return Tracks(
            self._steps, offsets_of(out.counts), mean, identity, covariance, existence=rules.existence(weight),
            mode_probabilities=probability, state=model.state, modes=model.modes, capped=out.capped > 0, cap=rules.cap,
        )  # fmt: skip
