"""What to tell a user who gave no cut-off. It changes the answer, so it is never chosen for them."""

import numpy as np

from trackeval.data import Tracks
from trackeval.errors import InputError
from trackeval.metrics.sets.scene import Scene
from trackeval.metrics.values import Layout

_FRAMES = 200
_TIMES_THE_ERROR = 5


def no_cutoff(compared: list[tuple[Tracks, Tracks]], layout: Layout) -> InputError:
    """`compared` has the targets and the tracks for each tracker."""
    position = layout.position()
    error = max(_typical_error(Scene(*each, position)) for each in compared)
    message = (
        "There are many targets or tracks, and scoring them needs a cut-off: the distance at which a track no longer "
        f"counts as a target's. Distances are on {', '.join(position)}. "
    )
    if not error:
        return InputError(f"{message}Give it with --cutoff, or with cutoff= in Python.")
    cutoff = float(f"{_TIMES_THE_ERROR * error:.1g}")
    return InputError(
        f"{message}Here targets and tracks are typically {error:.2g} apart, so try --cutoff {cutoff:g} "
        f"(cutoff={cutoff:g} in Python)."
    )


def _typical_error(scene: Scene) -> float:
    """The median distance to the nearest partner, seen from the side that has fewer strays. 0 if none is known."""
    from scipy.spatial import KDTree

    frames = np.flatnonzero(scene.targets.count * scene.tracks.count)
    nearest: tuple[list[float], list[float]] = [], []
    for frame in frames[:: -(-len(frames) // _FRAMES) or 1]:
        points = [
            side.position[side.offsets[frame] : side.offsets[frame + 1]] for side in (scene.targets, scene.tracks)
        ]
        a, b = (each[(np.abs(each) < 1e100).all(axis=1)] for each in points)
        if len(a) and len(b):
            nearest[0].extend(KDTree(b).query(a)[0])
            nearest[1].extend(KDTree(a).query(b)[0])
    return float(min(map(np.median, nearest))) if nearest[0] else 0.0
