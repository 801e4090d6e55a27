"""Searches for C and γ as classifiers, so that `bound.compare` scores them beside the bound and the grid."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from optuna.distributions import FloatDistribution
from sklearn.base import BaseEstimator, ClassifierMixin

from svmlab.compare.folds import Rows
from svmlab.compare.models import Model
from svmlab.compare.search import best_of, maximise
from svmlab.compare.subsets import Candidate, Space, Trials, cross_validated
from svmlab.estimators.svc import SVC


def bayesian_search(score: Callable[[Candidate], float], space: Space, budget: int, *, seed: int) -> Trials:
    """Search C and γ by `maximise`, and keep every feature."""
    # `maximise` counts its own trials, and would take a spent budget for a failed fit.
    trials, genes = Trials(score, space, budget + 1), dict.fromkeys(("C", "width"), FloatDistribution(0, 1))
    maximise(lambda drawn: trials([drawn["C"], drawn["width"]]), genes, budget, seed=seed)
    return trials


class SearchedSVC(ClassifierMixin, BaseEstimator):
    """An RBF `SVC` refitted at the best of `budget` candidates that `search` scores on the folds `cv`.

    With `subsets` the search chooses the features too, and ``feature_weights_`` is equal on those it keeps.
    """

    def __init__(
        self, search: Callable[..., Trials], budget: int, cv: Sequence[Rows], seed: int, subsets: bool = False
    ) -> None:
        self.search = search
        self.budget = budget
        self.cv = cv
        self.seed = seed
        self.subsets = subsets

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Search on standardised rows, and refit."""
        space = Space(X.shape[1], subsets=self.subsets)
        C, gamma, kept = self.search(
            cross_validated(X, y, self.cv), space, self.budget, seed=self.seed
        ).best()
        self.feature_weights_ = np.isin(np.arange(X.shape[1]), kept) / len(kept)
        self.svm_ = SVC(C=C, gamma=gamma, n_jobs=1).fit(X[:, kept], y)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return the refitted SVM's classes."""
        return self.svm_.predict(X[:, self.feature_weights_ > 0])


class TunedModel(ClassifierMixin, BaseEstimator):
    """A reader's `Model`, refitted at the best of `budget` settings of its space on the folds `cv`."""

    def __init__(self, model: Model, budget: int, cv: Sequence[Rows], seed: int) -> None:
        self.model = model
        self.budget = budget
        self.cv = cv
        self.seed = seed

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Search, and refit."""
        self.fitted_: Any = best_of(self.model, X, y, self.cv, self.budget, self.seed).fit(X, y)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return the refitted model's classes."""
        return self.fitted_.predict(X)
