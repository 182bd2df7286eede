"""Arrays and DataFrames as columns, so that they go the same way as text."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from trackeval.data import Array, Block, Estimates, Tracks
from trackeval.errors import InputError
from trackeval.io.columns import RUN, STEP, TIME, UNNAMED_RUN, describe, is_known
from trackeval.io.file_formats import with_clock_named
from trackeval.io.layouts import SHAPES, USUAL_SIZE, UnclearLayout, arranged
from trackeval.io.names import fold, listed, split_unit
from trackeval.io.wanted import Wanted
from trackeval.io.writing import estimate_rows, truth_rows

_WHOLE_STATE = ("mean", "truth", "estimates", "estimate", "states", "state", "measurements")
_CLOCKS = (*STEP[:2], *TIME)


def from_memory(source: Any, name: str, wanted: Wanted) -> pa.Table:
    pandas = sys.modules.get("pandas")
    if isinstance(source, pa.Table):
        return source
    if pandas and isinstance(source, pandas.Series):
        source = source.to_frame()
    if pandas and isinstance(source, pandas.DataFrame):
        return _from_frame(source)
    if isinstance(source, Tracks):
        return estimate_rows(np.arange(source.runs), np.zeros(source.steps), source).drop_columns("time")
    if isinstance(source, Block) and source.targets:
        return truth_rows(source, source.mode_names)
    if isinstance(source, Estimates):
        fields = ("mean", "covariance", "mode_probabilities", "state", "modes")
        source = {field: getattr(source, field) for field in fields}
    elif isinstance(source, Block):
        runs = source.first_run + np.arange(len(source.truth))[:, None]
        source = {
            "mean": source.truth,
            "state": source.state,
            "time": source.times,
            "run": runs,
            "mode": source.modes,
            "modes": source.mode_names,
        }
    elif getattr(getattr(source, "dtype", None), "names", None):
        source = {field: source[field] for field in source.dtype.names}
    elif not isinstance(source, Mapping):
        source = {"mean": source}
    try:
        variables = {str(key): _array(value) for key, value in source.items() if value is not None}
    except ValueError:
        raise InputError(f"{name}: the runs differ in length. Pad them with NaN, or give a DataFrame.") from None
    return from_variables(variables, name, wanted)


def _array(value: Any) -> Array:
    return np.ma.filled(value.astype(float), np.nan) if np.ma.isMaskedArray(value) else np.asarray(value)


def _cells(values: Any) -> pa.Array:
    if values.dtype.kind == "c":  # what is truly complex is then refused as text that is not a number
        values = np.real(values) if not np.nan_to_num(np.imag(values)).any() else values.astype(str)
    try:
        return pa.array(values)
    except pa.ArrowException:  # words and numbers mixed
        return pa.array([None if value is None or value != value else str(value) for value in values])


def _from_frame(frame: Any) -> pa.Table:
    index = frame.index
    levels = [(name or f"__index_level_{i}__", index.get_level_values(i)) for i, name in enumerate(index.names)]
    levels = [(name, level) for name, level in levels if level.name is not None or level.dtype.kind in "Mm"]
    columns = [(name, level) for name, level in levels if name not in frame.columns] + list(frame.items())
    return with_clock_named(pa.table([_cells(each) for _, each in columns], names=[str(name) for name, _ in columns]))


def _is_key(name: str) -> bool:
    return describe(name).name in (*RUN, *_CLOCKS, "mode")


def from_variables(variables: dict[str, Array], name: str, wanted: Wanted, matlab: bool = False) -> pa.Table:
    """Either each variable is a column, or one holds the whole state and the others go with it."""
    keys = {fold(key): key for key in variables}
    mapped = {ours: keys[fold(theirs)] for ours, theirs in wanted.mapping.items() if fold(theirs) in keys}
    keys |= mapped

    def take(*names: str, words: bool = False) -> Array | None:
        for key in filter(variables.__contains__, map(keys.get, names)):
            if key and (variables[key].dtype.kind in "US") == words and variables[key].size:
                return variables.pop(key)
        return None

    given, modes = (_words(take(key, f"{key}_names", words=True)) for key in ("state", "modes"))
    covariance, probabilities = take("covariance", "cov"), take("mode_probabilities")
    if modes and (mode := keys.get("mode")) and variables[mode].dtype.kind in "iuf":
        variables[mode] = _mode_names(variables[mode], modes, matlab)
    roles = {key: ours for ours, key in mapped.items()}
    steps = {
        max(each.shape)
        for key, each in variables.items()
        if each.size > 1 and describe(roles.get(key, key)).name in _CLOCKS and each.squeeze().ndim == 1
    }
    whole = [key for key in _WHOLE_STATE if key in keys]
    mean = take(*(["mean"] if "mean" in mapped else wanted.among(whole)), *whole)
    others = [key for key, value in variables.items() if value.size > 1 and not _is_key(roles.get(key, key))]
    state = given or list(wanted.state)
    if mean is None and len(others) == 1 and _is_whole_state(variables, others[0], name, state, steps, matlab):
        mean = variables.pop(others[0])
    if mean is None:
        if deep := [key for key in others if variables[key].squeeze().ndim > 2]:
            raise InputError(f"{name}: say which of {listed(deep)} is the state, as in {wanted.option} mean={deep[0]}.")
        shapes = Counter(variables[key].squeeze().shape for key in others or variables)
        shape = max(shapes, key=lambda shape: (len(shape), shapes[shape]), default=(0,)) or (1,)
        return _flatten(variables, shape, name, roles)
    stored = mean.shape
    if covariance is not None and mean.ndim == 3 and covariance.shape == (*stored[:2], stored[1]):
        mean = mean[..., 0] if stored[2] == 1 < stored[1] else mean  # filterpy's means and covariances
    mean = arranged(mean, name, len(state), steps, matlab)
    shape, size = mean.shape[:-1], mean.shape[-1]
    names = state or [f"x{i + 1}" for i in range(size)]
    if len(names) != size:
        raise InputError(f"{name} has shape {stored}, read as {SHAPES}, but the state is {listed(names)}.")
    variables = {key: value for key, value in variables.items() if _is_key(key) or key in roles}
    variables |= {component: mean[..., i] for i, component in enumerate(names)}
    if covariance is not None:
        covariance = _shaped(covariance, (*shape, size, size), f"{name}: the covariance")
        bare = [split_unit(each)[0] for each in names]
        variables |= {f"cov_{a}_{b}": covariance[..., i, j] for i, a in enumerate(bare) for j, b in enumerate(bare)}
    if probabilities is not None:
        labels = modes or [str(i + matlab) for i in range(probabilities.size // max(mean[..., 0].size, 1))]
        probabilities = _shaped(probabilities, (*shape, len(labels)), f"{name}: the mode probabilities")
        variables |= {f"p_{mode}": probabilities[..., i] for i, mode in enumerate(labels)}
    return _flatten(variables, shape, name, roles)


def _mode_names(numbers: Array, modes: list[str], matlab: bool) -> Array:
    """Mode numbers count from 1 in MATLAB and from 0 elsewhere, unless they show otherwise."""
    from_one = (numbers == len(modes)).any() or (matlab and not (numbers == 0).any())
    places = np.nan_to_num(numbers.astype(float) - from_one, nan=-1).clip(-1, len(modes))
    return np.array([*modes, ""])[places.astype(int)]


def _is_whole_state(
    variables: dict[str, Array], key: str, name: str, state: Sequence[str], steps: set[int], matlab: bool
) -> bool:
    """Whether the only array is the state, rather than one named component of it with a row for each run."""
    shape = variables[key].shape
    if len(shape) != 2 or min(shape) == 1:
        return key not in state and (key == "arr_0" or len(shape) > 2)
    if any(describe(each).name in RUN for each in variables) or [key] == state:
        return False
    if len(state) in shape or key == "arr_0":
        return True
    if key in state or not steps or shape[0] in steps:
        return key not in state
    if matlab and shape[0] <= USUAL_SIZE and is_known(key):
        raise UnclearLayout(
            f"{name}: the {shape[0]} rows of '{key}' may be components or runs. Name the components, as in "
            f"--state x,y, or for runs give --state {key}."
        )
    return matlab and shape[0] <= USUAL_SIZE


def _words(array: Array | None) -> list[str]:
    return [] if array is None else [word.strip() for word in array.astype(str).ravel().tolist()]


def _shaped(array: Array, shape: tuple[int, ...], what: str) -> Array:
    """It may be stored with its axes the other way round, as in MATLAB."""
    for each in (array, array.T):
        if each.squeeze().shape == tuple(length for length in shape if length != 1):
            return each.reshape(shape)
    raise InputError(f"{what} must have shape {shape}, not {array.shape}.")


def _flatten(variables: dict[str, Array], shape: tuple[int, ...], name: str, roles: Mapping[str, str]) -> pa.Table:
    """Variables of shape (step,) or (run, step) as columns. Scalars and other leftovers are passed over."""
    columns = {}
    for key, value in variables.items():
        role = roles.get(key, key)
        if len(shape) == 2 and _is_key(role) and value.size in shape and value.shape != shape:
            axis = 0 if describe(role).name in RUN else 1
            if value.size == shape[axis]:
                value = np.broadcast_to(value.reshape((-1, 1) if axis == 0 else -1), shape)
        if value.squeeze().shape == tuple(length for length in shape if length != 1):
            columns[key] = _cells(value.ravel())
        elif value.size > 1 and (_is_key(role) or value.squeeze().ndim == len(shape)):
            raise InputError(f"{name}: '{key}' has shape {value.shape}, which does not fit the others' {shape}.")
    if len(shape) == 2 and not any(describe(key).name in RUN for key in columns):
        columns[UNNAMED_RUN] = pa.array(np.repeat(np.arange(shape[0]), shape[1]))
    return pa.table(columns)
