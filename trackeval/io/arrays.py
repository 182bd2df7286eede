"""Arrays, DataFrames and binary files as columns, so that they go the same way as text."""

import sys
import zipfile
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from trackeval import limits
from trackeval.data import Array, Block, Estimates
from trackeval.errors import InputError
from trackeval.io.matlab import read_matlab
from trackeval.io.names import fold, listed

SUFFIXES = (".parquet", ".pq", ".npz", ".npy", ".mat")
_WHOLE_STATE = ("mean", "truth", "estimates", "estimate", "states", "state", "measurements")
_SHAPES = "(run, step, component) or (step, component)"


def from_file(path: Path, columns: Mapping[str, str], state: Sequence[str]) -> pa.Table:
    suffix = path.suffix.lower()
    try:
        if suffix in (".parquet", ".pq"):
            return _parquet(path)
        if suffix == ".npy":
            variables = {"mean": np.load(path)}
        else:
            variables = read_matlab(path) if suffix == ".mat" else _npz(path)
    except InputError:
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        raise InputError(f"{path} cannot be read as a {suffix} file: {error}") from None
    if not variables:
        raise InputError(f"{path} holds no plain arrays. From MATLAB, save matrices, or use writetable.")
    return _from_variables(variables, str(path), columns, state)


def _parquet(path: Path) -> pa.Table:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        size = 8 * file.metadata.num_rows * file.metadata.num_columns
        limits.refuse_above(limits.FILE_BYTES, size, f"{path}, bytes of data")
        table = file.read()
    for index in (table.schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict) and index["name"]:  # pandas stores a regular index as its range
            table = table.append_column(index["name"], [np.arange(index["start"], index["stop"], index["step"])])
    return table


def _npz(path: Path) -> dict[str, Array]:
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    limits.refuse_above(limits.FILE_BYTES, size, f"{path}, bytes of data")
    with np.load(path) as stored:
        return dict(stored)


def from_memory(source: Any, name: str, columns: Mapping[str, str], state: Sequence[str]) -> pa.Table:
    pandas = sys.modules.get("pandas")
    if isinstance(source, pa.Table):
        return source
    if pandas and isinstance(source, pandas.Series):
        source = source.to_frame()
    if pandas and isinstance(source, pandas.DataFrame):
        return _from_frame(source)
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
    return _from_variables(variables, name, columns, state)


def _array(value: Any) -> Array:
    return np.ma.filled(value.astype(float), np.nan) if np.ma.isMaskedArray(value) else np.asarray(value)


def _cells(values: Any) -> pa.Array:
    try:
        return pa.array(values)
    except pa.ArrowException:  # words and numbers mixed
        return pa.array([None if value is None or value != value else str(value) for value in values])


def _from_frame(frame: Any) -> pa.Table:
    if frame.index.dtype.kind in "Mm" and frame.index.name is None:
        frame = frame.rename_axis("time")
    if levels := [level for level in frame.index.names if level is not None and level not in frame.columns]:
        frame = frame.reset_index(levels)
    return pa.table([_cells(column) for _, column in frame.items()], names=[str(name) for name in frame.columns])


def _from_variables(
    variables: dict[str, Array], name: str, columns: Mapping[str, str], state: Sequence[str]
) -> pa.Table:
    """Either each variable is a column, or one holds the whole state and the others go with it."""
    keys = {fold(key): key for key in variables}
    keys |= {ours: keys[fold(str(theirs))] for ours, theirs in columns.items() if fold(str(theirs)) in keys}

    def take(*names: str, words: bool = False) -> Array | None:
        for key in filter(variables.__contains__, map(keys.get, names)):
            if key and (variables[key].dtype.kind in "US") == words and variables[key].size:
                return variables.pop(key)
        return None

    given, modes = (take(key, f"{key}_names", words=True) for key in ("state", "modes"))
    covariance, probabilities = take("covariance", "cov"), take("mode_probabilities")
    mean = take(*_WHOLE_STATE)
    others = [key for key, value in variables.items() if value.size > 1 and fold(key) not in _KEYS]
    if mean is None and len(others) == 1 and _is_whole_state(variables, others[0], state):
        mean = variables.pop(others[0])
    if mean is None:
        if deep := [key for key in others if variables[key].ndim > 2]:
            raise InputError(f"{name}: say which of {listed(deep)} is the state, as in mean={deep[0]}.")
        shapes = Counter(variables[key].squeeze().shape for key in others or variables)
        shape = max(shapes, key=lambda shape: (len(shape), shapes[shape]), default=(0,)) or (1,)
        return _flatten(variables, shape, name)
    if mean.dtype.kind not in "fiub" or not 1 <= mean.ndim <= 3:
        raise InputError(f"{name} must be a file, a DataFrame, or numbers of shape {_SHAPES}.")
    mean = mean.reshape(-1, 1) if mean.ndim == 1 else mean
    *shape_list, size = mean.shape
    shape = tuple(shape_list)
    limits.refuse_above(limits.STATE_SIZE, size, f"{name} has shape {mean.shape}, read as {_SHAPES}. Components")
    names = list(state) or [f"x{i + 1}" for i in range(size)] if given is None else _words(given)
    if len(names) != size:
        raise InputError(f"{name} has shape {mean.shape}, read as {_SHAPES}, but the state is {listed(names)}.")
    variables = {key: value for key, value in variables.items() if fold(key) in _KEYS or key in columns.values()}
    variables |= {component: mean[..., i] for i, component in enumerate(names)}
    if covariance is not None:
        covariance = _shaped(covariance, (*shape, size, size), f"{name}: the covariance")
        variables |= {f"cov_{a}_{b}": covariance[..., i, j] for i, a in enumerate(names) for j, b in enumerate(names)}
    if probabilities is not None:
        labels = [str(i) for i in range(probabilities.shape[-1])] if modes is None else _words(modes)
        probabilities = _shaped(probabilities, (*shape, len(labels)), f"{name}: the mode probabilities")
        variables |= {f"p_{mode}": probabilities[..., i] for i, mode in enumerate(labels)}
    if modes is not None and "mode" in variables and variables["mode"].dtype.kind in "iu":
        variables["mode"] = np.array([*_words(modes), ""])[variables["mode"].clip(-1, modes.size)]
    return _flatten(variables, shape, name)


_KEYS = ("run", "runs", "step", "steps", "time", "times", "t", "timestamp", "mode")


def _is_whole_state(variables: dict[str, Array], key: str, state: Sequence[str]) -> bool:
    """Whether the only array is the state, rather than one named component of it."""
    shape = variables[key].shape
    if key in state or key == "arr_0" or len(shape) != 2:
        return key not in state and (key == "arr_0" or len(shape) == 3)
    clocks = [value.size for name, value in variables.items() if fold(name) in _KEYS[2:8] and value.size > 1]
    return min(shape) > 1 and clocks[:1] in ([], [shape[0]])


def _words(array: Array) -> list[str]:
    return [word.strip() for word in array.astype(str).ravel().tolist()]


def _shaped(array: Array, shape: tuple[int, ...], what: str) -> Array:
    if array.squeeze().shape != tuple(length for length in shape if length != 1):
        raise InputError(f"{what} must have shape {shape}, not {array.shape}.")
    return array.reshape(shape)


def _flatten(variables: dict[str, Array], shape: tuple[int, ...], name: str) -> pa.Table:
    """Variables of shape (step,) or (run, step) as columns. Scalars and other leftovers are passed over."""
    columns = {}
    for key, value in variables.items():
        if len(shape) == 2 and fold(key) in _KEYS and value.size in shape and value.shape != shape:
            axis = 0 if fold(key) in _KEYS[:2] else 1
            if value.size == shape[axis]:
                value = np.broadcast_to(value.reshape((-1, 1) if axis == 0 else -1), shape)
        if value.squeeze().shape == tuple(length for length in shape if length != 1):
            columns[key] = _cells(value.ravel())
        elif value.size > 1 and (fold(key) in _KEYS or value.squeeze().ndim == len(shape)):
            raise InputError(f"{name}: '{key}' has shape {value.shape}, which does not fit the others' {shape}.")
    if len(shape) == 2 and not {"run", "runs"} & set(map(fold, columns)):
        columns[UNNAMED_RUN] = pa.array(np.repeat(np.arange(shape[0]), shape[1]))
    return pa.table(columns)


# Runs that are only places along an array's first axis.
UNNAMED_RUN = "run index"
