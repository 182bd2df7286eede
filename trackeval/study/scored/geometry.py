"""Angles and places, whose errors are not plain differences."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import product

import numpy as np

from trackeval.io import earth
from trackeval.io.components import Components, unclear_angle
from trackeval.io.units import RADIAN
from trackeval.study.scored.clocks import Aligned, TruthArrays


def check_guessed_angles(components: Components, aligned: Iterable[Aligned]) -> None:
    """Small degrees look like radians, and radians that count whole turns look like degrees.

    That matters only for errors above π. In radians, most of those lie near a multiple of 2π.
    """
    for each, name in product(aligned, components.guessed):
        error = np.abs(each.estimates.values[name] - each.truth.values[name])
        off_a_turn = np.abs(error[error > np.pi] % (2 * np.pi) - np.pi)
        if not off_a_turn.size:
            continue
        if components.columns[name].unit == RADIAN:
            if np.median(off_a_turn) < np.pi / 2:
                raise unclear_angle(name, "it stays within 2π, but has errors of about π")
        elif off_a_turn.size >= 5 and np.quantile(off_a_turn, 0.1) > 0.9 * np.pi:
            raise unclear_angle(name, "it passes 2π, but its large errors are multiples of 2π")


def in_metres(
    components: Components, truth: TruthArrays, aligned: dict[str, Aligned]
) -> tuple[TruthArrays, dict[str, Aligned]]:
    """The truth goes on a map around its first place, and each estimate beside it by its error at that spot.

    So the map's distortion, far from its centre, is no part of any error.
    """
    if not (place := components.place):
        return truth, aligned
    first = np.isfinite(truth.values[place[0]]).argmax()
    origin = truth.values[place[0]].flat[first], truth.values[place[1]].flat[first]

    def on_map(degrees: TruthArrays) -> TruthArrays:
        return replace(degrees, values=components.on_plane(degrees.values, origin))

    mapped, converted = on_map(truth), {}
    for label, each in aligned.items():
        own = mapped if each.truth is truth else on_map(each.truth)
        errors = earth.offset(
            *(values[name] for values in (each.estimates.values, each.truth.values) for name in place)
        )
        beside = {name: own.values[name] + error for name, error in zip(place, errors, strict=True)}
        estimates = replace(each.estimates, values=each.estimates.values | beside)
        converted[label] = replace(each, truth=own, estimates=estimates)
    return mapped, converted
