"""The methods of a study, for a paper: methods.tex, and the sources that it cites."""

import re
from collections.abc import Mapping, Sequence
from importlib.resources import files

from trackeval import notation
from trackeval.report import cautions, measures, tables, text, verdict
from trackeval.report.methods import measured, models
from trackeval.report.methods.measured import cells as cells
from trackeval.results.record import Origin, Record
from trackeval.words import listed


def paragraphs(
    records: Sequence[Record],
    metrics: Sequence[str],
    bars: str,
    setups: Mapping[str, Origin] | None = None,
    varied: str = "",
) -> list[str]:
    """In LaTeX. A sweep has many records; `setups` then holds each scenario before its parameters were `varied`."""
    first, labels = records[0], list(dict.fromkeys(label for record in records for label in record.filters))
    setups = setups or ({first.name: first.origin} if first.simulated else {})
    described = models.paragraphs(setups, labels, first.proposed)
    closing = [*_uncertainty(records, bars), *_checks(records)]
    found = [_study(records, labels), *described, varied, measured.paragraph(records, metrics), " ".join(closing)]
    return list(filter(None, found))


def bibliography(source: str) -> str:
    """The entries of `sources.bib` that this LaTeX cites."""
    cited = {key for keys in re.findall(r"\\cite\{(.*?)}", source) for key in keys.split(",")}
    entries = files("trackeval").joinpath("sources.bib").read_text(encoding="utf-8").strip().split("\n\n")
    return "".join(f"{entry}\n\n" for entry in entries if entry.partition("{")[2].partition(",")[0] in cited)


def _study(records: Sequence[Record], labels: list[str]) -> str:
    record, names = records[0], notation.listed(map(notation.name, labels))
    verb = "compared" if len(labels) > 1 else "evaluated"
    tool = notation.escaped(f"trackeval {record.origin.versions.get('trackeval', '')}".strip())
    if record.simulated:
        runs = text.counted(record.runs, "Monte Carlo run") + " of each case" * (len(records) > 1)
        said = [f"We {verb} {names} over {runs} (seed {record.origin.seed}), using {tool}."]
        said += ["Every filter saw the same truth and measurements."] * (len(labels) > 1)
    elif record.unit == "run":
        said = [f"We {verb} the estimates of {names} against the truth over {verdict.size(record)}, using {tool}."]
    else:
        said = [f"We {verb} {names} on {verdict.size(record)}, using {tool}."]
    failed = {label: sum(max(0, measures.value(each, label, "failed_runs")) for each in records) for label in labels}
    if failures := [
        f"{notation.name(n)} failed on {text.counted(round(runs), 'run')}" for n, runs in failed.items() if runs
    ]:
        total = " in all" * (len(records) > 1)
        rule = cautions.failed_sets(record) or "Errors are taken where there is an estimate"
        said.append(f"{rule}; {notation.listed(failures)}{total}.")
    return " ".join(said)


def _uncertainty(records: Sequence[Record], bars: str) -> list[str]:
    record, unit = records[0], records[0].unit
    groups = max(len(m.left_out) for scores in record.filters.values() for m in scores.measures.values())
    if groups < 2:
        return [f"One {unit} gives no intervals."] * (record.runs == 1)
    parts = f"groups of {unit}s" if record.runs > 1 else "stretches of time"
    said = [notation.escaped(f"Error bars show {tables.bar_name(bars)}, from a jackknife over {groups} {parts}.")]
    if len(record.filters) > 1:
        pairing = f"paired by {unit} and " if measures.paired(record) else ""
        within = "each measure and case, but not across the cases" if len(records) > 1 else "each measure"
        said.append(
            rf"Differences were {pairing}tested at the 5\% level, with Holm's correction \cite{{holm1979}} for the "
            f"pairs within {within}."
        )
    if record.proposed or (len(records) > 1 and len(record.filters) > 1):
        said.append(
            r"A gain in percent is the improvement over a baseline as a share of the baseline's value, with the 95\% "
            "interval of that ratio."
        )
    smoothers = dict.fromkeys(label for each in records for label, s in each.filters.items() if s.looks_ahead)
    if smoothers:
        names = notation.listed(map(notation.name, smoothers))
        said.append(f"Smoothers ({names}) use later measurements, and were not ranked against filters.")
    rare = cautions.rare_failures(record) if len(records) == 1 else cautions.unseen_failures(record)
    return [*said, *filter(None, [notation.escaped(rare)])]


def _checks(records: Sequence[Record]) -> list[str]:
    checked = [check for each in records for check in each.cross_checks if check.disagreement <= check.tolerance]
    if not checked:
        return []
    filters = notation.listed(map(notation.name, dict.fromkeys(check.filter for check in checked)))
    used = dict.fromkeys(check.library for check in checked)
    libraries = notation.escaped(listed(list(used)).replace("filterpy", "FilterPy").replace("stonesoup", "Stone Soup"))
    largest = notation.number(float(f"{max(check.disagreement for check in checked):.0e}"))
    return [f"Sample runs of {filters} were checked against {libraries}; the largest disagreement was ${largest}$."]
