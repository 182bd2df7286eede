"""Runs and rows that a table of estimates lacks or spoils. None goes unmentioned."""

from dataclasses import replace

import numpy as np

from trackeval.data import Array, Block, Estimates
from trackeval.io.names import listed


class Losses:
    """One filter's, gathered block by block."""

    def __init__(self, has_rows: Array, names: tuple[str, ...], known: dict[int, str]) -> None:
        self.has_rows, self.names, self.known = has_rows, names, known
        self.lost = np.zeros(len(has_rows), bool)
        self.spoilt: list[str] = []  # runs lost to their covariance
        self.blank: list[str] = []  # runs that lack some estimates

    def checked(self, block: Block, estimates: Estimates) -> Estimates:
        """The estimates without the runs that are lost, and with the reasons."""
        wanted, answered = (np.isfinite(each).all(axis=-1) for each in (block.truth, estimates.mean))
        missing, counted = (wanted & ~answered).any(axis=1), wanted & answered
        failures = {}
        for run in block.first_run + np.flatnonzero(missing & ~counted.any(axis=1)):
            reason = "no finite estimate where there is truth" if self.has_rows[run] else "it has no rows"
            failures[int(run)] = self.known.get(run, reason)
        if estimates.covariance is not None:
            wrong = impossible(estimates.covariance) & counted
            for run in np.flatnonzero(wrong.any(axis=1)):
                failures[block.first_run + int(run)] = f"impossible covariance at step {wrong[run].argmax() + 1}"
                self.spoilt.append(self.names[block.first_run + run])
                estimates.mean[run] = np.nan
        if estimates.mode_probabilities is not None and missing.any() | bool(failures):
            estimates.mode_probabilities[~np.isfinite(estimates.mean).all(axis=-1)] = np.nan
        self.lost[list(failures)] = True
        self.blank += [self.names[run] for run in block.first_run + np.flatnonzero(missing) if run not in failures]
        return replace(estimates, failures=failures)

    def notices(self) -> list[str]:
        found = []
        if self.spoilt:
            found.append(
                f"Runs lost to a covariance that is missing, asymmetric or not positive semi-definite: "
                f"{listed(self.spoilt, 5)}. Write it at full precision, or score without it (--no-covariance)."
            )
        if self.blank:
            found.append(f"Runs in which some estimates are missing or not finite: {listed(self.blank, 5)}.")
        return found


def impossible(covariance: Array) -> Array:
    size = covariance.shape[-1]
    with np.errstate(all="ignore"):
        wrong = ~np.isfinite(covariance).all(axis=(-1, -2))
        left = {(i, j): covariance[..., i, j] for i in range(size) for j in range(i + 1)}
        for i in range(size):
            left[i, i] = left[i, i] * (1 + 1e-5) + 1e-300
            for j in range(i):
                wrong |= (left[i, j] - covariance[..., j, i]) ** 2 > 1e-10 * left[i, i] * left[j, j]
        for k in range(size):
            wrong |= ~(left[k, k] > 0)
            for i in range(k + 1, size):
                for j in range(k + 1, i + 1):
                    left[i, j] = left[i, j] - left[i, k] * left[j, k] / left[k, k]
    return wrong
