"""A finished study. Reports and the gate read nothing else."""

from typing import Any, Literal, NamedTuple

from trackeval.metrics.information.summary import Grid, GridSweep
from trackeval.metrics.scores import Detail, Scores
from trackeval.metrics.values import Data, Layout, Stored
from trackeval.results.fingerprint import Fingerprint
from trackeval.results.references import Reference

FORMAT = 2


class Measuring(NamedTuple):
    """The options that change what a measure means, with their defaults."""

    window: str = "all"
    alpha: float = 1.0
    beta: float = 1.0  # F-beta's
    positive: str | None = None
    rate_axis: str = "observations"
    cutoff: float | None = None
    order: float | None = None
    switch_cost: float | None = None
    match: float | None = None
    loss_distance: float | None = None


class Origin(Data):
    """Where a result came from: enough to run it again."""

    created: str = ""  # ISO 8601, UTC
    format: int = FORMAT  # in which it was first saved
    command: list[str] = []  # arguments that make it again
    versions: dict[str, str] = {}  # trackeval, Python and libraries
    data_hash: str = ""  # of truth and measurements
    fingerprint: Fingerprint | None = None  # of the same, where processors may round them differently
    scenario: dict[str, Any] | None = None  # in full, as `load_scenario` takes it
    filters: dict[str, dict[str, Any]] = {}  # by label, as a filter file holds them
    seed: int | None = None
    options: dict[str, Any] = {}  # the remaining arguments of `compare` or `score`
    files: list[str] = []  # those scored

    @property
    def measuring(self) -> Measuring:
        stated = (self.scenario or {}) | self.options
        return Measuring(**{name: stated[name] for name in Measuring._fields if name in stated})


class CrossCheck(Data):
    """The largest disagreement between a compiled filter and the same filter on a library."""

    filter: str
    library: str
    runs: int
    steps: int
    disagreement: float  # NaN where the library could not check it, and `note` says why
    tolerance: float
    note: str = ""


class SampleRun(Data):
    """One run, for drawing. Long runs are thinned."""

    run: int | str
    times: Stored  # (step,)
    truth: Stored  # (step, component), the layout's state
    modes: Stored | None = None  # (step,)
    measured: Stored | None = None  # (step, component): the measurement in state terms, NaN if it gives none
    means: dict[str, Stored] = {}  # by filter: (step, component)
    mode_probabilities: dict[str, Stored] = {}  # by filter: (step, the layout's modes)
    extras: dict[str, dict[str, Stored]] = {}  # by name, and then by filter: (step,)


class ExtraRuns(Data):
    """Runs beyond the study's, on which cheap filters were searched for rare failures."""

    runs: int
    filters: list[str]
    heavy_tailed: list[str]


class Focus(Data):
    """What the report is about. It changes no number."""

    proposed: str | None = None  # None leaves it to the default, and "" proposes no filter
    metrics: list[str] = []  # of the first table and the figures; by default those that the registry puts first


class Record(Data):
    format: int = FORMAT
    kind: Literal["run", "score", "classify"]
    name: str
    description: str = ""
    case: str = ""  # in a sweep, the values of its parameters
    runs: int
    steps: int
    layout: Layout
    filters: dict[str, Scores]  # by label, in the user's order
    origin: Origin = Origin()
    grid: Grid | None = None
    grid_sweep: GridSweep | None = None
    references: list[Reference] = []
    cross_checks: list[CrossCheck] = []
    sample: SampleRun | None = None
    extra_runs: ExtraRuns | None = None
    notes: list[str] = []
    focus: Focus = Focus()

    def reference(self, name: str) -> Reference:
        """An empty one, where the result has none of that name."""
        return next((each for each in self.references if each.name == name), Reference(name=name, title=name))

    def details(self, kind: type[Detail]) -> dict[str, Detail]:
        """By label, for the filters that have one of that kind."""
        return {label: found for label, scores in self.filters.items() if (found := scores.detail(kind))}

    @property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys(metric for scores in self.filters.values() for metric in scores.measures))

    @property
    def total_failures(self) -> list[str]:
        """A sentence for each tracker that failed on every run."""
        return [
            f"{label} failed on every run. The first is {scores.first_failure}"
            for label, scores in self.filters.items()
            if (failed := scores.measures.get("failed_runs")) and failed.value == self.runs
        ]

    @property
    def proposed(self) -> str | None:
        """The filter that is held against the others. By default the user's own tracker, if there is just one."""
        chosen = self.focus.proposed
        if chosen is None:
            own = [label for label, keys in self.origin.filters.items() if "family" not in keys]
            own = [label for label in own if label in self.filters]
            chosen = own[0] if len(own) == 1 else None
        if chosen is None or chosen not in self.filters:
            return None
        # A smoother has no baseline among filters.
        peers = sum(scores.looks_ahead == self.filters[chosen].looks_ahead for scores in self.filters.values())
        return chosen if peers > 1 else None

    @property
    def simulated(self) -> bool:
        """Whether a scenario and a seed gave its data. Otherwise they came from tables."""
        return self.kind == "run"

    @property
    def unit(self) -> str:
        """What `runs` counts."""
        return "item" if self.kind == "classify" else "run"

    @property
    def subject(self) -> str:
        """What `filters` holds."""
        if self.unit == "item":
            return "classifier"
        return "smoother" if all(scores.looks_ahead for scores in self.filters.values()) else "filter"
