"""What a reader must know before trusting the verdict."""

import math

from trackeval.metrics.catalogue import describe
from trackeval.metrics.sets.details import SetDetails
from trackeval.report import measures, numbers, text
from trackeval.results.record import Record
from trackeval.words import listed


def notices(record: Record) -> list[str]:
    """Failed runs with the first error, then what the measures noticed in the data, with heavy tails last."""
    said, rule = [], f" {sentence}." if (sentence := failed_sets(record)) else ""
    for label, scores in record.filters.items():
        failed = measures.value(record, label, "failed_runs")
        first = f" The first error: {scores.first_failure[:400]}" if scores.first_failure else ""
        if failed > 0 or first:
            runs = text.counted(record.runs, "run")
            said.append((label, f"failed on {numbers.number(failed)} of {runs}.{rule}{first}"))
    noticed = [(label, notice) for label, scores in record.filters.items() for notice in scores.notices]
    said += sorted(noticed, key=lambda pair: pair[1] == record.filters[pair[0]].tail_notice)
    return measures.by_statement(record, said)


def failed_sets(record: Record) -> str:
    """With many targets, failed runs are not left out."""
    return "In a failed run every target counts as missed" * bool(record.details(SetDetails))


def unseen_failures(record: Record) -> str:
    """The rate of failure at which one study in twenty sees none."""
    if record.runs < 2 or record.unit != "run":
        return ""
    one_in = float(f"{-1 / math.expm1(math.log(0.05) / record.runs):.2g}")
    once_in = numbers.number(one_in, 2)
    return f"{record.runs:,} runs cannot exclude a failure that comes once in {once_in} runs, or less often."


def rare_failures(record: Record) -> str:
    """How rare a failure these runs cannot exclude, and which filters are known to have some."""
    if not (said := unseen_failures(record)):
        return ""
    if extra := record.extra_runs:
        found, labels = ("a few", extra.heavy_tailed) if extra.heavy_tailed else ("none", extra.filters)
        said += f" A longer test of {extra.runs:,} runs found {found} far worse than the rest for {listed(labels)}."
    swayed: dict[str, list[str]] = {}
    means = [metric for metric in measures.headline(record) if not describe(metric).on_grid]
    for label in (label for label in measures.by_merit(record) if record.filters[label].tail_notice):
        for metric in [metric for metric in means if label in measures.doubted(record, metric)][:1]:
            swayed.setdefault(metric, []).append(label)
    whose = [f"the {describe(metric).title} of {measures.who(record, labels)}" for metric, labels in swayed.items()]
    return said + f" Rare bad runs can sway {', and '.join(whose)}, so values marked † may be well off." * bool(whose)


def lost_tracks(record: Record) -> str:
    shares = {label: measures.value(record, label, "track_loss") for label in measures.by_merit(record)}
    lost = [f"{numbers.number(100 * share, 2)}% for {label}" for label, share in shares.items() if share > 0]
    if not lost or record.runs < 2 or not (distance := record.origin.measuring.loss_distance):
        return ""
    far = f"{distance:,g} {record.layout.unit(record.layout.position())}".strip()
    rest = ", and none for the rest" * (len(lost) < len(shares))
    return f"Runs that end over {far} from the target, or without an estimate: {listed(lost)}{rest}."


def in_brief(record: Record) -> list[str]:
    """One line for each reason to doubt the verdict."""
    return about_accuracy(record) + about_information(record)


def about_accuracy(record: Record) -> list[str]:
    metric = measures.errors(record)[0]
    if raw := record.reference("measurement").measures.get(metric):
        most = max(raw.value, raw.interval()[1])
        if worse := [n for n in record.filters if measures.bounded(record, n, metric, "interval")[1] > most]:
            return [f"The raw measurement has a lower {describe(metric).title} than {measures.who(record, worse)}."]
    return []


def about_information(record: Record) -> list[str]:
    said = []
    if record.grid_sweep and record.grid_sweep.ranking_depends:
        said.append("Mutual information is counted on a grid, and the order by it changes with the cell size.")
    if unsettled := [label for label in measures.unsettled(record) if label not in measures.doubted(record, "beta")]:
        said.append(
            f"β is rough for {measures.who(record, unsettled)}: it is the final slope of information against the "
            "number of measurements, and that slope may not have levelled off."
        )
    return said
