"""The loop over the scans, for GNN, JPDA and GM-PHD. Each is compiled once, whatever the model."""

from trackeval.kernels.many.marginals import Joint
from trackeval.kernels.many.one_hypothesis import Nearest, gnn, jpda
from trackeval.kernels.many.phd import Mixture, gmphd, report_components
from trackeval.kernels.many.steps import choose, gate, log_has_room, predict, report
from trackeval.kernels.many.tables import Work
from trackeval.kernels.specialise import general


@general
def follow(work: Work, nearest: Nearest | None, joint: Joint | None, mixture: Mixture | None) -> None:
    """To the last step, or until the log may be too full for another. The one struct that is given tells the method."""
    while work.step < work.steps and log_has_room(work):
        predict(work, work.undetected if mixture is None else work.tracks)
        for sensor in range(work.sensors):
            work.sensor = sensor
            gate(work)
            if nearest is not None:
                gnn(work, nearest)
            if joint is not None:
                jpda(work, joint)
            if mixture is not None:
                gmphd(work, mixture)
        if mixture is not None:
            report_components(work, mixture)
        else:
            choose(work.plan, work.tracks.weight, work.tracks.size, work.confirm)
            report(work)
