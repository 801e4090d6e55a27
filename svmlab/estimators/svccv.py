"""A cross-validated grid search for C and γ that shares one kernel among all its fits."""

import warnings
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import rankdata
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import get_scorer
from sklearn.model_selection import check_cv
from sklearn.utils import indexable
from sklearn.utils.metadata_routing import UNUSED, MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import check_is_fitted, validate_data
from tqdm import tqdm

from svmlab._native.threads import map_in_threads, thread_count
from svmlab.estimators import pickles, validation
from svmlab.estimators.held_out import Fold, takes_weights
from svmlab.estimators.regularization_path import SharedKernelFits
from svmlab.estimators.svc import SVC
from svmlab.estimators.weights import check_sample_weight, row_weights, weighted_gamma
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

    # Under metadata routing, groups are asked for, as by scikit-learn's group splitters.
    __metadata_request__fit: ClassVar = {"groups": True}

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

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        **params: Any,
    ) -> Self:
        """Score every pair of C and γ on every fold, then fit the best pair on all rows.

        `groups` go to the splitter. `sample_weight` counts in the fits, and in the scores if the scorer takes
        it. Under metadata routing, a scorer object or a splitter gets what it asks for, `params` included.
        """
        svc = SVC(**{name: getattr(self, name) for name in _PASSED_TO_SVC})
        svc._check_shared_parameters()
        Cs, gammas = _as_grid("Cs", self.Cs), _as_grid("gammas", self.gammas)
        for C in Cs:
            validation.check_positive("Each of Cs", C, allow_infinity=True)
        points, labels = validate_data(self, X, y, dtype=np.float64, order="C")
        classes, codes = validation.encode_labels(labels)
        family = KernelFamily(points, self.kernel, self.degree, self.coef0, needed_by="SVCCV")
        weights = check_sample_weight(sample_weight, len(codes))
        row_weights(classes, codes, None, weights)  # refuses a weightless class before the search
        kernels = [family.kernel(weighted_gamma(self.kernel, gamma, points, weights)) for gamma in gammas]
        given = {"groups": groups, "sample_weight": None if sample_weight is None else weights}
        for_splitter, for_scorer = self._route("fit", given, params)
        X, y = indexable(X, y)
        splits = check_cv(self.cv, labels, classifier=True).split(X, y, **{"groups": groups} | for_splitter)
        folds = [Fold(split, classes, codes, weights, self.class_weight) for split in splits]
        if not folds:
            raise ValueError("cv gave no splits.")
        solver, n_threads = svc._make_solver(), thread_count(self.n_jobs)

        def score_gamma(gamma: float) -> tuple[list[list[float]], int]:
            matrix = family.matrix(gamma, exact=self.tol < TIGHT_TOLERANCE)
            fits = SharedKernelFits(matrix, codes, self.multiclass, solver)
            paths = map_in_threads(lambda fold: fits.path(fold.weights, Cs, fold.rows), folds, n_threads)
            scores = [
                fold.scores(path, self.scoring, X, y, for_scorer)
                for fold, path in zip(folds, paths, strict=True)
            ]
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
        self.best_estimator_ = svc.set_params(**self.best_params_).fit(X, y, sample_weight)
        self.classes_, self.certificates_ = classes, self.best_estimator_.certificates_
        self.n_iter_ = self.best_estimator_.n_iter_
        return self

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

    def score(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: Any
    ) -> float:
        """Return the score of `best_estimator_` under `scoring`, as ``GridSearchCV`` does."""
        check_is_fitted(self, "best_estimator_")
        _, for_scorer = self._route("score", {"sample_weight": sample_weight}, params)
        return get_scorer(self.scoring or "accuracy")(self.best_estimator_, X, y, **for_scorer)

    def get_metadata_routing(self) -> MetadataRouter:
        """Say that metadata goes to this estimator, to its splitter and to a scorer object."""
        own = super().get_metadata_routing()
        if callable(self.scoring) and own.score.requests["sample_weight"] is None:
            own.score.add_request(param="sample_weight", alias=UNUSED)  # the scorer's request decides
        router = MetadataRouter(owner=self).add_self_request(own)
        router.add(splitter=self.cv, method_mapping=MethodMapping().add(caller="fit", callee="split"))
        scoring = MethodMapping().add(caller="fit", callee="score").add(caller="score", callee="score")
        return router.add(scorer=self.scoring if callable(self.scoring) else None, method_mapping=scoring)

    def _route(self, method: str, given: dict[str, Any], params: dict[str, Any]) -> tuple[dict, dict]:
        """Return the keywords for the splitter and for the scorer."""
        given = {name: value for name, value in given.items() if value is not None}
        weights = {"sample_weight": given["sample_weight"]} if "sample_weight" in given else {}
        for_splitter = {}
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, method, **given, **params)
            for_splitter = dict(routed.splitter.split) if method == "fit" else {}
            if callable(self.scoring):
                return for_splitter, dict(routed.scorer.score)
        elif params:
            raise TypeError(
                f"SVCCV.{method} takes {', '.join(params)} only under "
                "sklearn.set_config(enable_metadata_routing=True)."
            )
        if weights and not takes_weights(self.scoring):
            warnings.warn(
                f"scoring={self.scoring!r} takes no sample_weight, so the scores are unweighted.",
                stacklevel=3,
            )
            weights = {}
        return for_splitter, weights

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(pickles.with_defaults(type(self), state))


def _as_grid(name: str, values: Any) -> list:
    if np.ndim(values) != 1 or len(values) == 0:
        raise ValueError(f"{name} must be a list of the values to try, not {values!r}.")
    return list(values)
