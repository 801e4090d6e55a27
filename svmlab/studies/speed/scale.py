"""Time and memory as the data grow, and the cost of starting. Each is measured in a process of its own."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import psutil
from sklearn.datasets import make_classification

from svmlab import SVC
from svmlab.kernels import KernelMatrix
from svmlab.solvers import DualProblem, certify
from svmlab.studies.speed.workloads import Plan

N_FEATURES = 20

_FIRST_FIT = """
from sklearn.datasets import load_iris
from {library} import SVC
X, y = load_iris(return_X_y=True)
print(SVC().fit(X, y).score(X, y))
"""


def _python(arguments: list[str], variables: Mapping[str, str] | None = None) -> Any:
    environment = {**os.environ, **(variables or {})}
    run = subprocess.run([sys.executable, *arguments], env=environment, stdout=subprocess.PIPE, check=True)
    return json.loads(run.stdout)


def time_start_up(plan: Plan) -> pd.DataFrame:
    """Time a new process that imports svmlab, fits iris and predicts, compiled already or not.

    The last row is the same process with scikit-learn's `SVC`.
    """

    def timed(library: str, rounds: int, **variables: str) -> dict[str, float]:
        seconds = []
        for _ in range(rounds):
            began = time.perf_counter()
            accuracy = _python(["-c", _FIRST_FIT.format(library=library)], variables)
            seconds.append(time.perf_counter() - began)
        return {"seconds": float(np.median(seconds)), "accuracy": accuracy}

    rows = {"with the compile cache": timed("svmlab", plan.rounds)}
    if plan.cold_compile:
        with tempfile.TemporaryDirectory() as empty:
            rows["first ever, compiling"] = timed("svmlab", 1, NUMBA_CACHE_DIR=empty)
    rows["scikit-learn instead"] = timed("sklearn.svm", plan.rounds)
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("process")


def time_growth(plan: Plan) -> pd.DataFrame:
    """Time default fits of growing size, and one long prediction, with the whole process's peak memory.

    A fit's ``check`` is its KKT violation, recomputed in float64. The prediction's is the share of a sample
    of its answers that differ from the sign of the kernel expansion.
    """
    code = f"from {__name__} import _grow; _grow({list(plan.growth_rows)}, {plan.predicted_rows})"
    return pd.DataFrame(_python(["-c", code]))


def _watched(call: Callable[[], Any]) -> tuple[Any, dict[str, float]]:
    """Return a call's result, its seconds, and the most memory that the process held meanwhile."""
    process, done = psutil.Process(), threading.Event()
    samples = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.005):
            samples.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    began = time.perf_counter()
    try:
        result = call()
    finally:
        seconds = time.perf_counter() - began
        done.set()
        watcher.join()
    return result, {"seconds": seconds, "peak MB": max(samples) / 2**20, "MB before": samples[0] / 2**20}


def _grow(sizes: list[int], n_predicted: int) -> None:
    X, y = make_classification(max(sizes), N_FEATURES, n_informative=10, flip_y=0.05, random_state=0)
    SVC().fit(X[:500], y[:500]).predict(X[:500])
    rows = []
    for n in sizes:
        model = SVC()
        _, cost = _watched(lambda: model.fit(X[:n], y[:n]))  # noqa: B023
        assert model.kernel_ is not None
        problem = DualProblem.svm(KernelMatrix(model.kernel_, X[:n]), 2.0 * y[:n] - 1, model.C)
        violation = certify(problem, model.solutions_[0].alpha).kkt_violation
        rows.append(
            {"work": "fit", "rows": n, "support vectors": len(model.support_), **cost, "check": violation}
        )

    points = np.random.default_rng(0).normal(scale=X.std(axis=0), size=(n_predicted, N_FEATURES))
    predicted, cost = _watched(lambda: model.predict(points))
    sample = slice(None, None, 1 + n_predicted // 500)
    expansion = model.kernel_(points[sample], model.support_vectors_) @ model.dual_coef_[0] + model.intercept_  # type: ignore[misc]
    wrong = float(np.mean(predicted[sample] != (expansion > 0)))
    rows.append(
        {
            "work": "predict",
            "rows": n_predicted,
            "support vectors": len(model.support_),
            **cost,
            "check": wrong,
        }
    )
    print(json.dumps(rows))
