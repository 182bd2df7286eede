"""Simulating a scenario, and running one filter over measurements."""

import re
import warnings
from copy import deepcopy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from trackeval import limits
from trackeval.data import Array, Block, Scans
from trackeval.errors import InputError, TrackerError
from trackeval.models.loading import ScenarioLike, load_scenario
from trackeval.models.python_functions import untraced_notices
from trackeval.models.scenario import Scenario
from trackeval.trackers.resolve import Filter, FilterLike, resolve

_latest: dict[str | None, tuple[Scenario, dict[str, Any], Filter]] = {}  # by name, with its scenario as it was


def simulate(scenario: ScenarioLike, runs: int = 100, seed: int = 1, steps: int | None = None) -> Block:
    """The truth, modes and measurements that `compare` would use with this seed, indexed (run, step, ...).

    In clutter, `scans` takes the place of `measurements`. With many targets, `targets` takes that of `truth` too.
    """
    from trackeval.models import simulation

    limits.check_runs(runs, seed)
    block = simulation.simulate(load_scenario(scenario, steps), seed, 0, runs)
    return deepcopy(block)  # its arrays are then the caller's to change


def track(
    scenario: ScenarioLike,
    measurements: ArrayLike | Scans,
    filter: FilterLike = None,
    *,
    times: ArrayLike | None = None,
    diagnostics: bool = False,
) -> Any:
    """Runs a filter over measurements indexed (run, step, component), in which NaN is a miss; or over `Scans`.

    It gives `Estimates`, or with many targets `Tracks`. The default is imm, in clutter imm-pda, and else imm-jpda.
    `times` gives the time of each step, where they are not the scenario's. With `diagnostics`, a built-in
    filter also gives its log-likelihood and whitened innovations.
    """
    scenario = load_scenario(scenario)
    chosen = _resolved(scenario, filter)
    if isinstance(measurements, Scans) and not scenario.has_scans:
        raise InputError("measurements: these are scans, but the scenario has neither clutter nor [targets].")
    z = _checked(measurements, chosen.model.sensors[0].source)

    if times is None:
        model = chosen.model.at(*scenario.clock(z.shape[1]))
    elif np.shape(times) == z.shape[1:2]:
        model = chosen.model.timed(np.asarray(times, dtype=float))
    else:
        raise InputError(f"times: expected one for each of the {z.shape[1]} steps, found the shape {np.shape(times)}.")
    for notice in untraced_notices(model):
        warnings.warn(notice, RuntimeWarning, stacklevel=2)
    estimates = chosen.with_diagnostics(diagnostics).tracker.track(model, z, 0)
    if len(estimates.failures) == len(z):
        raise TrackerError(f"{chosen.label} failed on every run. Run 0: {estimates.failures[0]}")
    return estimates


def _checked(measurements: ArrayLike | Scans, sensors: Array) -> Array | Scans:
    """`sensors` says whose each component is."""
    size = len(sensors)
    if measurements is None:
        raise InputError("measurements: there are none. A block with clutter or many targets has `scans` instead.")
    try:
        z = (
            measurements
            if isinstance(measurements, Scans)
            else np.ma.filled(np.asanyarray(measurements, float), np.nan)
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"measurements: not an array of numbers: {error}") from None
    if len(z.shape) != 3 or z.shape[2] != size or 0 in z.shape:
        raise InputError(f"measurements: expected the shape (runs, steps, {size}), found {z.shape}.")
    limits.refuse_above(limits.STEPS, z.shape[1], "measurements: steps")
    if isinstance(z, Scans) and (np.isnan(z.z) == (sensors == z.sensor[:, None])).any():
        raise InputError(f"measurements: make these scans with Scans.of_rows(..., sensors={sensors.tolist()}).")
    if (infinite := np.isinf(z.z if isinstance(z, Scans) else z)).any():
        row = int(infinite.any(axis=-1).argmax())
        run, step = divmod(z.frames()[row] if isinstance(z, Scans) else row, z.shape[1])
        raise InputError(f"measurements: run {run}, step {step + 1} is infinite. NaN marks a miss.")
    return z


def _resolved(scenario: Scenario, filter: FilterLike) -> Filter:
    """A built-in filter is kept for the next call, since building its model takes longer than tracking a run."""
    if not (filter is None or (isinstance(filter, str) and re.fullmatch(r"[\w@-]+", filter))):
        return resolve(scenario, filter)  # a file or an object may have changed
    document, kept = scenario.document(), _latest.get(filter)
    if kept is None or kept[0] is not scenario or kept[1] != document or kept[2].model.has_functions:
        kept = _latest[filter] = scenario, document, resolve(scenario, filter)
    return kept[2]
