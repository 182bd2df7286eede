"""Tells which kind of tracker a Python object is, and calls it. This runs in the tracker's own process."""

import inspect
import pickle
import random
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from trackeval.data import Array, Estimates, Scans, Tracks
from trackeval.errors import InputError, suggest
from trackeval.models.model import Model
from trackeval.trackers.own import many, references, stepwise
from trackeval.trackers.own.failure import Failed, describe
from trackeval.trackers.own.given import OFFERED, OwnState, TrackerModel, filled, parameters, wanted
from trackeval.trackers.own.parts import extras_of, numbers, parts_of
from trackeval.trackers.own.snapshot import Place, Snapshot
from trackeval.trackers.own.spec import OwnSpec

_KINDS = (
    "a class or object with update(z), a function that returns one, a function of a batch of measurements, "
    "or Stone Soup's predictor and updater or tracker"
)


class Plugin:
    def __init__(self, spec: OwnSpec, target: Any) -> None:
        self.spec, self.target = spec, target
        self.is_maker = inspect.isclass(self.target) or (callable(self.target) and not _is_tracker(self.target))
        if not self.is_maker and not _is_tracker(self.target):
            raise InputError(f"{spec.user_code}: has the type {type(self.target).__name__}, but a tracker is {_KINDS}.")
        taken = parameters(self.target) if self.is_maker else []
        first = taken[0] if taken and not inspect.isclass(self.target) else None
        self.is_batch = bool(first and first.default is first.empty and first.name not in (*OFFERED, *spec.arguments))
        self._check_arguments(taken)
        taken = [each for each in taken[self.is_batch :] if each.name not in spec.arguments]
        offered = [each.replace("rng", "rngs") for each in OFFERED] if self.is_batch else OFFERED
        self.wanted = wanted(taken, offered, f"{spec.user_code}:")
        # Whether a function hands out the same object every time; None until it has been tried.
        self.is_shared = None if inspect.isroutine(self.target) and not self.is_batch else False

    def _check_arguments(self, taken: list[inspect.Parameter]) -> None:
        names = [each.name for each in taken]
        for name in self.spec.arguments:
            if name not in names and not (self.is_maker and inspect.getfullargspec(self.target).varkw):
                raise InputError(f"{self.spec.user_code}: arguments: it takes no '{name}'. {suggest(name, names)}")

    def time_limit(self) -> float | None:
        """The one that it sets itself."""
        return OwnSpec.checked({"time_limit": getattr(self.target, "time_limit", None)}, self.spec.user_code).time_limit

    def tell(self, model: Model) -> None:
        self.model, self.given = model, TrackerModel(model)

    def track(self, measurements: Array | Scans, first_run: int, seed: int) -> Any:
        """The tracker's numbers as it gave them, with the names that it gave."""
        try:
            if self.is_shared is None:
                self.is_shared = self._call() is self._call()
            # A tracker that draws from the global generators gives the same result on any worker.
            random.seed(first_run)
            np.random.seed(first_run % 2**32)
            self.given.start(seed, range(first_run, first_run + len(measurements)))
            own = deepcopy(measurements) if isinstance(measurements, Scans) else np.array(measurements)
            return self._batch(own) if self.is_batch else self._one_run(own if isinstance(own, Scans) else own[0])
        except (Exception, SystemExit) as error:
            raise Failed(describe(error)) from None

    def _call(self, *measurements: Array | Scans) -> Any:
        return self.target(*measurements, **filled(self.wanted, self.given), **deepcopy(self.spec.arguments))

    def _batch(self, measurements: Array | Scans) -> Estimates | Tracks:
        returned = self._call(measurements)
        if self.model.targets:
            if not isinstance(returned, Tracks):
                raise Failed("with many targets, a function of a batch must return trackeval.Tracks")
            return _named(returned, self.target)
        if returned is None:
            raise Failed("returned None, not an array of estimates")
        if _is_tracker(returned):
            raise Failed(f"a function that makes a tracker may take only {', '.join(OFFERED)}, or what has a default")
        mean, *rest = parts_of(returned)
        covariance, probabilities = (None if part is None else numbers(part) for part in rest)
        extras = {name: numbers(values) for name, values in extras_of(returned).items()}
        estimates = Estimates(numbers(mean), covariance, probabilities, extras=extras)
        if isinstance(returned, Estimates):
            estimates = replace(estimates, state=returned.state, modes=returned.modes)
        return _named(estimates, returned, self.target)

    def _one_run(self, measurements: Array | Scans) -> Estimates | Tracks:
        tracker = self._fresh()
        if not _is_tracker(tracker):
            raise Failed(f"returned the type {type(tracker).__name__}, but a tracker is {_KINDS}")
        return _named(self._follow(tracker, measurements), tracker, self.target)

    def _fresh(self) -> Any:
        if not self.is_maker:
            return deepcopy(self.target)
        return deepcopy(self._call()) if self.is_shared else self._call()

    def _follow(self, tracker: Any, measurements: Array | Scans) -> Estimates | Tracks:
        layout = OwnState(self.spec.state_names or _names("state_names", tracker, self.target), self.model)
        if pieces := _stone_soup(tracker):
            from trackeval.trackers.own import for_stonesoup

            if self.model.targets:
                return many.collect(for_stonesoup.follow_many(pieces, self.model, measurements, layout))
            return stepwise.collect(for_stonesoup.follow(pieces, self.model, measurements, layout))
        if _comes_from("filterpy.kalman.", tracker):
            from trackeval.trackers.own import for_filterpy

            if isinstance(measurements, Scans):
                raise Failed(
                    "a filterpy filter takes one measurement a step. In clutter, give a class with update(scan)"
                )
            return stepwise.collect(for_filterpy.follow(tracker, self.given, measurements, layout))
        if self.model.targets:
            return many.collect(many.follow(tracker, self.given, measurements))
        return stepwise.follow(tracker, self.given, measurements, layout.names)


class Loaded(NamedTuple):
    is_batch: bool
    time_limit: float | None
    settings: list[Place]  # those of the snapshot that an import does not give


def load(spec: OwnSpec, snapshot: Snapshot | None) -> tuple[Plugin, Loaded]:
    settings = snapshot.restore() if snapshot else []
    plugin = Plugin(spec, _target(spec, snapshot))
    return plugin, Loaded(plugin.is_batch, plugin.time_limit(), settings)


def _target(spec: OwnSpec, snapshot: Snapshot | None) -> Any:
    folder = Path(spec.folder or "")
    if snapshot:
        try:
            return pickle.loads(snapshot.target)
        except Exception as error:
            raise InputError(f"{spec.user_code}: could not be loaded in its own process: {describe(error)}") from None
    if spec.stonesoup:
        from trackeval.trackers.own.for_stonesoup import load_yaml

        return load_yaml(references.existing(folder / spec.stonesoup))
    return references.load(spec.user_code, folder)


def _comes_from(package: str, value: Any) -> bool:
    return any(each.__module__.startswith(package) for each in type(value).__mro__)


def _stone_soup(value: Any) -> list[Any]:
    """The Stone Soup objects that the value is, or holds in a tuple, list or dict."""
    held = value.values() if isinstance(value, dict) else value if isinstance(value, tuple | list) else [value]
    return [each for each in held if _comes_from("stonesoup.", each) and not isinstance(each, np.ndarray)]


def _is_tracker(value: Any) -> bool:
    return bool(_stone_soup(value)) or (hasattr(value, "update") and not isinstance(value, dict | set))


def _names(key: str, *holders: Any) -> tuple[str, ...]:
    for each in holders:
        if (names := each.get(key) if isinstance(each, dict) else getattr(each, key, None)) is not None:
            return tuple(map(str, names))
    return ()


def _named(estimates: Estimates | Tracks, *holders: Any) -> Estimates | Tracks:
    state, modes = _names("state_names", *holders), _names("mode_names", *holders)
    if not (state or modes):
        return estimates
    return replace(estimates, state=estimates.state or state, modes=estimates.modes or modes)
