"""References: errors to hold the filters against, such as a lower bound or the raw measurement's."""

import math
from typing import Any, ClassVar

from trackeval.metrics.values import Curve, Data, Measure


class Reference(Data):
    """Its measures have the filters' names: `rmse`, `rmse.GROUP`. With none, `note` says why."""

    metric: ClassVar[str] = "rmse"

    name: str  # in references.csv
    title: str  # as it stands inside a sentence
    bound: bool = False  # a lower bound on the error
    measures: dict[str, Measure] = {}
    curves: dict[str, Curve] = {}
    note: str = ""

    def value(self, metric: str) -> float:
        return self.measures[metric].value if metric in self.measures else math.nan


OPTIMUM = Reference(name="optimum", title="optimum")
KNOWN_MODE = Reference(name="known-mode", title="known-mode bound", bound=True)
PCRLB = Reference(name="pcrlb", title="Cramér-Rao bound", bound=True)
MEASUREMENT = Reference(name="measurement", title="raw measurement")
_LINEARISED = Reference(
    name="linearised",
    title="linearised covariance",
    note="The linearised covariance is that of a Kalman filter linearised along each run's truth, and is no bound. "
    "Run the study again for the Cramér-Rao bound.",
)


def from_format_1(content: dict[str, Any]) -> list[dict[str, Any]]:
    """Takes its two fields out of a stored record. What it called the bound of a nonlinear model was none."""
    references = []
    for field, kind in (("bound", KNOWN_MODE), ("raw_measurement", MEASUREMENT)):
        if isinstance(old := content.pop(field, None), dict) and isinstance(values := old.pop("values", {}), dict):
            old["measures"] = {metric: {"value": value} for metric, value in values.items()}
            named = _LINEARISED if "linearised" in str(old.get("note")) else kind
            references.append(old | named.model_dump(exclude_defaults=True))
    return references
