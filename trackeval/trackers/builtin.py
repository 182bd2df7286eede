"""A built-in filter as a tracker: started as its model asks, on any back end."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from trackeval.data import Array, Estimates, runs_first
from trackeval.kernels.reductions import Reduction
from trackeval.models.formulas.parsing import wrap
from trackeval.models.model import Model
from trackeval.models.streams import Streams
from trackeval.trackers.protocol import Design
from trackeval.trackers.start import Start, starts

_ARRAYS = ("mean", "covariance", "mode_probabilities", "log_likelihood", "innovation")
NOT_FINITE = (
    "the estimate is not finite: a formula outside its domain, a singular innovation covariance, an overflow,"
    " or a target on the sensor"
)


@dataclass(frozen=True)
class Recursive:
    """What the built-in filters share. A subclass gives `follow`, which goes on from a Gaussian."""

    diagnostics: bool = field(default=True, kw_only=True)  # the log-likelihood and the whitened innovation too
    # The numbers of the steps that will be read, if not all. It needs no diagnostics, and may leave the rest unset.
    only: tuple[int, ...] = field(default=(), kw_only=True)

    def follow(self, model: Model, measurements: Array, mean: Array, covariance: Array, draws: Array) -> Estimates:
        """`mean` (run, n) and `covariance` (run, n, n) hold one step before the first measurement."""
        raise NotImplementedError

    def draws(self, first_run: int, runs: int, steps: int) -> Array:
        """(run, ...) the random numbers that it needs."""
        return np.empty((runs, 0))

    def shapes(self, model: Model) -> dict[str, tuple[int, ...]]:
        """Of what `follow` gives for one step of one run."""
        n = len(model.state)
        diagnostics = {"log_likelihood": (), "innovation": (len(model.measured),)} if self.diagnostics else {}
        return {"mean": (n,), "covariance": (n, n), "mode_probabilities": (len(model.modes),)} | diagnostics

    def causes(self, model: Model, measurements: Array, runs: list[int]) -> dict[int, str]:
        """Why those runs failed, if more can be said than that their estimates are not finite."""
        return {}

    def why_untold(self, model: Model) -> str:
        return ""

    @np.errstate(invalid="ignore")
    def track(self, model: Model, measurements: Array, first_run: int) -> Estimates:
        estimates = self.estimate(model, measurements, first_run)
        # A NaN never leaves a recursion, so the last step tells; or the first, after a backward pass.
        assert estimates.covariance is not None
        ends = sum(estimates.mean[:, end].sum(1) + estimates.covariance[:, end].sum((1, 2)) for end in (0, -1))
        failed = np.flatnonzero(~np.isfinite(ends)).tolist()
        for array in _arrays(estimates).values() if failed else ():
            array[failed] = np.nan
        for angle in (estimates.mean[..., i] for i in np.flatnonzero(model.angles)):
            if (beyond := (angle < -np.pi) | (angle > np.pi)).any():
                angle[beyond] = wrap(angle[beyond])
        causes = estimates.failures or self.causes(model, measurements, failed[:1])
        return replace(estimates, failures={first_run + run: causes.get(run, NOT_FINITE) for run in failed})

    def estimate(self, model: Model, measurements: Array, first_run: int) -> Estimates:
        stages, draws = starts(model, measurements), self.draws(first_run, *measurements.shape[:2])
        if len(stages) == 1:
            return self.follow(model, measurements, stages[0].mean, stages[0].covariance, draws)
        return self._in_stages(model, measurements, stages, draws)

    def _in_stages(self, model: Model, measurements: Array, stages: list[Start], draws: Array) -> Estimates:
        runs, steps, _ = measurements.shape
        whole = {name: runs_first(np.empty((steps, *shape, runs))) for name, shape in self.shapes(model).items()}
        failures: dict[int, str] = {}
        ends = [min(stage.step.max(), steps) for stage in stages[1:]] + [steps]
        for stage, end in zip(stages, ends, strict=True):
            for step in np.unique(stage.step[stage.step < steps]):
                chosen = slice(None) if (stage.step == step).all() else stage.step == step
                mean, covariance, after = stage.mean[chosen], stage.covariance[chosen], slice(step + 1, end)
                # The measurement that starts a track has no prediction to be held against.
                opening = {"mean": mean, "covariance": covariance, "mode_probabilities": model.prior_modes}
                opening |= {"mode_means": mean[:, None], "mode_covariances": covariance[:, None]}
                for name, array in whole.items() if step >= 0 else ():
                    array[chosen, step] = opening.get(name, 0 if name == "log_likelihood" else np.nan)
                if step + 1 < end:
                    z = measurements[chosen, after]
                    part = self.follow(model.during(after), z, mean, covariance, draws[chosen])
                    failures |= {int(np.arange(runs)[chosen][run]): cause for run, cause in part.failures.items()}
                    for name, array in _arrays(part).items():
                        whole[name][chosen, after] = array
        return replace(estimates_of(model, whole), failures=failures)


@dataclass(frozen=True)
class BuiltIn(Recursive):
    """A multiple-model filter."""

    design: Design
    backend: str = "compiled"

    def follow(self, model: Model, measurements: Array, mean: Array, covariance: Array, draws: Array) -> Estimates:
        if self.backend == "compiled":
            from trackeval.trackers.compiled import run

            return run(self.design, model, measurements, mean, covariance, self.diagnostics, draws, False, self.only)
        from trackeval.trackers import library

        return library.run(self.backend, self.design, model, measurements, mean, covariance, self.diagnostics)

    def causes(self, model: Model, measurements: Array, runs: list[int]) -> dict[int, str]:
        """Compiled code only gives a NaN. In plain Python, a user's formula says where it has no value."""
        written = any(part.table.formula_key for each in (*model.motions, *model.sensors) for part in each.parts)
        if not (runs and written and self.backend == "compiled") or self.design.reduction == Reduction.RESAMPLE:
            return {}
        failures = BuiltIn(self.design, "filterpy").track(model, measurements[runs], 0).failures
        return {runs[place]: cause for place, cause in failures.items()}


@dataclass(frozen=True)
class Resampled(BuiltIn):
    """The Rao-Blackwellised particle filter."""

    seed: int = 1

    def draws(self, first_run: int, runs: int, steps: int) -> Array:
        return Streams(self.seed, first_run, runs, steps).uniform("filter", steps, key=(self.design.hypotheses,))


def estimates_of(model: Model, arrays: dict[str, Array]) -> Estimates:
    """From arrays by name. Those that are no field of it are its extras."""
    fields: dict[str, Any] = {name: array for name, array in arrays.items() if name in _ARRAYS}
    extras = {name: array for name, array in arrays.items() if name not in _ARRAYS}
    return Estimates(**fields, state=model.state, modes=model.modes, extras=extras)


def _arrays(estimates: Estimates) -> dict[str, Array]:
    fields = {name: getattr(estimates, name) for name in _ARRAYS if getattr(estimates, name) is not None}
    return fields | estimates.extras
