"""What the kernel classifiers share: fitting dual problems with some solver, and predicting from them."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data
from tqdm import tqdm

from svmlab._native.threads import map_in_threads, thread_count
from svmlab.estimators import multiclass, validation
from svmlab.estimators.multiclass import Task
from svmlab.kernels import Expansion, Kernel, KernelMatrix
from svmlab.kernels.expansion import spread_blocks
from svmlab.kernels.kernel import as_points
from svmlab.solvers import Certificate, DualProblem, Solution, Solver, capabilities_of, solve_certified


class KernelClassifier(ClassifierMixin, BaseEstimator):
    """A support vector classifier whose subclass supplies the solver.

    A subclass takes any of the settings below as parameters, and keeps the default of the others.
    """

    C: float = 1.0
    kernel: str = "rbf"
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 0.0
    tol: float = 1e-3
    class_weight: Any = None
    multiclass: str = "ovo"
    decision_function_shape: str = "ovr"
    warm_start: bool = False
    n_jobs: int | None = -1
    verbose: bool = False

    def _make_solver(self) -> Solver:
        """Check the solver's own parameters, and return it."""
        raise NotImplementedError

    def _share_threads(self, solver: Solver, n_problems: int) -> tuple[Solver, int]:
        """Return the solver to use, and on how many problems at once. By default, on one at a time."""
        return solver, 1

    def _warn_if_unconverged(self) -> None:
        validation.warn_if_unconverged(self.certificates_, self.tol)

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Solve one dual problem for two classes, or one for each pair or class.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Dense, finite training data, or its square kernel matrix if ``kernel="precomputed"``.
        y : array-like of shape (n_samples,)
            Labels of any type.
        sample_weight : array-like of shape (n_samples,), optional
            Factors on each row's C. A row with zero weight is left out.
        """
        self._check_shared_parameters()
        solver = self._make_solver()
        points, labels = validate_data(self, X, y, dtype=self._input_types(), order="C")
        classes, codes = validation.encode_labels(labels)
        weights = validation.row_weights(classes, codes, self.class_weight, sample_weight)
        used = weights > 0
        upper = np.multiply(weights, self.C, where=used, out=np.zeros(len(weights)))
        tasks = multiclass.split(codes, len(classes), self.multiclass, used)
        if self.kernel == "precomputed":
            kernel, matrix = None, KernelMatrix.precomputed(points)
        else:
            kernel = Kernel.for_data(self.kernel, self.gamma, points, self.degree, self.coef0)
            matrix = KernelMatrix(kernel, points)

        results = self._solve_all(solver, matrix, tasks, upper)

        self.classes_, self.kernel_ = classes, kernel
        self.solutions_: list[Solution] = [solution for solution, _ in results]
        self.certificates_: list[Certificate] = [certificate for _, certificate in results]
        self.n_iter_ = np.array([solution.n_iter or 0 for solution in self.solutions_])
        self._keep_model(points, codes, tasks)
        self._warn_if_unconverged()
        return self

    def _check_shared_parameters(self) -> None:
        validation.check_positive("C", self.C, allow_infinity=True)
        validation.check_positive("tol", self.tol)
        validation.check_choice("kernel", self.kernel, ("linear", "poly", "rbf", "precomputed"))
        validation.check_choice("decision_function_shape", self.decision_function_shape, ("ovr", "ovo"))
        validation.check_n_jobs(self.n_jobs)

    def _input_types(self) -> Any:
        return [np.float64, np.float32] if self.kernel == "precomputed" else np.float64

    def _solve_all(
        self, solver: Solver, matrix: KernelMatrix, tasks: list[Task], upper: np.ndarray
    ) -> list[tuple[Solution, Certificate]]:
        solver, n_threads = self._share_threads(solver, len(tasks))
        starts = self._warm_starts(tasks)

        def solve(position: int) -> tuple[Solution, Certificate]:
            task = tasks[position]
            problem = DualProblem.svm(task.part_of(matrix), task.signs, upper[task.rows])
            return solve_certified(solver, problem, starts[position], self.tol)

        if not self.verbose:
            return map_in_threads(solve, range(len(tasks)), n_threads)
        with tqdm(total=len(tasks), unit="problem", miniters=0) as bar:

            def show_steps(n_steps: int, violation: float) -> None:
                bar.set_postfix_str(f"{n_steps:,} steps, KKT violation {violation:.1e}", refresh=False)
                bar.update(0)

            if capabilities_of(solver).threaded:
                solver = replace(solver, on_progress=solver.on_progress or show_steps)
            return map_in_threads(lambda k: (solve(k), bar.update())[0], range(len(tasks)), n_threads)

    def _warm_starts(self, tasks: list[Task]) -> list[np.ndarray | None]:
        previous = [solution.alpha for solution in getattr(self, "solutions_", [])] if self.warm_start else []
        if [len(alpha) for alpha in previous] == [len(task.rows) for task in tasks]:
            return list(previous)
        return [None] * len(tasks)

    def _keep_model(self, X: np.ndarray, codes: np.ndarray, tasks: list[Task]) -> None:
        n_classes, alphas = len(self.classes_), [solution.alpha for solution in self.solutions_]
        self._scheme = self.multiclass
        support, self.dual_coef_, self._blocks = multiclass.pack_coefficients(
            codes, n_classes, self.multiclass, tasks, alphas
        )
        self.support_ = support.astype(np.int32)
        self.n_support_ = np.bincount(codes[support], minlength=n_classes).astype(np.int32)
        self.intercept_ = np.array([solution.bias for solution in self.solutions_])
        if self.kernel_ is None:
            self.support_vectors_, self.expansion_ = np.empty((0, 0)), None
        else:
            self.support_vectors_ = X[support]
            self.expansion_ = Expansion(
                self.kernel_, self.support_vectors_, self.dual_coef_, self.intercept_, self._blocks
            )

    @property
    def coef_(self) -> np.ndarray:
        """The normal w of each problem's hyperplane, for the linear kernel."""
        check_is_fitted(self)
        if self.expansion_ is None or self.expansion_.normals is None:
            raise AttributeError("coef_ exists only for the linear kernel.")
        return self.expansion_.normals

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return a float64 score for each class, or with two classes one score that favours the second."""
        X = self._checked_points(X)
        if self.decision_function_shape == "ovo" and len(self.classes_) > 2:
            return self._problem_values(X)
        return self._exact_scores(X)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the class with the best `decision_function`."""
        X = self._checked_points(X)
        if self.expansion_ is None or self.expansion_.normals is not None:
            return self.classes_[multiclass.best_class(self._exact_scores(X))]
        # float32 is twice as fast. The few rows that its rounding could turn are done again in float64.
        codes, doubtful = np.empty(len(X), np.intp), np.empty(len(X), bool)

        def decide(rows: slice, values: np.ndarray, error: float) -> None:
            codes[rows], doubtful[rows] = multiclass.decide(values, error, len(self.classes_), self._scheme)

        self.expansion_.evaluate(X, decide, np.float32, thread_count(self.n_jobs))
        if doubtful.any():
            codes[doubtful] = multiclass.best_class(self._exact_scores(X[doubtful]))
        return self.classes_[codes]

    def _checked_points(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "dual_coef_")
        return as_points(validate_data(self, X, dtype=np.float64, order="C", reset=False))

    def _problem_values(self, X: np.ndarray) -> np.ndarray:
        if self.expansion_ is not None:
            return self.expansion_(X, thread_count(self.n_jobs))
        coef = spread_blocks(self.dual_coef_, self._blocks, len(self.intercept_))
        return X[:, self.support_] @ coef.T + self.intercept_

    def _exact_scores(self, X: np.ndarray) -> np.ndarray:
        n_classes = len(self.classes_)
        if self.expansion_ is None:
            return multiclass.class_scores(self._problem_values(X), n_classes, self._scheme)
        scores = np.empty(len(X) if n_classes == 2 else (len(X), n_classes))

        def keep(rows: slice, values: np.ndarray, error: float) -> None:
            scores[rows] = multiclass.class_scores(values.T, n_classes, self._scheme)

        self.expansion_.evaluate(X, keep, np.float64, thread_count(self.n_jobs))
        return scores

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags
