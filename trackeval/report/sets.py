"""The sections on many targets."""

from trackeval.grouping import grouped
from trackeval.metrics.scores import Scores
from trackeval.metrics.sets.details import DrawnRun, SetDetails
from trackeval.report import measures, numbers, page, tables, text
from trackeval.report.figures import lines
from trackeval.report.figures import sets as figures
from trackeval.report.page import Column, Part, Table
from trackeval.results import ranking
from trackeval.results.record import Record
from trackeval.words import listed

_MOST_DRAWN = 4  # trackers that get figures of their own
# By the section that a measure is registered in.
TABLES = {
    "trajectories": "Whole trajectories",
    "identities": "Identities",
    "clear": "CLEAR MOT",
    "picture": "The picture",
    "matched": "On the matched pairs only",
    "losses": "Failed runs",
}


def _drawn(record: Record) -> dict[str, DrawnRun]:
    found = record.details(SetDetails)
    return {label: drawn for label in measures.by_merit(record)[:_MOST_DRAWN] if (drawn := found[label].drawn)}


def _table(record: Record, section: str, bars: str, title: str) -> list[Table]:
    names = measures.in_section(section)
    metrics = [metric for metric in record.metrics if metric.partition(".")[0] in names]
    return tables.annotated(record, metrics, bars, title)


def _averaged(record: Record) -> str:
    return " Neighbouring steps are averaged." * (record.steps > lines.POINTS)


def gospa(record: Record, bars: str) -> list[Part]:
    across = ", across runs" * (record.runs > 1)
    parts: list[Part] = []
    for label in _drawn(record):
        caption = f"What the GOSPA of {label} is made of{across}.{_averaged(record)}"
        parts.append(page.plot(f"gospa-parts-{label}", caption, figures.gospa_parts(record, label)))
    caption = f"The number of tracks, and of targets{across}.{_averaged(record)}"
    parts.append(page.plot("count", caption, figures.count(record)))
    return [*parts, *_table(record, "sets", bars, "Frame by frame")]


def tracks(record: Record, bars: str) -> list[Part]:
    parts: list[Part] = []
    timelines = []
    for label, drawn in _drawn(record).items():
        whose = f"{label}, run {drawn.run}" if record.runs > 1 else label
        caption = f"{whose}: the targets and the tracks."
        parts.append(page.plot(f"map-{label}", caption, figures.track_map(record, label)))
        if (held := drawn.timeline) and held.targets:
            some = f" These are the worst {len(held.targets)} of {held.of:,} targets." * (len(held.targets) < held.of)
            caption = f"{whose}: which track held each target, by CLEAR MOT's matches.{some}"
            timelines.append(page.plot(f"timeline-{label}", caption, figures.timeline(record, label)))
    worst = [table for place, label in enumerate(measures.by_merit(record)) for table in _worst(record, label, place)]
    key = ["Each row below is a target, and each bar is the track that held it."] * bool(timelines)
    return [*parts, *key, *timelines, *worst]


def _worst(record: Record, label: str, place: int) -> list[Table]:
    if not (worst := record.details(SetDetails)[label].worst_targets):
        return []
    heads = [Column("Target"), *map(Column, ("Cost", "Frames")), Column("Held", "%")]
    heads += [*map(Column, ("Tracks", "Switches", "Breaks")), Column("Start delay", "steps")]
    rows = [
        [
            text.plain(each.target) + f" in run {each.run}" * (record.runs > 1),
            numbers.number(each.cost),
            f"{each.frames:,}",
            f"{100 * each.held:.0f}",
            *(f"{count:,}" for count in (each.tracks, each.switches, each.breaks, each.delay)),
        ]
        for each in worst
    ]
    notes = ["Cost is the sum of the target's errors, misses and switches, priced as in trajectory GOSPA."]
    return [Table(heads, rows, f"The targets that {label} tracked worst", notes, folded=place > 1)]


def identities(record: Record, bars: str) -> list[Part]:
    failed = any(measures.value(record, label, "failed_runs") for label in record.filters)
    shown = {section: title for section, title in TABLES.items() if failed or section != "losses"}
    return [table for section, title in shown.items() for table in _table(record, section, bars, title)]


def _at_cutoffs(record: Record) -> dict[str, Record]:
    """The result as it would be at each cut-off, with GOSPA alone."""
    found, made = record.details(SetDetails), {}
    for place, (distance, _) in enumerate(next(iter(found.values())).by_cutoff):
        filters = {label: Scores(measures={"gospa": each.by_cutoff[place][1]}) for label, each in found.items()}
        made[f"{distance:g}"] = record.model_copy(update={"filters": filters})
    return made


def cutoff(record: Record, bars: str) -> list[Part]:
    hint, results = tables.column(record, "gospa").hint, _at_cutoffs(record).items()
    columns = [(Column(f"Cut-off {distance}", hint), tables.cells(there, "gospa", bars)) for distance, there in results]
    heads, rows = tables.by_filter(record, columns)
    return [
        "A small cut-off rewards precise tracks, and a large one rewards the right number of them.",
        page.plot("cutoff", "How GOSPA moves with the cut-off.", figures.by_cutoff(record)),
        Table(heads, rows, "GOSPA at other cut-offs", tables.key(rows, bars)),
    ]


def _lowest(record: Record) -> str:
    """Whose GOSPA is. Where several are the same, none is put before the others."""
    values = {label: measures.value(record, label, "gospa") for label in ranking.order(record, "gospa")}
    first = [label for label, value in values.items() if value == min(values.values())]
    return f"each of {listed(first)}" if len(first) > 1 else "".join(first)


def conditions(record: Record) -> dict[str, list[str]]:
    """What the verdict rests on, by topic."""
    if not (found := record.details(SetDetails)):
        return {}
    used, results = next(iter(found.values())).settings, _at_cutoffs(record).items()
    leads = grouped((label, distance) for distance, there in results if (label := _lowest(there)))
    said = f"This is at a cut-off of {used.cutoff:g} {tables.unit(record, 'gospa')}".strip() + "."
    if len(leads) > 1:
        each = "; ".join(f"{label} at {listed(where, 5)}" for label, where in leads.items())
        said += f" The lowest GOSPA depends on it: {each}."
    elif len(found) > 1:
        said += "".join(f" From {at[0]} to {at[-1]}, {label} has the lowest GOSPA." for label, at in leads.items())
    blocks = f"The intervals come from {len(used.block_edges) + 1} blocks of its time."
    return {"Cut-off": [said], "One recording": [blocks] * bool(used.block_edges)}
