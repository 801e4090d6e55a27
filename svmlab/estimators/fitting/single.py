"""Estimators that solve one dual problem on all rows: the regressors and the one-class SVM."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import assert_all_finite

from svmlab.estimators.fitting import solving, validation
from svmlab.estimators.fitting.fitted import ModelEstimator, from_model, table_from_model
from svmlab.estimators.fitting.weights import check_sample_weight
from svmlab.kernels import KernelMatrix
from svmlab.solvers import DualProblem, Problems


class SingleProblemEstimator(ModelEstimator):
    """An estimator whose model is one function, f(x) = Σ cᵢ k(xᵢ, x) + b. A subclass has a `_problem`."""

    tol: float
    support_vectors_ = table_from_model(lambda model: model.vectors)
    dual_coef_ = table_from_model(lambda model: model.coef)
    intercept_ = from_model(lambda model: model.intercept)
    n_support_ = from_model(lambda model: np.array([model.coef.shape[1]], np.int32))
    coef_ = table_from_model(lambda model: model.normals())
    fit_status_ = property(solving.fit_status)

    _takes_sparse = True
    _float32_kernels = ("linear", "precomputed")
    _has_linear_solver = False
    _make_solver = solving.make_solver

    def _fit(self, X: Any, y: Any, sample_weight: ArrayLike | None) -> Self:
        self._check_shared_parameters()
        solver = self._make_solver()
        points, targets = self._checked_training_data(X, y)
        counts = check_sample_weight(sample_weight, points.shape[0])
        # The one-class SVM parts the rows from the origin, so that must stay where it is.
        data = self._training_set(points, counts, counts, may_shift=y is not None)

        solver, matrix = solving.solver_and_matrix(self, solver, data, len(data.rows))
        problem = self._problem(matrix, self._targets(targets, data.rows), data.weights)
        solved = solving.solve(self, solver, problem.matrix, Problems.of(problem))
        del matrix, problem
        data.release_matrix()

        solution, coef = solved.solution(0), solved.fits.beta.reshape(-1, len(data.rows)).sum(axis=0)
        support = np.flatnonzero(coef)
        self.model_, self.support_ = data.model_on(support, coef[None, support], [solution.bias])
        self.solutions_, self.certificates_ = [solution], [solved.certificate(0)]
        self.n_iter_ = int(solution.n_iter or 0)
        validation.warn_if_unconverged(self.certificates_, self.tol)
        return self

    def _check_shared_parameters(self) -> None:
        solving.check_settings(self)

    def _problem(self, matrix: KernelMatrix, targets: np.ndarray, weights: np.ndarray) -> DualProblem:
        """Return the dual problem for these rows."""
        raise NotImplementedError

    def _targets(self, y: Any, rows: np.ndarray) -> np.ndarray:
        return np.ones(len(rows))

    def _values(self, X: ArrayLike) -> np.ndarray:
        model, points = self._fitted_model(), self._checked_points(X)
        return model.values(points, self._n_threads(points))[:, 0]


class KernelRegressor(RegressorMixin, SingleProblemEstimator):
    """A support vector regressor. Each row has a multiplier for either side of the tube."""

    @validation.all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Solve the dual problem.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            Finite training data, or its square kernel matrix if ``kernel="precomputed"``.
        y : array-like of shape (n_samples,)
            Finite numbers.
        sample_weight : array-like of shape (n_samples,), optional
            How many times each row counts. A row with zero weight is left out.
        """
        return self._fit(X, y, sample_weight)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the float64 value of the fitted function at each row."""
        return self._values(X)

    def _targets(self, y: Any, rows: np.ndarray) -> np.ndarray:
        targets = np.asarray(y, np.float64)
        if y.dtype.kind not in "biuf":  # text such as "nan", and None, pass the check of y as it was given
            assert_all_finite(targets, input_name="y")
        return targets[rows]
