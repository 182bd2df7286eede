"""Where the scenario and filter presets are."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel carries the presets inside the package; a checkout keeps them beside it.
_ROOT = _PACKAGE / "_presets" if (_PACKAGE / "_presets").is_dir() else _PACKAGE.parent
SCENARIOS = _ROOT / "scenarios"
FILTERS = _ROOT / "filters"


def presets_in(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}
