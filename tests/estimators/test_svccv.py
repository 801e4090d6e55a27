import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.utils.estimator_checks import parametrize_with_checks

from svmlab import SVC, SVCCV
from svmlab.estimators.regularization_path import fit_path
from svmlab.kernels import MAX_DENSE_ROWS, KernelFamily
from svmlab.solvers import SMO

Cs, GAMMAS = [10.0, 0.5, 300.0], [0.02, 0.3]


def blobs(k, n=180):
    return make_classification(n, 6, n_informative=5, n_redundant=0, n_classes=k, flip_y=0.1, random_state=k)


@parametrize_with_checks([SVCCV()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("k", "scoring", "settings"),
    [
        (2, None, {}),
        (2, "roc_auc", {"class_weight": {0: 3}}),
        (4, "accuracy", {"class_weight": "balanced"}),
        (3, make_scorer(f1_score, average="macro"), {"kernel": "poly", "degree": 2, "coef0": 1.0}),
    ],
)
def test_results_equal_a_grid_search_of_libsvm(k, scoring, settings):
    X, y = blobs(k)
    y, groups = np.array(list("abcd"))[y] if k > 2 else y, np.arange(len(y)) % 7
    ours = SVCCV(Cs, GAMMAS, GroupKFold(3), scoring, tol=1e-5, **settings).fit(X, y, groups)
    theirs = GridSearchCV(
        svm.SVC(break_ties=True, tol=1e-5, **settings),
        {"C": Cs, "gamma": GAMMAS},
        cv=GroupKFold(3),
        scoring=scoring,
    ).fit(X, y, groups=groups)
    assert set(ours.cv_results_) == {key for key in theirs.cv_results_ if not key.endswith("_time")}
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    for key in ours.cv_results_.keys() - {"params"}:
        assert_allclose(ours.cv_results_[key], theirs.cv_results_[key], atol=1e-9)
    assert (ours.best_params_, ours.best_index_) == (theirs.best_params_, theirs.best_index_)
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert ours.score(X, y) == pytest.approx(theirs.score(X, y))


def test_a_class_missing_from_a_training_fold_is_never_predicted_there():
    X, y = blobs(2)
    y[0] = 2
    ours = SVCCV(Cs, GAMMAS, KFold(3)).fit(X, y)
    theirs = GridSearchCV(svm.SVC(break_ties=True), {"C": Cs, "gamma": GAMMAS}, cv=KFold(3)).fit(X, y)
    assert_allclose(ours.cv_results_["split0_test_score"], theirs.cv_results_["split0_test_score"])


@pytest.mark.parametrize("multiclass", ["ovo", "ovr"])
@pytest.mark.parametrize("own_solver", [False, True])
def test_a_path_equals_separate_fits(multiclass, own_solver):
    class Own(SMO):
        pass

    X, y = blobs(3, n=900)
    held_out = np.arange(len(y)) % 9 == 0
    solver = (Own if own_solver else SMO)(tol=1e-6)
    path = fit_path(KernelFamily(X).matrix(0.3, exact=True), y, 1.0 * ~held_out, Cs, multiclass, solver)
    assert path.converged.all()
    for C, scores in zip(Cs, path.scores, strict=True):
        model = SVC(C=C, gamma=0.3, tol=1e-6, multiclass=multiclass).fit(X[~held_out], y[~held_out])
        assert_allclose(scores, model.decision_function(X), atol=1e-4)


def test_a_search_that_stops_short_warns():
    with pytest.warns(ConvergenceWarning) as caught:
        SVCCV(Cs, GAMMAS, max_iter=3).fit(*blobs(2))
    assert "30 fits of the search" in str(caught[0].message)


def test_too_many_rows_and_bad_grids_are_refused():
    n = MAX_DENSE_ROWS + 1
    with pytest.raises(ValueError, match=r"SVCCV.*20,000.*GridSearchCV"):
        SVCCV().fit(np.zeros((n, 1)), np.arange(n) % 2)
    for settings, cause in [
        ({"Cs": 10}, "Cs must be a list"),
        ({"Cs": [1, 0]}, "positive"),
        ({"gammas": [-1]}, "gamma"),
    ]:
        with pytest.raises(ValueError, match=cause):
            SVCCV(**settings).fit(*blobs(2))
