"""The loop over the scans, for GNN, JPDA and GM-PHD. Each is compiled once, whatever the model."""

from collections.abc import Callable
from functools import cache

from trackeval.kernels.many.marginals import Joint
from trackeval.kernels.many.one_hypothesis import Nearest, gnn, jpda
from trackeval.kernels.many.phd import Mixture, gmphd, report_components
from trackeval.kernels.many.steps import choose, gate, next_step, predict, report
from trackeval.kernels.many.tables import Work
from trackeval.kernels.specialise import specialised


@cache
def loop(method: str) -> Callable[..., None]:
    def follow(work: Work, nearest: Nearest | None, joint: Joint | None, mixture: Mixture | None) -> None:
        """The one struct that is given tells the method."""
        while next_step(work):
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

    return specialised(follow, method, inputs=0)
