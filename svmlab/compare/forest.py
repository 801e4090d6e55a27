"""A random forest's predictions on a fold, for a search that asks for hundreds of them.

On a small table, `RandomForestClassifier` spends longer cloning and checking its trees than growing them, and
a search grows many a tree twice. Here the same trees, from the same seeds, are grown once each.
"""

import math
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from svmlab.compare.folds import Fold

_TREE_SETTINGS = ("criterion", "max_depth", "max_features", "min_samples_leaf", "min_samples_split")
_WHOLE_NUMBERS = ("min_samples_leaf", "min_samples_split", "n_estimators", "random_state")
_DEFAULTS = RandomForestClassifier().get_params()
# Test rows times classes, kept for each tree. A search of 40 trials on 10 folds then holds at most 400 MB.
_MAX_KEPT_ENTRIES = 1000


def is_plain_forest(estimator: Any, fold: Fold) -> bool:
    """Say whether `forest_probabilities` can stand in for fitting `estimator` on `fold`."""
    if type(estimator) is not RandomForestClassifier:
        return False
    settings = estimator.get_params()
    others = settings.keys() - {*_TREE_SETTINGS, *_WHOLE_NUMBERS}
    return (
        all(settings[name] == _DEFAULTS[name] for name in others)
        and all(isinstance(settings[name], int) for name in _WHOLE_NUMBERS)
        and estimator.n_estimators > 0
        and all(np.abs(X).max() < np.finfo(np.float32).max for X in (fold.X_train, fold.X_test))
    )


def forest_probabilities(forest: RandomForestClassifier, fold: Fold) -> np.ndarray:
    """Return what `forest` would give as ``predict_proba`` on the test rows, a column for each fold class."""
    X, y = np.asfortranarray(fold.X_train, np.float32), fold.y_train
    X_test, rng = np.ascontiguousarray(fold.X_test, np.float32), np.random.RandomState(0)
    tree = DecisionTreeClassifier(
        **{name: getattr(forest, name) for name in _TREE_SETTINGS}, random_state=rng
    )
    tree.fit(X[:1], y[:1])  # Checks the settings, and turns max_features into a count.
    leaf, limit = tree.min_samples_leaf, tree.max_depth or math.inf
    rules = tree.criterion, tree.max_features_, leaf, max(tree.min_samples_split, 2 * leaf)
    grown = fold.trees if len(X_test) * len(fold.classes) <= _MAX_KEPT_ENTRIES else None

    def votes(seed: int) -> np.ndarray:
        alike = [] if grown is None else grown.setdefault((*rules, seed), [])
        for its_limit, depth, known in alike:
            if its_limit == limit or depth < min(
                its_limit, limit
            ):  # A limit that is not reached does nothing.
                return known
        rng.seed(seed)
        counts = np.bincount(rng.randint(len(y), size=len(y)), minlength=len(y))
        rng.seed(seed)
        tree.fit(X, y, sample_weight=counts, check_input=False)
        alike.append((limit, tree.tree_.max_depth, tree.predict_proba(X_test, check_input=False)))
        return alike[-1][-1]

    seeds = np.random.RandomState(forest.random_state).randint(
        np.iinfo(np.int32).max, size=forest.n_estimators
    )
    probabilities = np.zeros((len(X_test), len(fold.classes)))
    with config_context(skip_parameter_validation=True, assume_finite=True):
        probabilities[:, np.isin(fold.classes, y)] = sum(map(votes, seeds.tolist())) / forest.n_estimators
    return probabilities
