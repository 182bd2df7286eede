"""Error and credibility on the pairs that GOSPA assigns. A tracker gains on these by dropping its hard targets."""

from typing import NamedTuple

import numpy as np

from trackeval.data import Array, components
from trackeval.metrics import error
from trackeval.metrics.rows import COUNTED, NEES, normalised
from trackeval.metrics.sets.scene import Pairs, Tallies
from trackeval.metrics.values import Layout


class Errors(NamedTuple):
    """What NCI needs of each pair, since it compares the covariance with the errors of all runs."""

    frame: Array
    errors: Array  # (component, pair)
    nees: Array


def on_matched(layout: Layout, pairs: Pairs, chosen: Array) -> tuple[Tallies, Errors | None]:
    from trackeval.io import earth

    truth, given = pairs.targets.given, pairs.tracks.given
    true_row, row = pairs.target_row[chosen], pairs.track_row[chosen]
    state = layout.state
    mean, true_mean = (
        components(given.mean[row], given.state, state),
        components(truth.mean[true_row], truth.state, state),
    )
    errors = layout.wrap(mean - true_mean)
    if place := [state.index(name) for name in truth.place]:
        errors[:, place] = np.column_stack(earth.offset(*mean[:, place].T, *true_mean[:, place].T))
    found = {"matched": pairs.by_frame(chosen)}
    for part, members in error.parts(layout).items():
        squares = np.square(errors[:, members]).sum(axis=1)
        known = ~np.isnan(squares)
        found["matched_rmse" + part] = pairs.by_frame(chosen[known], squares[known])
        found["rows of matched_rmse" + part] = pairs.by_frame(chosen[known])
    if truth.mode_probabilities is not None and given.mode_probabilities is not None and given.modes:
        true, chances = truth.mode_probabilities[true_row], given.mode_probabilities[row]
        known = (true.max(axis=1) > 0) & (chances.max(axis=1) > 0)
        named = np.array([truth.modes.index(name) if name in truth.modes else -1 for name in given.modes])
        if (named >= 0).any():
            wrong = named[chances.argmax(axis=1)] != true.argmax(axis=1)
            found |= {"mode_calls": pairs.by_frame(chosen[known]), "wrong_modes": pairs.by_frame(chosen[known & wrong])}
    if given.covariance is None:
        return found, None
    covariance = components(given.covariance[row], given.state, state, axes=2)
    nees = normalised(errors.T[None], covariance[:, None])[0, -2]
    found["matched_anees"] = pairs.by_frame(chosen, nees / len(state))
    return found, Errors(pairs.targets.frame[true_row], errors.T, nees)


def log_ratios(errors: Array, nees: Array, stratum: Array) -> Array:
    """(|ln rho| or whether it is defined, pair), where the errors' matrix S is that of the pair's stratum."""
    from trackeval.kernels.along import filled, rows
    from trackeval.metrics.loops import credibility_ratios

    found, order = np.zeros((2, len(nees))), np.argsort(stratum, kind="stable")
    for members in np.split(order, np.flatnonzero(np.diff(stratum[order])) + 1):
        chunk, out = filled(0, 1, len(errors) + 4, len(members)), filled(0, 3, 1, len(members))
        own = chunk[0, :, : len(members)]
        own[:NEES], own[NEES], own[COUNTED] = errors[:, members], nees[members], 1
        credibility_ratios(chunk, np.zeros(1, int), out, rows(3, len(members)))
        found[:, members] = out[::2, 0, : len(members)]
    return found
