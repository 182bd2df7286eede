"""The stamp on a result."""

import platform
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from trackeval.results.record import Origin

_LIBRARIES = ("numpy", "scipy", "numba", "pandas", "scikit-learn", "filterpy", "stonesoup")


def versions() -> dict[str, str]:
    ours = {"trackeval": version("trackeval-testbed"), "python": platform.python_version()}
    return ours | {name: version(name) for name in _LIBRARIES}


def stamp(**fields: Any) -> Origin:
    return Origin(created=datetime.now(UTC).isoformat(timespec="seconds"), versions=versions(), **fields)
