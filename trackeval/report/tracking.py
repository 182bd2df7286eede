"""The sections on a tracker's estimates: one run, error, information and credibility."""

from functools import partial

from trackeval.metrics.catalogue import describe
from trackeval.metrics.information.summary import Rate
from trackeval.report import figures, measures, numbers, page, steps, tables, text
from trackeval.report.figures.sample import extra, position
from trackeval.report.page import Cell, Column, Part, Table
from trackeval.results.record import Record
from trackeval.results.tables import BARS
from trackeval.words import listed

_MOST_GROUPS = 4  # that get a figure


def one_run(record: Record, bars: str) -> list[Part]:
    if (sample := record.sample) is None:
        return []
    where, run = position(record), f"Run {sample.run}"
    moded = sample.modes is not None and len(record.layout.modes) > 1
    key = f" The true mode is {record.layout.modes[0]} except where marked." if moded else ""
    parts: list[Part] = [
        page.plot("trajectory", f"{run}: the truth and each estimate.{key}", figures.trajectory(record))
    ]
    if len(where) > 2:
        parts.append(page.plot("height", f"{run}: {where[2]} against time.", figures.trajectory(record, where[2:3])))
    if sample.means:
        parts.append(page.plot("sample-error", f"{run}: distance from the truth.", figures.sample_error(record)))
    if moded and sample.mode_probabilities:
        parts.append(page.plot("modes", f"{run}: each filter's belief in the mode.{key}", figures.modes(record)))
    for number, name in enumerate(sample.extras, 1):
        parts.append(page.plot(f"extra-{number}", f"{run}: {name}, as the tracker gives it.", extra(record, name)))
    return parts


def error(record: Record, bars: str) -> list[Part]:
    shown = [
        metric for metric in measures.defined(record, *measures.errors(record)) if describe(metric).section == "error"
    ]
    parts = [part for metric in shown[1:_MOST_GROUPS] for part in steps.compared(record, metric, bars)]
    suffixes = dict.fromkeys([*("".join(metric.partition(".")[1:]) for metric in shown), ""])
    for index, suffix in enumerate(suffixes):
        parts += _by_group(record, "error", suffix, bars, "Error in {}", folded=index >= min(len(shown), 2))
    for suffix in suffixes:
        parts += _by_group(record, "averages", suffix, bars, "Other averages of the error in {}", folded=True)
    biases = [f"bias.{component}" for component in record.layout.state]
    for start in range(0, len(biases), 6):
        title = f"Bias in {listed(record.layout.state[start : start + 6])}"
        parts += tables.annotated(record, biases[start : start + 6], bars, title, folded=True)
    if parts:
        parts += tables.annotated(
            record, measures.in_section("losses"), bars, "Failed and worst runs", extra=_worst(record)
        )
    tails = [(label, s.tail_notice) for label, s in record.filters.items() if s.tail_notice not in s.notices]
    return [*parts, *measures.by_statement(record, tails)]


def _by_group(record: Record, section: str, suffix: str, bars: str, title: str, folded: bool) -> list[Table]:
    """The title names the group, so the columns need not."""
    title, names = title.format(suffix[1:] or "the whole state"), measures.in_section(section)
    made = tables.annotated(record, [name + suffix for name in names], bars, title, folded=folded)
    short = {measures.title(record, name + suffix): measures.title(record, name) for name in names}
    for table in made:
        table.columns = [Column(short.get(head.title, head.title), head.hint) for head in table.heads]
    return made


def _worst(record: Record) -> list[tuple[Column, list[Cell]]]:
    if record.runs < 2:
        return []
    cells = [
        Cell(
            "; ".join(
                f"run {w.run}: {numbers.number(w.rmse)} ({numbers.number(100 * w.share, 2)}%)" for w in s.worst_runs[:3]
            )
        )
        for s in record.filters.values()
    ]
    return [(Column("Worst runs", "RMSE of the whole state, and share of all squared error", words=True), cells)]


def optimum(record: Record, bars: str) -> list[Part]:
    """Its differences between filters are those of the error, so they are not drawn again."""
    parts: list[Part] = []
    excesses = measures.defined(record, *(describe(each).excess for each in measures.errors(record)))[:_MOST_GROUPS]
    for metric in (each for each in excesses if measures.curves(record, each)):
        caption = f"{measures.title(record, metric)} at each step.{steps.shading(record, metric, bars)}"
        parts += steps.framed(metric, caption, partial(figures.by_step, record, metric, bars))
    parts += tables.annotated(record, list(dict.fromkeys([*excesses, *measures.in_section("optimum")])), bars)
    return parts


def information(record: Record, bars: str) -> list[Part]:
    parts = steps.compared(record, "mi", bars)
    rates = record.details(Rate)
    if rates:
        low, high = next(iter(rates.values())).fitted
        caption = (
            f"Information against N, on cells fine enough for the largest N. β is twice the slope in nats per unit of "
            f"ln N, fitted from N = {low:g} to {high:g}. Bars: {BARS[bars]}."
        )
        parts.append(page.plot("rate", caption, figures.rate(record, bars)))
    parts += tables.annotated(record, measures.in_section("information"), bars)
    if measures.curves(record, "mi"):
        parts.append("Information cannot see a constant bias or swapped labels. The error-to-information ratio can.")
    settled = [Cell(rates[label].statement if label in rates else "") for label in record.filters]
    extra = [(Column("Has the slope settled?", words=True), settled)] if rates else []
    return parts + tables.annotated(record, measures.in_section("rate"), bars, "Information rate", extra=extra)


def credibility(record: Record, bars: str) -> list[Part]:
    parts: list[Part] = []
    if measures.curves(record, "anees"):
        caption = "ANEES by step. A consistent filter stays within the bounds at 95% of steps; above is optimistic."
        parts += steps.framed(
            "anees", caption + steps.shading(record, "anees", None), partial(figures.credibility, record)
        )
    if measures.curves(record, "nci"):
        caption = "NCI by step. Each thin line is a floor: the NCI of a perfect filter with the same covariances."
        parts += steps.framed("nci", caption + steps.shading(record, "nci", bars), partial(figures.nci, record, bars))
    tests = [scores.consistency for scores in record.filters.values()]
    answers = [Cell(f"{text.capital(test.verdict)}. {test.statement}" if test else "") for test in tests]
    parts += tables.annotated(record, measures.in_section("credibility"), bars)
    if any(tests):
        head = Column("Does the covariance match the errors?", words=True)
        parts.insert(0, Table(*tables.by_filter(record, [(head, answers)])))
    fit = measures.in_section("fit")
    return parts + tables.annotated(record, fit, bars, "Fit to the measurements, which needs no truth", folded=True)
