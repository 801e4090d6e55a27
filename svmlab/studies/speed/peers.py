"""Whole ``fit`` and ``predict`` calls, timed in turns beside the other libraries."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from importlib.util import find_spec
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd
from sklearn import svm
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.model_selection import GridSearchCV

from svmlab import SVC, SVCCV
from svmlab.studies.speed.workloads import LEFT_OUT, SETS, Plan, standardised

OURS, LIBSVM, INTELEX = "svmlab", "scikit-learn", "intelex"

#: The 7 × 7 grid of the search, and its folds.
GRID = {"C": np.logspace(-1, 3, 7), "gamma": np.logspace(-4, 0, 7)}
N_FOLDS = 10

# A library gets no more turns at a task once it has spent this many seconds on it.
_SECONDS_PER_TASK = 1.5
# Thread pools spin for a while after their work, which would be charged to the next library.
_PAUSE = 0.02
_MOST_ROWS_PREDICTED = 5_000


def libraries(kernel: str) -> dict[str, Any]:
    """Return the SVC classes to compare. intelex is optional, and is a peer for the RBF kernel only."""
    classes = {OURS: SVC, LIBSVM: svm.SVC}
    if kernel == "rbf" and find_spec("sklearnex"):
        from sklearnex.svm import SVC as IntelexSVC

        classes[INTELEX] = IntelexSVC
    return classes


def in_turns(calls: Mapping[str, Callable[[], Any]], rounds: int) -> tuple[dict[str, float], dict[str, Any]]:
    """Return each call's median seconds and its last result. Taking turns shares out any drift."""
    seconds: dict[str, list[float]] = {name: [] for name in calls}
    results = {}
    for _, (name, call) in product(range(rounds), calls.items()):
        if sum(seconds[name]) < _SECONDS_PER_TASK:
            time.sleep(_PAUSE if len(calls) > 2 else 0)
            began = time.perf_counter()
            results[name] = call()
            seconds[name].append(time.perf_counter() - began)
    return {name: float(np.median(times)) for name, times in seconds.items()}, results


def summed_objective(model: Any) -> float:
    """Return Σα − ½ αᵀQα over all class pairs, from public attributes and scikit-learn's kernels."""
    settings = {"gamma": model.gamma, "degree": model.degree, "coef0": model.coef0}
    K = pairwise_kernels(model.support_vectors_, metric=model.kernel, filter_params=True, **settings)
    members = np.split(np.arange(len(K)), np.cumsum(model.n_support_)[:-1])
    total = 0.0
    for first, second in combinations(range(len(members)), 2):
        rows = np.concatenate([members[first], members[second]])
        coef = np.concatenate(
            [model.dual_coef_[second - 1, members[first]], model.dual_coef_[first, members[second]]]
        )
        total += np.abs(coef).sum() - coef @ K[np.ix_(rows, rows)] @ coef / 2
    return total


def time_fits(plan: Plan, names: Sequence[str] = SETS, target: str | None = None) -> pd.DataFrame:
    """Time fits with each kernel and C, and predictions with the RBF kernel: one row for each.

    Every library has the same tolerance and cache size (their shared defaults), γ = 1/d and every core.
    ``error`` is the relative difference from scikit-learn's dual objective for a fit, and the share of
    predictions that differ from its model's (with ties broken alike) for a prediction.
    """
    rows = []
    tasks = [("rbf", 1.0), ("rbf", 10.0), *product(("linear", "poly"), plan.other_kernels_Cs)]
    for kernel in ("rbf", "linear"):
        X, y = standardised("iris", None)
        for make, tol in product(libraries(kernel).values(), (1e-3, 1e-6)):
            make(kernel=kernel, tol=tol).fit(X, y).predict(X)
    for name in names:
        X, y = standardised(name, plan.max_rows, target)
        fitted = []
        for kernel, C in tasks:
            if (name, kernel, C) == LEFT_OUT:
                continue
            case = {"set": name, "rows": len(X), "features": X.shape[1], "classes": y.max() + 1, "C": C}
            models = {
                key: make(C=C, kernel=kernel, gamma=1 / X.shape[1]) for key, make in libraries(kernel).items()
            }
            seconds, _ = in_turns(
                {key: partial(model.fit, X, y) for key, model in models.items()}, plan.rounds
            )
            fitted.append(({"work": f"{kernel} fit", **case, **seconds}, models))
            if kernel == "rbf":
                rows.append({"work": "predict", **case, **_time_predictions(models, X, plan.rounds)})
        # Checked after the timings, as the checks wake BLAS's threads.
        for row, models in fitted:
            ours, theirs = summed_objective(models[OURS]), summed_objective(models[LIBSVM])
            rows.append({**row, "error": abs(ours / theirs - 1)})
        time.sleep(5 * _PAUSE)
    return with_speed_up(pd.DataFrame(rows))


def _time_predictions(models: dict[str, Any], X: np.ndarray, rounds: int) -> dict[str, float]:
    points = X[:_MOST_ROWS_PREDICTED]
    seconds, predicted = in_turns(
        {key: partial(model.predict, points) for key, model in models.items()}, rounds
    )
    differing = np.flatnonzero(predicted[OURS] != predicted[LIBSVM])
    if len(differing):
        reference = models[LIBSVM].set_params(break_ties=True).predict(points[differing])
        differing = differing[predicted[OURS][differing] != reference]
    return {**seconds, "error": len(differing) / len(points)}


def time_searches(plan: Plan) -> pd.DataFrame:
    """Time `SVCCV` beside ``GridSearchCV(SVC(), n_jobs=-1)``. ``error`` is the worst gap in a mean score."""

    def searches(grid: Mapping[str, Any]) -> dict[str, Any]:
        return {
            OURS: SVCCV(grid["C"], grid["gamma"], cv=N_FOLDS),
            LIBSVM: GridSearchCV(svm.SVC(break_ties=True), dict(grid), cv=N_FOLDS, n_jobs=-1),
        }

    for search in searches({"C": [1.0, 2.0], "gamma": [0.1, 1e3]}).values():
        search.fit(*standardised("iris", None))
    rows = []
    for name, n_rows in plan.searches:
        X, y = standardised(name, n_rows)
        seconds, found = in_turns(
            {key: partial(s.fit, X, y) for key, s in searches(GRID).items()}, plan.rounds
        )
        ours, theirs = (found[key].cv_results_["mean_test_score"] for key in (OURS, LIBSVM))
        case = {"set": name, "rows": len(X), "features": X.shape[1], "classes": y.max() + 1}
        rows.append({"work": "grid search", **case, **seconds, "error": np.abs(ours - theirs).max()})
    return with_speed_up(pd.DataFrame(rows))


def with_speed_up(timings: pd.DataFrame) -> pd.DataFrame:
    """Add the faster peer's time over ours."""
    peers = timings.reindex(columns=[LIBSVM, INTELEX])
    return timings.assign(**{INTELEX: peers[INTELEX], "speed-up": peers.min(axis=1) / timings[OURS]})
