"""The definitions of the measures that are shown, and the settings that they were taken with."""

import re
from collections.abc import Iterable, Mapping, Sequence

from trackeval import notation
from trackeval.data import BATCH
from trackeval.grouping import grouped
from trackeval.metrics.catalogue import describe
from trackeval.metrics.information.summary import Grid, Rate
from trackeval.metrics.sets.details import SetDetails
from trackeval.report import measures, text
from trackeval.results.record import Record
from trackeval.words import listed

# The symbols of the registry's definitions: a sign that one is in use, and what it stands for.
_SYMBOLS = {
    r"\\mathbf\{e}": r"$\mathbf{e} = \hat{\mathbf{x}} - \mathbf{x}$ is a filter's error",
    r"\\mathbf\{P}": r"$\mathbf{P}$ is the covariance that it reports",
    r"\|X\|": "$X$ and $Y$ are the sets of targets and of tracks in a frame",
    r"d_\{ij}": "$d_{ij}$ is the Euclidean distance between a target and a track",
    r"\\langle": r"$\langle\cdot\rangle$ is the mean over all runs and steps",
}


def paragraph(records: Sequence[Record], metrics: Sequence[str]) -> str:
    definitions = " ".join(dict.fromkeys(map(_definition, metrics)))
    symbols = [meaning for sign, meaning in _SYMBOLS.items() if re.search(sign, definitions)]
    by_scenario = grouped((record.name, record) for record in records)
    settings = {name: _settings(cases, metrics, definitions) for name, cases in by_scenario.items()}
    return " ".join(
        [*[f"In the measures, {notation.listed(symbols)}."] * bool(symbols), definitions, *merged(settings)]
    )


def merged(said: Mapping[str, Iterable[str]]) -> list[str]:
    """Each scenario's sentences, each once. One that does not hold for all says where it does."""
    where = grouped((sentence, notation.name(scenario)) for scenario, own in said.items() for sentence in own)
    return [
        sentence
        if len(names) == len(said)
        else f"In {notation.listed(names)}, {re.sub('^[A-Z](?=[a-z ])', lambda first: first[0].lower(), sentence)}"
        for sentence, names in where.items()
    ]


def cells(record: Record, grid: Grid) -> str:
    if not grid.components:
        return "the modes alone"
    widths = [
        f"{' '.join(filter(None, (f'{width:g}', record.layout.units.get(name))))} in {name}"
        for name, width in zip(grid.components, grid.widths, strict=True)
    ]
    mode = ", taken jointly with the mode" if grid.modes else ""
    said = f"cells of width {listed(widths, 32)}{mode}, with d_max = {grid.d_max:g}"
    if set(grid.scales) == {1}:
        return said
    scales = "those widths" if grid.scales == grid.widths else listed([f"{each:g}" for each in grid.scales], 32)
    return f"{said} in units of {scales}"


def _cells(record: Record, grid: Grid) -> str:
    """The same, in LaTeX."""
    widths = [
        f"${notation.number(width)}${_unit(record, [name])} in ${notation.symbol(name)}$"
        for name, width in zip(grid.components, grid.widths, strict=True)
    ]
    mode = ", taken jointly with the mode" if grid.modes else ""
    return f"cells of width {notation.listed(widths)}{mode}" if widths else "the modes alone"


def _unit(record: Record, components: Iterable[str]) -> str:
    return f"~{notation.escaped(unit)}" if (unit := record.layout.unit(components)) else ""


def _definition(metric: str) -> str:
    """A group's measure has that of the whole state."""
    described = describe(metric)
    if described.definition:
        return described.definition
    return notation.escaped(
        f"{text.capital(described.title)}: {described.explanation[:1].lower()}{described.explanation[1:]}"
    )


def _settings(cases: Sequence[Record], metrics: Sequence[str], definitions: str) -> list[str]:
    record, options = cases[0], cases[0].origin.measuring
    metrics = [metric for metric in metrics if any(measures.defined(each, metric) for each in cases)]
    names, layout, said = {metric.partition(".")[0] for metric in metrics}, record.layout, []
    if r"\mathbf{e}" in definitions:
        said += _components(record, metrics)
    if options.window != "all":
        said.append(f"The measures were taken over the window {notation.name(options.window)}.")
    if record.runs > BATCH and any(name.startswith(("nci", "inclination")) for name in names):
        said.append(f"The NCI was averaged over batches of {BATCH:,} runs.")
    if "track_loss" in names:
        distances = sorted(each.origin.measuring.loss_distance or 0 for each in cases)
        ends = dict.fromkeys(f"${notation.number(distances[end])}$" for end in (0, -1))
        far = " to ".join(ends) + _unit(record, layout.position()) + ", depending on the case" * (len(ends) > 1)
        said.append(f"A track is lost if its last position error is above {far}.")
    said += _information(record, metrics) + _sets(record, names)
    if record.unit == "item":
        said.append(
            "Precision, recall, F1 and the ROC measures are unweighted means over the classes."
            if options.positive is None
            else f"The positive class is {notation.name(str(options.positive))}."
        )
    if "error_to_information" in names:
        said.append(rf"The weight of an error is $\alpha = {notation.number(options.alpha)}$.")
    for each in measures.references(record) if len(cases) == 1 else ():
        if any(metric in each.measures or describe(metric).section == each.name for metric in metrics):
            note, title = notation.escaped(text.sentence(each.note)), notation.escaped(each.title)
            said.append(note.replace(title, rf"{title} \cite{{tichavsky1998}}", 1) if each.name == "pcrlb" else note)
    return said


def _components(record: Record, metrics: Sequence[str]) -> list[str]:
    layout = record.layout
    suffixes = dict.fromkeys(metric.partition(".")[2] for metric in metrics if r"\mathbf{e}" in _definition(metric))
    parts = {group: names for group, names in layout.groups.items() if group in suffixes}
    shown = [
        f"${notation.row(map(notation.symbol, names))}$ for the {notation.escaped(group)}"
        for group, names in parts.items()
    ]
    if "" in suffixes:
        shown.append(f"${notation.row(map(notation.symbol, layout.state))}$" + " otherwise" * bool(parts))
    wrapped = notation.listed(f"${notation.symbol(name)}$" for name in layout.angles)
    said = [f"The error is taken over {notation.listed(shown)}."] * bool(shown)
    return said + [f"An error in {wrapped} is taken the short way round."] * bool(wrapped)


def _information(record: Record, metrics: Sequence[str]) -> list[str]:
    said, rated = [], set(measures.in_section("rate"))
    on_grid = {metric for metric in metrics if describe(metric).on_grid}
    if on_grid - rated and record.grid and (curves := measures.curves(record, "mi")):
        steps = text.counted(max(len(curve.x) for curve in curves.values()), "sampled step")
        said.append(
            "The information was estimated across runs, with a correction for sparsely filled cells, and averaged "
            f"over {steps}, on {_cells(record, record.grid)}. Its interval also allows for the estimator's own error."
        )
    if on_grid & rated and (rates := list(record.details(Rate).values())):
        axis = "the sequence length" if rates[0].axis == "length" else "the number of observations at each step"
        runs = f" on the first {BATCH:,} runs" if record.runs > BATCH else ""
        said.append(
            f"The rate was fitted{runs} from $N = {rates[0].fitted[0]:g}$ to ${rates[0].fitted[1]:g}$, where $N$ is "
            f"{axis}, on {_cells(record, rates[0].grid)}."
        )
        if unsettled := notation.listed(map(notation.name, measures.unsettled(record))):
            said.append(f"Over that range the slope was not shown to have settled for {unsettled}.")
    return said


def _sets(record: Record, names: set[str]) -> list[str]:
    if not (details := next(iter(record.details(SetDetails).values()), None)):
        return []
    used, unit, number = details.settings, _unit(record, record.layout.position()), notation.number
    said = [f"the cut-off is $c = {number(used.cutoff)}${unit}", f"the order is $p = {number(used.order)}$"]
    said += [rf"the switch cost is $\gamma = {number(used.switch_cost)}${unit}"] * ("tgospa" in names)
    if any(describe(name).section in ("identities", "clear", "picture") for name in names):
        said.append(f"the farthest match is $D = {number(used.match)}${unit}")
    position = notation.row(map(notation.symbol, record.layout.position()))
    angles = [f"${notation.symbol(name)}$" for name in record.layout.position() if name in record.layout.angles]
    wrapped = f", with {notation.listed(angles)} the short way round" * bool(angles)
    return [f"Distances are taken on ${position}${wrapped}; {notation.listed(said)}."]
