"""The gate's findings as plain text, Markdown and JUnit XML."""

import re
from xml.etree import ElementTree

from trackeval.results.gate import wording
from trackeval.results.gate.checking import GateOutcome
from trackeval.results.gate.rule import Verdict
from trackeval.words import printable


def plain(outcome: GateOutcome) -> str:
    rows = [[*map(printable, row)] for row in (wording.COLUMNS, *map(wording.row, outcome.findings))]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    lines = [wording.provenance(outcome), "", *table, "", *wording.explanation(outcome), wording.headline(outcome)]
    return "\n".join(map(printable, lines))


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)", r"\\\g<0>", printable(text))


def markdown(outcome: GateOutcome) -> str:
    def line(cells: tuple[str, ...]) -> str:
        return f"| {' | '.join(map(_escaped, cells))} |"

    order = list(Verdict)
    rows = [line(wording.row(each)) for each in sorted(outcome.findings, key=lambda each: order.index(each.verdict))]
    parts = [
        f"### trackeval: {wording.headline(outcome)}",
        _escaped(wording.provenance(outcome)),
        "\n".join(f"- {_escaped(text)}" for text in wording.explanation(outcome)),
        "\n".join([line(wording.COLUMNS), "|---" * len(wording.COLUMNS) + "|", *rows]),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def markdown_refusal(message: str) -> str:
    return f"### trackeval: NOT CHECKED\n\n{_escaped(message)}\n"


def junit(outcome: GateOutcome) -> str:
    """One test case for each measure of each filter. An inconclusive one fails too, with its own type."""
    suite = ElementTree.Element("testsuite", name=printable(f"trackeval {outcome.record.name}"))
    for finding in outcome.findings:
        names = {"classname": printable(f"trackeval.{finding.filter}"), "name": printable(finding.metric)}
        case = ElementTree.SubElement(suite, "testcase", names)
        message = printable(f"{finding.verdict}: {wording.sentence(outcome, finding)}")
        if finding.failing:
            details = [message, *wording.about_runs(outcome, finding.filter)]
            details += [wording.remedy(outcome)] if finding.verdict is Verdict.INCONCLUSIVE else []
            failure = ElementTree.SubElement(case, "failure", type=str(finding.verdict), message=message)
            failure.text = "\n".join(map(printable, details))
        else:
            ElementTree.SubElement(case, "system-out").text = message
    return _document(suite)


def junit_refusal(message: str) -> str:
    suite = ElementTree.Element("testsuite", name="trackeval")
    case = ElementTree.SubElement(suite, "testcase", classname="trackeval", name="baseline")
    ElementTree.SubElement(case, "error", type="not checked", message=printable(message))
    return _document(suite)


def _document(suite: ElementTree.Element) -> str:
    for count, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(count, str(len(list(suite.iter(tag)))))
    root = ElementTree.Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode", xml_declaration=True) + "\n"
