"""The `trackeval_gate` fixture. pytest loads this module in every suite, so it imports nothing else until used."""

import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

_ACCEPTED = "trackeval_accepted"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("trackeval").addoption(
        "--trackeval-accept", action="store_true", help="store each gated result as its baseline, in place of checking"
    )


@pytest.fixture
def trackeval_gate(request: pytest.FixtureRequest) -> Callable[..., Any]:
    """Call it with a result: it fails the test on a regression, an inconclusive result or a missing baseline.

    The baseline is in baselines/MODULE/TEST beside the test's file, unless `baseline` names a folder, which is taken
    from that file's too. The other arguments are those of `trackeval.check`.
    """
    used: set[Path] = set()

    def gate(result: Any, baseline: str | Path | None = None, **options: Any) -> Any:
        __tracebackhide__ = True
        from trackeval.errors import InputError
        from trackeval.results.gate import baseline as baselines
        from trackeval.results.gate import checking, formats, wording

        folder = request.path.parent / (baseline or Path("baselines", request.path.stem, _folder_name(request)))
        if baseline is None and folder in used:
            pytest.fail("A second result in one test needs its own baseline: give baseline=FOLDER.", pytrace=False)
        used.add(folder)
        try:
            if request.config.getoption("trackeval_accept"):
                request.node.user_properties.append((_ACCEPTED, str(baselines.accept(result, folder))))
            outcome = checking.check(result, folder, **options)
        except InputError as error:
            message = f"NOT CHECKED: {error}"
        else:
            if outcome:
                print(formats.plain(outcome))
                return outcome
            message = f"{wording.headline(outcome)}\n{formats.plain(outcome)}"
        pytest.fail(message, pytrace=False)

    return gate


def _folder_name(request: pytest.FixtureRequest) -> str:
    """The test's name, safe on any file system; a hash keeps apart names that this or letter case would merge."""
    name = request.node.nodeid.partition("::")[2]
    safe = re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")[:80]
    return safe if safe == name else f"{safe}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"


def pytest_terminal_summary(terminalreporter: Any) -> None:
    reports = terminalreporter.stats.get("passed", []) + terminalreporter.stats.get("failed", [])
    for report in reports:
        for name, path in getattr(report, "user_properties", ()):
            if name == _ACCEPTED:
                terminalreporter.write_line(f"trackeval: accepted {path}")
