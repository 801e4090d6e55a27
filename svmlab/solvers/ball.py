"""Balls that enclose a set of rows in a kernel's feature space.

A centre is a combination c = Σ βᵢφ(xᵢ) with β ≥ 0 and Σβ = 1, so its distance from any point needs only
the kernel: d²(x) = k(x, x) − 2 Σ βᵢk(xᵢ, x) + βᵀKβ. The three centres differ only in β:

``mean``
    Uniform: the WR-SVM paper's Eq. 18.
``weighted``
    Proportional to each row's squared distance from the mean: its Eqs. 19 and 20.
``exact``
    The smallest ball, its Eq. 13, whose dual is to maximise Σ βᵢKᵢᵢ − βᵀKβ. The optimum is R².
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from svmlab.kernels import KernelMatrix
from svmlab.solvers.certificate import Certificate, certify_gradient
from svmlab.solvers.problem import DualProblem, Solver
from svmlab.solvers.smo import SMO
from svmlab.solvers.solve import solve_certified

CENTERS = ("mean", "weighted", "exact")

# A squared distance is a difference of kernel values, so its error is in proportion to them.
_ROUNDING = 1e-13


@dataclass(frozen=True, eq=False)
class Ball:
    """A ball around some training rows.

    Attributes
    ----------
    weights : ndarray of shape (n,)
        The centre's β. With the linear kernel the centre is ``weights @ X``.
    center_norm : float
        βᵀKβ.
    row_distances : ndarray of shape (n,)
        Each training row's squared distance from the centre.
    squared_radius : float
        The largest of those, but for a `soft_ball`.
    slack : float
        The rounding error that `holds` allows in a squared distance.
    certificate : Certificate or None
        The evidence of optimality, if a solver found the centre.
    """

    weights: np.ndarray
    center_norm: float
    row_distances: np.ndarray
    squared_radius: float
    slack: float
    certificate: Certificate | None = None

    @property
    def radius(self) -> float:
        """The radius, in the feature space."""
        return float(np.sqrt(self.squared_radius))

    def squared_distances(self, diagonal: np.ndarray, products: np.ndarray) -> np.ndarray:
        """Return d²(x) for new points, from their k(x, x) and their Σ βᵢk(xᵢ, x)."""
        return np.maximum(diagonal - 2 * products + self.center_norm, 0.0)

    def holds(self, squared_distances: np.ndarray) -> np.ndarray:
        """Say which of these squared distances lie in the ball, its surface included."""
        return squared_distances <= self.squared_radius + self.slack


def enclosing_ball(
    matrix: KernelMatrix,
    center: str = "weighted",
    *,
    tol: float = 1e-6,
    solver: Solver | None = None,
    start: np.ndarray | None = None,
    sample_weight: ArrayLike | None = None,
) -> Ball:
    """Return the ball around this centre that just holds every row.

    Parameters
    ----------
    matrix : KernelMatrix
        The kernel matrix of the rows.
    center : {"mean", "weighted", "exact"}
    tol : float
        For the exact centre: the KKT tolerance, relative to the rows' spread, so that units do not matter.
    solver : Solver, optional
        For the exact centre. The default is `SMO`.
    start : ndarray of shape (n,), optional
        For the exact centre: the β to start from.
    sample_weight : array-like of shape (n,), optional
        How many times each row counts in a mean; positive. The smallest ball does not depend on it.
    """
    if center not in CENTERS:
        raise ValueError(f"center must be one of {', '.join(map(repr, CENTERS))}, not {center!r}.")
    counts = _counts(matrix, sample_weight)
    if center == "exact":
        return _solved_ball(matrix, None, tol, solver, start)
    ball = _ball_around(matrix, counts / counts.sum())
    return ball if center == "mean" else reweighted_ball(matrix, ball, counts)


def reweighted_ball(matrix: KernelMatrix, ball: Ball, sample_weight: ArrayLike | None = None) -> Ball:
    """Weight each row by its squared distance from this ball's centre, and centre anew (Eqs. 19 and 20)."""
    weights = _counts(matrix, sample_weight)
    if ball.row_distances.max() > ball.slack:
        weights = weights * ball.row_distances
    return _ball_around(matrix, weights / weights.sum())


def soft_ball(
    matrix: KernelMatrix,
    nu: float,
    *,
    tol: float = 1e-6,
    solver: Solver | None = None,
    sample_weight: ArrayLike | None = None,
) -> Ball:
    """Return the ball of support vector data description, which leaves out at most a share `nu` of the rows.

    It is the exact ball with the further bound βᵢ ≤ 1/(νn), or with weights wᵢ/(νΣw). The keywords are as
    for `enclosing_ball`.
    """
    counts = _counts(matrix, sample_weight)
    return _solved_ball(matrix, counts / (nu * counts.sum()), tol, solver, None)


def ball_problem(matrix: KernelMatrix, upper: ArrayLike = 1.0) -> DualProblem:
    """Return the ball's dual: minimise βᵀKβ − Σ βᵢKᵢᵢ subject to Σβ = 1 and 0 ≤ β ≤ `upper`."""
    return DualProblem(matrix, 1.0, -matrix.diagonal, upper, delta=1.0, scale=2.0)


def _solved_ball(
    matrix: KernelMatrix,
    upper: np.ndarray | None,
    tol: float,
    solver: Solver | None,
    start: np.ndarray | None,
) -> Ball:
    # The farthest row from any one row is between one and two radii away.
    spread = float((matrix.diagonal - 2 * matrix.rows([0])[0]).max() + matrix.diagonal[0])
    tol = max(tol * spread / 4, _slack(matrix), np.finfo(float).tiny)
    problem = ball_problem(matrix, 1.0 if upper is None else upper)
    solution, _ = solve_certified(solver or SMO(tol=tol), problem, start, tol)
    weights = solution.alpha if problem.is_feasible(solution.alpha) else problem.project(solution.alpha)
    ball = _ball_around(matrix, weights)
    if upper is not None:
        # Rows on the surface differ by up to tol. Taking the farthest keeps them all inside.
        within = ball.row_distances[weights < upper]
        ball = replace(ball, squared_radius=float(within.max() if len(within) else ball.row_distances.min()))
    # The gradient is βᵀKβ − d², and the radius takes the place of the bias.
    gradient, bias = ball.center_norm - ball.row_distances, ball.squared_radius - ball.center_norm
    return replace(ball, certificate=certify_gradient(problem, weights, gradient, bias, tol).certificate)


def _counts(matrix: KernelMatrix, sample_weight: ArrayLike | None) -> np.ndarray:
    counts = np.ones(matrix.n) if sample_weight is None else np.asarray(sample_weight, np.float64)
    if counts.shape != (matrix.n,) or not (np.isfinite(counts) & (counts > 0)).all():
        raise ValueError(f"sample_weight must be a positive number for each of the {matrix.n} rows.")
    return counts


def _ball_around(matrix: KernelMatrix, weights: np.ndarray) -> Ball:
    products = matrix.dot(weights)
    center_norm = float(weights @ products)
    distances = np.maximum(matrix.diagonal - 2 * products + center_norm, 0.0)
    return Ball(weights, center_norm, distances, float(distances.max()), _slack(matrix))


def _slack(matrix: KernelMatrix) -> float:
    return _ROUNDING * float(np.abs(matrix.diagonal).max())
