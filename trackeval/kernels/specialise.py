"""Compiling a kernel once for each set of sizes, and keeping it on disk."""

import re
import sys
from collections.abc import Callable
from contextvars import copy_context
from functools import cache
from hashlib import sha256
from inspect import get_annotations
from pathlib import Path
from threading import Lock
from typing import Any

from numba import cfunc, njit, typeof, types

from trackeval.kernels.lanes import OPTIONS, WIDTH, LanesType, new_lanes

_COMPILING = Lock()


@cache
def _sources(module: str) -> frozenset[str]:
    """The text of a module, and of all the kernels that it draws on."""
    text = Path(str(sys.modules[module].__file__)).read_text(encoding="utf-8")
    imported = re.findall(r"^from (trackeval\.kernels\.[\w.]+) import", text, re.MULTILINE)
    return frozenset([text]).union(*map(_sources, imported))


def _named(kernel: Callable[..., Any], *variant: object) -> Callable[..., Any]:
    """Numba names a cache file after the function, and notices changes to that function's own file alone.

    With the variant and all the source that it uses in the name, no stale code is loaded, and processes that compile
    different variants at the same time cannot mix up their entries.
    """
    identity = "\n".join([*map(str, variant), *sorted(_sources(kernel.__module__))])
    kernel.__qualname__ = f"{kernel.__name__}_{sha256(identity.encode()).hexdigest()[:16]}"
    return kernel


def _on_lanes(width: int, compile: Callable[..., Any], kernel: Callable[..., Any]) -> Any:
    context = copy_context()
    context.run(new_lanes.set, LanesType(width))
    return context.run(compile, kernel)


def general(kernel: Callable[..., Any]) -> Callable[..., Any]:
    """For a kernel that serves all sizes, and that both Python and compiled code may call.

    Give it no constants: Numba would compile it for each, and keep them all under one name.
    """
    return njit(cache=True, nogil=True, **OPTIONS)(_named(kernel))


def stage(kernel: Callable[..., None], width: int, *variant: int, model: types.Type | None = None) -> Any:
    """A kernel for `structs.call`, which takes its `address`. It takes structs, after a pointer to any `model`."""
    given = [each.compiled_as for each in get_annotations(kernel).values() if hasattr(each, "compiled_as")]
    signature = types.none(*([types.CPointer(model)] if model else []), *given)
    options: dict[str, Any] = OPTIONS | {"no_cfunc_wrapper": False}
    with _COMPILING:
        return _on_lanes(width, cfunc(signature, cache=True, **options), _named(kernel, width, model, *variant))


def specialised(kernel: Callable[..., Any], *variant: int | str, inputs: int, width: int = WIDTH) -> Callable[..., Any]:
    """The first `inputs` arguments are arrays of any memory layout, and one compilation serves them all."""
    _named(kernel, width, *variant)
    compiled: list[Callable[..., Any]] = []

    def call(*arguments: Any) -> Any:
        with _COMPILING:
            if not compiled:
                any_layout = [typeof(array).copy(layout="A", readonly=True) for array in arguments[:inputs]]
                signature = (*any_layout, *map(typeof, arguments[inputs:]))
                compiled.append(_on_lanes(width, njit(signature, cache=True, nogil=True, **OPTIONS), kernel))
        return compiled[0](*arguments)

    return call
