"""The distances that the set measures depend on."""

import math
from numbers import Real

from trackeval.errors import InputError
from trackeval.metrics.values import Data

# A track with a lower probability of existence is not a report.
EXISTS = 0.5
# GOSPA is also taken at these multiples of the cut-off, to show how the ranking moves.
CUTOFF_FACTORS = (0.25, 0.5, 1.0, 2.0, 4.0)
_SMALLEST, _LARGEST, _HIGHEST_ORDER = 1e-15, 1e15, 16  # every power of a distance then fits in a float


class SetSettings(Data):
    cutoff: float  # c: a track this far from a target counts as one missed and one false
    order: float  # p
    switch_cost: float  # gamma, in trajectory GOSPA
    match: float  # the farthest pair in CLEAR MOT and IDF1
    # With one recording, the times that divide it into the blocks that stand in for groups of runs.
    block_edges: tuple[float, ...] = ()

    @classmethod
    def of(
        cls, cutoff: float, order: float | None = None, switch_cost: float | None = None, match: float | None = None
    ) -> "SetSettings":
        """Checked, and with the defaults."""
        order = 2.0 if order is None else order
        switch_cost, match = (cutoff if each is None else each for each in (switch_cost, match))
        for name, value in (("cutoff", cutoff), ("switch cost", switch_cost), ("match", match)):
            if not isinstance(value, Real) or not 0 < value < math.inf:
                raise InputError(f"{name}: must be a distance above 0, but is {value!r}.")
            if not _SMALLEST <= value <= _LARGEST:
                raise InputError(f"{name}: must lie between {_SMALLEST:g} and {_LARGEST:g}, but is {value:g}.")
        if not isinstance(order, Real) or not 1 <= order <= _HIGHEST_ORDER:
            raise InputError(f"order: must be a number from 1 to {_HIGHEST_ORDER}, but is {order!r}.")
        return cls(cutoff=cutoff, order=order, switch_cost=switch_cost, match=match)

    def notes(self, position: tuple[str, ...]) -> list[str]:
        notes = [
            f"Distances are Euclidean, on {', '.join(position)}. The cut-off is {self.cutoff:g}, the "
            f"order {self.order:g}, the switch cost {self.switch_cost:g} and the match distance {self.match:g}.",
            "The measures mi and beta are for one target. With many, identity_mi is the information in the identities.",
        ]
        if self.block_edges:
            notes.append(
                f"There is one recording, so intervals and verdicts come from {len(self.block_edges) + 1} blocks of "
                "time. They speak of more time like this, and not of other recordings."
            )
        return notes
