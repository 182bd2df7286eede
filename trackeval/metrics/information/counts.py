"""Information by counting cells: exact for a table, and right for samples when the cells are well filled."""

from functools import cache

import numpy as np
from scipy.special import digamma, entr

from trackeval.data import Array

BITS = 1 / np.log(2)  # to a nat


def entropy(counts: Array) -> Array:
    """Bits, of counts or probabilities on the last axis."""
    return entr(counts / counts.sum(axis=-1, keepdims=True)).sum(axis=-1) * BITS


def table_information(table: Array) -> Array:
    """Bits, of joint counts or probabilities on the last two axes."""
    joint = entropy(table.reshape(*table.shape[:-2], -1))
    bits = entropy(table.sum(axis=-1)) + entropy(table.sum(axis=-2)) - joint
    return np.where(bits < 1e-12, 0.0, bits)  # rounding must not turn no information into some


def error_to_information(error: Array | float, bits: Array | float, alpha: float = 1.0) -> Array:
    """Eq. 6; infinite where there is no information."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(np.asarray(bits) <= 0, np.inf, alpha * np.divide(error, bits))


@cache
def _corrected_logs(size: int) -> Array:
    even = np.arange(size) // 2 * 2
    return digamma((even + 1) / 2) + np.log(2)


def corrected_logs(largest: int) -> Array:
    """Grassberger's (2003) G(n) for n up to `largest`: in place of ln n, it removes most of a count's bias."""
    return _corrected_logs(1 << largest.bit_length())


def label(rows: Array) -> Array:
    """One small whole number for each distinct column of (row, run)."""
    labels, size = np.zeros(rows.shape[1], np.int64), 1
    for row, least, largest in zip(rows, rows.min(axis=1).tolist(), rows.max(axis=1).tolist(), strict=True):
        numbers, more = (row - least, int(largest - least) + 1) if largest - least < 2**31 else (_dense(row), len(row))
        if size * more > 2**62:
            labels, size = _dense(labels), 4 * len(row)
        labels, size = labels * more + numbers.astype(np.int64), size * more
    return _dense(labels)


def pair(first: Array, second: Array) -> Array:
    """One small whole number for each distinct pair of labels."""
    return _dense(first * (second.max(initial=0) + 1) + second)


def _dense(values: Array) -> Array:
    if len(values) and values.max() - (least := values.min()) < 4 * len(values):  # no need to sort
        return (values - least).astype(np.int64)
    return np.unique(values, return_inverse=True)[1]


def company(labels: Array) -> Array:
    """For each run, the number of runs that share its label."""
    return np.bincount(labels)[labels]
