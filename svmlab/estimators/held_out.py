"""One split of a search: the weights that it trains with, and the scores of its held-out rows."""

from inspect import signature
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer
from sklearn.utils import _safe_indexing

from svmlab.estimators import multiclass
from svmlab.estimators.regularization_path import RegularizationPath
from svmlab.estimators.weights import row_weights


def takes_weights(scoring: Any) -> bool:
    """Say whether a scorer, or the metric inside one that scikit-learn made, has a ``sample_weight``."""
    scorer = get_scorer(scoring or "accuracy")
    return "sample_weight" in signature(getattr(scorer, "_score_func", scorer)).parameters


class Fold:
    """One (train, test) split.

    Attributes
    ----------
    weights : ndarray of shape (n_rows,)
        The factor on each row's C, which is 0 outside the training rows.
    rows : ndarray
        The held-out rows.
    """

    def __init__(
        self, split: Any, classes: np.ndarray, codes: np.ndarray, sample_weight: np.ndarray, class_weight: Any
    ) -> None:
        train, self.rows = (np.arange(len(codes))[part] for part in split)
        train = train[sample_weight[train] > 0]
        present, train_codes = np.unique(codes[train], return_inverse=True)
        if len(present) < 2:
            raise ValueError("A training fold has only one class. Use stratified folds, or fewer of them.")
        if not sample_weight[self.rows].any():
            raise ValueError("A fold holds out no row that has weight. Remove the rows with zero weight.")
        if isinstance(class_weight, dict):
            absent = np.delete(classes, present).tolist()
            class_weight = {label: weight for label, weight in class_weight.items() if label not in absent}
        weights = row_weights(classes[present], train_codes, class_weight, sample_weight[train])
        self.weights, self.classes, self.codes = np.bincount(train, weights, len(codes)), classes, codes

    def scores(self, path: RegularizationPath, scoring: Any, X: Any, y: Any, keywords: dict) -> list[float]:
        """Score each fit of the path. The scorer gets its rows of X, y and `keywords`, in their own types."""
        keywords = {name: self._held_out(value) for name, value in keywords.items()}
        if scoring is None or scoring == "accuracy":
            # scikit-learn's scorer takes longer than the fits that it would score.
            hits = path.predictions == self.codes[self.rows]
            return np.average(hits, axis=1, weights=keywords.get("sample_weight")).tolist()
        scorer, X, y = get_scorer(scoring), self._held_out(X), self._held_out(y)
        return [float(scorer(_Answers(X, scores, self.classes), X, y, **keywords)) for scores in path.scores]

    def _held_out(self, value: Any) -> Any:
        one_a_row = (
            hasattr(value, "__len__") and not isinstance(value, str | dict) and len(value) == len(self.codes)
        )
        return _safe_indexing(value, self.rows) if one_a_row else value


class _Answers(ClassifierMixin, BaseEstimator):
    """To a scorer it stands in for a fold's model, with the answers for its held-out rows ready."""

    def __init__(self, X: Any, scores: np.ndarray, classes_: np.ndarray) -> None:
        self.X, self.scores, self.classes_ = X, scores, classes_

    def decision_function(self, X: Any) -> np.ndarray:
        if not np.array_equal(X, self.X):
            raise ValueError(
                "A scorer for SVCCV can only predict the rows that it is given. Use GridSearchCV."
            )
        return self.scores

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[multiclass.best_class(self.decision_function(X))]
