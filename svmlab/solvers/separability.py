"""Whether a hyperplane separates two classes, and the widest one that does.

Two classes are separable when the linear program ``y_i (w . x_i + b) >= 1`` is feasible. By Farkas'
lemma it is infeasible exactly when a convex combination of the rows ``y_i (x_i, 1)`` is zero, and
non-negative least squares finds the combination nearest to zero (Lawson and Hanson's least-distance
programming). Its weights, rescaled, are the multipliers of the hard-margin SVM, so one computation
settles the check and the fit. SMO would need millions of steps for the thin margins that real data has.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import nnls
from sklearn.preprocessing import StandardScaler

from svmlab.kernels import Kernel, KernelMatrix
from svmlab.solvers.certificate import Certificate
from svmlab.solvers.problem import DualProblem, Solution
from svmlab.solvers.smo import SMO
from svmlab.solvers.solve import solve_certified

# Relative to the spread of the rows. A thinner margin cannot be told from rounding.
_THINNEST_MARGIN = 1e-8
# The bias enters as a constant feature; a large one leaves it practically unpenalised.
_BIAS_FEATURE = 1e3
_MARGIN_TOLERANCE = 1e-6
_SMALLEST_BATCH = 256
_POLISHING_STEPS = 100_000


def linearly_separable(X: ArrayLike, y: ArrayLike) -> bool:
    """Return whether some hyperplane has the two classes strictly on opposite sides.

    Parameters
    ----------
    X : array-like of shape (n, d)
        The rows. The answer does not depend on the units of the columns.
    y : array-like of shape (n,)
        Labels, -1 or +1.
    """
    return _multipliers(StandardScaler().fit_transform(X), y) is not None


def solve_hard_margin(X: ArrayLike, y: ArrayLike, tol: float = 1e-3) -> tuple[Solution, Certificate] | None:
    """Solve the dual of the linear hard-margin SVM, if it has a solution.

    Parameters
    ----------
    X : array-like of shape (n, d)
        The rows.
    y : array-like of shape (n,)
        Labels, -1 or +1.
    tol : float
        The KKT tolerance of the certificate.

    Returns
    -------
    (Solution, Certificate) or None
        None if the classes are inseparable, or their margin is under 1e-8 of the spread of the rows.
    """
    alpha = _multipliers(X, y)
    if alpha is None:
        return None
    problem = DualProblem.svm(KernelMatrix(Kernel("linear"), X), y, np.inf)
    return solve_certified(SMO(tol=tol, max_iter=_POLISHING_STEPS), problem, alpha, tol)


def _multipliers(X: ArrayLike, y: ArrayLike) -> NDArray[np.float64] | None:
    X, signs = np.asarray(X, dtype=float), np.asarray(y, dtype=float)
    if set(np.unique(signs)) != {-1.0, 1.0}:
        raise ValueError("y must hold the labels -1 and +1, and no others.")
    centered = X - X.mean(axis=0)
    spread = np.linalg.norm(centered) / np.sqrt(len(X))
    if spread == 0:
        return None
    signed = signs[:, None] * centered / spread
    support = _find_support(np.column_stack([signed, _BIAS_FEATURE * signs]))
    if support is None:
        return None
    alpha = np.zeros(len(X))
    alpha[support] = _multipliers_on_margin(signed[support], signs[support]) / spread**2
    return alpha


def _find_support(constraints: NDArray[np.float64]) -> NDArray[np.intp] | None:
    """Return the rows that bind the shortest w with ``constraints @ w >= 1``, or None if there is no w.

    The search starts from a subsample and adds the worst violators, so an inseparable subsample ends it.
    """
    n, d = constraints.shape
    batch = max(2 * d, _SMALLEST_BATCH)
    rows = np.unique(np.linspace(0, n - 1, batch).astype(np.intp))
    target = np.append(np.zeros(d), 1.0)
    last_residual = np.inf
    while True:
        system = np.vstack([constraints[rows].T, np.ones(len(rows))])
        weights, residual = nnls(system, target, maxiter=100 * len(rows))
        if residual < _THINNEST_MARGIN:
            return None
        support = rows[weights > 0]
        margins = constraints @ np.linalg.lstsq(constraints[support], np.ones(len(support)))[0]
        # Each round lowers the residual, until rounding stops it.
        if margins.min() >= 1 - _MARGIN_TOLERANCE or residual >= last_residual:
            return support if margins.min() > 0 else None
        rows, last_residual = np.union1d(support, np.argsort(margins)[:batch]), residual


def _multipliers_on_margin(signed: NDArray[np.float64], y: NDArray[np.float64]) -> NDArray[np.float64]:
    """Solve the KKT equations of rows that all lie on the margin, now with a free bias."""
    system = np.block([[signed @ signed.T, y[:, None]], [y, 0.0]])
    return np.maximum(np.linalg.lstsq(system, np.append(np.ones(len(y)), 0.0))[0][:-1], 0.0)
