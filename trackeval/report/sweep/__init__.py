"""The report of a sweep: its page, its files for a paper, and what the terminal shows."""

from pathlib import Path

from trackeval import notation
from trackeval.report import files, latex, measures, methods, page, terminal, text, verdict
from trackeval.report.page import Notice, Part, Section
from trackeval.report.sweep import plots, standings, words
from trackeval.results.differences import remembering
from trackeval.results.sweeps import Swept
from trackeval.results.tables import check_bars
from trackeval.words import listed


def write(swept: Swept, folder: Path, bars: str = "interval") -> None:
    check_bars(bars)
    design, shown = swept.design, words.shown(swept)
    values = [standings.values(swept, metric, bars) for metric in shown]
    figures = [plot for metric in shown for plot in plots.plots(swept, metric, bars)]
    wins, cautions = standings.wins(swept, shown), standings.doubts(swept)
    paired = [table for metric in shown for table in standings.differences(swept, metric)]
    further: list[Part] = [
        Section(measures.title(swept.records[0], metric), _parts(swept, metric, bars), folded=True)
        for metric in words.further(swept)
    ]
    sections = [
        Section("", [standings.verdict(swept), *wins, *figures]),
        Section("Values", values),
        Section("Paired differences", paired),
        Section("Cautions", [*map(Notice, cautions)]),
        Section("Other measures", further),
        Section("Each case", [_how_to_open(swept)]),
    ]
    page.write(folder, _title(swept), _subtitle(swept), sections)

    runs = text.counted(swept.records[0].runs, "run")
    tables = [
        (table, f"{table.title}. Each case has {runs}", f"sweep-{text.file_name(metric)}")
        for table, metric in zip(values, shown, strict=True)
    ]
    source = latex.tables(tables, blocks=len(design.scenarios) > 1 and bool(design.varied))
    if wins:
        source += latex.tables(
            [(wins[0], f"{wins[0].title} over {len(swept.records)} cases", "sweep-wins")], blocks=True
        )
    together = ["We ran every combination of these."] * (len(design.varied) > 1)
    varied = ["We then varied the following.", *words.varied(design, paths=False), *together]
    said = methods.paragraphs(
        swept.records, shown, bars, design.scenarios, notation.escaped(" ".join(varied)) * bool(design.varied)
    )
    on_page = page.plots(sections)
    files.for_a_paper(folder, source, {stem: plot for stem, plot in on_page.items() if plot in figures}, said)


@remembering()
def show(swept: Swept, bars: str = "interval") -> None:
    for metric in words.shown(swept):
        terminal.titled(standings.values(swept, metric, bars))
    terminal.answer(standings.verdict(swept))


def _parts(swept: Swept, metric: str, bars: str) -> list[Part]:
    return [
        *plots.plots(swept, metric, bars),
        standings.values(swept, metric, bars),
        *standings.differences(swept, metric),
    ]


def _title(swept: Swept) -> str:
    paths = listed([swept.design.name(place) for place in range(len(swept.design.varied))])
    return listed(list(swept.design.scenarios), 4) + f": sweep of {paths}" * bool(paths)


def _subtitle(swept: Swept) -> str:
    record = swept.records[0]
    same = len({(each.runs, each.steps, len(each.filters)) for each in swept.records}) == 1
    runs = " or ".join(f"{count:,}" for count in dict.fromkeys(each.runs for each in swept.records))
    each = verdict.subtitle(record) if same else f"{runs} runs · seed {record.origin.seed}"
    return f"{len(swept.records)} cases · {each}"


def _how_to_open(swept: Swept) -> page.Listing:
    first = swept.design.folder(*swept.design.points()[0])
    return page.Listing(
        f"trackeval report FOLDER/{first} --out CASE", "Each case is a whole result. For its own report:"
    )
