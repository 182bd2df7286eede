"""Gaussians and their mixtures."""

from collections.abc import Sequence
from math import isfinite, log, pi
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtrs

from trackeval.data import Array
from trackeval.models.formulas.parsing import wrap


class Gaussian(NamedTuple):
    x: Array
    P: Array


def log_density(nu: Array, S: Array) -> float:
    """ln N(nu; 0, S). The libraries' own drop a variance that is small beside another, as radians² are."""
    if not len(nu):
        return 0.0
    L, singular = dpotrf(S, lower=True)  # NumPy's Cholesky and solve take five times as long
    if singular:
        raise np.linalg.LinAlgError("Matrix is not positive definite")
    whitened = dtrtrs(L, nu, lower=True)[0]
    value = -0.5 * (whitened @ whitened + len(nu) * log(2 * pi)) - sum(map(log, L.diagonal().tolist()))
    if not isfinite(value):
        raise np.linalg.LinAlgError("the innovation is not finite")
    return value


@np.errstate(divide="ignore")
def log_of(probabilities: Array) -> Array:
    return np.log(np.asarray(probabilities, float))


def log_sum(log_weights: Sequence[float] | Array) -> float:
    return np.logaddexp.reduce(log_weights)


def log_normalised(log_weights: Array) -> Array:
    """In two steps: beside an outlier's huge log-weight, the logarithm of the sum would lose its digits."""
    relative = log_weights - log_weights.max()
    return relative - log_sum(relative)


def mixture(log_weights: Sequence[float] | Array, parts: Sequence[Gaussian]) -> Gaussian:
    """The Gaussian with the mixture's mean and covariance."""
    weights = np.exp(log_weights - np.max(log_weights))
    weights /= weights.sum()
    # Offsets from the heaviest part keep their digits far from the origin.
    centre = parts[weights.argmax()].x
    offsets = np.array([part.x for part in parts]) - centre
    shift = weights @ offsets
    spread = offsets - shift
    P = np.einsum("k,kij->ij", weights, np.array([part.P for part in parts])) + spread.T * weights @ spread
    return Gaussian(centre + shift, (P + P.T) / 2)


def aligned(log_weights: Sequence[float] | Array, parts: Sequence[Gaussian], angles: Array) -> Sequence[Gaussian]:
    """With each angle within half a turn of the likeliest part's, so that plain averages are right."""
    if not angles.any():
        return parts
    reference = wrap(parts[int(np.argmax(log_weights))].x)
    return [Gaussian(np.where(angles, reference + wrap(x - reference), x), P) for x, P in parts]
