"""Threads for compiled code that releases the GIL: how many to use, and how to run and interrupt them."""

import os
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

import numba
from joblib import cpu_count
from joblib.parallel import get_active_backend

Item = TypeVar("Item")
Result = TypeVar("Result")

# Work is counted in multiply-adds. Under the first figure, waking a thread costs more than it saves;
# the second keeps one compiled call short enough for Ctrl-C.
_LEAST_WORK_TO_SHARE = 8e6
MOST_WORK_PER_SLICE = 2e9

_this_thread = threading.local()


class _Abandoned(Exception):
    """Ends a thread's task after another thread of the same call was interrupted or failed."""


@cache
def _cores() -> int:
    return min(cpu_count(), numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(32, _cores()), thread_name_prefix="svmlab")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def _in_dask_worker() -> bool:
    if "distributed" not in sys.modules:
        return False
    try:
        sys.modules["distributed"].get_worker()
    except ValueError:
        return False
    return True


def thread_count(n_jobs: int | None) -> int:
    """Return the number of threads that `n_jobs` stands for.

    As in scikit-learn, None is one and -1 is every core. "Every core" respects ``NUMBA_NUM_THREADS``,
    and is one core inside a joblib or Dask worker, whose siblings are using the others.
    """
    if n_jobs is None:
        return 1
    if n_jobs > 0:
        return n_jobs
    if get_active_backend()[0].nesting_level or _in_dask_worker():
        return 1
    return max(1, _cores() + 1 + n_jobs)


def start_threads(function: Callable[[], object], count: int) -> list[Future]:
    """Call `function` in up to `count` other threads, which the caller must pass to `join_threads`.

    Python starts none once the main thread has ended, so the caller must be able to do all the work itself.
    """
    threads = []
    try:
        for _ in range(count):
            threads.append(_pool().submit(function))
    except RuntimeError as error:
        if "shutdown" not in str(error):
            raise
    return threads


def join_threads(
    threads: list[Future], on_interrupt: Callable[[BaseException], object] | None = None
) -> None:
    """Cancel the calls that have not begun, wait for the others, and raise the first exception among them.

    Ctrl-C is passed to `on_interrupt`, and raised after the wait. Only a second Ctrl-C leaves work running.
    """
    running = [thread for thread in threads if not thread.cancel()]
    try:
        wait(running)
    except BaseException as interruption:
        if on_interrupt:
            on_interrupt(interruption)
        wait(running)
        raise
    for thread in running:
        thread.result()


def stop_if_abandoned() -> None:
    """End this thread's task if its result is no longer wanted. Long loops call this between steps."""
    if getattr(_this_thread, "failures", None):
        raise _Abandoned


def map_in_threads(function: Callable[[Item], Result], items: Sequence[Item], n_threads: int) -> list[Result]:
    """Apply `function` to each item, in this thread and `n_threads` - 1 others.

    The calling thread takes its share so that it sees Ctrl-C, and the pool is kept between calls:
    joblib's threading backend polls every 10 ms, which is longer than many whole fits.
    """
    n_threads = min(n_threads, len(items))
    if n_threads <= 1 or getattr(_this_thread, "failures", None) is not None:
        return [function(item) for item in items]

    results: list[Any] = [None] * len(items)
    waiting = iter(range(len(items)))
    failures: list[BaseException] = []

    def work() -> None:
        _this_thread.failures = failures
        try:
            for position in waiting:
                stop_if_abandoned()
                results[position] = function(items[position])
        except BaseException as failure:
            failures.append(failure)
        finally:
            _this_thread.failures = None

    others = start_threads(work, n_threads - 1)
    try:
        work()
    finally:
        join_threads(others, failures.append)
    if failures:
        raise failures[0]
    return results


def run_in_slices(function: Callable[[int, int], object], size: int, work: float, n_threads: int) -> None:
    """Call ``function(start, stop)`` on slices that cover ``range(size)`` and cost `work` in all."""
    if work < _LEAST_WORK_TO_SHARE:
        function(0, size)
        return
    n_threads = max(1, n_threads)
    n_slices = min(size, n_threads * (1 + int(work / (n_threads * MOST_WORK_PER_SLICE))))

    def run(bounds: tuple[int, int]) -> None:
        stop_if_abandoned()
        function(*bounds)

    map_in_threads(run, list(pairwise(size * k // n_slices for k in range(n_slices + 1))), n_threads)
