"""What trackeval adds to the time of a user's Python class, beside a bare loop over it.

Both are in processor time, which for ours includes the tracker's own process. They take turns, and the
least time of each counts.
"""

import time

import numpy as np
import psutil
from timing import heading, row

import trackeval
from trackeval.trackers.own.given import TrackerModel
from trackeval.trackers.resolve import resolve


class Kalman:
    def __init__(self, model):
        mode = model.modes[-1]
        self.x, self.P, self.F, self.Q, self.H, self.R = model.x0, model.P0, mode.F, mode.Q, mode.H, mode.R

    def predict(self, dt):
        self.x, self.P = self.F @ self.x, self.F @ self.P @ self.F.T + self.Q

    def update(self, z):
        S = self.H @ self.P @ self.H.T + self.R
        K = self.P @ self.H.T @ np.linalg.inv(S)
        self.x, self.P = self.x + K @ (z - self.H @ self.x), self.P - K @ S @ K.T


def bare_loop(model, measurements):
    n = len(model.state)
    means, covariances = np.empty((*measurements.shape[:2], n)), np.empty((*measurements.shape[:2], n, n))
    for run, rows in enumerate(measurements):
        tracker = Kalman(model)
        for step, z in enumerate(rows):
            tracker.predict(1.0)
            tracker.update(z)
            means[run, step], covariances[run, step] = tracker.x, tracker.P
    return means


def seconds(work, *arguments):
    def now():
        return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())

    started, result = now(), work(*arguments)
    return now() - started, result


if __name__ == "__main__":
    heading("A Kalman filter as a Python class, on Example 5", "Steps in a run", "Bare, µs a step", "Ours over bare")
    for steps in (20, 50, 200, 2000):
        scenario = trackeval.load_scenario("example5", steps=steps)
        z, ours = trackeval.simulate(scenario, 32_000 // steps).measurements, resolve(scenario, Kalman)
        ours.track(z[:1], 0)
        times = []
        for _ in range(7):
            (bare, means), (hosted, got) = seconds(bare_loop, TrackerModel(ours.model), z), seconds(ours.track, z, 0)
            np.testing.assert_allclose(got.mean, means)
            times.append((bare, hosted))
        bare, hosted = np.min(times, axis=0)
        row(steps, f"{1e6 * bare / z[..., 0].size:.1f}", f"{hosted / bare:.2f}")
