"""A support vector classifier that picks its own C and γ by the radius-margin bound."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_scalar
from sklearn.utils.validation import validate_data

from svmlab.estimators import multiclass
from svmlab.estimators.constant import warn_if_constant
from svmlab.estimators.fitting import validation
from svmlab.estimators.fitting.classifier import KernelClassifier
from svmlab.estimators.fitting.pair_results import Certificates
from svmlab.estimators.fitting.training import TrainingSet
from svmlab.estimators.fitting.weights import weighted_classes, without_weightless
from svmlab.kernels import Kernel, KernelMatrix
from svmlab.kernels.family import SEARCH_CACHE_SIZE
from svmlab.kernels.offsets import far_origin, shifted
from svmlab.solvers.radius_margin import RadiusMarginBound, Settings, descend

_LOOSEST_KKT_TOL = 1e-4


class RadiusMarginSVC(KernelClassifier):
    """An SVM with squared slacks, tuned by gradient descent on its leave-one-out bound 4R²‖w‖².

    The method is that of Chapelle, Vapnik, Bousquet and Mukherjee (2002). It needs no held-out rows: each
    setting tried costs one SVM and one enclosing ball for each pair of classes, and the pairs' bounds are
    summed. The bound is not convex, so the minimum is local; descent starts from C = 1 and γ = 1 / (the
    features' total variance).

    Parameters
    ----------
    feature_weights : bool
        Also learn weights μ on the simplex, and scale feature k by √μₖ. This is R-SVM (Do, Kalousis and
        Hilario, 2009). Standardise the features first if the weights are to be compared.
    kernel : {"rbf", "linear"}
        The kernel.
    tol : float
        Descent stops when a step lowers the bound by less than about this share of it. With
        feature weights, a hundredth of this share. Each SVM and ball is solved to a tenth of it, or to 1e-4
        if that is less.
    max_iter : int
        The most descent steps. Reaching it gives a ``ConvergenceWarning``.
    class_weight : dict, "balanced" or None
        Factors on each class's `sample_weight`, and so on its C and on its share of the bound.
    cache_size : float
        The most memory for kernel values, in MB. The whole matrix is held if it fits, and otherwise its
        rows are computed on demand.

    Attributes
    ----------
    C_ : float
        The C chosen, in ½‖w‖² + ½ C Σξ². The slacks are squared, so it is not the C to give to `SVC`.
    gamma_ : float
        The γ chosen, for the scaled features if there are weights. The linear kernel ignores it.
    feature_weights_ : ndarray of shape (n_features,) or None
        The weights μ, which sum to 1.
    bound_ : float
        4R²‖w‖² at the settings chosen. With those held fixed, it bounds the leave-one-out errors.
    history_ : list of dict
        The ``C``, ``gamma`` and ``bound`` of every setting tried, in order.
    n_iter_ : int
        The number of settings tried.
    n_solves_ : int
        The dual problems solved in all.
    certificates_ : list of Certificate
        At the settings chosen: each pair's SVM, then each pair's ball.
    classes_, support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_, kernel_
        As for `SVC`. With weights, the kernel applies to rows and support vectors scaled by √μ.
    """

    _takes_sparse = False

    def __init__(
        self,
        feature_weights: bool = False,
        kernel: str = "rbf",
        tol: float = 1e-3,
        max_iter: int = 500,
        class_weight: Any = None,
        cache_size: float = SEARCH_CACHE_SIZE,
    ) -> None:
        self.feature_weights = feature_weights
        self.kernel = kernel
        self.tol = tol
        self.max_iter = max_iter
        self.class_weight = class_weight
        self.cache_size = cache_size

    @validation.all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Choose the settings on dense, finite rows X with labels y of any type, and keep their SVM.

        With `sample_weight`, the bound is that of a table in which each row occurs so many times.
        """
        check_scalar(self.feature_weights, "feature_weights", (bool, np.bool_))
        validation.check_choice("kernel", self.kernel, ("rbf", "linear"))
        validation.check_positive("tol", self.tol)
        validation.check_positive("cache_size", self.cache_size)
        check_scalar(self.max_iter, "max_iter", (int, np.integer), min_val=1)
        X, y = validate_data(self, X, y, dtype=np.float64, order="C")
        classes, codes, counts, by_class = weighted_classes(y, sample_weight, self.class_weight)
        rows, counts, given, codes = without_weightless(counts * by_class[codes], X, codes)
        origin = far_origin(given) if self.kernel == "linear" else None
        X = shifted(given, origin)
        KernelMatrix(Kernel(self.kernel), X)  # refuses features that would overflow
        tasks = multiclass.split(codes, len(classes), self.multiclass)

        kkt_tol = min(self.tol / 10, _LOOSEST_KKT_TOL)
        bound = RadiusMarginBound(X, tasks, self.kernel, kkt_tol, counts, self.cache_size)
        best, tried, cut_short = descend(
            bound, self._start(X, counts), self.feature_weights, self.tol, self.max_iter
        )

        self.C_, self.gamma_ = float(best.settings.C), float(best.settings.gamma)
        self.feature_weights_ = best.settings.weights if self.feature_weights else None
        self.bound_ = best.bound
        self.history_ = tried
        self.n_iter_, self.n_solves_ = len(tried), 2 * len(tasks) * len(tried)  # type: ignore[assignment]
        self.solutions_ = [best.machines.solution(k) for k in range(len(tasks))]
        self.certificates_ = Certificates(best.machines.certificates) + Certificates(best.balls.certificates)
        scale = np.sqrt(best.settings.weights) if self.feature_weights else None
        alphas, biases = zip(*((found.alpha, found.bias) for found in self.solutions_), strict=True)
        support, coef, self.n_support_ = multiclass.pack_coefficients(
            codes, len(classes), self.multiclass, tasks, list(alphas)
        )
        data = TrainingSet(Kernel(self.kernel, self.gamma_), given, rows, counts, origin)
        self._keep_model(data, classes, support, coef, biases, feature_scale=scale)
        validation.warn_if_unconverged(self.certificates_, bound.tol)
        warn_if_constant(self, given, self.model_.best_codes)
        if cut_short:
            warnings.warn(
                f"The bound was still falling after max_iter={self.max_iter} steps.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return self

    def _start(self, X: np.ndarray, counts: np.ndarray) -> Settings:
        """Start where the kernel's values and 1/C are both of order 1, whatever the features' unit."""
        weights = np.full(X.shape[1], 1 / X.shape[1] if self.feature_weights else 1.0)
        deviations = X - np.average(X, axis=0, weights=counts)
        spread = float(np.average(deviations**2, axis=0, weights=counts) @ weights) or 1.0
        return (
            Settings(1.0, 1 / spread, weights) if self.kernel == "rbf" else Settings(1 / spread, 1.0, weights)
        )
