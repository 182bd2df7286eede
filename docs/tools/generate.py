"""Writes docs/reference/ from the code. As a hook of MkDocs, it fails the build where those pages are out of date."""

import ast
import inspect
import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import is_dataclass
from functools import cache
from importlib.resources import files
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

import typer
from pybtex.database import parse_string
from pybtex.style.formatting.plain import Style

import trackeval
from trackeval import cli, information, statistics
from trackeval.api.sweep import Sweep
from trackeval.metrics.catalogue import registered
from trackeval.metrics.interface import Metric
from trackeval.models import scenario_tables, targets
from trackeval.models.motion import MotionTable
from trackeval.models.scenario import Scenario
from trackeval.models.sensor import SensorTable
from trackeval.report import figures
from trackeval.trackers.resolve import FilterSpec

FOLDER = Path(__file__).parents[1] / "reference"
SOURCES = parse_string(files("trackeval").joinpath("sources.bib").read_text(encoding="utf-8"), "bibtex").entries
TABLES: dict[str, Any] = {
    "Scenario": Scenario,
    "Prior": scenario_tables.PriorTable,
    "Mode": MotionTable,
    "Sensor": SensorTable,
    "Clutter": targets.ClutterTable,
    "Truth": scenario_tables.TruthTable,
    "Leg of a script": scenario_tables.Leg,
    "Placement": scenario_tables.Placement,
    "Recording": scenario_tables.Recording,
    "Grid": scenario_tables.GridTable,
    "Targets": targets.TargetsTable,
    "Birth": targets.BirthTable,
    "Scripted target": targets.TrueTarget,
    "Filter file": FilterSpec,
}
FILLED_BY_LOADING = {scenario_tables.Recording: {"names", "times", "values", "tracks", "notes"}}
CHAPTERS = {
    "Error": ("error", "averages", "bias", "losses"),
    "Credibility": ("credibility",),
    "Innovations and likelihood": ("fit",),
    "Information": ("information", "rate"),
    "Against the optimum": ("optimum",),
    "Classes": ("classes",),
    "Modes": ("modes",),
    "Many targets": ("sets", "trajectories", "identities", "clear", "picture", "matched"),
    "Others": ("extras", "other"),
}


def table(header: str, rows: Iterable[Iterable[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in rows]
    return "\n".join([f"| {header} |", "|---" * len(header.split("|")) + "|", *lines])


def author_and_year(key: str) -> str:
    names = [" ".join(map(str, each.rich_last_names)) for each in SOURCES[key].persons["author"]]
    return f"{' and '.join(names) if len(names) < 3 else names[0] + ' et al.'} {SOURCES[key].fields['year']}"


def markdown(latex: str) -> str:
    """From the prose of `trackeval.notation`, with mathematics as GitHub writes it."""

    def cited(found: re.Match[str]) -> str:
        return f"({'; '.join(f'[{author_and_year(key)}](sources.md#{key})' for key in found[1].split(','))})"

    text = re.sub(r"\$(.*?)\$", r"$`\1`$", re.sub(r"\\cite\{(.*?)}", cited, latex))
    return re.sub(r" *\\\[(.*?)\\] *", r"\n\n```math\n\1\n```\n\n", text).replace(r"\%", "%").strip()


def commands() -> Iterator[str]:
    yield "# Options\n\nTo look up an option, find its command here, or ask the command: `trackeval run --help`."
    for name, command in typer.main.get_command(cli.application()).commands.items():  # type: ignore[attr-defined]
        yield f"## {name}\n\n{command.help}"
        rows = []
        for each in command.params:
            flag = getattr(each, "is_flag", False)
            names = ", ".join([*each.opts, *each.secondary_opts]) if each.param_type_name == "option" else ""
            said, default = re.subn(r" \[default: (.*)]", "", each.help)[0], re.findall(r"\[default: (.*)]", each.help)
            if not default and each.default not in (None, ""):
                default = [("on" if each.default else "off") if flag else f"`{each.default}`"]
            typed = f"{names} {'' if flag else each.metavar or each.name.upper()}".strip()
            rows.append([f"`{typed}`", said.replace("*", "\\*"), "required" if each.required else "".join(default)])
        if rows:
            yield table("Argument | Meaning | Default", rows)


@cache
def attribute_docstrings(owner: type) -> dict[str, str]:
    body = ast.parse(inspect.getsource(owner)).body[0].body  # type: ignore[attr-defined]
    return {
        ast.unparse(field.target): " ".join(ast.literal_eval(after.value).split())
        for field, after in pairwise(body)
        if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr)
    }


def key_row(kind: Any, key: str) -> tuple[str, str, str]:
    said = [attribute_docstrings(owner).get(key) for owner in kind.__mro__ if owner.__module__.startswith("trackeval")]
    if not any(said):
        raise SystemExit(f"{kind.__name__}.{key} needs a docstring below it, for the manual.")
    field = kind.model_fields[key]
    shown = f"`{str(field.default).lower()}`" if isinstance(field.default, int | float | str) else ""
    return f"`{key}`", next(filter(None, said)), "required" if field.is_required() else shown.replace("``", "")


def keys() -> Iterator[str]:
    yield (
        "# Keys\n\nTo write a [scenario](../scenarios.md) or a [filter file](../filters.md#filter-files), look up "
        "each table's keys here. For example, `sigma` below *Sensor* is written as `sensor = { sigma = 10.0 }`."
    )
    for title, base in TABLES.items():
        common = [key for key in base.model_fields if key not in FILLED_BY_LOADING.get(base, ())]
        yield f"## {title}"
        yield table("Key | Meaning | Default", (key_row(base, key) for key in common))
        owners: dict[tuple[str, str, str], list[str]] = {}
        for name, kind in getattr(base, "kinds", {}).items():
            for key in kind.model_fields:
                if key not in common:
                    owners.setdefault(key_row(kind, key), []).append(name)
        if owners:
            yield f"These keys depend on the `{base.key}`:"
            rows = ([key, kinds_named(names, base), *rest] for (key, *rest), names in owners.items())
            yield table("Key | For | Meaning | Default", rows)


def kinds_named(names: list[str], base: Any) -> str:
    others = [name for name in base.kinds if name not in names]
    return ("all but " if len(others) < 3 else "") + ", ".join(f"`{n}`" for n in (others if len(others) < 3 else names))


def filters() -> Iterator[str]:
    yield (
        '# Filter families\n\nTo name a family in a filter file, write `family = "imm"`. '
        "[Equations of the filters](../equations.md) says what each computes."
    )
    named: dict[str, list[str]] = {}
    for name, kind in FilterSpec.kinds.items():
        named.setdefault(markdown(kind.title), []).append(f"`{name}`")
    yield table("Family | Is", ([", ".join(names), title] for title, names in named.items()))


def measure(name: str, metric: Metric) -> str:
    better = {"nearer": f"best at {metric.target:g}", None: "not ranked"}.get(metric.better)
    facts = [metric.unit, better or f"{metric.better} is better"]
    facts += [f"ranked and gated by `{metric.ranked_by}`"] * bool(metric.ranked_by)
    facts += [f"gate margin {metric.margin}" + " dB" * bool(metric.target)] * (
        metric.margin != "off" and not metric.ranked_by
    )
    said = markdown(metric.definition) or metric.explanation.replace("|", "\\|")
    return f"**`{name}`** ({'; '.join(filter(None, facts))}). {said}"


def measures() -> Iterator[str]:
    yield markdown(
        "# Measures\n\nTo learn what a row of `summary.csv` holds, find its name here. A suffix names a group or a "
        "component, so `rmse.position` is `rmse` on the group `position`.\n\n"
        r"The error is $\mathbf{e} = \hat{\mathbf{x}} - \mathbf{x}$, and $\mathbf{P}$ is the covariance that the "
        r"filter reports. The brackets $\langle\cdot\rangle$ are the mean over all runs and steps. With many targets, "
        "$X$ and $Y$ are the sets of targets and of tracks in a frame, and $d_{ij}$ is the distance between two. The "
        r"cut-off is $c$, the order $p$, the switch cost $\gamma$ and the match distance $D$."
    )
    known, titles = registered(), {section: title for title, each in CHAPTERS.items() for section in each}
    twins = [name for name in known if name.startswith("mode_") and name.removeprefix("mode_") in known]
    ordered = sorted(
        known.keys() - twins, key=lambda name: ([*titles].index(known[name].section), [*known].index(name))
    )
    for title, names in groupby(ordered, lambda name: titles[known[name].section]):
        yield f"## {title}"
        yield from (measure(name, known[name]) for name in names)
        if title == "Modes":
            yield f"The measures of [classes](#classes) apply to the modes too: `{'`, `'.join(twins)}`."


def signature(name: str, call: Any, skipped: int = 0) -> str:
    parameters = [each.replace(annotation=each.empty) for each in inspect.signature(call).parameters.values()]
    return re.sub(r"<function [^>]*>", "...", f"{name}{inspect.Signature(parameters[skipped:])}")


def documented(name: str, thing: Any, skipped: int = 0) -> str:
    said = inspect.getdoc(thing) or ""
    if is_dataclass(thing) or thing is information.Fusion:
        members = dict.fromkeys([*getattr(thing, "__dataclass_fields__", ()), *vars(thing)])
        listed = ", ".join(f"`{each}`" for each in members if each[0] != "_")
        said = f"{'' if said.startswith(f'{name}(') else said} It has {listed}."
    called = inspect.isfunction(thing) or thing is information.Fusion
    heading = signature(name, thing, skipped) if called else name
    return f"**`{heading}`**\n\n{said.strip()}".strip()


def python() -> Iterator[str]:
    yield (
        '# Python calls\n\nTo run a study from a script, call `trackeval.compare("example5", runs=1000)`. An '
        "argument that has the name of a [command's option](commands.md) means the same."
    )
    for module in (trackeval, statistics, information):
        yield f"## {module.__name__}"
        yield from (documented(name, getattr(module, name)) for name in sorted(module.__all__, key=str.swapcase))
    for owner in (trackeval.Result, Sweep):
        yield f"## {owner.__name__}\n\n{owner.__doc__}"
        members = {**(vars(owner.__base__) if owner is trackeval.Result else {}), **vars(owner)}
        yield from (documented(name, each, 1) for name, each in members.items() if name[0] != "_" and each.__doc__)
    yield "## Figures\n\nEach is `result.plot.NAME(ax, ...)`, except for `by_step(metric, ax, ...)`."
    drawn = {name: getattr(figures, name) for name in figures.__all__}
    options = {name: [*inspect.signature(each).parameters][1:] for name, each in drawn.items()}
    rows = (
        [f"`{name}`", " ".join(str(inspect.getdoc(each)).split()), ", ".join(f"`{key}`" for key in options[name])]
        for name, each in drawn.items()
    )
    yield table("Name | Draws | Options", rows)


def sources() -> Iterator[str]:
    yield "# Sources\n\nTo cite one of these works, take its entry from a result's `sources.bib`."
    for key, entry in SOURCES.items():
        doi = entry.fields.pop("doi", "")
        link = f" <https://doi.org/{doi}>" * bool(doi)
        yield f'<a id="{key}"></a>{Style().format_entry(key, entry).text.render_as("text")}{link}'.replace("\xa0", " ")


def pages() -> dict[Path, str]:
    notice = "<!-- Generated from the code by `python docs/tools/generate.py`. -->"
    parts = (commands, keys, python, filters, measures, sources)
    return {FOLDER / f"{part.__name__}.md": "\n\n".join([*part(), notice]) + "\n" for part in parts}


def on_pre_build(config: Any) -> None:
    for path, text in pages().items():
        if path.read_text(encoding="utf-8") != text:
            logging.getLogger("mkdocs").warning(f"{path.name} is out of date: run python docs/tools/generate.py")


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
