"""Many SVMs on one kernel matrix: every class problem and every C, each fit starting from the last."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from svmlab._native import simd
from svmlab._native.threads import map_in_threads
from svmlab.estimators import multiclass as schemes
from svmlab.estimators.fitting.held_out import Fold, batches, count_parts
from svmlab.estimators.model.kernel_model import FEWEST_CLASSES_FOR_KNOCKOUT, KernelModel
from svmlab.kernels import KernelMatrix
from svmlab.solvers import SMO, Problems, Solver, solve_many
from svmlab.solvers.problem_list import CELL, FIRST, LENGTH, Fits

# Rows are scored so many at a time, which keeps their kernel values in the processor's cache, or as many as
# have so many values.
_SCORED_TOGETHER, _MOST_VALUES = 128, 2**22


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
        self.codes, self.n_classes = codes, int(codes.max()) + 1
        schemes.check_scheme(multiclass, schemes.DECOMPOSITIONS)
        pairwise = schemes.is_pairwise(self.n_classes, multiclass)
        self.problems = Problems.of_classes(codes, np.ones(matrix.n), pairwise)

    def path(
        self, weights: np.ndarray, Cs: Sequence[float], scored: np.ndarray | None = None
    ) -> RegularizationPath:
        """Fit the rows that have weight at each C, and score the rows `scored`, by default all."""
        if np.shape(weights) != (self.matrix.n,) or not np.min(weights) >= 0:
            raise ValueError(f"weights must be {self.matrix.n} numbers of at least 0, one for each row.")
        if np.ndim(Cs) != 1 or not len(Cs) or not np.min(Cs) > 0:
            raise ValueError(f"Cs must be a list of positive numbers, not {Cs!r}.")
        scored = np.arange(self.matrix.n)[slice(None) if scored is None else scored]
        rising, values, converged, start = np.sort(np.array(Cs, dtype=np.float64)), [], [], None
        # A hard margin is no multiple of another C, so it is a series of its own.
        for series in filter(len, (rising[rising < np.inf], *rising[rising == np.inf, None])):
            problems = self.problems.within(np.where(weights > 0, series[0], 0)[None] * weights)
            problems = problems.along(series) if series[0] < np.inf else problems
            fits = solve_many(self.solver, self.matrix, problems, start, None).fits
            values.append(np.concatenate([part for _, part in self._values(fits, 0, scored)], axis=2))
            converged.append(~fits.notes["stopped_short"][0].any(axis=1))
            start = fits.beta[0, -1]
        given = np.argsort(np.argsort(Cs))
        found = np.concatenate(values, axis=1)[:, given]
        return RegularizationPath(
            found.transpose(1, 2, 0), self._class_scores(found), np.hstack(converged)[given]
        )

    def held_out_scores(
        self, folds: list[Fold], Cs: np.ndarray, signs_only: bool, n_threads: int
    ) -> Iterator[tuple[Fold, np.ndarray, np.ndarray]]:
        """Yield each fold, its held-out rows' class scores at each C, and whether each C's fits converged.

        The solver must be `SMO`, and the arguments are as for its ``solve_along``.
        """
        # A pair that stops early watches only its own held-out rows, and with many classes most are others'.
        knocks_out = signs_only and self.n_classes >= FEWEST_CLASSES_FOR_KNOCKOUT
        for batch in batches(folds, len(Cs) * self.problems.n_cells):
            weights = np.array([fold.weights for fold in batch])
            problems = self._series(weights, Cs, signs_only and not knocks_out)
            fits = self._solve(problems, n_threads)

            def score(box: int, fits: Fits = fits, batch: list[Fold] = batch) -> np.ndarray:
                if knocks_out:
                    return self._winners(fits, box, batch[box].rows)
                return np.hstack([self._class_scores(v) for _, v in self._values(fits, box, batch[box].rows)])

            scores = map_in_threads(score, range(len(batch)), n_threads if problems.pairwise else 1)
            yield from zip(batch, scores, fits.notes["stopped_short"].max(axis=2) == 0, strict=True)

    def left_out_scores(
        self, weights: np.ndarray, Cs: np.ndarray, signs_only: bool, n_threads: int, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return these rows' class scores at each C, each by the fits without it, and if those converged.

        With `signs_only`, the scores are right only in which class they favour.
        """
        fold_of, n = np.full(self.matrix.n, -1), self.matrix.n
        fold_of[rows] = np.arange(len(rows))
        n_parts = -(-count_parts(self.matrix, n_threads) // len(self.problems.runs))
        problems = self._series(weights[None], Cs, signs_only).holding_out(fold_of, n_parts)
        fits = self._solve(problems, n_threads)
        own = fits.held_out.sum(axis=0).reshape(len(Cs), -1, n).transpose(1, 0, 2)
        converged = fits.notes["stopped_short"].max(axis=(0, 2)) == 0
        if not problems.pairwise:
            return self._class_scores(own[:, :, rows]), converged
        # A row has no part in the pairs of other classes, so there the whole fits' values stand.
        column_of, outputs, parts = problems.points[:n].argsort(), schemes.pair_outputs(self.n_classes), []
        for part, values in self._values(fits, 0, rows):
            in_own_pairs = own[:, :, column_of[part]].transpose(0, 2, 1)
            values[outputs[self.codes[part]].T, :, np.arange(len(part))] = in_own_pairs
            parts.append(self._class_scores(values))
        scores = np.hstack(parts)
        votes = np.sort(np.rint(scores), axis=2)
        if signs_only and (tied := (votes[..., -1] == votes[..., -2]).any(axis=0)).any():
            # Ties go by the values' sizes.
            scores[:, tied], also = self.left_out_scores(weights, Cs, False, n_threads, rows[tied])
            converged &= also
        return scores, converged

    def _series(self, weights: np.ndarray, Cs: np.ndarray, signs_only: bool) -> Problems:
        return self.problems.within(Cs[0] * weights).along(Cs)._replace(signs_only=bool(signs_only))

    def _solve(self, problems: Problems, n_threads: int) -> Fits:
        smo: Any = self.solver
        return solve_many(replace(smo, n_jobs=n_threads), self.matrix, problems, tol=None).fits

    def _values(self, fits: Fits, box: int, scored: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield a few rows at a time, with the values of a box's fits there as (problems, Cs, rows)."""
        problems, bias = self.problems, fits.notes["bias"][box].T.copy()[:, :, None]
        if not problems.pairwise:
            # Every row is a variable of every problem, even with no weight, and its gradient is y·(Kβ) − 1.
            gradient = (
                fits.gradient[box].reshape(-1, len(bias), self.matrix.n)[:, :, scored].transpose(1, 0, 2)
            )
            yield scored, problems.y.reshape(len(bias), 1, -1)[:, :, scored] * (gradient + 1) + bias
            return
        n, width = self.matrix.n, simd.whole_vectors(1, np.float64)[1]
        together = int(np.clip(_MOST_VALUES // bias.size // width * width, width, _SCORED_TOGETHER))
        terms, room = (problems.points, problems.runs, fits.beta[box]), (np.empty(n, np.intp), np.empty(n))
        for first in range(0, len(scored), together):
            rows = scored[first : first + together]
            columns = np.zeros((n, math.prod(simd.whole_vectors(len(rows), np.float64))))
            columns[:, : len(rows)] = self.matrix.rows(rows).T
            values = np.empty((*bias.shape[:2], columns.shape[1]))
            _evaluate(columns, *terms, bias.ravel(), *room, values)
            yield rows, values[:, :, : len(rows)]

    def _winners(self, fits: Fits, box: int, scored: np.ndarray) -> np.ndarray:
        """Return as class scores a 1 for the class that each C's pairs predict, found from a few of them."""
        n, scores = self.matrix.n, np.zeros((fits.beta.shape[1], len(scored), self.n_classes), np.int8)
        layout: dict[str, Any] = {"columns": self.problems.points[:n], "n_support": np.bincount(self.codes)}
        layout |= {"classes": np.arange(self.n_classes), "scheme": self.multiclass}
        for beta, bias, own in zip(fits.beta[box], fits.notes["bias"][box], scores, strict=True):
            model = KernelModel(None, np.empty((0, 0)), beta.reshape(-1, n), bias, **layout)
            for part in np.array_split(np.arange(len(scored)), 1 + len(scored) * n // _MOST_VALUES):
                own[part, model.best_codes(self.matrix.rows(scored[part]))] = 1
        return scores

    def _class_scores(self, values: np.ndarray) -> np.ndarray:
        """Turn values as (problems, Cs, rows) into ``decision_function``'s scores for each C."""
        scores = schemes.class_scores(values.reshape(len(values), -1).T, self.n_classes, self.multiclass)
        return scores.reshape(values.shape[1:] + scores.shape[1:])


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


@simd.compiled_leaf
def _evaluate(
    columns: np.ndarray,
    points: np.ndarray,
    runs: np.ndarray,
    beta: np.ndarray,
    bias: np.ndarray,
    used: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
) -> None:
    """Write ``beta @ columns[points] + bias`` over each problem's variables, skipping zeros."""
    stride = columns.shape[1]
    for output in range(len(values)):
        for fit in range(len(beta)):
            count, place = 0, output * len(beta) + fit
            for part in range(2):
                run = runs[output, part]
                for k in range(run[LENGTH]):
                    used[count], weights[count] = stride * points[run[FIRST] + k], beta[fit, run[CELL] + k]
                    count += weights[count] != 0
            for first in range(0, stride, simd.lanes(columns)):
                total = simd.filled(columns, bias[place])
                for k in range(count):
                    total += simd.load(columns, used[k] + first) * weights[k]
                simd.store(values, place * stride + first, total)
