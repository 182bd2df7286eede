"""From sums by group to the set measures and their intervals."""

import math
from collections.abc import Callable

import numpy as np

from trackeval.data import Array
from trackeval.metrics import error
from trackeval.metrics.sets.settings import CUTOFF_FACTORS, SetSettings
from trackeval.metrics.values import Layout, Measure, jackknife, measured

_NO_TRUTH, _NO_MATCH, _NOTHING = "there are no targets", "no track matches a target", "there are no targets or tracks"
_COUNTS = ("id_switches", "fragmentations", "false_tracks")
# One switch changes these over whole lives, so blocks of time are independent only if lives are short.
_OVER_LIVES = ("ospa2", "idf1", "hota", "assa", "identity_mi", "identity_score")


class Formulas:
    def __init__(self, sums: dict[str, Array], order: float) -> None:
        """Each of `sums` is (group, ...)."""
        self.sums, self.order = sums, order

    def of(self, formula: Callable[..., Array], *names: str, undefined: str = "") -> Measure:
        if not all(name in self.sums for name in names):
            return Measure(note=undefined)
        return measured(*jackknife(formula, *(self.sums[name] for name in names)), undefined)

    def ratio(self, name: str, per: str, undefined: str = "", order: float = 1.0) -> Measure:
        def mean(total: Array, count: Array) -> Array:
            return root(np.where(count > 0, total / count, np.nan), order)

        return self.of(mean, name, per, undefined=undefined)

    def with_parts(self, name: str, undefined: str = "") -> dict[str, Measure]:
        parts = {part: self.ratio(part, "frames", undefined) for part in self.sums if part.startswith(f"{name}.")}
        return {name: self.ratio(name, "frames", undefined, self.order)} | parts


def root(mean: Array, order: float) -> Array:
    return np.maximum(mean, 0) ** (1 / order)


def measures(sums: dict[str, Array], sets: SetSettings, layout: Layout) -> dict[str, Measure]:
    formulas = Formulas(sums, sets.order)
    found = formulas.with_parts("gospa") | formulas.with_parts("ospa")
    found["count_error"] = formulas.ratio("count_error", "frames")
    if "matches" in sums:
        found |= _with_identities(formulas)
    found["completeness"] = formulas.ratio("covered", "targets", _NO_TRUTH)
    found["spuriousness"] = formulas.of(
        lambda near, tracks: 1 - near / tracks, "near", "tracks", undefined="there are no tracks"
    )
    found["ambiguity"] = formulas.ratio("near", "covered", _NO_MATCH)
    found |= _on_matches(formulas, layout)
    if sets.block_edges:
        for measure in found.values():
            measure.serial = True
        if "lives" in sums and sums["lives"].sum() > sums["targets"].sum() * sums["frames"].mean():
            for name in _OVER_LIVES:
                found[name].distrust("targets outlive the blocks of time, and one switch moves every block")
    return found


def by_cutoff(sums: dict[str, Array], sets: SetSettings) -> list[tuple[float, Measure]]:
    found = []
    for factor, total in zip(CUTOFF_FACTORS, sums["by_cutoff"].T, strict=True):
        measure = Formulas(sums | {"gospa": total}, sets.order).ratio("gospa", "frames", "too many pairs", sets.order)
        measure.serial = bool(sets.block_edges)
        found.append((factor * sets.cutoff, measure))
    return found


def _with_identities(formulas: Formulas) -> dict[str, Measure]:
    of, ratio = formulas.of, formulas.ratio
    found = formulas.with_parts("tgospa", "too many targets compete for the same tracks; try a smaller cut-off")
    found["ospa2"] = ratio("ospa2", "per_run", order=formulas.order)
    sizes = "targets", "tracks"
    found["hota"] = of(_hota, "hota_association", "hota_matches", *sizes, undefined=_NOTHING)
    found["deta"] = of(_deta, "hota_matches", *sizes, undefined=_NOTHING)
    found["assa"] = of(_assa, "hota_association", "hota_matches")
    found["idf1"] = of(lambda right, n, m: 2 * right / (n + m), "id_matches", *sizes, undefined=_NOTHING)
    found["identity_mi"] = of(_identity_mi, "identity_bits", "matches", *sizes, undefined=_NOTHING)
    found["identity_score"] = of(_identity_score, "identity_bits", "joint_bits", "matches", *sizes, undefined=_NOTHING)
    found["mota"] = of(_mota, "matches", "id_switches", *sizes, undefined=_NO_TRUTH)
    found["motp"] = ratio("match_distance", "matches", _NO_MATCH)
    found["start_delay"] = ratio("waiting", "births", _NO_TRUTH)
    for name in _COUNTS:
        count = found[name] = ratio(name, "per_run")
        if count.value == 0 and len(count.left_out):  # no spread, so Poisson's limit for an event never seen
            count.allowance = -math.log(0.025) / formulas.sums["per_run"].sum()
    return found


def _on_matches(formulas: Formulas, layout: Layout) -> dict[str, Measure]:
    found = {}
    for name in (f"matched_rmse{part}" for part in error.parts(layout)):
        found[name] = formulas.ratio(name, f"rows of {name}", _NO_MATCH, 2)
    unusable = "a covariance is missing or singular" if formulas.sums["matched"].any() else _NO_MATCH
    found["matched_anees"] = formulas.ratio("matched_anees", "matched", unusable)
    found["matched_nci"] = Measure(note=unusable)
    if not math.isnan(found["matched_anees"].value):
        found["matched_nci"] = formulas.of(
            lambda logs, count: 10 / math.log(10) * logs / count, "log_ratios", "ratios", undefined="too few matches"
        )
    found["matched_mode_error"] = formulas.ratio(
        "wrong_modes", "mode_calls", "needs true modes, and estimates of the same modes"
    )
    return found


def _deta(matches: Array, targets: Array, tracks: Array) -> Array:
    return np.mean(matches / ((targets + tracks)[..., None] - matches), axis=-1)


def _assa(association: Array, matches: Array) -> Array:
    return np.mean(association / np.maximum(matches, 1), axis=-1)


def _hota(association: Array, matches: Array, targets: Array, tracks: Array) -> Array:
    return np.mean(np.sqrt(association / ((targets + tracks)[..., None] - matches)), axis=-1)


def _mota(matches: Array, switches: Array, targets: Array, tracks: Array) -> Array:
    return np.where(targets > 0, 1 - (targets + tracks - 2 * matches + switches) / targets, np.nan)


def _identity_mi(bits: Array, matches: Array, targets: Array, tracks: Array) -> Array:
    return np.maximum(bits, 0) / (targets + tracks - matches)


def _identity_score(bits: Array, joint: Array, matches: Array, targets: Array, tracks: Array) -> Array:
    """A table of one cell has no entropy, and no confusion either."""
    return np.where(joint > 1e-9, np.maximum(bits, 0) / joint, 1) * matches / (targets + tracks - matches)
