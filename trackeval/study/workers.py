"""Where work runs. joblib does the scheduling, and gives results back in order."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed, parallel_config
from threadpoolctl import threadpool_limits

from trackeval import collector
from trackeval.errors import InputError, TrackevalError
from trackeval.metrics import threads
from trackeval.signals import orderly_end
from trackeval.surroundings import Surroundings

T = TypeVar("T")

_CONNECT_SECONDS = 10
# Closing a generator of results stops its tasks. After an error, Python would otherwise wait for them as it exits.
_unfinished: ContextVar[ExitStack] = ContextVar("unfinished")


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

    def processes(self, task: Callable[..., T], arguments: Iterable[tuple[Any, ...]]) -> Iterator[T]:
        """On the cluster, if there is one. Work starts now, and the caller may do something else meanwhile."""
        if self.count == 1 and not self.cluster:
            return (task(*each) for each in arguments)
        count, here = max(self.count, 2), None if self.cluster else Surroundings()
        # joblib replaces a worker that has grown, as one does with its first large batch. No work is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
        local = {"backend": "loky", "inner_max_num_threads": 1, "initializer": _start_worker}
        with parallel_config(**({"backend": "dask"} if self.cluster else local)), _naming_a_death():
            pool = Parallel(count, return_as="generator", batch_size=1, max_nbytes=None)
            results = pool(delayed(_in_worker)(here, task, each) for each in arguments)
        _unfinished.get(ExitStack()).callback(results.close)
        return _results(results)


def _start_worker() -> None:
    collector.relax()
    _load_blas()


def _load_blas() -> None:
    """SciPy has one of its own, which must be loaded to be limited."""
    import scipy.linalg  # noqa: F401


def _in_worker(surroundings: Surroundings | None, task: Callable[..., T], arguments: tuple[Any, ...]) -> T:
    if surroundings:
        surroundings.adopt()
    return task(*arguments)


def _results(results: Iterator[T]) -> Iterator[T]:
    with _naming_a_death():
        yield from results


@contextmanager
def _naming_a_death() -> Iterator[None]:
    try:
        yield
    except (BrokenExecutor, SystemExit) as error:
        raise TrackevalError(
            "a worker process was killed. If the machine ran out of memory, use fewer --workers. The same"
            " `trackeval run` goes on from the progress that it had saved."
        ) from error


@contextmanager
def workers(count: int | None, scheduler: str | None) -> Iterator[Workers]:
    """BLAS gets one thread everywhere, since its sums depend on how many it has."""
    local = Workers.local(count)
    _load_blas()
    with orderly_end(), threadpool_limits(1), ExitStack() as stack:
        stack.callback(_unfinished.reset, _unfinished.set(stack))
        if scheduler is None:
            stack.enter_context(threads.using(min(local.count, cpu_count())))
            yield local
        else:
            client = stack.enter_context(_client(scheduler))
            yield Workers(count or max(1, sum(client.nthreads().values())), cluster=True)


def _client(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('scheduler: a cluster needs Dask. In a checkout, run: pip install ".[dask]"') from None
    try:
        return Client(scheduler, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"scheduler: cannot reach '{scheduler}': {error}") from None
