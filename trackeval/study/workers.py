"""Where work runs. joblib does the scheduling, and gives results back in order."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed, parallel_config
from threadpoolctl import threadpool_limits

from trackeval import limits
from trackeval.errors import InputError
from trackeval.metrics import threads

T = TypeVar("T")

_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Workers:
    count: int = 1
    cluster: bool = False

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
        local = {"backend": "loky", "inner_max_num_threads": 1, "initializer": _allow_growth}
        with parallel_config(**({"backend": "dask"} if self.cluster else local)):
            pool = Parallel(max(self.count, 2), return_as="generator", batch_size=1, max_nbytes=None)
            return pool(delayed(task)(*each) for each in arguments)


def _allow_growth() -> None:
    """loky takes 300 MB of growth for a leak, and restarts the worker with a warning. One ensemble can need more."""
    from joblib.externals.loky import process_executor

    process_executor._MAX_MEMORY_LEAK_SIZE = limits.ENSEMBLE_BYTES


@contextmanager
def workers(count: int | None, scheduler: str | None) -> Iterator[Workers]:
    """All cores by default. BLAS gets one thread everywhere, since its sums depend on how many it has."""
    if count is not None and count < 1:
        raise InputError(f"workers: must be 1 or more, but is {count}.")
    import scipy.linalg  # noqa: F401  (SciPy has a BLAS of its own, which must be loaded to be limited)

    with threadpool_limits(1):
        if scheduler is None:
            count = min(count or cpu_count(), 4 * cpu_count())
            with threads.using(min(count, cpu_count())):
                yield Workers(count)
        else:
            with _client(scheduler) as client:
                yield Workers(count or max(1, sum(client.nthreads().values())), cluster=True)


def dismiss() -> None:
    """Lets idle worker processes end now, beside the caller's last work, and not while it waits to exit."""
    from multiprocessing import active_children

    from joblib.externals.loky import get_reusable_executor

    if active_children():
        get_reusable_executor(reuse=True).shutdown(wait=False)


def _client(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('scheduler: a cluster needs Dask. In a checkout, run: pip install ".[dask]"') from None
    try:
        return Client(scheduler, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"scheduler: cannot reach '{scheduler}': {error}") from None
