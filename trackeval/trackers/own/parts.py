"""The mean, covariance and mode probabilities in whatever a tracker keeps or returns."""

from typing import Any

import numpy as np

from trackeval.data import Array

_PLACES = (("x", "mean", "state"), ("P", "covariance", "cov"), ("mu", "mode_probabilities"))
_ARRAY, _DOUBLE = np.ndarray, np.dtype(float)

Parts = tuple[Any, Any, Any]  # the mean, and the two others or None


def attributes(holder: Any) -> Parts:
    x, P, mu = _PLACES
    return _first(holder, x)[1], _first(holder, P)[1], _first(holder, mu)[1]


def attribute_names(holder: Any) -> list[str]:
    return [_first(holder, names)[0] for names in _PLACES]


def _first(holder: Any, names: tuple[str, ...]) -> tuple[str, Any]:
    for name in names:
        value = holder.get(name) if type(holder) is dict else getattr(holder, name, None)
        if value is not None and not callable(value):
            return name, value
    return "", None


def extras_of(holder: Any) -> dict[Any, Any]:
    """The further numbers that it gives, by name."""
    extras = holder.get("extras") if type(holder) is dict else getattr(holder, "extras", None)
    return extras if isinstance(extras, dict) else {}


def parts_of(returned: Any) -> Parts:
    """A mean alone, a tuple or list of up to three parts, or an object or dict that names them."""
    if _is_several(returned):
        padded = [*returned, None, None]
        return padded[0], padded[1], padded[2]
    # A pandas Series with the label x is an array, and not an object that keeps its mean in x.
    if hasattr(returned, "__array__") or (named := attributes(returned))[0] is None:
        return returned, None, None
    return named


def _is_several(returned: Any) -> bool:
    if isinstance(returned, list):  # a list of like things is a mean: of numbers, of a column's rows, or of runs
        return len({np.shape(each) for each in returned[:2]}) > 1
    return isinstance(returned, tuple) and bool(returned) and np.ndim(returned[0]) > 0


def copied(parts: Parts, names: tuple[str, ...] = ()) -> Parts:
    """As the bytes of doubles, which is the quickest copy of what a filter changes in place.

    A mean that is masked whole is no estimate. A pandas Series whose labels are `names` is put in their order.
    """
    x, P, mu = parts
    if type(x) is not _ARRAY:
        if x is None or (np.ma.is_masked(x) and np.all(x.mask)):
            return None, None, None
        if hasattr(x, "iloc") and set(x.index) == set(names):
            rows = P.index if hasattr(P, "iloc") and set(P.index) == set(names) else x.index
            order = rows.get_indexer(names)
            x, P = x.loc[list(names)], None if P is None else numbers(P)[np.ix_(order, order)]
    return (
        (x if type(x) is _ARRAY and x.dtype is _DOUBLE else numbers(x)).tobytes(),
        None if P is None else (P if type(P) is _ARRAY and P.dtype is _DOUBLE else numbers(P)).tobytes(),
        None if mu is None else numbers(mu).tobytes(),
    )


def numbers(value: Any) -> Array:
    """A copy, with NaN where it is masked."""
    if isinstance(value, list | tuple) and any(map(np.ma.isMaskedArray, value)):
        return np.array([numbers(each) for each in value])
    return np.ma.filled(value.astype(float), np.nan) if np.ma.isMaskedArray(value) else np.array(value, float)
