"""What every tracker looks like to a study."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from trackeval.kernels.reductions import Reduction
from trackeval.models.model import Model

LIBRARIES = ("filterpy", "stonesoup")
BACKENDS = ("compiled", *LIBRARIES)
RULES = ("ekf", "ukf", "ckf")


class Tracker(Protocol):
    """Turns measurements into estimates, and never sees truth. It is pickled to reach a worker."""

    def why_untold(self, model: Model) -> str:
        """Why it cannot take the sensor model at each N, as `beta` needs; empty if it can."""

    def track(self, model: Model, measurements: Any, first_run: int) -> Any:
        """Measurements are (run, step, component) at `model.times`, and NaN is a miss; or else they are `Scans`.

        It gives `Estimates` of one target, and `Tracks` of many.
        """


@dataclass(frozen=True)
class Design:
    """A multiple-model filter, whatever back end runs it."""

    reduction: Reduction  # with one mode, each gives the Kalman filter
    hypotheses: int = 16  # that MHT or RBPF keeps
    rule: str = "ekf"  # ekf, ukf or ckf
    # The scaled unscented transform; the cubature rule is (1, 0, 0).
    alpha: float = 1.0
    beta: float = 2.0
    kappa: float = 0.0


class Agreement(NamedTuple):
    """Between a compiled filter and the same filter on a library."""

    runs: int
    steps: int
    disagreement: float  # NaN where nothing could be compared, and the note says why
    tolerance: float
    note: str
