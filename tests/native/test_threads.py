import subprocess
import sys
import threading

import pytest
from joblib import Parallel, delayed

from svmlab._native import threads
from svmlab._native.threads import (
    MOST_WORK_PER_SLICE,
    map_in_threads,
    run_in_slices,
    stop_if_abandoned,
    thread_count,
)


def test_results_keep_their_order():
    assert map_in_threads(lambda x: x * x, range(50), 3) == [x * x for x in range(50)]


def test_a_failure_stops_the_other_threads_and_is_raised():
    both_running = threading.Barrier(2, timeout=60)

    def task(fails):
        both_running.wait()
        if fails:
            raise KeyError("first")
        while True:
            stop_if_abandoned()

    with pytest.raises(KeyError, match="first"):
        map_in_threads(task, [False, True], 2)


@pytest.mark.parametrize("work", [0, 1e8, 50 * MOST_WORK_PER_SLICE])
def test_slices_cover_everything_once(work):
    seen = []
    run_in_slices(lambda start, stop: seen.extend(range(start, stop)), 37, work, 2)
    assert sorted(seen) == list(range(37))


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_a_joblib_worker_takes_one_core(backend):
    assert Parallel(2, backend=backend)(delayed(thread_count)(-1) for _ in range(2)) == [1, 1]


def test_a_dask_worker_takes_one_core(monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(threads, "_cores", lambda: 4)
    options = {"processes": False, "n_workers": 1, "protocol": "tcp", "host": "127.0.0.1"}
    options |= {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with distributed.Client(**options) as client:
        assert client.submit(thread_count, -1).result() == 1
        assert thread_count(-1) == 4


def test_work_is_done_in_a_thread_that_outlives_the_main_one():
    code = """
import threading
from svmlab._native.threads import map_in_threads

def late():
    threading.main_thread().join()
    print(map_in_threads(abs, [-1, -2, -3], 2))

threading.Thread(target=late).start()
"""
    assert (
        subprocess.check_output([sys.executable, "-c", code], text=True, timeout=120).strip() == "[1, 2, 3]"
    )
