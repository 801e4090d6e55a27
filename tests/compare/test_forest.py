import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score

from svmlab.compare.folds import Fold, stratified_rows
from svmlab.compare.forest import forest_probabilities
from svmlab.compare.search import validation_score


def table(n_classes):
    return make_classification(90, 8, n_informative=4, n_classes=n_classes, flip_y=0.2, random_state=0)


def test_shared_trees_give_scikit_learns_probabilities_exactly():
    X, y = table(3)
    fold, rng, n_asked = Fold(X[:60], y[:60], X[60:], y[60:]), np.random.default_rng(0), 0
    for _ in range(60):
        forest = RandomForestClassifier(
            int(rng.integers(2, 5)),
            max_depth=[3, 4, 5, 6, 9, None][rng.integers(6)],
            min_samples_split=int(rng.choice([2, 5])),
            min_samples_leaf=int(rng.choice([1, 3])),
            max_features=["sqrt", "log2", 2][rng.integers(3)],
            random_state=7,
        )
        expected = clone(forest).fit(X[:60], y[:60]).predict_proba(X[60:])
        np.testing.assert_array_equal(forest_probabilities(forest, fold), expected)
        n_asked += forest.n_estimators
    assert sum(map(len, fold.trees.values())) < 0.6 * n_asked


def test_a_class_with_no_training_rows_gets_no_votes():
    X, y = table(3)
    forest, fold = RandomForestClassifier(3, random_state=0), Fold(X[y > 0], y[y > 0], X, y)
    expected = clone(forest).fit(X[y > 0], y[y > 0]).predict_proba(X)
    np.testing.assert_array_equal(forest_probabilities(forest, fold), np.c_[np.zeros(90), expected])


@pytest.mark.parametrize(("metric", "scoring"), [("f1", "f1_macro"), ("auc", "roc_auc")])
@pytest.mark.parametrize("settings", [{}, {"bootstrap": False}, {"min_samples_leaf": 0.1}])
def test_any_forest_scores_as_in_cross_validation(metric, scoring, settings):
    X, y = table(2)
    rows, forest = stratified_rows(y, 2, seed=0), RandomForestClassifier(4, random_state=1, **settings)
    folds = [Fold(X[train], y[train], X[test], y[test]) for train, test in rows]
    expected = cross_val_score(forest, X, y, cv=rows, scoring=scoring).mean()
    assert validation_score(forest, folds, metric) == pytest.approx(expected)


def test_a_bad_setting_is_refused():
    X, y = table(2)
    with pytest.raises(ValueError, match="max_depth"):
        validation_score(RandomForestClassifier(max_depth=0, random_state=0), [Fold(X, y, X, y)], "f1")
