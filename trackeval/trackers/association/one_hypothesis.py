"""GNN and JPDA, which come out of each scan with one Gaussian, or one IMM, for each track."""

import numpy as np

from trackeval.kernels.assignment import assign_in_turn
from trackeval.kernels.marginals import marginals
from trackeval.trackers.association.bank import Gated, Scan
from trackeval.trackers.association.many_targets import NewTracks, WithUndetected


class GNN(WithUndetected):
    """The likeliest assignment, for the confirmed tracks first. A track's score is kept as its existence."""

    def associate(self, gated: Gated, new: NewTracks, scan: Scan) -> None:
        r, missing = self.tracks.weight, self.rules.missing(scan.detector)
        ratio = scan.detector.detection * gated.likelihood / new.density[gated.detection]
        cost, confirmed = np.log(missing / ratio), (r > self.rules.confirm)[gated.row]
        pair, owner = assign_in_turn(gated.starts, gated.detection, cost, confirmed, len(scan.z))

        evidence = r * np.concat((ratio, [missing]))[pair]
        existence = evidence / (evidence + (1 - r))
        (kept,) = (existence > self.rules.delete).nonzero()
        self.tracks = gated.branches(kept, pair[kept], existence[kept])
        if new.possible:
            self.tracks = self.tracks.joined(new.started(owner < 0))


class JPDA(WithUndetected):
    """With the existence of each track among the joint events, as in JIPDA. Where that is 1, it is plain JPDA."""

    def associate(self, gated: Gated, new: NewTracks, scan: Scan) -> None:
        r, row = self.tracks.weight, gated.row
        hidden = r * self.rules.missing(scan.detector)
        miss = (1 - r) + hidden
        ratio = (scan.detector.detection * r / miss)[row] * gated.likelihood / new.density[gated.detection]
        beta, approximate = marginals(gated.starts, row, gated.detection, ratio, len(scan.z), self.rules.exact)
        self.capped[self.tracks.run[row[approximate]]] = True

        detected = np.bincount(row, beta, len(r))
        missed = np.maximum(1 - detected, 0) * hidden / miss
        existence = detected + missed
        (kept,) = (existence > self.rules.delete).nonzero()
        self.tracks = gated.averaged(
            kept, (missed / existence)[kept], beta / existence[row], np.minimum(existence[kept], 1)
        )
        if new.possible:
            self.tracks = self.tracks.joined(new.started(1 - np.bincount(gated.detection, beta, len(scan.z))))
