"""Who wins where: the verdict of a sweep, and its tables."""

import math
from collections.abc import Sequence

from trackeval.grouping import grouped
from trackeval.metrics.catalogue import describe
from trackeval.report import cautions, measures, numbers, proposed, tables, text
from trackeval.report.page import Answer, Cell, Column, Table
from trackeval.report.sweep import words
from trackeval.results import gains, ranking
from trackeval.results.gains import Gain
from trackeval.results.record import Record
from trackeval.results.sweeps import Case, Swept
from trackeval.words import listed

_COUNTED = {"better": "win", "cannot tell": "tie", "worse": "loss", "no verdict": "no verdict"}
_MOST_CAUTIONS, _MOST_LOSSES = 3, 6  # in the verdict


def lead(record: Record, metric: str) -> list[Gain]:
    """Of the proposed filter, or else of the leader, over each of the others, the best of them first."""
    metric = describe(metric).ranked_by or metric
    label = record.proposed or next(iter(ranking.order(record, metric)), None)
    return gains.gains_of(record, metric, label) if describe(metric).better else []


def verdict(swept: Swept) -> Answer:
    topics: dict[str, list[str]] = {}
    if len(swept.labels) == 1:
        names = [words.parameter(swept.design, place) for place in range(len(swept.design.varied))]
        headline = f"How {swept.labels[0]} depends on {listed(names) or 'the scenario'}."
    else:
        headline, topics = _of_proposed(swept) if swept.proposed else _of_leaders(swept)
    topics["Varied"] = words.varied(swept.design)
    topics["Rare failures"] = [cautions.unseen_failures(swept.records[0])]
    topics["Caution"] = _few(doubts(swept), _MOST_CAUTIONS, "The report")
    return Answer.by_topic(headline, topics)


def _few(said: list[str], most: int, rest: str) -> list[str]:
    return said if len(said) <= most else [*said[: most - 1], f"{rest} has {len(said) - most + 1} more."]


def _of_leaders(swept: Swept) -> tuple[str, dict[str, list[str]]]:
    def wins(winners: list[str | None], what: str) -> list[str]:
        by_winner = grouped(zip(winners, swept.cases, strict=True))
        return [
            f"{f'{label} {what}' if label else 'The best is not clear'} {words.where(swept, cases)}."
            for label, cases in by_winner.items()
        ]

    accurate = [measures.most_accurate(ranking.leagues(record)[0]) for record in swept.records]
    everywhere = len(set(accurate)) == 1
    topics = {"Accuracy": [] if everywhere else wins(accurate, "is the most accurate")}
    plain = [ranking.winner(record, measures.errors(record)[0]) for record in swept.records]
    if robust := [
        case for case, label, own in zip(swept.cases, accurate, plain, strict=True) if label != own and label
    ]:
        where = text.capital(words.where(swept, robust))
        topics["Accuracy"].append(f"{where}, that holds once the largest 1% of errors are left out.")
    for metric in set(measures.information(swept.records[0])[:1]) & set(measures.headline(swept.records[0])):
        winners = [ranking.winner(each, metric) for each in swept.records]
        topics["Information"] = wins(winners, f"has {ranking.superlative(metric)}")
    if not everywhere:
        return "No filter is shown to be the most accurate in every case.", topics
    return (
        f"{accurate[0]} is the most accurate in every case." if accurate[0] else "No case has a clear winner."
    ), topics


def _of_proposed(swept: Swept) -> tuple[str, dict[str, list[str]]]:
    cases = swept.cases
    rows = [proposed.over_baselines(case.record, words.deciding(case)) for case in cases]
    won = [
        case for case, each in zip(cases, rows, strict=True) if each and all(row.verdict == "better" for row in each)
    ]
    lost = sum(any(row.verdict == "worse" for row in each) for each in rows)
    by = listed(list(dict.fromkeys(describe(words.deciding(case)).title for case in cases)), last=" or ")
    headline = f"On {by}, {swept.proposed} beats every baseline in {len(won)} of {len(cases)} cases, and loses to "
    headline += f"at least one in {lost}." if lost else "none."

    tallies = []
    for rival, found in _by_baseline([row for each in rows for row in each]).items():
        counts = {word: sum(row.verdict == outcome for row in found) for outcome, word in _COUNTED.items()}
        said = [
            text.counted(n, word).replace("losss", "losses") for word, n in counts.items() if n and word != "no verdict"
        ]
        said += [f"{counts['no verdict']} with no verdict"] * bool(counts["no verdict"])
        tallies.append(f"Against {rival}: {listed(said)}.")
    defeats = ((row, case) for case in cases for row in proposed.judged(case.record) if row.verdict == "worse")
    losses = grouped(((row.against, describe(row.metric).title), case) for row, case in defeats)
    ordered = sorted(losses, key=lambda loss: loss[1] not in by)
    by_place = grouped(((rival, words.where(swept, losses[rival, title])), title) for rival, title in ordered)
    told = [f"To {rival} on {listed(titles)} {place}." for (rival, place), titles in by_place.items()]
    return headline, {
        "Baselines": tallies,
        "Where it wins": [f"Against every baseline {words.where(swept, won)}."] * (0 < len(won) < len(cases)),
        "Where it loses": _few(told, _MOST_LOSSES, "gains.csv"),
    }


def _by_baseline(rows: Sequence[Gain]) -> dict[str, list[Gain]]:
    return grouped((row.against, row) for row in rows)


def doubts(swept: Swept) -> list[str]:
    """Every case's notices and cautions, each once, with where it holds."""

    def of(record: Record) -> list[str]:
        rare = cautions.rare_failures(record).removeprefix(cautions.unseen_failures(record)).strip()
        return [
            *cautions.notices(record),
            *cautions.in_brief(record),
            rare * ("†" in rare),
            cautions.lost_tracks(record),
        ]

    found = grouped((said, case) for case in swept.cases for said in of(case.record) if said)
    return [f"{text.capital(words.where(swept, cases))}: {said}" for said, cases in found.items()]


def _table(swept: Swept, cases: list[Case], columns: list[tuple[Column, list[Cell]]], title: str) -> Table:
    """A row for each case, after the columns that say which it is."""
    design, several = swept.design, len(swept.design.scenarios) > 1
    which = [(Column("Scenario"), [Cell(text.plain(case.scenario)) for case in cases])] * several
    for place in range(len(design.varied)):
        head = Column(text.capital(words.parameter(design, place)), words=True)
        which.append((head, [Cell(words.value(case.at[place])) for case in cases]))
    heads, cells = zip(*which, *columns, strict=True)
    return Table(heads, [list(row) for row in zip(*cells, strict=True)], title)


def _titled(cases: list[Case], metric: str) -> str:
    """With the unit, if the scenarios agree on it."""
    units = {tables.unit(case.record, metric) for case in cases}
    unit = units.pop() if len(units) == 1 else ""
    return measures.title(cases[0].record, metric) + f" ({unit})" * bool(unit)


def values(swept: Swept, metric: str, bars: str = "interval") -> Table:
    """One measure: the cases down and the filters across, and then the proposed filter's gain."""
    cases, columns = words.having(swept, metric), []
    found = [dict(zip(case.record.filters, tables.cells(case.record, metric, bars), strict=True)) for case in cases]
    for label in sorted(swept.labels, key=lambda label: label == swept.proposed):
        ahead = any(label in each.filters and each.filters[label].looks_ahead for each in swept.records)
        hint = ", ".join(["proposed"] * (label == swept.proposed) + ["smoother"] * ahead)
        columns.append((Column(text.plain(label), hint), [each.get(label, Cell("")) for each in found]))
    notes = tables.key([[Cell(""), *cells] for _, cells in columns], bars)
    best = [next(iter(lead(case.record, metric)), None) if case.record.proposed else None for case in cases]
    if gained := [row for row in best if row and math.isfinite(row.value)]:
        columns.append((Column("Gain over best baseline", gained[0].unit), proposed.cells(best)))
        notes.append(
            "The gain is paired by run, with its 95% interval, and marked in the same way; a loss is negative."
        )
    way = {"lower": "; lower is better", "higher": "; higher is better", None: ""}
    better = way.get(describe(metric).better, f"; nearer to {describe(metric).target:g} is better")
    table = _table(swept, cases, columns, _titled(cases, metric) + better)
    table.notes = notes
    return table


def differences(swept: Swept, metric: str) -> list[Table]:
    """The same cases, with the gain of the proposed filter, or of each case's leader, over each other filter."""
    cases = words.having(swept, metric)
    found = [{row.against: row for row in lead(case.record, metric)} for case in cases]
    if not (every := [row for rows in found for row in rows.values()]):
        return []
    columns = []
    if not swept.proposed:
        leaders = [Cell(text.plain(next((row.filter for row in rows.values()), ""))) for rows in found]
        columns.append((Column("Leader", words=True), leaders))
    for label in (label for label in swept.labels if label in _by_baseline(every)):
        cells = proposed.cells([rows.get(label) for rows in found])
        columns.append((Column(f"Over {text.plain(label)}", every[0].unit), cells))
    title = f"Gain of {text.plain(swept.proposed or 'the leader')} in {describe(every[0].metric).title}"
    table = _table(swept, cases, columns, title)
    table.notes = proposed.key([cells for _, cells in columns])
    return [table]


def wins(swept: Swept, metrics: Sequence[str]) -> list[Table]:
    """The proposed filter's wins and losses, by measure and baseline."""
    rows, doubted = [], False
    for metric in metrics if swept.proposed else ():
        every = [
            row for case in words.having(swept, metric) if case.record.proposed for row in lead(case.record, metric)
        ]
        for rival, found in _by_baseline(every).items():
            counts = [str(sum(row.verdict == outcome for row in found)) for outcome in _COUNTED]
            sized = sorted((row for row in found if math.isfinite(row.value)), key=lambda row: row.value)
            ends = [_rounded(sized[end]) if sized else Cell(numbers.MISSING) for end in (0, -1)]
            doubted |= any(cell.mark for cell in ends)
            unit = f" (gain in {sized[0].unit})" if sized and sized[0].unit else ""
            rows.append(
                [
                    Cell(text.capital(describe(found[0].metric).title) + unit),
                    Cell(text.plain(rival)),
                    *map(Cell, counts),
                    *ends,
                ]
            )
    heads = [
        Column("Measure"),
        Column("Baseline", words=True),
        *map(Column, ("Wins", "Ties", "Losses", "No verdict", "Least gain", "Most gain")),
    ]
    notes = ["Each case is tested at the 5% level on its own, so among many true ties a few wins or losses are chance."]
    notes += ["† The true value may be far from this."] * doubted
    return [Table(heads, rows, f"Wins and losses of {text.plain(swept.proposed or '')}", notes)] * bool(rows)


def _rounded(row: Gain) -> Cell:
    return Cell(proposed.cells([row])[0].text, mark="†" * (not row.trusted))
