import threading
import time

import numpy as np
import pytest

from svmlab.kernels import Kernel, KernelMatrix, parallel
from svmlab.solvers import SMO, DualProblem


def solve_with_worker(monkeypatch, work):
    """Solve with `work(counters)` in place of the worker's loop, which is sure to have begun."""
    begun = threading.Event()

    def worker(counters, *_):
        begun.set()
        work(counters)

    X = np.random.default_rng(0).normal(size=(2000, 20))
    problem = DualProblem.svm(KernelMatrix(Kernel("rbf", 0.05), X), np.sign(X[:, 0] * X[:, 1]), 1.0)
    SMO().solve(problem)  # compiles the solver with the true loop
    monkeypatch.setattr(parallel, "compute_slices", worker)
    SMO(n_jobs=2, on_progress=lambda *_: begun.wait(60)).solve(problem)


def test_no_worker_outlives_the_solve(monkeypatch):
    ended = []

    def linger(counters):
        while not counters[parallel._STOP]:
            time.sleep(0.001)
        time.sleep(0.05)
        ended.append(True)

    solve_with_worker(monkeypatch, linger)
    assert ended == [True]


def test_a_worker_that_fails_with_a_slice_in_hand_fails_the_solve(monkeypatch):
    def fail(counters):
        counters[parallel._UNCLAIMED] -= 1
        raise MemoryError("in the worker")

    with pytest.raises(MemoryError, match="in the worker"):
        solve_with_worker(monkeypatch, fail)
