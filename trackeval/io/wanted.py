"""What the caller wants of a source, and which of its structs, sheets or arrays that is."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from trackeval.io.columns import ColumnKind, describe
from trackeval.io.names import fold, split_unit

_TRUTH = re.compile(r"truth|true|(?<![a-z])(gt|ref)|reference", re.I)
_ESTIMATES = re.compile(r"(?<![a-z])est|hat$|filter", re.I)


@dataclass(frozen=True)
class Wanted:
    columns: Mapping[str, str] = field(default_factory=dict)  # our name -> the source's header, or its number
    spare: Mapping[str, str] = field(default_factory=dict)  # the same, for names that the source lacks
    state: Sequence[str] = ()  # the components of a bare array
    truth: bool = False  # of a file that holds both truth and estimates

    @property
    def mapping(self) -> dict[str, str]:
        return {ours: str(theirs) for ours, theirs in {**self.spare, **self.columns}.items()}

    @property
    def option(self) -> str:
        return "--truth-column" if self.truth else "--column"

    def holds_labels(self, header: str, place: int) -> bool:
        """Whether a column must stay as it is spelled, even if it looks like numbers."""
        known_as = fold(header), fold(split_unit(header)[0]), str(place + 1)
        ours = [ours for ours, theirs in self.mapping.items() if fold(theirs) in known_as]
        return any(describe(name).kind is ColumnKind.LABEL for name in ours or [header])

    def among(self, parts: Sequence[str]) -> list[str]:
        """Those whose names say that they are the truth, or the estimates, as is wanted. Else all that may be."""
        ours, theirs = (_TRUTH, _ESTIMATES) if self.truth else (_ESTIMATES, _TRUTH)
        possible = [part for part in parts if not theirs.search(part)] or list(parts)
        return [part for part in possible if ours.search(part)] or possible
