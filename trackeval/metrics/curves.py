"""Measures by step. Very long runs pool consecutive steps, so that a curve stays small."""

import numpy as np

from trackeval.data import Array
from trackeval.metrics.values import Curve, half_width

POINTS = 5_000


def stride(steps: int) -> int:
    """The steps in one point."""
    return -(-steps // POINTS)


def points(steps: int) -> Array:
    """The point that each step falls in."""
    return np.arange(steps) // stride(steps)


def last_steps(steps: int) -> Array:
    """The number of each point's last step."""
    return np.append(np.arange(stride(steps), steps, stride(steps)), steps)


def curve(x: Array, value: Array, left_out: Array) -> Curve:
    """`left_out` is (group, point)."""
    half = half_width(left_out)
    with np.errstate(invalid="ignore"):
        return Curve(x=x, value=value, low=value - half, high=value + half)
