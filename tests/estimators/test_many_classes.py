import _thread
import pickle
import threading
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array, csr_matrix
from sklearn import svm
from sklearn.datasets import load_iris, make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import cross_val_score
from sklearn.utils import shuffle

import svmlab
from svmlab import SVC, SVCCV
from svmlab.estimators.fitting.pair_results import PairSolutions
from svmlab.estimators.model import KernelModel
from svmlab.kernels import Kernel
from svmlab.solvers import SMO


def classes(k, size, n_features=6, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(k), size))
    return rng.normal(size=(len(y), n_features)) + 1.5 * rng.normal(size=(k, n_features))[y], y


@pytest.mark.parametrize("kernel", ["rbf", "linear", "precomputed"])
def test_many_small_classes_give_scikit_learns_model(kernel):
    X, y = classes(60, 6)
    points = 2 * np.random.default_rng(1).normal(size=(200, 6))
    if kernel == "precomputed":
        X, points = Kernel("rbf", 0.1)(X), Kernel("rbf", 0.1)(points, X)
    settings = {"kernel": kernel, "tol": 1e-7, "decision_function_shape": "ovo", "break_ties": False}
    weights = np.random.default_rng(2).uniform(0.5, 2, len(y))
    ours, theirs = (kind(gamma=0.1, **settings).fit(X, y, weights) for kind in (SVC, svm.SVC))
    assert isinstance(ours.solutions_, PairSolutions)
    assert_array_equal(ours.support_, theirs.support_)
    assert_allclose(ours.decision_function(points), theirs.decision_function(points), atol=1e-3)
    assert_array_equal(ours.predict(points), theirs.predict(points))


def test_solutions_and_certificates_read_like_the_lists_of_a_fit_pair_by_pair():
    X, y = classes(7, 12)
    together, alone = (SVC(tol=1e-8, solver=solver).fit(X, y) for solver in (None, SMO(1e-8)))
    for found, solution in zip(together.solutions_, alone.solutions_, strict=True):
        assert_allclose(found.alpha, solution.alpha, atol=1e-5)
        assert_allclose(found.gradient, solution.gradient, atol=1e-5)
        assert found.bias == pytest.approx(solution.bias, abs=1e-5)
    lazy, listed = together.certificates_, list(together.certificates_)
    assert [c.dual_objective for c in lazy] == pytest.approx([c.dual_objective for c in alone.certificates_])
    assert (lazy[-1], lazy[5:1:-2], repr(lazy)) == (listed[-1], listed[5:1:-2], repr(listed))
    assert lazy == listed != lazy[1:]
    assert lazy + listed == listed + lazy == 2 * listed
    assert lazy[0].converged is True
    assert pickle.loads(pickle.dumps(together)).certificates_ == listed
    with pytest.raises(IndexError):
        lazy[21]


def test_a_warm_start_crosses_between_both_kinds_of_fit_and_ignores_other_sizes():
    X, y = classes(7, 12)
    model = SVC(warm_start=True).fit(X, y)
    cold = model.n_iter_.sum()
    for solver in (None, SMO(), None):
        assert model.set_params(solver=solver).fit(X, y).n_iter_.sum() < cold / 10
    assert_array_equal(model.fit(X[1:], y[1:]).dual_coef_, SVC().fit(X[1:], y[1:]).dual_coef_)


def test_pairs_that_stop_short_are_counted():
    with pytest.warns(ConvergenceWarning, match="21 of 21 dual problems"):
        assert SVC(max_iter=1).fit(*classes(7, 12)).fit_status_ == 1


@pytest.mark.parametrize(
    "sizes", [[1, 3, 10, 14, 20], [100, 140, 90, 5, 110]], ids=["one band", "a large class"]
)
def test_probabilities_are_those_of_a_fit_pair_by_pair(sizes):
    class Plain:
        def solve(self, problem, start=None):
            return SMO(1e-8).solve(problem, start)

    X, y = classes(5, sizes)
    together, alone = (
        SVC(tol=1e-8, solver=solver, probability=True, random_state=0).fit(X, y, np.arange(len(y)) % 3 + 1)
        for solver in (None, Plain())
    )
    assert_allclose(together.predict_proba(X), alone.predict_proba(X), atol=1e-4)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_memory_and_pickles_follow_the_models_size(kernel):
    SVC(kernel=kernel).fit(*classes(20, 5)).predict(np.zeros((1, 6)))  # loads the compiled code
    X, y = classes(200, 10)
    tracemalloc.start()
    model = SVC(kernel=kernel, n_jobs=1).fit(X, y)
    saved = pickle.dumps(model)
    model.predict(X[:100])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * model.dual_coef_.nbytes
    assert len(pickle.dumps(model)) == len(saved) < 1.6 * model.dual_coef_.nbytes


def test_ctrl_c_ends_a_batch(ctrl_c_is_heard):
    SVC().fit(*classes(3, 5))
    X, y = classes(400, 12)
    model, timer = SVC(1e9, "linear", max_iter=-1), threading.Timer(0.2, _thread.interrupt_main)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, np.random.default_rng(0).permutation(y))


@pytest.mark.parametrize("seed", range(3))
def test_a_knockout_finds_the_best_score_even_when_classes_beat_each_other_in_circles(seed):
    rng = np.random.default_rng(seed)
    n_support, (first, second) = rng.integers(0, 4, 20), np.triu_indices(20, 1)
    strength, vectors = rng.normal(size=20), rng.normal(size=(n_support.sum(), 3))
    coef, intercept = rng.normal(size=(19, len(vectors))), strength[first] - strength[second]
    rule = {"classes": np.arange(20), "scheme": "ovo", "n_support": n_support}
    model, points = KernelModel(Kernel(), vectors, coef, intercept, **rule), rng.normal(size=(900, 3))
    scores = model.class_scores(points)
    assert 0 < np.mean(scores.max(axis=1) > 18.5) < 1
    assert_array_equal(model.best_codes(points), scores.argmax(axis=1))


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("name", ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"])
def test_a_few_rows_get_the_answers_that_they_get_among_many(name, sparse, kernel):
    X, y = classes(4, 30, 12)
    X[np.abs(X) < 1.5] = 0
    model = getattr(svmlab, name)(kernel=kernel).fit(csr_array(X) if sparse else X, y)
    points, answer = 1.1 * X, getattr(model, "decision_function", model.predict)
    expected, labels = answer(points), model.predict(points)
    for form in (np.asarray, csr_array, csr_matrix, np.ndarray.tolist):
        for rows in (slice(0, 1), slice(5, 12)):
            assert_allclose(answer(form(points[rows])), expected[rows], atol=1e-10)
            assert_allclose(model.predict(form(points[rows])), labels[rows], atol=1e-10)


def test_one_row_is_checked_as_many_are():
    X, y = classes(2, 10, 2)
    frame = pd.DataFrame(X, columns=["a", "b"])
    named, plain = SVC().fit(frame, y), SVC().fit(X, y)
    assert_array_equal(named.decision_function(frame[:1]), plain.decision_function(X[:1]))
    for model, row, cause in [
        (named, frame[["b", "a"]][:1], "same order"),
        (named, frame[:1] * np.nan, "NaN"),
        (plain, [[1.0, None]], "NaN"),
        (plain, [1.0, 2.0], "2D array"),
        (plain, csr_array([[np.inf, 0]]), "infinity"),
        (plain, csr_array([[1.0, 0, 0]]), "3 features"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.predict(row)
    for model, row in [(named, X[:1]), (plain, frame[:1])]:
        with pytest.warns(UserWarning, match="feature names"):
            model.predict(row)


def test_a_sparse_row_is_summed_if_it_repeats_a_feature_and_refused_if_it_is_broken():
    X, y = classes(2, 20, 12)
    model = SVC().fit(csr_array(X * (np.abs(X) > 2)), y)
    row = csr_array(([1.0, 2.0, 0.5], [7, 2, 7], [0, 3]), (1, 12))
    assert_allclose(model.decision_function(row), model.decision_function(row.toarray()))
    row.indices[:] = 2, 7, 12
    with pytest.raises(ValueError, match="indices must be < 12"):
        model.predict(row)


def test_nu_pairs_give_scikit_learns_model_and_keep_their_solutions():
    X, y = classes(8, [6, 8, 8, 9, 10, 10, 12, 14])
    settings = {"nu": 0.4, "tol": 1e-8, "decision_function_shape": "ovo"}
    ours, alone = (svmlab.NuSVC(**settings, solver=solver).fit(X, y) for solver in (None, SMO(1e-8)))
    assert isinstance(ours.solutions_, PairSolutions)
    assert_allclose(
        ours.decision_function(X), svm.NuSVC(**settings).fit(X, y).decision_function(X), atol=1e-4
    )
    for found, solution in zip(pickle.loads(pickle.dumps(ours)).solutions_, alone.solutions_, strict=True):
        assert_allclose(
            [*found.alpha, found.bias, found.rho], [*solution.alpha, solution.bias, solution.rho], atol=1e-5
        )
    with pytest.raises(ValueError, match=r"nu is infeasible.*here 0\.6"):
        svmlab.NuSVC(nu=0.61).fit(X, y)


@pytest.mark.parametrize("multiclass", ["ovo", "dag"])
def test_a_search_on_many_classes_scores_as_separate_fits_do(multiclass):
    X, y = make_blobs(240, 6, centers=20, cluster_std=3, random_state=0)
    Cs, settings = [0.5, 8.0], {"multiclass": multiclass, "tol": 1e-7}
    apart = [cross_val_score(SVC(C, gamma=0.02, **settings), X, y, cv=3).mean() for C in Cs]
    together = SVCCV(Cs, [0.02], cv=3, **settings).fit(X, y).cv_results_["mean_test_score"]
    assert together == pytest.approx(apart)


@pytest.mark.parametrize("seed", range(10))
def test_the_last_bit_of_the_kernel_does_not_choose_among_optimal_multipliers(seed):
    X, y = shuffle(*load_iris(return_X_y=True), random_state=seed)
    given = SVC(kernel="precomputed").fit(X @ X.T, y)
    assert_allclose(SVC(kernel="linear").fit(X, y).dual_coef_, given.dual_coef_, atol=1e-6)
