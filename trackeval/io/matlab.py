"""The variables of a MATLAB file, with the shapes that MATLAB shows. A struct's fields count as variables."""

from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from trackeval import limits
from trackeval.data import Array
from trackeval.errors import InputError
from trackeval.io.columns import ColumnKind, describe, is_known
from trackeval.io.names import fold, listed
from trackeval.io.wanted import Wanted

# Each variable's path, as in est.x, and its value; or its class, for an object that only MATLAB can read.
Found = Iterator[tuple[str, Array | str]]

_TO_PLAIN = {"duration": "seconds", "datetime": "posixtime", "string": "cellstr", "categorical": "cellstr"}


def read_matlab(path: Path, wanted: Wanted) -> dict[str, Array]:
    import h5py

    if h5py.is_hdf5(path):
        with h5py.File(path, "r") as file:
            found = dict(_version_73(file, "", path))
    else:
        found = dict(_older_file(path))
    found = _of_one_struct(found, path, wanted)
    plain = {name: value for name, value in found.items() if not isinstance(value, str)}
    timed = any(describe(name).kind is ColumnKind.TIME for name in plain)
    needed = {"state", "state_names", "modes", "modes_names", *map(fold, [*wanted.mapping.values(), *wanted.state])}
    for name, kind in found.items():
        if isinstance(kind, str) and kind in _TO_PLAIN:
            is_clock = kind in ("duration", "datetime")
            if not timed if is_clock else is_known(name) or fold(name) in needed:
                raise InputError(
                    f"{path}: '{name}' is a {kind}, which only MATLAB can read. Save {_TO_PLAIN[kind]}({name}) instead."
                )
    if not plain:
        raise InputError(f"{path} holds no plain arrays. From MATLAB, save matrices, or use writetable.")
    return plain


def _of_one_struct(found: dict[str, Array | str], path: Path, wanted: Wanted) -> dict[str, Array | str]:
    """Variables by their last names. Of structs that have different values under one name, one is kept."""
    owners: dict[str, list[str]] = {}
    for key in sorted(found, key=lambda key: key.count(".")):
        struct, _, name = key.rpartition(".")
        others = owners.setdefault(name, [])
        if not any(other and struct.startswith(f"{other}.") for other in others):  # est.sigma.x is not est.x
            others.append(struct)

    def value(struct: str, name: str) -> Any:
        return found[f"{struct}.{name}".lstrip(".")]

    rivals: dict[str, str] = {}
    for name, structs in owners.items():
        series = [struct for struct in structs if np.size(value(struct, name)) > 1]
        if any(not np.array_equal(value(struct, name), value(series[0], name)) for struct in series[1:]):
            rivals |= dict.fromkeys(series, name)
    named = [str(theirs).rpartition(".")[0] for theirs in wanted.columns.values() if theirs in found]
    chosen = [struct for struct in named if struct in rivals][:1] or wanted.among(list(rivals))
    if len(chosen) > 1:
        name = rivals[chosen[-1]]
        keys = [f"{struct}.{name}".lstrip(".") for struct in owners[name]]
        raise InputError(
            f"{path} has {listed(keys)}. Choose the struct by one field: {wanted.option} {name}={keys[-1]}."
        )
    dropped = rivals.keys() - chosen
    variables = {}
    for name, structs in owners.items():
        if kept := [each for each in structs if each not in dropped and each.partition(".")[0] not in dropped - {""}]:
            variables[name] = max((value(struct, name) for struct in kept), key=np.size)
    return variables | {key: found[key] for key in wanted.mapping.values() if "." in key and key in found}


def _older_file(path: Path) -> Found:
    from scipy.io.matlab import loadmat, matfile_version

    with path.open("rb") as file:
        for part in _one_by_one(file) if matfile_version(file)[0] else [file]:
            for name, value in loadmat(part).items():
                if not name.startswith("__"):
                    yield from _older(name, value)


def _one_by_one(file: BinaryIO) -> Iterator[BinaryIO]:
    """Each variable as a file of its own, since SciPy gives all objects one name and keeps only the last."""
    header = file.read(128)
    while tag := file.read(8):  # the type, and the number of bytes
        yield BytesIO(header + tag + file.read(int.from_bytes(tag[4:], "little" if header[126:] == b"IM" else "big")))


def _older(name: str, value: Any) -> Found:
    from scipy.io.matlab import MatlabOpaque

    if isinstance(value, MatlabOpaque):
        words = [
            each.decode() if isinstance(each, bytes) else each for each in value.item() if isinstance(each, bytes | str)
        ]
        yield words[0] if name == "None" else name, words[-1]
    elif type(value) is not np.ndarray:
        return
    elif value.dtype.names and value.size == 1:
        for field in value.dtype.names:
            yield from _older(f"{name}.{field}", value[field].item())
    elif value.dtype.names:  # a struct array: one element to a row
        for field in value.dtype.names:
            yield from _cells(f"{name}.{field}", value[field])
    elif value.dtype == object:
        yield from _cells(name, value)
    else:
        yield name, value


def _cells(name: str, cells: Array) -> Found:
    """A cell array of single values, or of vectors or matrices of one shape, as one array. [] is no value."""
    filled = [cell for cell in cells.flat if np.size(cell)]
    if not filled or any(type(cell) is not np.ndarray or cell.dtype.kind not in "fiubU" for cell in filled):
        return
    if len({cell.shape for cell in filled}) == 1:
        nothing = np.full(filled[0].shape, "" if filled[0].dtype.kind == "U" else np.nan)
        stacked = np.array([cell if np.size(cell) else nothing for cell in cells.flat])
        yield name, stacked.reshape(cells.shape) if nothing.size == 1 else stacked.squeeze()


def _version_73(group: Any, prefix: str, path: Path) -> Found:
    import h5py

    for name, item in group.items():
        if isinstance(item, h5py.Group):
            yield from () if name.startswith("#") else _version_73(item, f"{prefix}{name}.", path)
        elif "MATLAB_object_decode" in item.attrs:
            yield prefix + name, np.asarray(item.attrs["MATLAB_class"]).astype(str).item()
        else:
            limits.refuse_above(limits.FILE_BYTES, item.nbytes, f"{path}, bytes in '{name}'")
            value = _dataset(item)
            yield from _cells(prefix + name, value) if value.dtype == object else [(prefix + name, value)]


def _dataset(item: Any) -> Array:
    if not hasattr(item, "dtype") or "MATLAB_empty" in item.attrs:  # a struct inside a cell, or []
        return np.empty(0)
    value = np.asarray(item).T  # MATLAB stores columns first
    if item.attrs.get("MATLAB_class") in (b"char", "char"):
        return np.array(["".join(map(chr, row)) for row in value])
    if value.dtype.names == ("real", "imag"):
        return np.asarray(value["real"] + 1j * value["imag"])
    if value.dtype == object:  # a cell array holds references
        for index in np.ndindex(value.shape):
            value[index] = _dataset(item.file[value[index]])
    return value
