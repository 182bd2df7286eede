"""The error of each component, overall and along the run. In a group's RMSE, larger errors would swamp it."""

import numpy as np

from trackeval.data import Array
from trackeval.metrics import curves
from trackeval.metrics.scores import Scores
from trackeval.metrics.settings import Settings
from trackeval.metrics.sums import Sums
from trackeval.metrics.values import Layout, Measure, Part, Stored

STRETCHES = 200  # longer runs are cut into this many stretches of steps
POOLS = 10  # of the groups of runs, so that a baseline stays small


class ComponentErrors(Part):
    rmse: dict[str, Measure]
    mean_squares: Stored  # (component, stretch, pool of runs); NaN outside the window, and without estimates

    def by_metric(self, layout: Layout) -> dict[str, Measure]:
        """Named as metrics. A group that has only one component gives that its name."""
        alone = {members[0]: f"rmse.{group}" for group, members in reversed(layout.groups.items()) if len(members) == 1}
        usual = "rmse" * (len(layout.state) == 1)
        return {
            alone.get(name) or usual or f"rmse.{name}" + ".alone" * (name in layout.groups): measure
            for name, measure in self.rmse.items()
        }


def stretch_length(steps: int) -> int:
    return -(-steps // STRETCHES)


@np.errstate(all="ignore")
def component_errors(settings: Settings, sums: Sums, scores: Scores) -> ComponentErrors:
    state, window = settings.layout.state, settings.parsed_window()
    rmse = {name: sums.ratio(f"squares of {name}", "rows", "", np.sqrt) for name in state}
    for name, measure in rmse.items():
        groups = [f"rmse.{group}" for group, members in settings.layout.groups.items() if name in members]
        measure.trusted = all(scores.measures[metric].trusted for metric in ("rmse", *groups))

    steps = curves.last_steps(settings.steps) - 1
    inside = (steps >= window.steps.start + curves.stride(settings.steps) - 1) & (steps < window.steps.stop)
    stretch = steps // stretch_length(settings.steps)

    def pooled(name: str) -> Array:
        totals = np.zeros((stretch[-1] + 1, POOLS))
        if not window.peak:
            np.add.at(totals, stretch[inside], sums.by_step[name].reshape(len(steps), -1, POOLS).sum(axis=1)[inside])
        return totals[:, : sums.groups()]

    squares = np.array([pooled(f"squares of {name}") for name in state])
    return ComponentErrors(rmse=rmse, mean_squares=squares / pooled("rows"))
