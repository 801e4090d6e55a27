import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from sklearn import svm
from sklearn.datasets import load_wine, make_circles
from sklearn.ensemble import BaggingClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler, scale
from sklearn.tree import DecisionTreeClassifier

from svmlab import SVC, SVCCV, datasets
from svmlab.compare import folds as folds_module
from svmlab.compare.folds import Fold, stratified_rows
from svmlab.compare.models import SVM_SPACE, Model
from svmlab.compare.search import best_of, maximise, search, validation_score
from svmlab.compare.spaces import Log, spread
from svmlab.studies.broad import suite


def make_folds(X, y):
    rows = stratified_rows(y, 3, seed=0)
    return rows, [Fold(X[train], y[train], X[test], y[test]) for train, test in rows]


@pytest.mark.parametrize("gamma", [0.3, "scale"])
@pytest.mark.parametrize(
    ("metric", "scoring", "n_classes"),
    [("accuracy", "accuracy", 3), ("f1", "f1_macro", 3), ("auc", "roc_auc", 2)],
)
def test_the_shared_distances_give_scikit_learns_scores(gamma, metric, scoring, n_classes):
    X, y = load_wine(return_X_y=True)
    X, y = scale(X[y < n_classes, :3]), y[y < n_classes]
    rows, folds = make_folds(X, y)
    twin = svm.SVC(C=3, gamma=gamma, tol=1e-7, break_ties=True)
    expected = cross_val_score(twin, X, y, cv=rows, scoring=scoring).mean()
    assert validation_score(SVC(C=3, gamma=gamma, tol=1e-7), folds, metric) == pytest.approx(expected)


def test_a_search_computes_each_folds_distances_once(monkeypatch):
    calls, original = [], folds_module.squared_distances
    monkeypatch.setattr(folds_module, "squared_distances", lambda A, B: calls.append(1) or original(A, B))
    _, folds = make_folds(*make_circles(60, noise=0.1, random_state=0))
    search(Model("SVC", SVC(), SVM_SPACE), folds, trials=5)
    assert len(calls) == 2 * len(folds)  # training rows, and test rows


def test_a_search_finds_the_narrow_kernel_that_circles_need_and_repeats_itself():
    _, folds = make_folds(*make_circles(90, noise=0.05, factor=0.5, random_state=0))
    model = Model("SVC", SVC(gamma=1e-4), {"gamma": FloatDistribution(1e-4, 10, log=True)})
    found = search(model, folds, trials=8, first={})
    assert validation_score(model.estimator, folds, "accuracy") < 0.8
    assert validation_score(model.build(found, 0), folds, "accuracy") == 1
    assert search(model, folds, trials=8, first={}) == found


def test_good_defaults_beat_a_bad_space():
    _, folds = make_folds(*make_circles(90, noise=0.05, factor=0.5, random_state=0))
    model = Model("k-NN", KNeighborsClassifier(3), {"n_neighbors": IntDistribution(55, 60)})
    assert search(model, folds, trials=3, first={}) == {}
    assert search(model, folds, trials=3)["n_neighbors"] >= 55


def test_a_model_seeds_only_what_is_unseeded():
    built = Model("bag", BaggingClassifier(DecisionTreeClassifier(), random_state=7)).build({}, seed=3)
    assert (built.random_state, built.estimator.random_state) == (7, 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((StandardScaler(),), "must be a scikit-learn classifier or regressor"),
        ((SVC(), {"gama": SVM_SPACE["gamma"]}), "no parameter 'gama'"),
        ((SVC(), {"C": (1, 10)}), "optuna.distributions"),
    ],
)
def test_a_bad_model_is_refused_when_it_is_made(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Model("mine", *arguments)


def test_a_search_warns_of_failed_trials_and_raises_if_all_fail():
    def objective(settings):
        return 1 / (settings["n"] % 2) * settings["n"]

    with pytest.warns(
        FitFailedWarning, match=r"of 8 trials failed. First, \{'n': 0\} gave ZeroDivisionError"
    ):
        assert maximise(objective, {"n": IntDistribution(1, 3)}, 8, first={"n": 0}) == {"n": 3}
    with pytest.raises(ZeroDivisionError):
        maximise(objective, {"n": IntDistribution(2, 6, step=2)}, 3)


def test_a_spread_starts_in_the_middle_and_keeps_to_the_space():
    space = {"C": Log(0.01, 100), "k": IntDistribution(1, 9, step=2)}
    settings = spread(space | {"kind": CategoricalDistribution(["a", "b", "c"])}, 12)
    assert settings[0] == {"C": pytest.approx(1), "k": 5, "kind": "b"}
    assert len(settings) == 12
    assert {own["k"] for own in settings} == {1, 3, 5, 7, 9}
    line = sorted(own["C"] for own in spread({"C": FloatDistribution(1, 64, log=True)}, 7))
    assert_allclose(line, 2.0 ** np.arange(7))
    assert len(spread({"kind": CategoricalDistribution([1, 2])}, 9)) == 2
    assert len(spread(space, 1)) == 1


@pytest.mark.parametrize("trials", [3, 7, 10])
def test_a_spread_reaches_both_ends_of_every_range(trials):
    settings = pd.DataFrame(spread({"C": Log(0.3, 100), "gamma": Log(0.03, 10)}, trials))
    assert len(settings) == trials
    assert_allclose(settings.agg(["min", "max"]), [[0.3, 0.03], [100, 10]])


def test_tuning_halves_the_field_by_scikit_learns_scores():
    model = Model("SVM", SVC(tol=1e-7), {"C": Log(30, 9000, "row"), "gamma": Log(0.03, 10, "feature")})
    for fold in suite.folds(datasets.load("glass"), 3, 1, seed=0):
        (n, d), settings = fold.X_train.shape, spread(model.space, 7)
        grid = [{"C": [own["C"] / n], "gamma": [own["gamma"] / d]} for own in settings]
        search = GridSearchCV(svm.SVC(tol=1e-7, break_ties=True), grid, cv=fold.inner, refit=False)
        found = pd.DataFrame(search.fit(fold.X_train, fold.y_train).cv_results_).assign(hits=0)
        for k, kept in enumerate([4, 2, 1]):
            found["hits"] += (found[f"split{k}_test_score"] * len(fold.inner[k][1])).round()
            found = found.sort_index().nlargest(kept, "hits")
        best = best_of(model, fold.X_train, fold.y_train, fold.inner, 7, method="halving")
        assert {"C": best.C, "gamma": best.gamma} == pytest.approx(found["params"].item())
    assert (
        best_of(Model("Grid", SVCCV()), fold.X_train, fold.y_train, fold.inner, 7, method="halving").cv
        is fold.inner
    )


@pytest.mark.parametrize("method", ["bayesian", "halving"])
def test_either_method_sizes_a_range_and_passes_over_a_failed_trial(method):
    X, y = load_wine(return_X_y=True)
    X, cv = scale(X), stratified_rows(y, 3, seed=0)
    narrow = Model("SVM", SVC(), {"C": Log(100, 101, "row"), "gamma": Log(1, 1.01, "feature")})
    best = best_of(narrow, X, y, cv, 3, method=method)
    assert (best.C, best.gamma) == pytest.approx((100 / 178, 1 / 13), rel=0.011)

    partly = Model("SVM", SVC(), {"kernel": CategoricalDistribution(["no", "such", "rbf"])})
    with pytest.warns(FitFailedWarning, match="kernel must be one of"):
        assert best_of(partly, X, y, cv, 12, method=method).kernel == "rbf"
    with pytest.raises(ValueError, match="kernel must be one of"):
        best_of(Model("SVM", SVC(kernel="none"), SVM_SPACE), X, y, cv, 3, method=method)


def test_the_bayesian_search_leaves_a_readers_own_search_as_it_is():
    X, y = load_wine(return_X_y=True)
    # The folds may be those of a subsample, or none, and the classifier is then fitted on other rows.
    for cv in (stratified_rows(y[::2], 3, seed=0), []):
        assert best_of(Model("Grid", SVCCV(cv=4)), X[::2], y[::2], cv, 7).cv == 4
