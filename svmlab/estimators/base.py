"""What the kernel classifiers share: fitting dual problems with some solver, and predicting from them."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data
from tqdm import tqdm

from svmlab._native.threads import map_in_threads, thread_count
from svmlab.estimators import multiclass, validation
from svmlab.estimators.fitted import ModelClassifier, from_model
from svmlab.estimators.model import KernelModel
from svmlab.estimators.multiclass import Task
from svmlab.estimators.weights import check_sample_weight, row_weights, weighted_gamma, without_weightless
from svmlab.kernels import Kernel, KernelMatrix
from svmlab.solvers import Certificate, DualProblem, Solution, Solver, capabilities_of, solve_certified


class KernelClassifier(ModelClassifier):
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

    support_vectors_ = from_model(lambda model: model.vectors)
    dual_coef_ = from_model(lambda model: model.coef)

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
            How many times each row counts: in its C, in ``gamma="scale"`` and in
            ``class_weight="balanced"``. A row with zero weight is left out.
        """
        self._check_shared_parameters()
        solver = self._make_solver()
        points, labels = validate_data(self, X, y, dtype=self._input_types(), order="C")
        classes, codes = validation.encode_labels(labels)
        counts = check_sample_weight(sample_weight, len(codes))
        weights = row_weights(classes, codes, self.class_weight, counts)
        rows, weights, counts, codes = without_weightless(weights, counts, codes)
        tasks = multiclass.split(codes, len(classes), self.multiclass)
        if self.kernel == "precomputed":
            kernel, matrix = None, KernelMatrix.precomputed(points)
            matrix = matrix if len(rows) == matrix.n else matrix.subset(rows)
        else:
            points = points if len(rows) == len(points) else points[rows]
            gamma = weighted_gamma(self.kernel, self.gamma, points, counts)
            kernel = Kernel.for_data(self.kernel, gamma, points, self.degree, self.coef0)
            matrix = KernelMatrix(kernel, points)

        results = self._solve_all(solver, matrix, tasks, self.C * weights)
        del matrix  # its copy of the points, before the model makes one

        self.solutions_: list[Solution] = [solution for solution, _ in results]
        self.certificates_: list[Certificate] = [certificate for _, certificate in results]
        self.n_iter_ = np.array([solution.n_iter or 0 for solution in self.solutions_])
        self._keep_model(kernel, points, rows, classes, codes, tasks)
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
                threaded: Any = solver
                solver = replace(threaded, on_progress=threaded.on_progress or show_steps)
            return map_in_threads(lambda k: (solve(k), bar.update())[0], range(len(tasks)), n_threads)

    def _warm_starts(self, tasks: list[Task]) -> list[np.ndarray | None]:
        previous = [solution.alpha for solution in getattr(self, "solutions_", [])] if self.warm_start else []
        if [len(alpha) for alpha in previous] == [len(task.rows) for task in tasks]:
            return list(previous)
        return [None] * len(tasks)

    def _keep_model(
        self,
        kernel: Kernel | None,
        X: np.ndarray,
        rows: np.ndarray,
        classes: np.ndarray,
        codes: np.ndarray,
        tasks: list[Task],
        feature_scale: np.ndarray | None = None,
    ) -> None:
        """Keep the model of ``solutions_``. X and `codes` are those of the user's `rows`."""
        alphas = [solution.alpha for solution in self.solutions_]
        support, coef, n_support = multiclass.pack_coefficients(
            codes, len(classes), self.multiclass, tasks, alphas
        )
        self.support_, self.n_support_ = rows[support].astype(np.int32), n_support
        self.model_ = KernelModel(
            kernel,
            np.empty((0, 0)) if kernel is None else X[support],
            coef,
            np.array([solution.bias for solution in self.solutions_]),
            classes=classes,
            scheme=self.multiclass,
            n_support=n_support if multiclass.is_pairwise(len(classes), self.multiclass) else None,
            feature_scale=feature_scale,
            columns=self.support_ if kernel is None else None,
        )

    def _scores(self, model: KernelModel, X: ArrayLike) -> np.ndarray:
        raw = self.decision_function_shape == "ovo" and model.n_classes > 2
        return (model.values if raw else model.class_scores)(
            self._checked_points(X), thread_count(self.n_jobs)
        )

    def _codes(self, model: KernelModel, X: ArrayLike) -> np.ndarray:
        return model.best_codes(self._checked_points(X), thread_count(self.n_jobs))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags
