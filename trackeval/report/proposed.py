"""The proposed filter against each baseline: its verdict, and the table of its gains."""

import math
from collections.abc import Sequence

from trackeval.grouping import grouped
from trackeval.metrics.catalogue import describe
from trackeval.report import measures, numbers, text
from trackeval.report.page import Cell, Column, Table
from trackeval.results import gains
from trackeval.results.gains import Gain
from trackeval.results.record import Record
from trackeval.words import listed

_OUTCOMES = {
    "better": "beats",
    "worse": "loses to",
    "cannot tell": "cannot be told from",
    "no verdict": "has no verdict against",
    "not ranked": "is not ranked against",
}
_MOST_DETAILED = 8  # baselines that get a line of their own


def compared(record: Record) -> list[str]:
    """The measures shown that have a better direction. The headline is about the first: accuracy, if it is shown."""
    shown = [describe(each).ranked_by or each for each in measures.headline(record) if describe(each).better]
    if record.proposed:
        shown = [each for each in shown if not math.isnan(measures.value(record, record.proposed, each))]
    accuracy = measures.errors(record)[0]
    return sorted(dict.fromkeys(shown or [accuracy]), key=lambda metric: metric != accuracy)


def over_baselines(record: Record, metric: str) -> list[Gain]:
    return gains.gains_of(record, metric, record.proposed)


def judged(record: Record) -> list[Gain]:
    """On the measures shown. A loss of accuracy is told even where those leave it out."""
    metrics = dict.fromkeys([*compared(record), *measures.errors(record)])
    return [row for metric in metrics for row in over_baselines(record, metric)]


def headline(record: Record) -> str:
    """Empty where no filter is proposed, or it has no baseline."""
    first = compared(record)[0]
    if not (rows := over_baselines(record, first)):
        return ""
    said = f"On {describe(first).title}, {record.proposed} {_standing(rows)}."
    if stand_ins := _stand_ins(record, rows):
        said += f" Without the largest 1% of errors ({describe(stand_ins[0].metric).title}), it {_standing(stand_ins)}."
    return said


def _standing(rows: Sequence[Gain]) -> str:
    if len(rows) > 2 and all(row.verdict == "better" for row in rows):
        return f"beats all {len(rows)} baselines" + _by(rows[0], f", and the best of them, {rows[0].against},")
    parts = []
    for outcome, verb in _OUTCOMES.items():
        found = [row for row in rows if row.verdict == outcome]
        sized = outcome in ("better", "worse") and len(rows) <= 3
        if found:
            parts.append(f"{verb} {listed([row.against + _by(row) * sized for row in found], 4)}")
    return listed(parts, last=", and " if len(rows) > 2 else " and ")


def _by(row: Gain, before: str = "") -> str:
    """A size is stated bare only if its interval can be trusted."""
    if not (row.trusted and math.isfinite(row.value)):
        return ""
    return f"{before} by {_with_unit(numbers.with_spread(abs(row.value), _half(row))[0], row.unit)}"


def _stand_ins(record: Record, rows: Sequence[Gain]) -> list[Gain]:
    """Where rare large errors leave no verdict, the same pairs on the robust form of the measure."""
    undecided = {row.against for row in rows if row.verdict == "no verdict" and not row.trusted}
    robust = over_baselines(record, describe(rows[0].metric).robust) if undecided else []
    return [row for row in robust if row.against in undecided and row.verdict != "no verdict"]


def points(record: Record) -> dict[str, list[str]]:
    """By topic: each baseline on the first measure, and every loss. Empty where `headline` is."""
    if not (rows := over_baselines(record, compared(record)[0])):
        return {}
    each = [_against(row) for row in rows[:_MOST_DETAILED]]
    if len(rows) > _MOST_DETAILED:
        each.append(f"The table has the other {len(rows) - _MOST_DETAILED}.")
    every = judged(record)
    losses = grouped((row.against, describe(row.metric).title + _by(row)) for row in every if row.verdict == "worse")
    lost = [f"To {rival} on {listed(where)}." for rival, where in losses.items()]
    undecided = sum(row.verdict == "no verdict" for row in every)
    but = f", but {undecided} of the {len(every)} comparisons have no verdict" * bool(undecided)
    return {"Baselines": each, "Where it loses": lost or [f"No baseline is shown to beat it on these measures{but}."]}


def _against(row: Gain) -> str:
    note = f"; {row.note}" * bool(row.note)
    if row.verdict in ("no verdict", "not ranked"):
        return f"Against {row.against}: {row.verdict}{note}."
    if not math.isfinite(row.value) or not (row.value or _half(row)):
        return f"Against {row.against}: {'a tie' if row.verdict == 'cannot tell' else row.verdict}{note}."
    sign, kind = (1, "gain") if row.value >= 0 else (-1, "loss")
    if not row.trusted:
        return (
            f"Against {row.against}: a {kind} of about {_with_unit(numbers.number(abs(row.value), 2), row.unit)}{note}."
        )
    size, (low, high) = abs(row.value), sorted((sign * row.low, sign * row.high))
    value, start, end = (numbers.with_spread(each, _half(row))[0] for each in (size, low, high))
    amount = f"{_with_unit(value, row.unit)} (95% interval {start} to {_with_unit(end, row.unit)})"
    chance = ", which could be chance" * (row.verdict == "cannot tell")
    return f"Against {row.against}: a {kind} of {amount}{chance}{note}."


def _half(row: Gain) -> float:
    return (row.high - row.low) / 2


def _with_unit(number: str, unit: str) -> str:
    return f"{number}%" if unit == "%" else f"{number} {unit.replace('points', 'percentage points')}".strip()


def cells(rows: Sequence[Gain | None]) -> list[Cell]:
    """A column of gains, each with its verdict."""
    shown = numbers.column([(row.value, _half(row)) if row else (math.nan, 0) for row in rows])
    made = []
    for row, (value, spread) in zip(rows, shown, strict=True):
        if row is None or (math.isnan(row.value) and row.verdict == "no verdict"):
            made.append(Cell(numbers.MISSING))
            continue
        if math.isnan(row.value):
            made.append(Cell(row.verdict.replace("cannot tell", "tie"), best=row.verdict == "better"))
            continue
        mark = "†" * (not row.trusted) + {"cannot tell": "=", "no verdict": "?", "not ranked": "?"}.get(row.verdict, "")
        made.append(Cell("+" * (row.value > 0) + value, spread, row.verdict == "better", mark))
    return made


def key(rows: Sequence[Sequence[Cell]]) -> list[str]:
    every = [cell for row in rows for cell in row]
    signs = {
        "Bold is a proven gain, and a loss is negative. ± is the 95% interval of the paired comparison.": True,
        "= is a tie, once the test is corrected for the number of pairs.": any("=" in cell.mark for cell in every),
        "? No verdict, as there was no fair test.": any("?" in cell.mark for cell in every),
        "† The true value may lie well outside this interval.": any("†" in cell.mark for cell in every),
    }
    return [sentence for sentence, used in signs.items() if used]


def tables(record: Record) -> list[Table]:
    """Baselines down, measures across. None where no filter is proposed."""
    found = {metric: {row.against: row for row in over_baselines(record, metric)} for metric in compared(record)}
    if not (baselines := list(dict.fromkeys(label for rows in found.values() for label in rows))):
        return []
    names = [Cell(text.plain(label), filter=list(record.filters).index(label)) for label in baselines]
    columns = [cells([rows.get(label) for label in baselines]) for rows in found.values()]
    heads = [Column("Baseline"), *(Column(measures.title(record, m), gains.unit(record, m)) for m in found)]
    rows = [list(row) for row in zip(names, *columns, strict=True)]
    return [Table(heads, rows, f"Gain of {text.plain(record.proposed or '')} over each baseline", key(rows))]
