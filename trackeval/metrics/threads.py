"""Independent pieces of compiled work on several cores. The results are the same for any number."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")

# Not joblib's pool, which polls every 10 ms: one whole map here often takes less.
_MAP: ContextVar[Callable[..., Iterator[Any]]] = ContextVar("map", default=map)


@contextmanager
def using(count: int) -> Iterator[None]:
    """Within this, `each` has that many threads."""
    with ThreadPoolExecutor(count) as pool:
        token = _MAP.set(pool.map if count > 1 else map)
        try:
            yield
        finally:
            _MAP.reset(token)


def each(task: Callable[..., T], *arguments: Sequence[Any]) -> list[T]:
    return list(_MAP.get()(task, *arguments))
