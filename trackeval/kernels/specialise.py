"""Compiling a kernel once for each set of sizes, and keeping it on disk."""

import re
import sys
from collections.abc import Callable
from contextvars import copy_context
from functools import cache
from hashlib import sha256
from pathlib import Path
from threading import Lock
from typing import Any

from numba import njit, typeof

from trackeval.kernels.lanes import OPTIONS, WIDTH, LanesType, new_lanes

_COMPILING = Lock()


@cache
def _sources(module: str) -> frozenset[str]:
    """The text of a module, and of all the kernels that it draws on."""
    text = Path(str(sys.modules[module].__file__)).read_text(encoding="utf-8")
    imported = re.findall(r"^from (trackeval\.kernels\.[\w.]+) import", text, re.MULTILINE)
    return frozenset([text]).union(*map(_sources, imported))


def specialised(kernel: Callable[..., Any], *variant: int | str, inputs: int, width: int = WIDTH) -> Callable[..., Any]:
    """Numba names a cache file after the function, and notices changes to that function's own file alone.

    With the variant and all the source that it uses in the name, no stale code is loaded, and processes that compile
    different variants at the same time cannot mix up their entries. The first `inputs` arguments are arrays of any
    memory layout, and one compilation serves them all.
    """
    identity = "\n".join([*map(str, (width, *variant)), *sorted(_sources(kernel.__module__))])
    kernel.__qualname__ = f"{kernel.__name__}_{sha256(identity.encode()).hexdigest()[:16]}"

    compiled: list[Callable[..., Any]] = []

    def call(*arguments: Any) -> Any:
        with _COMPILING:
            if not compiled:
                general = [typeof(array).copy(layout="A", readonly=True) for array in arguments[:inputs]]
                signature = (*general, *map(typeof, arguments[inputs:]))
                context = copy_context()
                context.run(new_lanes.set, LanesType(width))
                compiled.append(context.run(njit(signature, cache=True, nogil=True, **OPTIONS), kernel))
        return compiled[0](*arguments)

    return call
