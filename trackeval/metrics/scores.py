"""Everything measured about one filter."""

from typing import Literal

from trackeval.metrics.classification.summary import Classification
from trackeval.metrics.information.summary import Rate
from trackeval.metrics.values import Curve, Data, Measure

Verdict = Literal["consistent", "optimistic", "pessimistic", "cannot tell"]


class WorstRun(Data):
    run: int
    rmse: float
    share: float  # of all runs' squared error


class Consistency(Data):
    """Whether the reported covariance matches the errors: a t-test of ANEES against 1, run by run."""

    verdict: Verdict
    p: float
    low: float  # with `high`, the range of overall ANEES that the test accepts
    high: float
    steps_outside: float  # the share of steps outside their chi-square bounds; 0.05 is expected
    statement: str


class Scores(Data):
    measures: dict[str, Measure] = {}  # the rows of summary.csv
    curves: dict[str, Curve] = {}  # by step: the rows of steps.csv
    worst_runs: list[WorstRun] = []
    first_failure: str = ""  # "run 17: ZeroDivisionError: ..."
    notices: list[str] = []  # sentences for the reader: a few runs dominate, axes look swapped, ...
    tail_notice: str = ""  # the one of them that is about heavy tails
    consistency: Consistency | None = None
    classification: Classification | None = None
    rate: Rate | None = None
    seconds_per_step: float | None = None  # per run and step; never in summary.csv

    def __or__(self, other: "Scores") -> "Scores":
        """Both parts' findings in one."""
        joined = Scores(**{name: value or getattr(other, name) for name, value in self})
        joined.measures, joined.curves = self.measures | other.measures, self.curves | other.curves
        joined.notices = self.notices + other.notices
        return joined
