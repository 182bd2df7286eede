"""Models as the tables that the kernels read."""

from collections.abc import Sequence

import numpy as np

from trackeval.data import Array
from trackeval.kernels.system import Motions, Sensors
from trackeval.models.motion import Motion
from trackeval.models.sensor import KINEMATICS, Sensor


def motion_tables(motions: Sequence[Motion], dts: Array) -> Motions:
    distinct, interval = np.unique(dts, return_inverse=True)
    F, Q, u = (
        np.stack(part, axis=1).copy() for part in zip(*(motion.tabulate(distinct) for motion in motions), strict=True)
    )
    return Motions(interval, distinct, F, Q, u, np.array([motion.turn or [-1] * 5 for motion in motions]))


def sensor_tables(sensors: Sequence[Sensor]) -> Sensors:
    state = sensors[0].state
    kinds, at, H, R = (np.array([getattr(sensor, key) for sensor in sensors]) for key in ("kinds", "at", "H", "R"))
    kinematics = np.array([state.index(name) if name in state else -1 for name in KINEMATICS])
    return Sensors(np.array([not sensor.linear for sensor in sensors]), kinds, at, H, R, kinematics)
