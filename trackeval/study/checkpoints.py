"""A long study's progress on disk, so that the same command takes it up again."""

import hashlib
import json
import re
import shutil
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import TypeVar
from zipfile import BadZipFile

import numpy as np

from trackeval.data import Array
from trackeval.io.atomic import replacing
from trackeval.metrics.values import Data
from trackeval.results.origin import versions
from trackeval.study.blocks import track_slow
from trackeval.study.definition import Span, Study

D = TypeVar("D", bound=Data)

# A study that is over by then writes nothing.
QUIET_SECONDS = 2.0


class Checkpoints:
    """Each study has a folder of its own inside `folder`. With no folder, nothing is saved."""

    def __init__(self, folder: Path | None = None, study: Study | None = None) -> None:
        self.folder = folder / _fingerprint(study) if folder and study else None
        self.started = monotonic()

    def has(self, name: str) -> bool:
        return bool(self.folder and (self.folder / f"{name}.npz").is_file())

    def save(self, name: str, data: Data) -> None:
        if self.folder and monotonic() - self.started > QUIET_SECONDS:
            arrays: dict[str, Array] = {}
            text = np.frombuffer(data.model_dump_json(context=arrays).encode(), np.uint8)
            with replacing(self.folder / f"{name}.npz") as temporary:
                np.savez(temporary, allow_pickle=False, json=text, **arrays)

    def load(self, name: str, kind: type[D]) -> D | None:
        """None if it is absent or damaged: the work is then done again."""
        if self.folder:
            with (
                suppress(OSError, ValueError, KeyError, EOFError, BadZipFile),
                np.load(self.folder / f"{name}.npz") as arrays,
            ):
                return kind.model_validate(json.loads(arrays["json"].tobytes()), context=arrays)
        return None


def discard(folder: Path) -> None:
    """Removes the progress of every study in `folder`, and nothing else."""
    for each in folder.glob("study-*"):
        if re.fullmatch("study-[0-9a-f]{20}", each.name):
            shutil.rmtree(each)
    with suppress(OSError):
        folder.rmdir()


def _fingerprint(study: Study) -> str:
    """Changes with anything that could change the numbers, so that two studies are never mixed."""
    digest = hashlib.sha256(json.dumps([study.recipe(), study.runs, versions()]).encode())
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    for each in study.slow:
        sources += each.spec.files()
    for path in sources:
        digest.update(path.read_bytes())
    # A tracker may depend on files that it does not name, so see what it makes of a run, too.
    own = [each.label for each in study.slow if each.spec.user_code]
    for tracked in track_slow(study, own, Span(0, 1), 1).values():
        for array in (tracked.mean, tracked.covariance, tracked.mode_probabilities):
            digest.update(b"" if array is None else array.tobytes())
    return f"study-{digest.hexdigest()[:20]}"
