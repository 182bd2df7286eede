"""Labels for the files that are compared."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from trackeval.errors import InputError


def labelled(sources: Sequence[Any]) -> dict[str, Any]:
    """Each source under a label of its own: LABEL= if given, else the stem, with more of the path if need be."""
    choices, named = [], []
    for place, source in enumerate(sources):
        labels = [f"estimates {place + 1}" if len(sources) > 1 else "estimates"]
        if isinstance(source, str | os.PathLike):
            label, equals, rest = str(source).partition("=")
            if label and equals and rest and not Path(source).exists() and Path(rest).exists():
                labels, source = [label], rest
            else:
                labels = _spellings(Path(source))
        choices.append(labels)
        named.append(source)
    chosen = []
    for place, labels in enumerate(choices):
        others = {label for other in choices[:place] + choices[place + 1 :] for label in other}
        if (label := next((label for label in labels if label not in others), "")) or len(labels) == 1:
            chosen.append(label or labels[0])
        if len(chosen) <= place or chosen[-1] in chosen[:-1]:
            raise InputError(f"'{labels[0]}' is given twice. Give each once, or label it, as in LABEL=FILE.")
    return dict(zip(chosen, named, strict=True))


def _spellings(path: Path) -> list[str]:
    stem = Path(path.stem).stem if path.suffix.lower() in (".gz", ".bz2", ".zst") else path.stem
    folders = path.absolute().parent.parts[1:]
    depths = range(len(folders), -1, -1)
    return ["/".join([*folders[depth:], name]) for depth in depths for name in (stem, path.name)]
