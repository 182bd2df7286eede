"""Tracks are found step by step for several runs together, and are wanted run by run."""

import numpy as np

from trackeval.data import Scans, Tracks, offsets_of
from trackeval.kernels.arrays import aligned
from trackeval.kernels.many.tables import Output, Work
from trackeval.models.model import Model
from trackeval.trackers.association.rules import Association

_MARGIN = 1.2  # the frames to come are given room for this many times the estimates of those so far
_MOST_AHEAD = 2**20  # rows, or as many as there are, since the first frames may be unlike the rest


class Reports:
    def __init__(self, model: Model, scans: Scans) -> None:
        n, self._model, self._runs, self._steps = len(model.state), model, len(scans), scans.steps
        self._shapes = {"id": (), "mean": (n,), "covariance": (n, n), "weight": (), "probability": (len(model.modes),)}
        by_frame = {name: np.zeros(self._runs * self._steps, int) for name in ("counts", "capped")}
        blank = {name: np.empty((0, *shape)) for name, shape in self._shapes.items()}
        by_run = {name: np.zeros(self._runs, int) for name in ("failed", "next_id")}
        self.out = Output(self._runs, **by_run, **by_frame, **blank)

    def rewind(self, run: int) -> None:
        """Forgets all from that run on."""
        out, first = self.out, run * self._steps
        out.size = out.counts[:first].sum()
        out.counts[first:] = out.capped[first:] = out.next_id[:] = out.steps = out.labels = 0

    def make_room(self, work: Work) -> None:
        """For whatever stopped `next_step`."""
        out, needed = self.out, self.out.size + self.out.log.size
        if work.labels > out.labels:
            out.id_of = np.append(out.id_of[: out.labels], np.full(2 * work.labels - out.labels, -1))
            out.labels = len(out.id_of)
        if needed > out.room and (work.step == work.steps or work.runs == 1):
            done = (work.first_run + work.runs * work.step / self._steps) / self._runs
            out.room = needed + min(int(_MARGIN * needed * (1 / done - 1)), max(needed, _MOST_AHEAD))
            for name, shape in self._shapes.items():
                new = np.empty(out.room, int) if name == "id" else aligned(out.room, *shape)
                new[: out.size] = getattr(out, name)[: out.size]
                setattr(out, name, new)

    def tracks(self, rules: Association) -> Tracks:
        out, model = self.out, self._model
        identity, mean, covariance, weight, probability = (getattr(out, name)[: out.size] for name in self._shapes)
        if len(model.modes) == 1:
            probability.fill(1)
        return Tracks(
            self._steps, offsets_of(out.counts), mean, identity, covariance, existence=rules.existence(weight),
            mode_probabilities=probability, state=model.state, modes=model.modes, capped=out.capped > 0, cap=rules.cap,
        )  # fmt: skip
