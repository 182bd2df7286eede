"""The user's tracker as a study sees it. Whatever goes wrong in a run fails that run only."""

import logging
import shutil
import tempfile
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from trackeval.data import Array, Estimates, Scans, Tracks
from trackeval.errors import InputError
from trackeval.models.model import Model
from trackeval.signals import orderly_end
from trackeval.trackers.own import checks, host, many, told, trial
from trackeval.trackers.own.failure import Failed, Overran, Stopped
from trackeval.trackers.own.inputs import Input, unwatched
from trackeval.trackers.own.pace import Pace, default_time_limit
from trackeval.trackers.own.plugin import Plugin
from trackeval.trackers.own.program import Program
from trackeval.trackers.own.references import already_imported, reference
from trackeval.trackers.own.snapshot import Snapshot
from trackeval.trackers.own.spec import OwnSpec

_PARTS = ("mean", "covariance", "mode_probabilities")
_TRIAL_STEPS = slice(200)
_paces: dict[str, Pace] = {}
_untried: dict[str, object] = {}  # until its trial run, each Python tracker, with the user's object if there is one


def own_tracker(spec: OwnSpec, target: object | None = None) -> "OwnTracker":
    """`target` is an object from Python; without one, the spec names the tracker. It is loaded here, once,
    so that a bad reference is an InputError before the study starts."""
    own: dict[str, Any] = {key: getattr(spec, key) for key in OwnSpec.model_fields}
    if target is not None:
        own["python"] = spec.python or reference(target)
    spec, key, since = OwnSpec(**own).located(Path()), uuid4().hex, time.time()
    if spec.command:
        Program(spec)
        # Removed from here, since a worker that is killed cannot clear up.
        scratch = tempfile.mkdtemp(prefix="trackeval-")
        tracker = OwnTracker(spec, None, True, spec.time_limit, key, since, scratch)
        weakref.finalize(tracker.lifetime, shutil.rmtree, scratch, True)
        return tracker
    target = already_imported(spec.python or "") if target is None else target
    snapshot = None if target is None else Snapshot.of(target)
    with host.borrowed(key, spec, snapshot, since) as runner:
        try:
            loaded = runner.load()
        except Stopped as error:
            raise InputError(f"{spec.user_code}: could not be loaded: {error}") from None
    if isinstance(runner, host.Host):
        snapshot, _untried[key] = snapshot and snapshot.keeping(loaded.settings), target
    tracker = OwnTracker(spec, snapshot, loaded.is_batch, spec.time_limit or loaded.time_limit, key, since)
    tracker.first_pace.inputs |= runner.inputs
    weakref.finalize(tracker.lifetime, host.release, key)
    weakref.finalize(tracker.lifetime, _untried.pop, key, None)
    return tracker


class _Lifetime:
    """Shared by a tracker and its copies with other seeds."""


@dataclass(frozen=True)
class OwnTracker:
    spec: OwnSpec
    snapshot: Snapshot | None
    is_batch: bool
    time_limit: float | None
    key: str  # the same in each worker's copy
    since: float  # when it was loaded
    scratch: str | None = None  # for a program's files
    seed: int = 1  # the study's
    first_pace: Pace = field(default_factory=Pace)  # a worker starts from what was known when it was sent
    lifetime: _Lifetime = field(default_factory=_Lifetime)

    @property
    def pace(self) -> Pace:
        return _paces.setdefault(self.key, self.first_pace)

    def inputs(self) -> set[Input]:
        """What it has been seen to load and read so far."""
        return set(self.pace.inputs)

    def other_inputs(self) -> set[Input]:
        """What else it may depend on."""
        inputs = unwatched(self.spec, self.inputs())
        if self.snapshot:
            inputs.add(Input("trait", f"the code or a setting of {self.spec.python}", self.snapshot.digest()))
        return inputs

    def why_untold(self, model: Model) -> str:
        advice = "take R from {R} or {model}" if self.spec.command else "take R or model as a parameter, and use it"
        if self.spec.stonesoup:
            advice = "leave measurement_model out of the YAML, so that the scenario's is used"
        return told.why_untold(self.track, model, advice)

    def track(self, model: Model, measurements: Any, first_run: int) -> Any:
        if model.targets or any(each.clutter for each in model.detectors):
            measurements = model.as_scans(measurements)
        pace, runs = self.pace, len(measurements)
        parts: dict[int, Any] = {}
        failures: dict[int, str] = {}
        done = 0
        pace.begin_block()
        with orderly_end(), self._runner() as runner:
            if (target := _untried.pop(self.key, self)) is not self:
                self._try(runner, target, model.during(_TRIAL_STEPS), measurements[:1, _TRIAL_STEPS], first_run)
            while done < runs and not pace.abandoned:
                size = min(pace.size if self.is_batch else 1, runs - done)
                try:
                    if part := self._attempt(runner, model, measurements[done:], first_run + done, size):
                        parts[done] = part
                except Failed as error:
                    if size > 1:
                        pace.split(size, isinstance(error, Overran))
                        continue
                    failures[first_run + done] = str(error)
                done += size
        failures |= dict.fromkeys(range(first_run + done, first_run + runs), pace.abandoned)
        if model.targets:
            return replace(many.joined(pace.form, parts, runs, model), failures=failures)
        form = pace.form or Estimates(np.empty((0, 0, len(model.state))), state=model.state)
        estimates = replace(_joined(form, parts, measurements.shape[:2]), failures=failures)
        # A tracker that is stepped says None where it has no estimate; in an array or a file that is NaN.
        anywhere = not self.is_batch or isinstance(measurements, Scans)
        return checks.screened(estimates, first_run, anywhere or np.isnan(measurements).all(-1))

    def forget_failures(self) -> None:
        """They are then no reason to give up."""
        _paces[self.key] = Pace()

    @contextmanager
    def _runner(self) -> Iterator[Any]:
        if self.spec.command:
            yield Program(self.spec, self.scratch)
            return
        with host.borrowed(self.key, self.spec, self.snapshot, self.since) as runner:
            yield runner
            self.pace.inputs = self.pace.inputs | runner.inputs  # a new set: the old one may be on its way to a worker

    def _try(self, runner: host.Host, target: object, model: Model, measurements: Array, run: int) -> None:
        def hosted() -> Estimates:
            runner.prepare(model)
            return runner.track(measurements, run, self.seed, self.time_limit or default_time_limit(len(model.times)))

        def here() -> Estimates:
            plugin = Plugin(self.spec, target)
            plugin.tell(model)
            return plugin.track(measurements, run, self.seed)

        found = trial.examine(hosted, runner.close, None if target is None else here)
        if found.carries_state:
            self.pace.carries_state = True
            self.pace.inputs.add(Input("unknown", "it carries something over from one run to the next"))
            logging.getLogger("trackeval").warning(
                "%s carries something over from one run to the next, such as a module's random generator. So its runs"
                " are made in order, by one worker. For random numbers, take the parameter rng.",
                self.spec.user_code,
            )
        if found.differs_here:
            raise InputError(
                f"{self.spec.user_code}: gives other estimates in a process of its own than in yours, so it was not"
                " scored. It depends on something that cannot be sent along: a setting in an installed library, an"
                " object that does not pickle, or a file that has changed since you imported it. Make the setting"
                " inside the tracker, or start Python again."
            )

    def _attempt(
        self, runner: Any, model: Model, measurements: Array, first_run: int, runs: int
    ) -> Estimates | Tracks | None:
        """The first `runs`. None if it worked but estimated nothing, which says nothing of the tracker's form."""
        pace, steps = self.pace, measurements.shape[1]
        limit = pace.limit(runs, steps, self.time_limit or default_time_limit(steps))
        started = time.monotonic()
        try:
            runner.prepare(model)
            loaded = time.monotonic()
            call, given = (runner.track, measurements[:runs]) if self.is_batch else (runner.track_first, measurements)
            shaped: Any = many.checked if model.targets else checks.shaped
            part = shaped(call(given, first_run, self.seed, limit), runs, model, self.spec)
        except Failed as error:
            if runs == 1 and (self.is_batch or isinstance(error, Stopped)):
                pace.failed(str(error), time.monotonic() - started)
            raise
        pace.succeeded(runs, steps, time.monotonic() - loaded)
        if (self.is_batch or model.targets) and not np.isfinite(part.mean).any():
            return None
        pace.form = pace.form or (part.part(slice(0)) if model.targets else _joined(part, {}, (0, 0)))
        _require_like(pace.form, part)
        return part


def _require_like(form: Estimates | Tracks, part: Estimates | Tracks) -> None:
    lacking = [{name for name, value in vars(each).items() if value is None} for each in (form, part)]
    if (form.state, form.modes, lacking[0]) != (part.state, part.modes, lacking[1]):
        raise Failed("its state, its modes, or whether it gives covariances, ids and so on, differs from earlier runs")
    if getattr(form, "extras", {}).keys() != getattr(part, "extras", {}).keys():
        raise Failed("the names in its extras differ from earlier runs: give NaN for a number that a run lacks")


def _joined(form: Estimates, parts: dict[int, Estimates], shape: tuple[int, ...]) -> Estimates:
    """Parts, keyed by where they start, as one. The runs between them are NaN."""
    arrays: dict[str, Any] = {}
    for name in _PARTS:
        if getattr(form, name) is not None:
            arrays[name] = np.full((*shape, *getattr(form, name).shape[2:]), np.nan)
            for start, part in parts.items():
                arrays[name][start : start + len(part.mean)] = getattr(part, name)
    extras = {name: np.full(shape, np.nan) for name in form.extras}
    for (start, part), name in product(parts.items(), extras):
        extras[name][start : start + len(part.mean)] = part.extras[name]
    return replace(form, **arrays, extras=extras)
