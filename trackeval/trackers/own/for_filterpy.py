"""A filterpy filter as its users write it, stepped so that the library's pitfalls miss the result."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from filterpy import kalman

from trackeval.data import Array
from trackeval.trackers.library.gaussian import Gaussian, mixture
from trackeval.trackers.library.guarded_imm import GuardedIMM, set_modes
from trackeval.trackers.own.failure import Lost
from trackeval.trackers.own.given import Mode, TrackerModel, parameters
from trackeval.trackers.own.stepwise import Parts, attributes, method, steps_of


def follow(tracker: Any, model: TrackerModel, measurements: Array) -> Iterator[Parts]:
    if isinstance(tracker, kalman.IMMEstimator):
        return _follow_imm(tracker, model, measurements)
    return _follow_one(tracker, model, measurements)


def _follow_one(kf: Any, model: TrackerModel, measurements: Array) -> Iterator[Parts]:
    calls = _Calls(kf, model.modes[0], measurements)
    for dt, z in steps_of(model, measurements):
        calls.predict(dt)
        if z is not None:
            calls.update(z)
        if isinstance(kf, kalman.MMAEFilterBank):  # its own P is wrong, and its x is stale at a miss
            yield *mixture(np.log(kf.p), [Gaussian(np.ravel(each.x), each.P) for each in kf.filters]), kf.p
        else:
            yield attributes(kf)


def _follow_imm(imm: Any, model: TrackerModel, measurements: Array) -> Iterator[Parts]:
    if not np.allclose(np.sum(imm.M, axis=1), 1, atol=1e-3):
        raise Lost("the rows of the IMM's M must sum to 1: M[i, j] is the chance of going from mode i to mode j")
    stock = _is_stock(imm, "predict") and _is_stock(imm, "update")
    for index, kf in enumerate(imm.filters if stock else ()):
        calls = _Calls(kf, model.modes[index if len(imm.filters) == len(model.modes) else 0], measurements)
        kf.predict, kf.update = calls.predict, calls.update  # the estimator's control input carries dt
    if stock and all(_is_stock(kf, "likelihood") and hasattr(kf, "S") for kf in imm.filters):
        guarded = GuardedIMM(imm)
        for dt, z in steps_of(model, measurements):
            guarded.predict(dt)
            guarded.update(z)
            yield imm.x, imm.P, imm.mu
        return
    # A tracker that weighs its modes in its own way keeps those weights.
    predict = (lambda dt, time: imm.predict(dt)) if stock else method(imm, "predict", model, 0)
    update = method(imm, "update", model, 1)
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

    def __init__(self, kf: Any, mode: Mode, measurements: Array) -> None:
        self.kf, self._predict, self._update = kf, kf.predict, kf.update
        self.takes_dt = any(each.name == "dt" for each in parameters(kf.predict))
        self.stock = _is_stock(kf, "update")
        absent = np.isnan(measurements)
        self.has_partial = bool((absent.any(1) != absent.all(1)).any())
        self.functions = self._functions(mode) if self.stock and isinstance(kf, kalman.ExtendedKalmanFilter) else {}
        if self.stock and getattr(kf, "dim_z", len(absent.T)) != len(absent.T):
            raise Lost(f"the filter has dim_z = {kf.dim_z}, but the sensor measures {len(absent.T)} components")

    def _functions(self, mode: Mode) -> dict[str, Any]:
        """An EKF is given h at each update: its own if it has these attributes, or else the scenario's."""
        return {
            "HJacobian": getattr(self.kf, "HJacobian", lambda x: mode.h_jacobian(np.ravel(x))),
            "Hx": getattr(self.kf, "Hx", lambda x: mode.h(np.ravel(x))),
            "residual": lambda z, h: mode.residual(np.ravel(z), np.ravel(h)).reshape(z.shape),
        }

    def predict(self, dt: float) -> None:
        if self.takes_dt:
            self._predict(dt=dt)
        else:
            self._predict()

    def update(self, z: Array) -> None:
        kf = self.kf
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
            raise Lost(f"a part of the measurement is missing, which {type(kf).__name__}.update cannot take")
