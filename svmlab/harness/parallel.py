"""The one place where experiments go parallel: joblib's processes, or its Dask backend on a cluster."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, TypeVar

from joblib import Parallel, delayed, parallel_config
from joblib.parallel import get_active_backend

from svmlab.harness.machine import SCHEDULER_VARIABLE

_CONNECT_SECONDS = 5

Result = TypeVar("Result")


def run_tasks(function: Callable[..., Result], tasks: Iterable[tuple[Any, ...]]) -> list[Result]:
    """Return ``[function(*task) for task in tasks]``, computed in parallel.

    The tasks go to the Dask scheduler at the address in the environment variable ``SVMLAB_SCHEDULER``
    if that is set, and otherwise to one process a core (``LOKY_MAX_CPU_COUNT`` caps the cores).

    Parameters
    ----------
    function : callable
        Takes its data and its seed as arguments, so that its result does not depend on where it runs.
    tasks : iterable of tuple
        The positional arguments of each call.
    """
    # Bound arguments travel with their task. joblib would leave bare ones on one worker, to be lost with it.
    calls = (delayed(partial(function, *task))() for task in tasks)
    address = os.environ.get(SCHEDULER_VARIABLE)
    with ExitStack() as settings:
        if address:
            settings.enter_context(connect(address))
            settings.enter_context(parallel_config(backend="dask"))
        elif get_active_backend()[0].supports_inner_max_num_threads:
            # Workers would otherwise each inherit this process's thread counts, and run cores × cores.
            settings.enter_context(parallel_config(backend="loky", inner_max_num_threads=1))
        return Parallel(n_jobs=-1)(calls)


@contextmanager
def connect(address: str) -> Iterator[None]:
    """Hold a connection to a Dask scheduler, or raise a `ConnectionError` that names it."""
    import dask
    from distributed import Client

    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise ConnectionError(f"No Dask scheduler answers at {address}.") from error
    try:
        # Tasks carry their data on purpose, so Dask's advice against that would only litter the pages.
        with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "2 GB"}):
            yield
    except CancelledError as error:
        raise ConnectionError(f"The Dask scheduler at {address} stopped, or cancelled the work.") from error
