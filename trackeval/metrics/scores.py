"""Everything measured about one filter."""

from trackeval.metrics.classification.summary import Classification
from trackeval.metrics.information.summary import Rate
from trackeval.metrics.values import Curve, Data, Measure


class WorstRun(Data):
    run: int
    rmse: float
    share: float  # of all runs' squared error


class Scores(Data):
    measures: dict[str, Measure] = {}  # the rows of summary.csv
    curves: dict[str, Curve] = {}  # by step: the rows of steps.csv
    worst_runs: list[WorstRun] = []
    first_failure: str = ""  # "run 17: ZeroDivisionError: ..."
    notices: list[str] = []  # sentences for the reader: a few runs dominate, axes look swapped, ...
    classification: Classification | None = None
    rate: Rate | None = None
    seconds_per_step: float | None = None  # per run and step; never in summary.csv
