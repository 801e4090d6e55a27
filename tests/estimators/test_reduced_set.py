import pickle

import numpy as np
import pytest
from sklearn import svm
from sklearn.datasets import load_iris, make_classification, make_moons
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import svmlab
from svmlab import SVC, ReducedSetClassifier
from tests.naive import kernel_block

IRIS = load_iris(return_X_y=True)
MOONS = make_moons(200, noise=0.3, random_state=0)


@parametrize_with_checks([ReducedSetClassifier(SVC(tol=1e-10), max_vectors=budget) for budget in (100, 8)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("data", [MOONS, IRIS], ids=["two classes", "three classes"])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("SVC", {}),
        ("SVC", {"multiclass": "ovr"}),
        ("SVC", {"kernel": "poly", "coef0": 1.0}),
        ("SVCCV", {"Cs": [1, 10], "gammas": [0.1, 1], "cv": 3}),
        ("OCOPSOClassifier", {"random_state": 0}),
        ("WRSVMClassifier", {}),
        ("FSVMClassifier", {"kernel": "rbf", "n_components": 6}),
        ("RadiusMarginSVC", {"feature_weights": True}),
    ],
)
def test_every_kernel_classifier_is_compressed(name, settings, data):
    X, y = data
    model = ReducedSetClassifier(getattr(svmlab, name)(**settings), max_vectors=15).fit(X, y)
    assert len(model.support_vectors_) <= 15
    assert all((row == X).all(axis=1).any() for row in model.support_vectors_)
    assert np.mean(model.predict(X) == model.estimator_.predict(X)) > 0.95
    assert not np.allclose(model.truncated(1).decision_function(X), model.decision_function(X))


def test_the_documented_formula_gives_the_scores():
    X, y = MOONS
    model = pickle.loads(pickle.dumps(ReducedSetClassifier(SVC(gamma=1.0), max_vectors=7).fit(X, y)))
    K = kernel_block(model.estimator_.kernel_, X, model.support_vectors_)
    assert K.shape[1] == 7
    np.testing.assert_allclose(model.decision_function(X), K @ model.dual_coef_[0] + model.intercept_[0])


def test_a_model_within_the_budget_is_unchanged():
    X, y = IRIS
    model = ReducedSetClassifier(SVC(), max_vectors=1000).fit(X, y)
    np.testing.assert_array_equal(model.decision_function(X), SVC().fit(X, y).decision_function(X))
    assert model.approximation_error_ == 0


def test_a_linear_model_needs_no_more_vectors_than_features():
    X, y = IRIS
    model = ReducedSetClassifier(SVC(kernel="linear"), max_vectors=10).fit(X, y)
    assert len(model.support_vectors_) == 4
    np.testing.assert_allclose(model.decision_function(X), model.estimator_.decision_function(X), atol=1e-8)


def test_truncating_equals_a_new_fit_and_leaves_the_original_alone():
    X, y = IRIS
    model = ReducedSetClassifier(SVC(), max_vectors=20).fit(X, y)
    before = model.decision_function(X)
    fresh = ReducedSetClassifier(SVC(), max_vectors=5).fit(X, y)
    np.testing.assert_allclose(model.truncated(5).decision_function(X), fresh.decision_function(X))
    np.testing.assert_array_equal(model.decision_function(X), before)
    with pytest.raises(ValueError, match="max_vectors"):
        model.truncated(21)


def test_a_frozen_model_is_compressed_without_refitting():
    X, y = MOONS
    fitted = SVC().fit(X, y)
    before = fitted.decision_function(X)
    model = ReducedSetClassifier(FrozenEstimator(fitted), max_vectors=20).fit(X[:5], 1 - y[:5])
    np.testing.assert_allclose(model.decision_function(X), before, atol=0.05)
    np.testing.assert_array_equal(fitted.decision_function(X), before)


def test_greedy_beats_a_seeded_random_basis():
    def error(**settings):
        return ReducedSetClassifier(SVC(gamma=3.0), 8, **settings).fit(*MOONS).approximation_error_

    random = [error(selection="random", random_state=seed) for seed in (0, 0, 1)]
    assert random[0] == random[1] != random[2]
    assert error() < min(random)


def test_integer_weights_equal_repeated_rows():
    X, y = MOONS
    weights = np.arange(len(y)) % 3
    model = ReducedSetClassifier(SVC(gamma=1.0, tol=1e-10), 10)
    weighted = model.fit(X, y, sample_weight=weights).decision_function(X)
    repeated = model.fit(X.repeat(weights, axis=0), y.repeat(weights)).decision_function(X)
    np.testing.assert_allclose(weighted, repeated, atol=1e-6)


def test_the_budget_can_be_searched_in_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), ReducedSetClassifier(SVC()))
    search = GridSearchCV(pipeline, {"reducedsetclassifier__max_vectors": [1, 12]}, cv=3).fit(*IRIS)
    assert search.best_params_ == {"reducedsetclassifier__max_vectors": 12}


def test_what_cannot_be_compressed_is_refused():
    X, y = IRIS
    with pytest.raises(TypeError, match="svmlab's kernel classifiers, not sklearn"):
        ReducedSetClassifier(svm.SVC()).fit(X, y)
    with pytest.raises(ValueError, match="positive semi-definite"):
        ReducedSetClassifier(SVC(kernel="sigmoid")).fit(X, y)
    with pytest.raises(ValueError, match="max_vectors"):
        ReducedSetClassifier(SVC(), max_vectors=0).fit(X, y)


def test_the_solvers_tolerance_seldom_decides_the_first_vector():
    def first_vector(X, y, tol):
        return ReducedSetClassifier(SVC(gamma=0.2, tol=tol), max_vectors=1).fit(X, y).model_.vectors.tolist()

    tables = (make_classification(120, 5, random_state=seed) for seed in range(20))
    assert sum(first_vector(*table, 1e-3) != first_vector(*table, 1e-6) for table in tables) <= 2
