"""Everything measured about one filter."""

from typing import Literal, TypeVar

from trackeval.metrics.information.summary import Grid, GridSweep
from trackeval.metrics.values import Additive, AnyPart, Curve, Data, Measure, Part

Detail = TypeVar("Detail", bound=Part)
Verdict = Literal["consistent", "optimistic", "pessimistic", "wrong shape", "cannot tell"]


class WorstRun(Data):
    run: int | str
    rmse: float
    share: float  # of all runs' squared error


class Consistency(Part):
    """Whether the reported covariance matches the errors, for practical purposes."""

    verdict: Verdict
    p: float  # of a t-test of ANEES against 1, run by run
    low: float  # with `high`, the range of ANEES that is credible
    high: float
    steps_outside: float  # the share of steps outside their chi-square bounds; 0.05 is expected
    statement: str


class Scores(Additive):
    measures: dict[str, Measure] = {}  # the rows of summary.csv
    curves: dict[str, Curve] = {}  # by step: the rows of steps.csv
    worst_runs: list[WorstRun] = []
    first_failure: str = ""  # "run 17: ZeroDivisionError: ..."
    notices: list[str] = []  # sentences for the reader: a few runs dominate, axes look swapped, ...
    tail_notice: str = ""  # about heavy tails; also among the notices, once a few runs dominate a mean
    looks_ahead: bool = False  # a smoother: its estimates use later measurements
    details: list[AnyPart] = []  # what a kind of measure keeps beside its numbers, such as a confusion matrix
    seconds_per_step: float | None = None  # per run and step; never in summary.csv

    def detail(self, kind: type[Detail]) -> Detail | None:
        return next((each for each in self.details if isinstance(each, kind)), None)

    @property
    def consistency(self) -> Consistency | None:
        return self.detail(Consistency)


class Optimal(Data):
    """The optimal filter's own errors, and the evidence on whether it is that."""

    measures: dict[str, Measure]
    curves: dict[str, Curve]
    disagreement: float  # of its two approximations, as a share of the posterior variance
    beaten_by: list[str]


class Finished(Additive):
    """What was measured about all the filters."""

    filters: dict[str, Scores] = {}
    grid: Grid | None = None
    grid_sweep: GridSweep | None = None
    optimum: Optimal | None = None
    notes: list[str] = []
