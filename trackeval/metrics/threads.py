"""Independent pieces of compiled work on several cores. The results are the same for any number.

A thread does its own tasks, and any idle one helps. So a task may have tasks of its own, and small ones cost little.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import partial
from threading import Event
from typing import Any, TypeVar

T = TypeVar("T")

_Queue = deque[tuple[Callable[[], Any], Future[Any]]]


class _Helpers(ThreadPoolExecutor):
    def __init__(self, count: int) -> None:
        super().__init__(count)
        self.count, self.stopped, self.caller_waits = count, False, Event()
        self.submit(self.caller_waits.wait)  # until then, the caller has this one's core

    def start(self, job: Callable[[], T]) -> Future[T]:
        return self.submit(copy_context().run, job)

    def work(self, queue: _Queue, until: Callable[[], bool] = lambda: False) -> None:
        while not until():
            try:
                task, result = queue.popleft()
            except IndexError:
                return
            try:
                if self.stopped:
                    raise CancelledError
                result.set_result(task())
            except BaseException as error:
                result.set_exception(error)
                if not isinstance(error, Exception):  # Ctrl-C does not wait for its turn
                    raise


_HELPERS: ContextVar[_Helpers | None] = ContextVar("helpers", default=None)


@contextmanager
def using(count: int) -> Iterator[None]:
    """Within this, that many threads share the work. What they have not begun by its end is dropped."""
    token = _HELPERS.set(helpers := _Helpers(count) if count > 1 else None)
    try:
        yield
    finally:
        _HELPERS.reset(token)
        if helpers:
            helpers.stopped = True
            helpers.caller_waits.set()
            helpers.shutdown(cancel_futures=True)


def beside(job: Callable[[], T]) -> Callable[[], T]:
    """Starts the job once a thread is idle, and gives a function that waits for its result."""
    if not (helpers := _HELPERS.get()):
        return job
    started = helpers.start(job)

    def result() -> T:
        helpers.caller_waits.set()
        return started.result()

    return result


def in_order(task: Callable[..., T], first: Sequence[Any], *further: Iterable[Any]) -> Iterator[T]:
    """As `map`."""
    if not (helpers := _HELPERS.get()):
        yield from map(task, first, *further)
        return
    queue: _Queue = deque((partial(task, *each), Future()) for each in zip(first, *further, strict=False))
    results = deque(result for _, result in queue)
    for _ in range(min(helpers.count, len(queue) - 1)):
        helpers.start(partial(helpers.work, queue))
    try:
        while results:
            helpers.work(queue, results[0].done)
            yield results.popleft().result()
    finally:
        queue.clear()


def each(task: Callable[..., T], first: Sequence[Any], *further: Iterable[Any]) -> list[T]:
    return list(in_order(task, first, *further))
