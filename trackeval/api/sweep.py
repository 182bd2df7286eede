"""Comparing filters on several scenarios, over a grid of parameters."""

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

from trackeval import limits
from trackeval.api.compare import compare
from trackeval.api.result import Result, Tables
from trackeval.errors import InputError, require_among
from trackeval.io.result_tables import Columns
from trackeval.models.document import storable
from trackeval.models.loading import ScenarioLike, load_scenario
from trackeval.models.parameters import refuse_replaced, with_parameters
from trackeval.models.scenario import Scenario
from trackeval.results import focus, sweeps
from trackeval.results.record import Origin, Record
from trackeval.results.sweeps import Side, SweepDesign, Swept, Varied
from trackeval.study import checkpoints
from trackeval.study.definition import layout_of
from trackeval.study.streaming import OnProgress, silently
from trackeval.trackers.resolve import Filter, Filters, resolve_all
from trackeval.trackers.spec import belongs_to_filter
from trackeval.words import listed

Setup = tuple[Scenario, list[Filter]]


class Sweep(Tables):
    """What `sweep` returns. Its tables are a result's, after columns that give the scenario and the values."""

    def __init__(self, swept: Swept) -> None:
        self.swept = swept
        self.results = [Result(record) for record in swept.records]  # by scenario; the last parameter changes fastest

    def _columns(self, table: Callable[[Record], Columns]) -> Columns:
        return self.swept.table(table)

    def plot(self, metric: str, ax: Any = None, scenario: str | None = None) -> Any:
        """The measure against one parameter, or the heat map of two, for one scenario. Returns the axes."""
        from trackeval.report.charts.painting import paint
        from trackeval.report.sweep.plots import chart

        return paint(chart(self.swept, metric, scenario), ax)

    def report(
        self,
        folder: str | Path,
        *,
        proposed: str | None = None,
        metrics: focus.Names = None,
        filters: focus.Labels = None,
        bars: str = "interval",
    ) -> Path:
        """Writes the page, the files for a paper, the tables and a result for each case. Returns the page's path."""
        from trackeval.report.sweep import write

        shown = self.swept.focused(proposed, metrics, filters)
        sweeps.save(self.swept, folder, shown, lambda staging: write(shown, staging, bars))
        return Path(folder) / "report.html"


def load_sweep(folder: str | Path) -> Sweep:
    if not (swept := sweeps.load(Path(folder))):
        raise InputError(f"{folder}: no sweep here. Give a folder that `sweep` wrote.")
    return Sweep(swept)


def sweep(
    scenario: ScenarioLike | Sequence[ScenarioLike],
    parameter: str | Sequence[str] | Mapping[str, Sequence[float]] = (),
    values: Sequence[Any] = (),
    filters: Filters = None,
    *,
    of: str | Sequence[str] = "both",
    steps: int | None = None,
    parameters: Mapping[str, float] | None = None,
    proposed: str | None = None,
    metrics: focus.Names = None,
    on_progress: OnProgress = silently,
    **options: Any,
) -> Sweep:
    """Runs `compare` on each scenario at every combination of values, on the same random draws.

    `parameter` is a path, with its `values`; a list of paths, with a list of values for each; or a dict of values by
    path. `of` says whose they are, or whose each one is: that of the "truth" alone, of the "filters" alone, or of
    "both". With a folder as `checkpoints`, an interrupted sweep resumes. The other arguments are those of `compare`.
    """
    varied = _varied(parameter, values, of)
    bases: dict[str, Setup] = {}
    scenarios: Any = scenario if isinstance(scenario, list | tuple) else [scenario]
    for each in scenarios:
        base = load_scenario(each, steps)
        refuse_replaced(base, [*(parameters or {}), *(each.path for each in varied if each.of == "both")])
        refuse_replaced(base, [each.path for each in varied if each.of == "truth"])
        base = with_parameters(base, parameters or {}, base.name)
        if base.name in bases:
            raise InputError(f"scenario: two are called '{base.name}'. Give each once, with a `name` of its own.")
        bases[base.name] = base, resolve_all(base, filters)
        assumed = [each.path for each in varied if each.of == "filters" and not belongs_to_filter(each.path)]
        for filter in bases[base.name][1]:
            refuse_replaced(filter.spec.assumed(base, filter.label), assumed)
    if len(bases) < 1 + (not varied):
        raise InputError("A sweep needs a parameter with its values, or else two scenarios or more.")
    limits.refuse_above(limits.SWEEP_CASES, len(bases) * math.prod(len(each.values) for each in varied), "cases")
    design = SweepDesign(scenarios={name: _described(setup) for name, setup in bases.items()}, varied=varied)
    about = focus.planned(
        proposed, metrics, *(([each.label for each in chosen], layout_of(base)) for base, chosen in bases.values())
    )
    # All are built first, so that a bad value is refused before any work.
    cases = {(name, at): _case(*bases[name], varied, at) for name, at in design.points()}
    for place, each in enumerate(design.varied):
        each.unmoved = [] if each.of == "truth" else _unmoved(design, cases, place)

    records, grids = list[Record](), dict[str, dict[str, Any]]()
    with checkpoints.as_one_study():
        for (name, at), case in cases.items():
            on_progress("Cases", len(records), len(cases))
            records.append(compare(*case, **options | grids.get(name, {}), on_progress=on_progress).record)
            sides = [f" ({each.of} only)" * (each.of != "both") for each in varied]
            held = [f"{each.path} = {value:.12g}{side}" for each, value, side in zip(varied, at, sides, strict=True)]
            records[-1].case = listed(held)
            if grid := records[-1].grid:  # information is comparable only on the same cells
                scales = dict(zip(grid.components, grid.scales, strict=True))
                grids.setdefault(name, {"d_max": grid.d_max, "scales": scales})
    focus.settle(about, *records)
    return Sweep(Swept(design, records))


def _varied(parameter: Any, values: Sequence[Any], of: str | Sequence[str]) -> list[Varied]:
    if isinstance(parameter, Mapping):
        if len(values):
            raise InputError("values: the dict holds them already. Give the filters by name: filters=[...].")
        parameter, values = list(parameter), list(parameter.values())
    paths, lists = ([parameter], [values]) if isinstance(parameter, str) else (parameter, values)
    sides: Any = [of] if isinstance(of, str) else of
    if len(lists) != len(paths):
        raise InputError(f"values: give one list of them for each parameter, not {len(lists)} for {len(paths)}.")
    if len(sides) not in (1, len(paths)):
        raise InputError(f"of: give it once for all parameters, or once for each, not {len(sides)} for {len(paths)}.")
    for side in sides:
        require_among(side, get_args(Side), f"of: unknown choice '{side}'.")
    found: list[Varied] = []
    for path, given, side in zip(paths, lists, sides * len(paths), strict=False):
        try:
            numbers = sorted({float(f"{float(value):.12g}") for value in given})
        except (TypeError, ValueError):
            raise InputError(f"values of {path}: must be a list of numbers.") from None
        if len(numbers) < 2 or not all(map(math.isfinite, numbers)):
            raise InputError(f"values of {path}: a sweep needs two or more different ones, all finite.")
        side = "filters" if belongs_to_filter(path) else side
        if any(each.path == path and {each.of, side} != {"truth", "filters"} for each in found):
            raise InputError(f"parameter: {path} is given twice. Give it once, or once of truth and once of filters.")
        found.append(Varied.model_validate({"path": path, "values": numbers, "of": side}))
    return found


def _case(base: Scenario, filters: list[Filter], varied: list[Varied], at: tuple[float, ...]) -> Setup:
    """What both sides share comes first. The filters are then held to that, while the truth moves on."""

    def values(side: Side) -> dict[str, float]:
        return {each.path: value for each, value in zip(varied, at, strict=True) if each.of == side}

    shared = with_parameters(base, values("both"), base.name)
    scenario = with_parameters(shared, values("truth"), base.name)
    if scenario is not base:
        pinned = [each.spec.pinned(shared, each.label) if scenario is not shared else {} for each in filters]
        filters = [each.changed(scenario, keys) for each, keys in zip(filters, pinned, strict=True)]
    for path, value in values("filters").items():
        settings = [each.spec.setting(path, value) for each in filters]
        if not any(settings):
            raise InputError(f"parameter: none of the filters has '{path}'.")
        filters = [each.changed(scenario, keys) for each, keys in zip(filters, settings, strict=True)]
    return scenario, filters


def _described(setup: Setup) -> Origin:
    scenario, filters = setup
    specs = {each.label: storable(each.spec.document()) for each in filters}
    return Origin(scenario=storable(scenario.document()), filters=specs)


def _unmoved(design: SweepDesign, cases: dict[tuple[str, tuple[float, ...]], Setup], place: int) -> list[str]:
    """The filters that a parameter does not reach, as they lack it or have a value of their own."""

    def told(scenario: Scenario, filters: list[Filter]) -> dict[str, object]:
        return {
            each.label: (
                storable(each.spec.assumed(scenario, each.label).document() | {"truth": None}),
                storable(each.spec.document() | {"set": None}),
            )
            for each in filters
        }

    last, reached = tuple(each.values[-1] for each in design.varied), dict[str, bool]()
    for name in design.scenarios:
        before = told(*cases[name, (*last[:place], design.varied[place].values[0], *last[place + 1 :])])
        for label, after in told(*cases[name, last]).items():
            reached[label] = reached.get(label, False) or after != before[label]
    return [label for label, moved in reached.items() if not moved]
