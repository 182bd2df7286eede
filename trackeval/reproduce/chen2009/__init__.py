"""Chen, Blasch, Chen, Douville and Pham (FUSION 2009): every example, through the public functions."""

from pathlib import Path

import pandas as pd
from rich.console import Console

from trackeval.io.atomic import replacing
from trackeval.io.writing import write_csv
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
    "rounding and for chance in both. The command is: trackeval reproduce chen2009"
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
    return not any(row.agrees is False for example in examples for row in example.rows)


def _notices(examples: list[Example]) -> list[str]:
    return [extra.text for example in examples for extra in example.extras if isinstance(extra, page.Notice)]


def headline(examples: list[Example]) -> str:
    checks = [row.agrees for example in examples for row in example.rows if row.agrees is not None]
    if all(checks):
        return f"Ours agree with all {len(checks)} reference values."
    return f"Ours differ from {checks.count(False)} of {len(checks)} reference values: see the rows marked NO."


def write(examples: list[Example], out: Path) -> None:
    verdict = page.Verdict(headline(examples), [("Example 5", notice) for notice in _notices(examples)])
    sections = [page.Section("", [verdict, KEY]), *(example.section() for example in examples)]
    rows = [
        (example.title, row.quantity, row.published, row.ours.value, row.ours.low, row.ours.high)
        + ((None,) * 3 if row.agrees is None else (row.reference, row.tolerance, row.agrees))
        + (row.trusted,)
        for example in examples
        for row in example.rows
    ]
    write_csv(pd.DataFrame(rows, columns=COLUMNS), out / "comparison.csv")
    for stem, plot in page.plots(sections).items():
        with replacing(out / "figures" / f"{stem}.pdf") as path:
            path.write_bytes(plot.pdf)
    with replacing(out / "report.html") as path:
        path.write_text(page.render("Reproducing Chen et al. (2009)", PAPER, sections), encoding="utf-8")
