"""A steady speed or range at any heading puts the truth on a thin ring, which straight lines follow badly."""

from dataclasses import dataclass

import numpy as np

from trackeval.data import Array


@dataclass(frozen=True)
class Ring:
    """An ellipsoid along the axes: sum(squares u^2 + slopes u) + level = 0, in standardised cells u.

    The last component's square has weight 1, so the others give its distance from the centre.
    """

    components: list[int]
    origin: Array  # (component, 1), as are the next three
    scale: Array
    squares: Array
    slopes: Array
    level: float

    def _standard(self, boxes: Array) -> Array:
        with np.errstate(over="ignore"):
            return ((boxes[self.components] - self.origin) / self.scale).clip(-1e3, 1e3)

    def _terms(self, u: Array) -> Array:
        return (self.squares * u + self.slopes) * u

    def height(self, boxes: Array) -> Array:
        """Where the others put the last component, from the centre; its sign tells the half that it is in."""
        u, centre = self._standard(boxes), -self.slopes[-1] / 2
        square = centre**2 - self.level - self._terms(u)[:-1].sum(axis=0)
        return np.copysign(self.scale[-1] * np.sqrt(square.clip(0)), u[-1] - centre)

    def pull(self, boxes: Array) -> dict[int, Array]:
        """By component, the shortest step from each point to the ring."""
        u = self._standard(boxes)
        gradient = 2 * self.squares * u + self.slopes
        step = (self._terms(u).sum(axis=0) + self.level) / ((gradient**2).sum(axis=0) + 1e-3)
        return dict(zip(self.components, self.scale * gradient * step, strict=True))


def find(boxes: Array, components: list[int]) -> Ring | None:
    """The ring through (component, run), if it gives the last of `components` far better than a line does."""
    picked = boxes[components]
    if picked.shape[1] < 16 * len(components) or np.abs(picked).max() > 1e15:
        return None
    count, runs = picked.shape
    u = picked - (origin := picked.sum(axis=1, keepdims=True) / runs)
    u /= (scale := np.sqrt(np.vecdot(u, u) / runs)[:, None] + 1)

    def fit(rows: Array, target: Array) -> Array:
        return np.linalg.lstsq(rows @ rows.T, rows @ target)[0]

    known = np.concat([np.ones((1, runs)), u, u[:-1] ** 2])
    weights, linear = fit(known, -(u[-1] ** 2))[:, None], known[:count]
    squares, slopes = np.concat([weights[count + 1 :], [[1.0]]]), weights[1 : count + 1]
    ring = Ring(components, origin, scale, squares, slopes, weights.item(0))
    height = scale[-1] * (u[-1] + slopes[-1] / 2)
    off_ring = np.abs(height - ring.height(boxes)).sum() / runs + 0.1
    if not off_ring < 0.7 * np.abs(np.abs(height) - np.abs(height).sum() / runs).sum() / runs:
        return None  # two clusters are no ring
    return ring if off_ring < 0.4 * scale.item(-1) * np.abs(u[-1] - fit(linear, u[-1]) @ linear).mean() else None
