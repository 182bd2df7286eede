"""The variables of a MATLAB file, with the shapes that MATLAB shows. A struct's fields count as variables."""

from pathlib import Path
from typing import Any

import numpy as np

from trackeval import limits
from trackeval.data import Array


def read_matlab(path: Path) -> dict[str, Array]:
    import h5py

    if h5py.is_hdf5(path):
        with h5py.File(path, "r") as file:
            return _version_73(file, path)
    from scipy.io import loadmat

    variables: dict[str, Array] = {}
    for name, value in loadmat(path).items():
        if not name.startswith("__"):
            variables |= _older(name, value)
    return variables


def _older(name: str, value: Any) -> dict[str, Array]:
    if type(value) is not np.ndarray:  # tables, strings and other objects, which only MATLAB can read
        return {}
    if value.dtype.names and value.size == 1:
        return {key: each for field in value.dtype.names for key, each in _older(field, value[field].item()).items()}
    if value.dtype.names:  # a struct array: one element to a row
        return {field: _cells(value[field]) for field in value.dtype.names if _are_scalars(value[field])}
    if value.dtype == object:
        return {name: _cells(value)} if _are_scalars(value) else {}
    return {name: value}


def _are_scalars(cells: Array) -> bool:
    return all(np.size(cell) == 1 for cell in cells.flat)


def _cells(cells: Array) -> Array:
    return np.array([np.asarray(cell).item() for cell in cells.flat]).reshape(cells.shape)


def _version_73(group: Any, path: Path) -> dict[str, Array]:
    import h5py

    variables: dict[str, Array] = {}
    for name, item in group.items():
        if isinstance(item, h5py.Group):
            variables |= {} if name.startswith("#") else _version_73(item, path)
        elif "MATLAB_object_decode" not in item.attrs and "MATLAB_empty" not in item.attrs:
            limits.refuse_above(limits.FILE_BYTES, item.nbytes, f"{path}, bytes in '{name}'")
            value = _dataset(item)
            if value.dtype != object:
                variables[name] = value
            elif _are_scalars(value):
                variables[name] = _cells(value)
    return variables


def _dataset(item: Any) -> Array:
    value = np.asarray(item).T  # MATLAB stores columns first
    if item.attrs.get("MATLAB_class") in (b"char", "char"):
        return np.array(["".join(map(chr, row)) for row in value])
    if value.dtype == object:  # a cell array holds references
        for index in np.ndindex(value.shape):
            value[index] = _dataset(item.file[value[index]])
    return value
