"""How many runs make an interval as narrow as asked."""

import math
from dataclasses import dataclass

from trackeval.errors import InputError, suggest
from trackeval.metrics.scores import Scores
from trackeval.metrics.values import half_width


@dataclass(frozen=True)
class Precision:
    """The largest half-width allowed for a metric's 95% interval, for every filter."""

    metric: str
    half_width: float
    relative: bool  # as a share of the value

    @classmethod
    def parse(cls, text: str) -> "Precision":
        metric, _, amount = (part.strip() for part in text.rpartition("="))
        try:
            size = float(amount.removesuffix("%"))
        except ValueError:
            size = math.nan
        if not metric or not 0 < size < math.inf:
            raise InputError(f"precision '{text}': write a metric and a size, as in rmse=1% or mi=0.02.")
        return cls(metric, size / 100 if amount.endswith("%") else size, amount.endswith("%"))

    def runs_needed(self, filters: dict[str, Scores], runs: int) -> int:
        """The runs needed in all, judged from the `runs` so far. At most `runs` once the precision is reached."""
        measures = [scores.measures[self.metric] for scores in filters.values() if self.metric in scores.measures]
        if not measures:
            known = (name for scores in filters.values() for name in scores.measures)
            raise InputError(f"precision: unknown metric '{self.metric}'. {suggest(self.metric, known)}")
        if self.metric in ("log_likelihood", "aic", "bic", "failed_runs") and not self.relative:
            raise InputError(f"precision: {self.metric} is a sum over runs, so give its precision in percent.")
        defined = [measure for measure in measures if len(measure.left_out)]
        if not defined:
            raise InputError(f"precision: {self.metric} has no interval here ({measures[0].note}).")
        needed = 0.0
        for measure in defined:
            half = float(half_width(measure.left_out))
            allowed = self.half_width * (abs(measure.value) if self.relative else 1)
            if half and not allowed:
                raise InputError(f"precision: {self.metric} is zero, so give its precision without '%'.")
            needed = max(needed, runs * min(half / allowed, 1e9) ** 2 if half else 0)
        return math.ceil(needed)
