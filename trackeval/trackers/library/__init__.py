"""The built-in filters in plain Python, with the Kalman steps of filterpy or Stone Soup.

Neither library has GPB or an MHT over mode histories, so the branching is ours (`bank.py`). Nothing here
shares arithmetic with the compiled kernels: each checks the other.
"""

from collections.abc import Iterator
from importlib import import_module

import numpy as np

from trackeval.data import Array, Estimates
from trackeval.kernels.reductions import Reduction
from trackeval.models.equation import Undefined
from trackeval.models.model import Model
from trackeval.trackers.library import bank
from trackeval.trackers.library.gaussian import Gaussian, mixture
from trackeval.trackers.library.steps import KalmanSteps
from trackeval.trackers.protocol import Design


def run(
    name: str, design: Design, model: Model, measurements: Array, mean: Array, covariance: Array, diagnostics: bool
) -> Estimates:
    """`compiled.run` on the library of that name, which loads when it is first called."""
    library = import_module(f"{__name__}.on_{name}")
    steps = KalmanSteps(library.RULES[design.rule](design, len(model.state)), design.rule != "ekf")
    has_imm = name == "filterpy" and design.reduction == Reduction.MIX and len(model.modes) > 1
    follow = library.follow_imm if has_imm else bank.follow

    shape, n = measurements.shape[:2], len(model.state)
    estimates = Estimates(
        np.full((*shape, n), np.nan),
        np.full((*shape, n, n), np.nan),
        np.full((*shape, len(model.modes)), np.nan),
        model.state,
        model.modes,
        np.full(shape, np.nan) if diagnostics else None,
        np.full(measurements.shape, np.nan) if diagnostics else None,
    )
    for run, z in enumerate(measurements):
        start = Gaussian(np.array(mean[run], float), np.array(covariance[run], float))
        with np.errstate(all="ignore"):
            _record(follow(design, model, steps, z, start), estimates, run, ~np.isnan(z))
    return estimates


def _record(reports: Iterator[bank.Report], estimates: Estimates, run: int, present: Array) -> None:
    """A run whose arithmetic breaks down has no estimate from that step on."""
    assert estimates.covariance is not None and estimates.mode_probabilities is not None
    try:
        for step, report in enumerate(reports):
            estimates.mean[run, step], estimates.covariance[run, step] = report.estimate
            estimates.mode_probabilities[run, step] = report.modes
            if estimates.log_likelihood is not None and estimates.innovation is not None:
                estimates.log_likelihood[run, step] = report.log_likelihood if present[step].any() else 0.0
                nu, S = mixture(report.predicted_weights, report.innovations)
                estimates.innovation[run, step, present[step]] = np.linalg.solve(np.linalg.cholesky(S), nu)
    except Undefined as error:
        estimates.failures[run] = str(error)
    except ValueError as error:  # SciPy refuses a matrix that has overflowed
        if not isinstance(error, np.linalg.LinAlgError) and "infs or NaNs" not in str(error):
            raise
