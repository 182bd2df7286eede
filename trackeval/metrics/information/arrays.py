"""Users' arrays as the samples that the measures take."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from trackeval.data import Array
from trackeval.errors import InputError
from trackeval.metrics.information.grid import GridRequest
from trackeval.metrics.information.samples import Samples
from trackeval.metrics.values import Layout


def vectors(values: Any, name: str) -> Array:
    """(run,), (run, component) or (run, step, component) as (step, run, component)."""
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name}: not an array of numbers ({error}). Pass labels as labels.") from None
    if not 1 <= array.ndim <= 3 or not array.size:
        raise InputError(
            f"{name}: its shape is {array.shape}. Give (run,), (run, component) or (run, step, component)."
        )
    return array.swapaxes(0, 1) if array.ndim == 3 else array.reshape(1, len(array), -1)


def labels(truth: Any, others: dict[str, Any]) -> tuple[list[Any], Array, dict[str, Array]]:
    """The distinct labels, and each array's indices into them as (step, run); -1 for None and NaN."""
    import pandas as pd

    named = [("truth", truth), *others.items()]
    arrays = [each if isinstance(each, np.ndarray) else np.asarray(each, dtype=object) for _, each in named]
    for (name, _), array in zip(named, arrays, strict=True):
        if array.ndim not in (1, 2) or not array.size or array.shape != arrays[0].shape:
            raise InputError(
                f"{name}: its labels have shape {array.shape}, and the truth's {arrays[0].shape}. "
                "Give one label for each run, as (run,) or (run, step)."
            )
    numeric = all(array.dtype.kind in "biuf" for array in arrays)
    codes, names = pd.factorize(np.concatenate([a.ravel() if numeric else a.ravel().astype(object) for a in arrays]))
    first, *rest = codes.reshape(len(arrays), len(arrays[0]), -1).swapaxes(1, 2)
    return list(names), first, dict(zip(others, rest, strict=True))


def samples(
    truth: tuple[Any, Any], estimates: dict[str, tuple[Any, Any]]
) -> tuple[Layout, Samples, dict[str, Samples]]:
    """From pairs of (vectors, labels), either of which may be None."""
    names: list[Any] = []
    guesses: dict[str, Array] = {}
    modes = None
    if truth[1] is not None:
        names, modes, guesses = labels(truth[1], {k: pair[1] for k, pair in estimates.items() if pair[1] is not None})
    if truth[0] is not None:
        state = vectors(truth[0], "truth")
    elif modes is not None:
        state = np.empty((*modes.shape, 0))
    else:
        raise InputError("truth: it has neither vectors nor labels.")
    if modes is not None and modes.shape != state.shape[:2]:
        raise InputError(f"truth: it has {modes.size:,} labels for {state[..., 0].size:,} vectors. Give one each.")
    steps, scored = np.arange(len(state)), {}
    for name, (values, _) in estimates.items():
        own = state[..., :0] if values is None else vectors(values, name)
        if own.shape != state.shape:
            raise InputError(
                f"{name}: it is {own.swapaxes(0, 1).shape} as (run, step, component), and the truth is "
                f"{state.swapaxes(0, 1).shape}. Give one estimate for each truth, with NaN where there is none."
            )
        scored[name] = Samples(steps, own, guesses.get(name))
    layout = Layout(state=tuple(map(str, range(state.shape[2]))), modes=tuple(map(str, range(len(names)))))
    return layout, Samples(steps, state, modes), scored


def request(layout: Layout, d_max: float | None, scales: float | Sequence[float] | None) -> GridRequest:
    if scales is None:
        return GridRequest(d_max=d_max)
    each = np.ravel(scales).astype(float)
    if len(each) not in (1, len(layout.state)):
        raise InputError(f"scales: {len(each)} given for {len(layout.state)} components. Give one, or one for each.")
    return GridRequest(d_max=d_max, scales=dict(zip(layout.state, np.resize(each, len(layout.state)), strict=True)))
