"""Many dual problems on one kernel matrix, and their answers, as tables that compiled code can walk.

Classes, folds, a series of C and leave-one-out are all such lists. `solve_many` solves them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from svmlab.kernels import KernelMatrix
from svmlab.solvers.problem import LEAST_MARGIN, DualProblem, check_nu, weight_unit

#: The columns of `Problems.runs`.
FIRST, LENGTH, CELL = range(3)

_NO_FOLDS, _ONE_FACTOR = np.empty((0, 0), np.intp), np.ones(1)


class Problems(NamedTuple):
    """Problems whose variables are runs of one table. Make them with `of`, `of_classes` or `of_rows`.

    Each is solved in each *box*, a row of `upper`, and there for each of the `factors` on its bounds.

    Attributes
    ----------
    points, y, p : ndarray of shape (variables,)
        Each variable's row of the kernel matrix, its sign and its linear term.
    upper : ndarray of shape (boxes, variables)
        The bounds. Zero leaves a variable out, which makes a box a fold's training set.
    runs : ndarray of shape (problems, 2, 3)
        A problem's two runs of variables: the first, how many, and where the answers' tables keep them.
    sums : ndarray of shape (problems, groups)
        The δ of each of a problem's `DualProblem.groups`.
    n_cells : int
        The length of the answers' tables.
    pairwise : bool
        Whether the problems take some of the rows, as pairs of classes do. If not, each has all, in order.
    scale, unit, least_margin : float
        As in `DualProblem`.
    factors : ndarray
        They rise from 1, and each fit starts from the last.
    folds : ndarray of shape (boxes, variables), or empty
        After each fit, the variables of each fold from 0 on are left out in turn, for their held-out values.
    rough_folds, signs_only : bool
        Whether held-out values are needed only roughly, or only for their signs.
    """

    points: np.ndarray
    y: np.ndarray
    p: np.ndarray
    upper: np.ndarray
    runs: np.ndarray
    sums: np.ndarray
    n_cells: int
    pairwise: bool
    scale: float = 1.0
    unit: float = 1.0
    least_margin: float = 0.0
    factors: np.ndarray = _ONE_FACTOR
    folds: np.ndarray = _NO_FOLDS
    rough_folds: bool = False
    signs_only: bool = False

    @staticmethod
    def of(problem: DualProblem) -> "Problems":
        """Return the list of this one problem."""
        n, variables = problem.n, (np.arange(problem.n), problem.y, problem.p, problem.upper[None])
        runs, sums = np.array([[[0, n, 0], [n, 0, n]]], np.intp), np.array([problem.sums])
        return Problems(*variables, runs, sums, n, False, problem.scale, problem.unit, problem.least_margin)

    @staticmethod
    def of_classes(codes: np.ndarray, upper: np.ndarray, pairwise: bool, nu: float = 0.0) -> "Problems":
        """Return the SVMs, or with a `nu` the ν-SVMs, of classes coded from 0, with a bound for each row.

        The answers are tables with a column for each row. Each class against the rest has a row, but two
        classes have only the second's. If `pairwise`, the layout is LIBSVM's: the columns are sorted by
        class, and a pair (a, b), in which a is positive, has row b − 1 of a's columns and row a of b's.
        """
        n, sizes = len(codes), np.bincount(codes)
        if np.shape(upper) != (n,) or not upper.min() >= 0:
            raise ValueError(f"upper must have a bound of zero or more for each of {n} rows.")
        if pairwise and not sizes.all():
            raise ValueError("codes must give each class a row.")
        if pairwise:
            order, starts = codes.argsort(kind="stable"), sizes.cumsum() - sizes
            points, y = np.concatenate((order, order)), np.array([1.0, -1.0]).repeat(n)
            pairs = class_pairs(len(sizes))
            runs = np.empty((len(pairs), 2, 3), np.intp)
            runs[..., FIRST], runs[..., LENGTH] = starts[pairs] + [0, n], sizes[pairs]
            runs[..., CELL] = (pairs[:, ::-1] - [1, 0]) * n + starts[pairs]
            n_cells = (len(sizes) - 1) * n
        else:
            positives = np.arange(1 if len(sizes) == 2 else 0, len(sizes))
            y = np.where(codes == positives[:, None], 1.0, -1.0).ravel()
            points, n_cells = np.concatenate([np.arange(n)] * len(positives)), len(y)
            runs = np.array([[[first, n, first], [0, 0, 0]] for first in range(0, n_cells, n)], np.intp)
        variables = (
            points,
            y,
            np.full(len(y), 0.0 if nu else -1.0),
            np.asarray(upper, np.float64).take(points)[None],
        )
        if not nu:
            return Problems(*variables, runs, np.zeros((len(runs), 1)), n_cells, pairwise)
        weights = np.bincount(codes, upper)
        one, other = (
            weights[pairs].T if pairwise else (weights[positives], weights.sum() - weights[positives])
        )
        check_nu(nu, one, other)
        sums, unit = np.outer(nu * (one + other) / 2, [1, -1]), weight_unit(upper)
        return Problems(*variables, runs, sums, n_cells, pairwise, 1.0, unit, LEAST_MARGIN * unit)

    @staticmethod
    def of_rows(tasks: Sequence[tuple[np.ndarray, np.ndarray]], upper: np.ndarray) -> "Problems":
        """Return an SVM for each pair of rows and their signs, with a bound for each row of the matrix.

        The answers' tables hold one problem's variables after another's.
        """
        sizes, upper = np.array([len(rows) for rows, _ in tasks], np.intp), np.asarray(upper, np.float64)
        message = f"Each of one or more tasks must be some of {len(upper)} rows, and +1 or −1 for each."
        if not (len(tasks) and sizes.all()) or any(len(rows) != len(signs) for rows, signs in tasks):
            raise ValueError(message)
        points = np.concatenate([rows for rows, _ in tasks], dtype=np.intp)
        y = np.concatenate([signs for _, signs in tasks], dtype=np.float64)
        if points.min() < 0 or points.max() >= len(upper) or (abs(y) != 1).any():
            raise ValueError(message)
        if not upper.min() >= 0:
            raise ValueError("upper must have a bound of zero or more for each row.")
        runs = np.zeros((len(tasks), 2, 3), np.intp)
        runs[:, 0, LENGTH] = sizes
        runs[:, 0, FIRST] = runs[:, 0, CELL] = sizes.cumsum() - sizes
        variables = points, y, np.full(len(y), -1.0), upper[points][None]
        has_all_rows = all(np.array_equal(rows, np.arange(len(upper))) for rows, _ in tasks)
        return Problems(*variables, runs, np.zeros((len(tasks), 1)), len(y), not has_all_rows)

    def along(self, Cs: np.ndarray) -> "Problems":
        """Return these problems for each of some rising, finite values of C, of which they have the first."""
        if Cs.ndim != 1 or not (len(Cs) and Cs[0] > 0 and Cs[-1] < np.inf and (Cs[:-1] <= Cs[1:]).all()):
            raise ValueError(f"Cs must be a list of positive, finite numbers in rising order, not {Cs}.")
        if self.sums.any():
            raise ValueError(
                "Only a problem with delta = 0 and no total, like the SVM's, can be solved along C."
            )
        return self._replace(factors=Cs / Cs[0])

    def within(self, uppers: np.ndarray) -> "Problems":
        """Return these problems in other boxes, given as a bound for each row of the kernel matrix."""
        return self._replace(upper=uppers.take(self.points, axis=1))

    def holding_out(self, fold_of: np.ndarray, n_parts: int = 1, rough: bool = False) -> "Problems":
        """Return these problems with a fold, or −1, for each row of the kernel matrix.

        The folds are dealt to `n_parts` copies of the box, which threads can then share.
        """
        folds = fold_of.astype(np.intp)[self.points]
        parts = np.where(folds % n_parts == np.arange(n_parts)[:, None], folds, -1)
        return self._replace(upper=self.upper.repeat(n_parts, axis=0), folds=parts, rough_folds=rough)

    @property
    def sizes(self) -> np.ndarray:
        """The number of variables in each problem."""
        return self.runs[:, 0, LENGTH] + self.runs[:, 1, LENGTH]

    def places(self, k: int, column: int = FIRST) -> np.ndarray:
        """Return problem k's variables, or with `CELL` their places in the answers' tables."""
        first, second = (np.arange(run[column], run[column] + run[LENGTH]) for run in self.runs[k].tolist())
        return np.concatenate((first, second)) if len(second) else first

    def dual(self, matrix: KernelMatrix, k: int, box: int = 0, factor: float = 1.0) -> DualProblem:
        """Return problem k by itself."""
        own, sums = self.places(k), self.sums[k]
        part = matrix.subset(self.points[own]) if self.pairwise else matrix
        total = sums[0] - sums[1] if len(sums) == 2 else None
        terms = self.y[own], self.p[own], factor * self.upper[box, own], sums.sum(), self.scale, total
        return DualProblem(part, *terms, unit=self.unit, least_margin=self.least_margin)


def class_pairs(n_classes: int) -> np.ndarray:
    """Return the pairs (0, 1), (0, 2), ... as rows."""
    codes = np.arange(n_classes)
    return np.array((codes[:, None] < codes).nonzero()).T


#: What is noted of each fit. A bias of NaN asks the certificate for the best one.
NOTES = np.dtype(
    [
        ("bias", np.float64),
        ("rho", np.float64),
        ("n_iter", np.int64),
        ("stopped_short", np.int64),  # by the solver's own account, in the fit or in one of its folds
        ("noisy", np.int64),  # whether rounding may have spoilt the gradient
        ("in_float32", np.int64),
        ("is_done", np.int64),
        ("has_folds_done", np.int64),
    ]
)


class Fits(NamedTuple):
    """The answers to some `Problems`, with first axes for the boxes and the factors.

    Attributes
    ----------
    beta, gradient, held_out : ndarray of shape (boxes, factors, cells)
        The values yα, Qα + p and, if there are folds, the decision values without each variable's fold.
    notes : ndarray of shape (boxes, factors, problems)
        Records with a `Solution`'s ``bias``, ``rho`` and ``n_iter``, and whether the fit ``stopped_short``.
    """

    beta: np.ndarray
    gradient: np.ndarray
    held_out: np.ndarray
    notes: np.ndarray


def unsolved(problems: Problems, start: np.ndarray | None = None) -> Fits:
    """Return room for the answers, with the first factor's β at `start` or at zero."""
    shape = len(problems.upper), len(problems.factors)
    beta, gradient = np.zeros((*shape, problems.n_cells)), np.empty((*shape, problems.n_cells))
    if start is not None:
        if np.size(start) != problems.n_cells or not np.isfinite(start).all():
            raise ValueError(f"start must be {problems.n_cells} finite numbers.")
        beta[:, 0] = np.ravel(start)
    held_out = np.zeros((*shape, problems.n_cells if len(problems.folds) else 0))
    return Fits(beta, gradient, held_out, np.zeros((*shape, len(problems.runs)), NOTES))
