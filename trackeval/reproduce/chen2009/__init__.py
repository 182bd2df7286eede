"""Chen, Blasch, Chen, Douville and Pham (FUSION 2009): every example, through the public functions."""

from pathlib import Path

from rich.console import Console

from trackeval.io.atomic import write_whole
from trackeval.io.result_tables import columns_of, write_csv
from trackeval.report import page, terminal
from trackeval.reproduce.chen2009.comparison import Example
from trackeval.reproduce.chen2009.decisions import example1, example2
from trackeval.reproduce.chen2009.estimators import example3, example4
from trackeval.reproduce.chen2009.filters import example5
from trackeval.reproduce.chen2009.rates import section3

PAPER = (
    "H. Chen, E. Blasch, G. Chen, P. Douville and K. Pham, “Information Theoretic Measures for Performance "
    "Evaluation and Comparison”, FUSION 2009"
)
KEY = (
    "Published is what the paper prints. Reference was computed apart from this package, exactly or by a longer "
    "simulation. ± is half a 95% interval beside ours, and the tolerance beside a reference. The tolerance allows for "
    "rounding and for chance in both. Agrees compares ours with the reference, or where there is none with the "
    "published value. The command is: trackeval reproduce chen2009"
)
COLUMNS = ["example", "quantity", "published", "value", "low", "high", "reference", "tolerance", "agrees", "trusted"]


def reproduce(out: Path) -> bool:
    """Prints the comparison and writes report.html and comparison.csv. True if ours agree with the references."""
    console, examples = Console(markup=False, highlight=False), []
    for make in (example1, example2, example3, example4, section3, example5):
        examples.append(example := make())
        console.print(example.title, style="bold")
        terminal.table(example.table(), console)
        console.print(example.finding, *_notices([example]), "", sep="\n")
    console.print(headline(examples))
    write(examples, out)
    return all(row.agrees for example in examples for row in example.rows if row.has_reference)


def _notices(examples: list[Example]) -> list[str]:
    return [extra.text for example in examples for extra in example.extras if isinstance(extra, page.Notice)]


def headline(examples: list[Example]) -> str:
    rows = [row for example in examples for row in example.rows]
    checks = {
        "values that the paper prints": [row.agrees for row in rows if row.published],
        "reference values computed apart from this package": [row.agrees for row in rows if row.has_reference],
    }
    return " ".join(_tally(what, agreed) for what, agreed in checks.items() if agreed)


def _tally(what: str, agreed: list[bool | None]) -> str:
    if all(agreed):
        return f"Ours agree with all {len(agreed)} {what}."
    return f"Ours differ from {agreed.count(False)} of {len(agreed)} {what}: see the rows marked NO."


def write(examples: list[Example], out: Path) -> None:
    verdict = page.Answer(headline(examples), [("Example 5", notice) for notice in _notices(examples)])
    sections = [page.Section("", [verdict, KEY]), *(example.section() for example in examples)]
    rows = [(example.title, *row.fields()) for example in examples for row in example.rows]
    write_csv(columns_of(rows, COLUMNS), out / "comparison.csv")
    for stem, plot in page.plots(sections).items():
        write_whole(out / "figures" / f"{stem}.pdf", plot.pdf)
    write_whole(out / "report.html", page.render("Reproducing Chen et al. (2009)", PAPER, sections))
