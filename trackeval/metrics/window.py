"""The part of each run that the measures are taken over."""

import re
from dataclasses import dataclass, replace

import numpy as np

from trackeval.data import Array, Block
from trackeval.errors import InputError, suggest
from trackeval.metrics.values import Layout

_FORMS = "all, after:K, steps:A-B, manoeuvre, mode:NAME, peak or peak:GROUP, joined by commas"


@dataclass(frozen=True)
class Window:
    steps: range  # indices from 0
    modes: tuple[int, ...] | None = None  # the true modes that count
    peak: str = ""  # the metric at whose largest step each filter is measured

    @classmethod
    def parse(cls, text: str, layout: Layout, steps: int) -> "Window":
        window = cls(range(steps))
        for term in text.split(","):
            try:
                window = window._narrowed(term.strip(), layout, steps)
            except InputError as error:
                raise InputError(f"window '{text}': {error}") from None
        return window

    def _narrowed(self, term: str, layout: Layout, steps: int) -> "Window":
        kind, _, name = term.partition(":")
        if term == "all":
            return self
        if found := re.fullmatch(r"after:(\d{1,18})", term):
            return self._between(int(found[1]) + 1, steps, steps)
        if found := re.fullmatch(r"steps:(\d{1,18})(?:-(\d{1,18}))?", term):
            return self._between(int(found[1]), int(found[2] or found[1]), steps)
        if term in ("manoeuvre", "maneuver") or kind == "mode":
            if len(layout.modes) < 2:
                raise InputError("it needs a truth with two or more modes.")
            if kind == "mode" and name not in layout.modes:
                raise InputError(f"unknown mode '{name}'. {suggest(name, layout.modes)}")
            modes = (layout.modes.index(name),) if kind == "mode" else tuple(range(1, len(layout.modes)))
            return replace(self, modes=(self.modes or ()) + modes)
        if kind == "peak":
            if name and name not in layout.groups:
                raise InputError(f"unknown group '{name}'. {suggest(name, layout.groups)}")
            return replace(self, peak=f"rmse.{name}" if name else "rmse")
        raise InputError(f"cannot read '{term}'. Write {_FORMS}.")

    def _between(self, first: int, last: int, steps: int) -> "Window":
        kept = range(max(first - 1, self.steps.start), min(last, self.steps.stop))
        if first < 1 or last > steps or not kept:
            raise InputError(f"it must hold at least one step, and steps run from 1 to {steps}.")
        return replace(self, steps=kept)

    def in_modes(self, block: Block) -> Array | None:
        """(step, run): where the true mode counts. None if every mode does."""
        if self.modes is None:
            return None
        if block.modes is None:
            raise InputError("A window by mode needs the true modes. Add a `mode` column to the truth.")
        return np.logical_or.reduce([mode == block.modes.T for mode in self.modes])

    def inside(self, block: Block) -> Array:
        """(step, run): the rows in the window, leaving the peak aside."""
        inside = np.zeros(block.truth.shape[1::-1], bool)
        inside[self.steps.start : self.steps.stop] = True
        if (in_modes := self.in_modes(block)) is not None:
            inside &= in_modes
        return inside
