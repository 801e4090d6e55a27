import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.datasets import make_classification, make_friedman1
from sklearn.metrics import r2_score
from sklearn.model_selection import LeaveOneOut

from svmlab import SVC, SVCCV, SVRCV
from svmlab.kernels import Kernel, KernelMatrix
from svmlab.solvers import SMO, Problems, solve_many

Cs = [0.05, 1.0, 50.0]


def table(n, k, seed):
    return make_classification(
        n, 5, n_informative=4, n_redundant=0, n_classes=k, flip_y=0.2, random_state=seed
    )


def row_scores(search):
    return np.array([search.cv_results_[f"split{i}_test_score"] for i in range(search.n_splits_)]).T


def left_out(model, X, y, weights=None):
    """Predict each row by a fit of its own."""
    weights, splits = np.ones(len(y)) if weights is None else weights, LeaveOneOut().split(X)
    return np.array([model.fit(X[rest], y[rest], weights[rest]).predict(X[row])[0] for rest, row in splits])


@pytest.mark.filterwarnings("ignore:The fitted model is a constant")
@pytest.mark.parametrize(
    ("k", "seed", "settings"),
    [
        (2, 0, {}),
        (2, 1, {"kernel": "linear"}),
        (2, 2, {"class_weight": {0: 3}, "cache_size": 0.01}),
        (4, 3, {}),
        (3, 4, {"class_weight": "balanced"}),
    ],
)
def test_each_row_gets_the_class_of_libsvms_fit_without_it(k, seed, settings):
    X, y = table(70, k, seed)
    weights = np.random.default_rng(seed).uniform(0.5, 2, 70) if seed == 2 else None
    # With balanced weights and every row at its bound, a whole interval of biases is optimal.
    grid = Cs[1:] if settings.get("class_weight") == "balanced" else Cs
    search = SVCCV(grid, [0.3], LeaveOneOut(), tol=1e-5, n_jobs=2, **settings).fit(
        X, y, sample_weight=weights
    )
    twins = [svm.SVC(C=C, gamma=0.3, tol=1e-7, break_ties=True, **settings) for C in grid]
    assert_array_equal(row_scores(search), [left_out(twin, X, y, weights) == y for twin in twins])


@pytest.mark.parametrize("multiclass", ["ovr", "dag"])
def test_other_schemes_a_lone_row_and_any_scorer(multiclass):
    X, y = table(40, 3, 5)
    y[0] = 3
    search = SVCCV([2.0], [0.3], LeaveOneOut(), "f1_micro", multiclass=multiclass, tol=1e-6).fit(X, y)
    assert_array_equal(row_scores(search)[0], left_out(SVC(2.0, gamma=0.3, multiclass=multiclass), X, y) == y)


def test_proving_signs_gives_the_scores_of_solving_each_fit():
    X, y = table(1500, 2, 6)
    proved, solved = (
        SVCCV([1.0, 30.0], [0.1], LeaveOneOut(), scoring).fit(X, y)
        for scoring in (None, lambda model, X, y: float(model.predict(X)[0] == y[0]))
    )
    assert_array_equal(row_scores(proved), row_scores(solved))


def test_regression_gives_each_rows_error_and_by_default_their_r2():
    X, y = make_friedman1(60, 5, noise=1, random_state=0)
    y = (y - y.mean()) / y.std()
    predictions = np.array([left_out(svm.SVR(C=C, gamma=0.5, epsilon=0.2, tol=1e-7), X, y) for C in Cs])
    search = SVRCV(Cs, [0.5], [0.2], LeaveOneOut(), tol=1e-6, n_jobs=2)
    assert_allclose(
        search.fit(X, y).cv_results_["mean_test_score"], [r2_score(y, p) for p in predictions], atol=1e-4
    )
    for scoring in ("neg_mean_absolute_error", "neg_median_absolute_error"):
        assert_allclose(
            row_scores(search.set_params(scoring=scoring).fit(X, y)), -abs(predictions - y), atol=1e-3
        )


@pytest.mark.parametrize("C", [650.0, 740.0, 820.0, 900.0, 1000.0])
def test_how_rows_are_dealt_to_threads_moves_no_value_though_only_some_need_float64(C):
    X, y = table(80, 2, 0)
    matrix, problems = KernelMatrix(Kernel("rbf", 0.05), X), Problems.of_classes(y, np.full(80, C), False)
    one, seven = (solve_many(SMO(), matrix, problems.holding_out(np.arange(80), n), tol=None) for n in (1, 7))
    assert_array_equal(one.fits.held_out[0], seven.fits.held_out.sum(axis=0))
