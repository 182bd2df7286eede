"""Where work runs. joblib does the scheduling, and gives results back in order."""

import ctypes
import platform
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing import active_children
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed, parallel_config
from joblib.externals.loky import get_reusable_executor, process_executor
from threadpoolctl import threadpool_limits

from trackeval import collector, limits
from trackeval.errors import InputError
from trackeval.metrics import threads

T = TypeVar("T")

_CONNECT_SECONDS = 10
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from malloc.h


@dataclass(frozen=True)
class Workers:
    count: int = 1
    cluster: bool = False

    @classmethod
    def local(cls, count: int | None) -> "Workers":
        """All cores by default."""
        if count is not None and count < 1:
            raise InputError(f"workers: must be 1 or more, but is {count}.")
        return cls(min(count or cpu_count(), 4 * cpu_count()))

    def within(self, most: int) -> "Workers":
        """No more on this machine than its memory is assumed to hold."""
        return self if self.cluster else Workers(min(self.count, most))

    def threads(self, task: Callable[..., T], arguments: Iterable[tuple[Any, ...]]) -> Iterator[T]:
        """For compiled work, which releases the interpreter's lock: threads start at once and copy nothing."""
        if self.count == 1:
            return (task(*each) for each in arguments)
        pool = Parallel(min(self.count, cpu_count()), backend="threading", return_as="generator")
        return pool(delayed(task)(*each) for each in arguments)

    def processes(self, task: Callable[..., T], arguments: Iterable[tuple[Any, ...]]) -> Iterator[T]:
        """On the cluster, if there is one. Work starts now, and the caller may do something else meanwhile."""
        if self.count == 1 and not self.cluster:
            return (task(*each) for each in arguments)
        local = {"backend": "loky", "inner_max_num_threads": 1, "initializer": _settle_in}
        with parallel_config(**({"backend": "dask"} if self.cluster else local)):
            pool = Parallel(max(self.count, 2), return_as="generator", batch_size=1, max_nbytes=None)
            results = pool(delayed(task)(*each) for each in arguments)
        if not self.cluster:
            _widen_the_way_back()
        return results


def _widen_the_way_back() -> None:
    """Totals are megabytes, and through Linux's default pipe of 64 kB a worker stalls a hundred times on each."""
    with suppress(ImportError, AttributeError, OSError):  # only speed depends on it
        from fcntl import F_SETPIPE_SZ, fcntl

        if active_children():
            fcntl(get_reusable_executor(reuse=True)._result_queue._reader, F_SETPIPE_SZ, 2**20)


def _settle_in() -> None:
    collector.relax()
    _keep_memory()


def _keep_memory() -> None:
    """A worker needs the same few hundred megabytes for each ensemble, so it should hold on to them."""
    # loky takes 300 MB of growth for a leak, and restarts the worker with a warning.
    process_executor._MAX_MEMORY_LEAK_SIZE = limits.ENSEMBLE_BYTES
    if platform.libc_ver()[0] == "glibc":  # which would return the pages, and fault them in again
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 2**30)
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 2**24)
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)  # or what threads have freed is of no use to the next task


@contextmanager
def workers(count: int | None, scheduler: str | None) -> Iterator[Workers]:
    """BLAS gets one thread everywhere, since its sums depend on how many it has."""
    local = Workers.local(count)
    import scipy.linalg  # noqa: F401  (SciPy has a BLAS of its own, which must be loaded to be limited)

    with threadpool_limits(1):
        if scheduler is None:
            with threads.using(min(local.count, cpu_count())):
                yield local
        else:
            with _client(scheduler) as client:
                yield Workers(count or max(1, sum(client.nthreads().values())), cluster=True)


def already_running() -> int:
    """The worker processes that a study has left, or 1. Starting new ones costs more than a small job gains."""
    return max(1, sum(child.name.startswith("LokyProcess") for child in active_children()))


def _client(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('scheduler: a cluster needs Dask. In a checkout, run: pip install ".[dask]"') from None
    try:
        return Client(scheduler, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"scheduler: cannot reach '{scheduler}': {error}") from None
