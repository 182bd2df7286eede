"""A Kalman filter to start from. Each run gets a new MyFilter."""

import numpy as np


class MyFilter:
    def __init__(self, model):
        self.mode = model.modes[-1]  # always ready for a manoeuvre
        self.x, self.P = model.x0, model.P0  # read after each step

    def predict(self, dt):
        F, Q, _ = self.mode.matrices(dt)
        self.x = F @ self.x
        self.P = F @ self.P @ F.T + Q

    def update(self, z):  # not called when the measurement is missed
        H, R = self.mode.H, self.mode.R
        S = H @ self.P @ H.T + R
        K = self.P @ H.T @ np.linalg.inv(S)
        self.x = self.x + K @ (z - H @ self.x)
        self.P = self.P - K @ S @ K.T
