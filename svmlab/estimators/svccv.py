"""A cross-validated grid search for C and γ that shares one kernel among all its fits."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import get_scorer
from sklearn.model_selection import check_cv
from sklearn.utils.validation import check_is_fitted, validate_data
from tqdm import tqdm

from svmlab._native.threads import map_in_threads, thread_count
from svmlab.estimators import multiclass, validation
from svmlab.estimators.regularization_path import RegularizationPath, SharedKernelFits
from svmlab.estimators.svc import SVC
from svmlab.kernels import KernelFamily
from svmlab.solvers.smo import DEFAULT_MAX_ITER, TIGHT_TOLERANCE

_PASSED_TO_SVC = ("kernel", "degree", "coef0", "tol", "class_weight", "max_iter", "multiclass", "n_jobs")


class SVCCV(ClassifierMixin, BaseEstimator):
    """An `SVC` whose C and γ are chosen by cross-validation, as ``GridSearchCV`` would choose them.

    One table of distances serves every γ, one kernel matrix serves every fold, class and C, and each C
    starts from the last. The folds therefore share one preprocessing of X. It holds the whole kernel matrix,
    so it takes at most 20,000 rows; beyond that, use ``GridSearchCV(SVC())``.

    Parameters
    ----------
    Cs : sequence of float
        The values of C to try.
    gammas : sequence of float
        The values of γ to try. "scale" and "auto" are resolved on all of X. The linear kernel ignores them.
    cv : int, splitter or iterable of (train, test)
        As in scikit-learn; a number gives that many stratified folds.
    scoring : str, callable or None
        One scikit-learn scorer; accuracy by default. A callable gets a stand-in for each fold's model, which
        has ``classes_``, and ``predict`` and ``decision_function`` for that fold's held-out rows.
    kernel, degree, coef0, tol, class_weight, max_iter, multiclass, n_jobs
        As for `SVC`.
    verbose : bool
        Show a progress bar.

    Attributes
    ----------
    cv_results_, best_index_, best_params_, best_score_, best_estimator_, n_splits_
        As ``GridSearchCV``'s. There are no timing columns, as the fits share their work.
    C_, gamma_
        The chosen values.
    certificates_ : list of Certificate
        Those of `best_estimator_`, which is fitted on all rows.
    """

    def __init__(
        self,
        Cs: Sequence[float] | np.ndarray = (0.1, 1.0, 10.0, 100.0, 1000.0),
        gammas: Sequence[float | str] | np.ndarray = (1e-4, 1e-3, 0.01, 0.1, 1.0),
        cv: Any = 5,
        scoring: Any = None,
        kernel: str = "rbf",
        degree: int = 3,
        coef0: float = 0.0,
        tol: float = 1e-3,
        class_weight: Any = None,
        max_iter: int = DEFAULT_MAX_ITER,
        multiclass: str = "ovo",
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        self.Cs = Cs
        self.gammas = gammas
        self.cv = cv
        self.scoring = scoring
        self.kernel = kernel
        self.degree = degree
        self.coef0 = coef0
        self.tol = tol
        self.class_weight = class_weight
        self.max_iter = max_iter
        self.multiclass = multiclass
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Score every pair of C and γ on every fold, then fit the best pair on all rows."""
        svc = SVC(**{name: getattr(self, name) for name in _PASSED_TO_SVC})
        svc._check_shared_parameters()
        Cs, gammas = _as_grid("Cs", self.Cs), _as_grid("gammas", self.gammas)
        for C in Cs:
            validation.check_positive("Each of Cs", C, allow_infinity=True)
        points, labels = validate_data(self, X, y, dtype=np.float64, order="C")
        classes, codes = validation.encode_labels(labels)
        family = KernelFamily(points, self.kernel, self.degree, self.coef0, needed_by="SVCCV")
        kernels = [family.kernel(gamma) for gamma in gammas]
        splits = check_cv(self.cv, labels, classifier=True).split(points, labels, groups)
        folds = [self._fold(train, test, points, classes, codes) for train, test in splits]
        if not folds:
            raise ValueError("cv gave no splits.")
        solver, n_threads = svc._make_solver(), thread_count(self.n_jobs)

        def score_gamma(gamma: float) -> tuple[list[list[float]], int]:
            matrix = family.matrix(gamma, exact=self.tol < TIGHT_TOLERANCE)
            fits = SharedKernelFits(matrix, codes, self.multiclass, solver)
            paths = map_in_threads(lambda fold: fits.path(fold.weights, Cs, fold.rows), folds, n_threads)
            scores = [fold.score_path(path, self.scoring) for fold, path in zip(folds, paths, strict=True)]
            return scores, int(np.sum([~path.converged for path in paths]))

        distinct = [kernel.gamma for kernel in (kernels[:1] if self.kernel == "linear" else kernels)]
        scores, n_short = zip(
            *map(score_gamma, tqdm(distinct, unit="γ", disable=not self.verbose)), strict=True
        )
        if sum(n_short):
            warnings.warn(
                f"{sum(n_short)} fits of the search stopped short of tol={self.tol:g}. Try scaling the "
                "features (StandardScaler), lower Cs or a higher max_iter.",
                ConvergenceWarning,
                stacklevel=2,
            )
        by_gamma = np.broadcast_to(scores, (len(gammas), len(folds), len(Cs)))
        self._keep_results(Cs, gammas, by_gamma.transpose(2, 0, 1).reshape(-1, len(folds)))
        self.best_estimator_ = svc.set_params(**self.best_params_).fit(X, y)
        self.classes_, self.certificates_ = classes, self.best_estimator_.certificates_
        self.n_iter_ = self.best_estimator_.n_iter_
        return self

    def _fold(
        self, train: np.ndarray, test: np.ndarray, X: np.ndarray, classes: np.ndarray, codes: np.ndarray
    ) -> "_Fold":
        every = np.arange(len(X))
        train, test = every[train], every[test]
        present, train_codes = np.unique(codes[train], return_inverse=True)
        if len(present) < 2:
            raise ValueError("A training fold has only one class. Use stratified folds, or fewer of them.")
        class_weight = self.class_weight
        if isinstance(class_weight, dict):
            absent = np.delete(classes, present).tolist()
            class_weight = {label: weight for label, weight in class_weight.items() if label not in absent}
        weights = validation.row_weights(classes[present], train_codes, class_weight, None)
        return _Fold(np.bincount(train, weights, len(X)), test, X[test], codes[test], classes)

    def _keep_results(self, Cs: list, gammas: list, scores: np.ndarray) -> None:
        candidates = [{"C": C, "gamma": gamma} for C in Cs for gamma in gammas]
        means = scores.mean(axis=1)
        if np.isnan(means).all():
            raise ValueError(f"scoring={self.scoring!r} is NaN on some fold for every C and gamma.")
        ranks = rankdata(-np.nan_to_num(means, nan=-np.inf), method="min").astype(np.int32)
        gamma_type = object if any(isinstance(gamma, str) for gamma in gammas) else float
        self.cv_results_ = {
            "param_C": np.ma.array([candidate["C"] for candidate in candidates]),
            "param_gamma": np.ma.array([candidate["gamma"] for candidate in candidates], dtype=gamma_type),
            "params": candidates,
            **{f"split{fold}_test_score": column for fold, column in enumerate(scores.T)},
            "mean_test_score": means,
            "std_test_score": scores.std(axis=1),
            "rank_test_score": ranks,
        }
        self.n_splits_, self.best_index_ = scores.shape[1], int(ranks.argmin())
        self.best_params_, self.best_score_ = candidates[self.best_index_], float(means[self.best_index_])
        self.C_, self.gamma_ = self.best_params_["C"], self.best_params_["gamma"]

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return the scores of `best_estimator_`."""
        check_is_fitted(self, "best_estimator_")
        return self.best_estimator_.decision_function(X)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the predictions of `best_estimator_`."""
        check_is_fitted(self, "best_estimator_")
        return self.best_estimator_.predict(X)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the score of `best_estimator_` under `scoring`, as ``GridSearchCV`` does."""
        check_is_fitted(self, "best_estimator_")
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        return get_scorer(self.scoring or "accuracy")(self.best_estimator_, X, y, **weights)


def _as_grid(name: str, values: Any) -> list:
    if np.ndim(values) != 1 or len(values) == 0:
        raise ValueError(f"{name} must be a list of the values to try, not {values!r}.")
    return list(values)


class _Fold(ClassifierMixin, BaseEstimator):
    """One split. To a scorer it stands in for the model, with answers for its held-out rows ready."""

    def __init__(
        self, weights: np.ndarray, rows: np.ndarray, X: np.ndarray, codes: np.ndarray, classes_: np.ndarray
    ) -> None:
        self.weights, self.rows, self.X, self.codes, self.classes_ = weights, rows, X, codes, classes_

    def score_path(self, path: RegularizationPath, scoring: Any) -> list[float]:
        if scoring is None or scoring == "accuracy":
            # scikit-learn's scorer takes longer than the fits that it would score.
            return (path.predictions == self.codes).mean(axis=1).tolist()
        scorer, results = get_scorer(scoring), []
        for scores in path.scores:
            self._scores = scores
            results.append(float(scorer(self, self.X, self.classes_[self.codes])))
        return results

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        if not np.array_equal(X, self.X):
            raise ValueError(
                "A scorer for SVCCV can only predict the rows that it is given. Use GridSearchCV."
            )
        return self._scores

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[multiclass.best_class(self.decision_function(X))]
