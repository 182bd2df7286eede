"""A filterpy filter as its users write it, stepped so that the library's pitfalls miss the result."""

from collections.abc import Callable, Iterator
from typing import Any

import filterpy
import numpy as np
from filterpy import kalman

from trackeval.data import Array
from trackeval.trackers.library.gaussian import Gaussian, log_density, log_normalised, log_of, mixture
from trackeval.trackers.library.guarded_imm import GuardedIMM, set_modes
from trackeval.trackers.own.failure import Failed
from trackeval.trackers.own.given import Mode, OwnState, TrackerModel, parameters
from trackeval.trackers.own.parts import Parts, attributes
from trackeval.trackers.own.stepwise import method, steps_of

_AVERAGING = (kalman.UnscentedKalmanFilter, kalman.CubatureKalmanFilter, kalman.EnsembleKalmanFilter)


def follow(tracker: Any, model: TrackerModel, measurements: Array, layout: OwnState) -> Iterator[Parts]:
    if isinstance(tracker, kalman.IMMEstimator):
        yield from _follow_imm(tracker, model, measurements, layout)
    elif isinstance(tracker, kalman.MMAEFilterBank):
        yield from _follow_bank(tracker, model, measurements, layout)
    else:
        calls = _Calls(tracker, model.modes[0], measurements, layout)
        for dt, z in steps_of(model, measurements):
            calls.predict(dt)
            if z is not None:
                calls.update(z)
            yield attributes(tracker)


def _members(
    bank: Any, model: TrackerModel, measurements: Array, layout: OwnState
) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """The bank's `predict` and `update`. Where they are filterpy's own, they reach its filters through `_Calls`."""
    predicts, updates = _is_stock(bank, "predict"), _is_stock(bank, "update")
    for index, kf in enumerate(bank.filters):
        mode = model.modes[index if len(bank.filters) == len(model.modes) else 0]
        if predicts or updates:
            calls = _Calls(kf, mode, measurements, layout, updates)
            kf.predict, kf.update = calls.predict if predicts else kf.predict, calls.update if updates else kf.update
    # The bank's control input carries dt.
    predict = (lambda dt, time: bank.predict(dt)) if predicts else method(bank, "predict", model, 0)
    return predict, method(bank, "update", model, 1)


def _follow_bank(bank: Any, model: TrackerModel, measurements: Array, layout: OwnState) -> Iterator[Parts]:
    """Its own P is wrong, its x is stale at a miss, and its weights underflow."""
    stock = _is_stock(bank, "update")
    for kf in bank.filters if stock and bank.H is not None else ():
        kf.H = bank.H
    predict, update = _members(bank, model, measurements, layout)
    log_weights = log_of(bank.p)
    for (dt, z), time in zip(steps_of(model, measurements), model.times.tolist(), strict=True):
        predict(dt, time)
        if z is not None and stock:
            for kf in bank.filters:
                kf.update(z)
            log_weights = log_normalised(log_weights + [_log_likelihood(kf) for kf in bank.filters])
            bank.p = np.exp(log_weights)
        elif z is not None:
            update(dt, time, z[:, None] if np.ndim(bank.x) == 2 else z)
            log_weights = log_of(bank.p)
        yield *mixture(log_weights, [Gaussian(np.ravel(each.x), each.P) for each in bank.filters]), bank.p


def _has_innovation(kf: Any) -> bool:
    return _is_stock(kf, "likelihood") and hasattr(kf, "S")


def _log_likelihood(kf: Any) -> Any:
    return log_density(np.ravel(kf.y), np.atleast_2d(kf.S)) if _has_innovation(kf) else log_of(kf.likelihood)


def _follow_imm(imm: Any, model: TrackerModel, measurements: Array, layout: OwnState) -> Iterator[Parts]:
    if not np.allclose(np.sum(imm.M, axis=1), 1, atol=1e-3):
        raise Failed("the rows of the IMM's M must sum to 1: M[i, j] is the chance of going from mode i to mode j")
    predict, update = _members(imm, model, measurements, layout)
    if _is_stock(imm, "predict") and _is_stock(imm, "update") and all(map(_has_innovation, imm.filters)):
        guarded = GuardedIMM(imm, layout.columns(model.angles[None] * 1.0)[0] > 0)
        for dt, z in steps_of(model, measurements):
            guarded.predict(dt)
            guarded.update(z)
            yield imm.x, imm.P, imm.mu
        return
    # A tracker that weighs its modes in its own way keeps those weights.
    for (dt, z), time in zip(steps_of(model, measurements), model.times.tolist(), strict=True):
        predict(dt, time)
        if z is None:
            set_modes(imm, imm.cbar)
        else:
            update(dt, time, z)
        yield imm.x, imm.P, imm.mu


def _is_stock(instance: Any, name: str) -> bool:
    """Whether the method or property is filterpy's own."""
    owner = next((each for each in type(instance).__mro__ if name in vars(each)), object)
    return owner.__module__.startswith("filterpy.") and name not in vars(instance)


class _Calls:
    """`predict(dt)` and `update(z)`, whatever arguments this kind of filter takes."""

    def __init__(self, kf: Any, mode: Mode, measurements: Array, layout: OwnState, updates: bool = True) -> None:
        self.kf, self.mode, self._predict, self._update = kf, mode, kf.predict, kf.update
        self.takes_dt = any(each.name == "dt" for each in parameters(kf.predict))
        self.stock = updates and _is_stock(kf, "update")
        absent = np.isnan(measurements)
        self.has_partial = bool((absent.any(1) != absent.all(1)).any())
        self.functions = self._functions(layout) if self.stock and isinstance(kf, kalman.ExtendedKalmanFilter) else {}
        if self.stock and getattr(kf, "dim_z", len(absent.T)) != len(absent.T):
            raise Failed(f"the filter has dim_z = {kf.dim_z}, but the sensor measures {len(absent.T)} components")
        # Before 2.0, the UKF updates with the points that it moved, which know nothing of Q.
        self.redraws = isinstance(kf, kalman.UnscentedKalmanFilter) and filterpy.__version__.startswith("1.")
        self.hx = kf.hx if self.stock and isinstance(kf, _AVERAGING) and mode.measured_angles.any() else None

    def _functions(self, layout: OwnState) -> dict[str, Any]:
        """An EKF is given h at each update: its own if it has these attributes, or else the scenario's."""
        kf, mode = self.kf, self.mode
        if not (hasattr(kf, "HJacobian") and hasattr(kf, "Hx")):
            layout.check_sensor(np.size(kf.x))

        def ordered(x: Array) -> Array:
            return layout.in_scenario(np.reshape(x, (1, -1)))[0]

        return {
            "HJacobian": getattr(kf, "HJacobian", lambda x: layout.columns(mode.h_jacobian(ordered(x)))),
            "Hx": getattr(kf, "Hx", lambda x: mode.h(ordered(x))),
            "residual": lambda z, h: mode.residual(np.ravel(z), np.ravel(h)).reshape(z.shape),
        }

    def predict(self, dt: float) -> None:
        if self.takes_dt:
            self._predict(dt=dt)
        else:
            self._predict()
        if self.redraws:
            self.kf.sigmas_f = self.kf.points_fn.sigma_points(self.kf.x, self.kf.P)

    def _unwrapped(self, z: Array, hx: Callable[[Array], Array]) -> Array:
        """The filter averages what its points would measure, so all bearings go on the predicted one's side of ±π."""
        if getattr(self.kf, "z_mean", None) and isinstance(self.kf, kalman.UnscentedKalmanFilter):
            return z  # it has its own way
        centre = np.ravel(hx(np.ravel(self.kf.x)))
        self.kf.hx = lambda x: centre + self.mode.residual(np.ravel(hx(x)), centre)
        return centre + self.mode.residual(z, centre)

    def update(self, z: Array) -> None:
        kf, z = self.kf, self._unwrapped(z, self.hx) if self.hx else z
        shaped = z[:, None] if np.ndim(kf.x) == 2 else z
        if not (self.stock and self.has_partial) or not np.isnan(z).any():
            self._update(shaped, **self.functions)
            return
        rows = np.flatnonzero(~np.isnan(z))
        R = (kf.R * np.eye(len(z)) if np.ndim(kf.R) == 0 else np.asarray(kf.R))[rows][:, rows]
        if isinstance(kf, kalman.KalmanFilter):
            self._update(shaped[rows], R=R, H=np.asarray(kf.H)[rows])
        elif self.functions:
            jacobian, h, residual = self.functions.values()
            self._update(shaped, lambda x: jacobian(x)[rows], h, R, residual=lambda z, h: residual(z, h)[rows])
        else:
            raise Failed(f"a part of the measurement is missing, which {type(kf).__name__}.update cannot take")
