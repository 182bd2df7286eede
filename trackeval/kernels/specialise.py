"""Compiling a kernel once for each set of sizes, and keeping it on disk."""

from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from threading import Lock
from typing import Any

from numba import njit, typeof

from trackeval.kernels.lanes import OPTIONS

_COMPILING = Lock()


@cache
def _source_digest() -> str:
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return sha256(sources).hexdigest()[:12]


def specialised(kernel: Callable[..., None], *sizes: int, inputs: int) -> Callable[..., None]:
    """Numba names a cache file after the function, and notices changes to that function's own file alone.

    With the sizes and all the kernels' source in the name, no stale code is loaded, and processes that compile
    different sizes at the same time cannot mix up their entries. The first `inputs` arguments are arrays of any
    memory layout, and one compilation serves them all.
    """
    kernel.__qualname__ = "_".join([kernel.__name__, *(str(int(size)) for size in sizes), _source_digest()])

    compiled: list[Callable[..., None]] = []

    def call(*arguments: Any) -> None:
        with _COMPILING:
            if not compiled:
                general = [typeof(array).copy(layout="A", readonly=True) for array in arguments[:inputs]]
                signature = (*general, *map(typeof, arguments[inputs:]))
                compiled.append(njit(signature, cache=True, nogil=True, **OPTIONS)(kernel))
        compiled[0](*arguments)

    return call
