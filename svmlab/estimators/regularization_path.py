"""Many SVMs on one kernel matrix: every class problem and every C, each fit starting from the last."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from svmlab._native.simd import compiled_leaf
from svmlab.estimators import multiclass as schemes
from svmlab.kernels import KernelMatrix
from svmlab.solvers import SMO, DualProblem, Solver, capabilities_of, solve_certified


class RegularizationPath(NamedTuple):
    """The fits along C, at the rows that were scored.

    Attributes
    ----------
    values : ndarray of shape (n_Cs, n_rows, n_problems)
        Each problem's decision value.
    scores : ndarray of shape (n_Cs, n_rows) or (n_Cs, n_rows, n_classes)
        The same as ``decision_function`` gives them.
    converged : ndarray of shape (n_Cs,)
        Whether all problems met the tolerance.
    """

    values: np.ndarray
    scores: np.ndarray
    converged: np.ndarray

    @property
    def predictions(self) -> np.ndarray:
        """The predicted class codes, of shape (n_Cs, n_rows)."""
        return np.array([schemes.best_class(scores) for scores in self.scores])


class SharedKernelFits:
    """The class problems of labels coded 0 to K − 1 on one kernel matrix, for any number of folds."""

    def __init__(
        self, matrix: KernelMatrix, codes: np.ndarray, multiclass: str = "ovo", solver: Solver | None = None
    ) -> None:
        if codes.shape != (matrix.n,) or codes.min() < 0:
            raise ValueError(f"codes must be a class number from 0 for each of the {matrix.n} rows.")
        self.matrix, self.multiclass, self.solver = matrix, multiclass, solver or SMO()
        self.n_classes = int(codes.max()) + 1
        self.tasks = schemes.split(codes, self.n_classes, multiclass)
        self.parts = [task.part_of(matrix) for task in self.tasks]

    def path(
        self, weights: np.ndarray, Cs: Sequence[float], scored: np.ndarray | None = None
    ) -> RegularizationPath:
        """Fit the rows that have weight at each C, and score the rows `scored`, by default all."""
        if np.shape(weights) != (self.matrix.n,):
            raise ValueError(f"weights must have shape ({self.matrix.n},), not {np.shape(weights)}.")
        if np.ndim(Cs) != 1 or not len(Cs) or not np.min(Cs) > 0:
            raise ValueError(f"Cs must be a list of positive numbers, not {Cs!r}.")
        scored = np.arange(self.matrix.n) if scored is None else scored
        columns = np.ascontiguousarray(self.matrix.rows(scored).T)
        order = np.argsort(Cs)
        rising = np.array(Cs, dtype=np.float64)[order]
        values, converged = np.empty((len(Cs), len(self.tasks), columns.shape[1])), np.ones(len(Cs), bool)
        for output, ((rows, signs), part) in enumerate(zip(self.tasks, self.parts, strict=True)):
            beta, bias, solved = self._along(part, signs, weights[rows], rising)
            if (beta.shape, bias.shape) != ((len(Cs), len(rows)), (len(Cs),)):
                raise ValueError("solve_along must give a row of beta and a bias for each C.")
            _evaluate(columns, rows, beta, bias, values, order, output)
            converged[order] &= solved
        values = values.transpose(0, 2, 1)
        scores = np.array([schemes.class_scores(table, self.n_classes, self.multiclass) for table in values])
        return RegularizationPath(values, scores, converged)

    def _along(
        self, matrix: KernelMatrix, signs: np.ndarray, weights: np.ndarray, Cs: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return yα, the bias and whether the tolerance was met, for each of the rising `Cs`."""
        if capabilities_of(self.solver).solves_paths and Cs[-1] < np.inf:
            solver: Any = self.solver
            fits = solver.solve_along(DualProblem.svm(matrix, signs, weights * Cs[0]), Cs)
            return fits.beta, fits.bias, fits.converged
        start, results = None, []
        for C in Cs:
            problem = DualProblem.svm(matrix, signs, np.where(weights > 0, C, 0) * weights)
            solution, certificate = solve_certified(self.solver, problem, start)
            start = solution.alpha
            results.append((signs * solution.alpha, solution.bias, certificate.converged))
        beta, bias, converged = map(np.array, zip(*results, strict=True))
        return beta, bias, converged


def fit_path(
    matrix: KernelMatrix,
    codes: np.ndarray,
    weights: np.ndarray,
    Cs: Sequence[float],
    multiclass: str = "ovo",
    solver: Solver | None = None,
    scored: np.ndarray | None = None,
) -> RegularizationPath:
    """Fit an SVM for each C. Rows with zero weight are held out; the rows `scored`, or all, are scored."""
    return SharedKernelFits(matrix, codes, multiclass, solver).path(weights, Cs, scored)


@compiled_leaf
def _evaluate(
    columns: np.ndarray,
    rows: np.ndarray,
    beta: np.ndarray,
    bias: np.ndarray,
    values: np.ndarray,
    order: np.ndarray,
    output: int,
) -> None:
    """Write ``beta @ columns[rows] + bias`` into ``values[order, output]``, skipping the zeros of beta."""
    for fit in range(len(beta)):
        out = values[order[fit], output]
        for point in range(len(out)):
            out[point] = bias[fit]
        for k in range(len(rows)):
            if beta[fit, k]:
                row, weight = columns[rows[k]], beta[fit, k]
                for point in range(len(out)):
                    out[point] += weight * row[point]
