"""The support vector classifier."""

from dataclasses import replace
from numbers import Integral
from typing import Any

from svmlab._native.threads import thread_count
from svmlab.estimators.base import KernelClassifier
from svmlab.estimators.validation import check_positive
from svmlab.solvers import SMO, Solver, capabilities_of
from svmlab.solvers.smo import DEFAULT_MAX_ITER


class SVC(KernelClassifier):
    """A support vector classifier that certifies its answer.

    For each two-class problem it maximises Σα − ½ αᵀQα subject to yᵀα = 0 and 0 ≤ αᵢ ≤ C·weightᵢ. With two
    classes, ``decision_function(X)`` is ``kernel_(X, support_vectors_) @ dual_coef_[0] + intercept_[0]``.
    For probabilities, wrap it in scikit-learn's ``CalibratedClassifierCV``.

    Parameters
    ----------
    C : float
        The price of a margin violation. ``np.inf`` asks for a hard margin.
    kernel : {"rbf", "linear", "poly", "precomputed"}
        The kernel.
    gamma : float, "scale" or "auto"
        The kernel's γ; "scale" is 1 / (n_features · X.var()) and "auto" is 1 / n_features.
    degree : int
        The polynomial's degree.
    coef0 : float
        The polynomial's constant.
    tol : float
        The KKT violation at which a problem counts as solved.
    class_weight : dict, "balanced" or None
        Factors on each class's C.
    cache_size : float
        The most memory for kernel rows, in MB, over all threads.
    max_iter : int
        The most pair steps for each problem, or -1 for no limit. Reaching it gives a ``ConvergenceWarning``.
    multiclass : {"ovo", "ovr"}
        One problem for each pair of classes, or for each class against the rest.
    solver : object with ``solve(problem, start=None)``, optional
        Replaces SMO, and with it `cache_size` and `max_iter`. It gets the problems one at a time.
    warm_start : bool
        Start from the last fit's multipliers, if the problems have the same sizes.
    n_jobs : int or None
        Threads. -1 is every core, or one inside a joblib worker. The model does not depend on it.
    verbose : bool
        Show a progress bar.
    decision_function_shape : {"ovr", "ovo"}
        For three classes or more, one score a class or the raw value of each problem.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    support_, support_vectors_, n_support_ : ndarray
        The support vectors' row numbers and rows, grouped by class, and their count in each class.
    dual_coef_, intercept_ : ndarray
        The values yα and b, in scikit-learn's shapes and signs. One-vs-all has one row for each class.
    coef_ : ndarray of shape (n_problems, n_features)
        The hyperplanes' normals, for the linear kernel only.
    certificates_ : list of Certificate
        One for each problem.
    solutions_ : list of Solution
        One for each problem, over that problem's rows that have weight. A pickle or a copy keeps all
        but their gradients.
    n_iter_ : ndarray of shape (n_problems,)
        The steps taken.
    kernel_ : Kernel or None
        The kernel with γ resolved.
    model_ : KernelModel
        What it predicts with. The arrays above are copies, so changing one changes no prediction.
    """

    def __init__(
        self,
        C: float = 1.0,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        tol: float = 1e-3,
        class_weight: Any = None,
        cache_size: float = 200,
        max_iter: int = DEFAULT_MAX_ITER,
        multiclass: str = "ovo",
        solver: Solver | None = None,
        warm_start: bool = False,
        n_jobs: int | None = -1,
        verbose: bool = False,
        decision_function_shape: str = "ovr",
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.tol = tol
        self.class_weight = class_weight
        self.cache_size = cache_size
        self.max_iter = max_iter
        self.multiclass = multiclass
        self.solver = solver
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.decision_function_shape = decision_function_shape

    def _make_solver(self) -> Solver:
        if self.solver is not None:
            if isinstance(self.solver, type) or not callable(getattr(self.solver, "solve", None)):
                raise TypeError(
                    f"solver must be an object with a solve(problem, start=None) method, not {self.solver!r}."
                )
            return self.solver
        check_positive("cache_size", self.cache_size)
        if not (isinstance(self.max_iter, Integral) and self.max_iter >= -1):
            raise ValueError(f"max_iter must be a count, or -1 for no limit, not {self.max_iter!r}.")
        return SMO(self.tol, int(self.max_iter), self.cache_size)

    def _share_threads(self, solver: Solver, n_problems: int) -> tuple[Solver, int]:
        if self.solver is not None or not capabilities_of(solver).threaded:
            return solver, 1
        threaded: Any = solver
        n_threads = thread_count(self.n_jobs)
        if n_problems < n_threads:
            return replace(threaded, n_jobs=n_threads), 1
        return replace(threaded, cache_size=threaded.cache_size / n_threads), n_threads
