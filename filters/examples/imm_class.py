"""A class with predict and update. Each run gets a new object.

trackeval run example5 --filter imm --filter filters/examples/imm_class.py:IMM
"""

import numpy as np


def merge(weights, means, covariances):
    x = weights @ means
    spread = means - x
    return x, np.tensordot(weights, covariances, 1) + spread.T * weights @ spread


class IMM:
    def __init__(self, model):
        self.model, self.mu = model, model.mu0
        self.means = np.array([model.x0 for _ in model.modes])
        self.covariances = np.array([model.P0 for _ in model.modes])

    def predict(self, dt):
        joint = self.mu[:, None] * self.model.transition
        self.mu = joint.sum(0)
        mixed = [merge(weights, self.means, self.covariances) for weights in (joint / self.mu).T]
        for j, (mode, (x, P)) in enumerate(zip(self.model.modes, mixed, strict=True)):
            F, Q, u = mode.matrices(dt)
            self.means[j], self.covariances[j] = F @ x + u, F @ P @ F.T + Q
        self.combine()

    def update(self, z):  # not called when the measurement is missed
        log_likelihoods = np.empty(len(self.mu))
        for j, mode in enumerate(self.model.modes):
            H, P = mode.H, self.covariances[j]
            nu, S = z - H @ self.means[j], H @ P @ H.T + mode.R
            inverse = np.linalg.inv(S)
            K = P @ H.T @ inverse
            self.means[j], self.covariances[j] = self.means[j] + K @ nu, P - K @ S @ K.T
            log_likelihoods[j] = -(nu @ inverse @ nu + np.log(np.linalg.det(S))) / 2
        weights = self.mu * np.exp(log_likelihoods - log_likelihoods.max())
        self.mu = weights / weights.sum()
        self.combine()

    def combine(self):
        """After each step, trackeval reads x, and P and mu if they are there."""
        self.x, self.P = merge(self.mu, self.means, self.covariances)
