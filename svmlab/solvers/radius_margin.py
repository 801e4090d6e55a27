"""The radius-margin bound of the L2-SVM, its gradient, and descent on it (Chapelle et al., 2002).

The SVM with squared slacks is a hard-margin SVM on K̃ = K + I/C. It makes at most 4R²‖w‖² leave-one-out
errors, where R is the radius of the smallest ball around the rows under K̃. Both factors are optimal values,
so their gradients need no derivative of the multipliers α and β:

    ∂‖w‖² = −(αy)ᵀ ∂K̃ (αy),    ∂R² = Σ βᵢ ∂K̃ᵢᵢ − βᵀ ∂K̃ β.

A row with weight w stands for w copies, which share its multipliers equally. Its ridge is then 1/(wC) in the
quadratic terms, and stays 1/C in Σ βᵢK̃ᵢᵢ. If all of a problem's weights are below 1, its heaviest row counts
as one copy there, or R² could be negative.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array

from svmlab.kernels import Kernel, KernelMatrix
from svmlab.kernels.family import SEARCH_CACHE_SIZE
from svmlab.solvers import SMO, Problems, solve_many
from svmlab.solvers.solve import Solved

# How far descent may take C and γ from their start, and an unscaled weight from 1.
_LARGEST_FACTOR = 1e4

# The gradient takes so many kernel values at a time, or so many for each MB of a small cache.
_MOST_VALUES, _VALUES_PER_MB = 2**20, 2**14


class Settings(NamedTuple):
    """C, γ, and the weight μₖ of each feature, which is scaled by √μₖ."""

    C: float
    gamma: float
    weights: np.ndarray


class Evaluation(NamedTuple):
    """The bound at one setting, and the two-class problems' SVMs and balls.

    The gradient is that of log(bound), with respect to log C, log γ and then each weight.
    """

    settings: Settings
    bound: float
    gradient: np.ndarray
    machines: Solved
    balls: Solved


class Descent(NamedTuple):
    """The best evaluation, the C, gamma and bound of every one, and whether the steps ran out."""

    best: Evaluation
    history: list[dict[str, float]]
    cut_short: bool


class RadiusMarginBound:
    """4R²‖w‖² as a function of `Settings`, summed over two-class problems. Each call warms up the next.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_features)
        The training rows.
    tasks : list of (rows, signs)
        The two-class problems.
    kernel : {"rbf", "linear"}
        The linear kernel has no γ, and its derivative in γ is zero.
    tol : float
        The KKT violation to which each SVM and ball is solved.
    sample_weight : ndarray of shape (n_rows,), optional
        How many times each row counts; positive.
    cache_size : float
        The most memory for kernel values, in MB. A matrix that does not fit has its rows computed on demand.
    """

    def __init__(
        self,
        X: np.ndarray,
        tasks: list,
        kernel: str = "rbf",
        tol: float = 1e-4,
        sample_weight: np.ndarray | None = None,
        cache_size: float = SEARCH_CACHE_SIZE,
    ) -> None:
        self.X, self.kernel, self.tol, self.cache_size = X, kernel, tol, cache_size
        self.counts = np.ones(len(X)) if sample_weight is None else sample_weight
        self._machines = Problems.of_rows(tasks, np.full(len(X), np.inf))
        self._copies = np.array([min(1.0, self.counts[rows].max()) for rows, _ in tasks])
        self._starts: list[Any] = [None, None]

    def __call__(self, settings: Settings) -> Evaluation:
        """Solve an SVM and a ball for each problem."""
        C, gamma, weights = settings
        svms, kernel, scaled = self._machines, Kernel(self.kernel, gamma), self.X * np.sqrt(weights)
        matrix, ones = self._ridged(kernel, scaled, 1 / (self.counts * C)), np.ones(svms.n_cells)
        copy_ridges = 1 / (C * self._copies)
        lengths = kernel.diagonal(scaled)[svms.points] + copy_ridges.repeat(svms.sizes)
        enclosing = svms._replace(y=ones, p=-lengths, upper=ones[None], sums=svms.sums + 1, scale=2.0)
        machines, balls = (
            solve_many(SMO(self.tol, cache_size=self.cache_size), matrix, problems, start, self.tol)
            for problems, start in zip((svms, enclosing), self._starts, strict=True)
        )
        self._starts = [machines.fits.beta[0, 0], balls.fits.beta[0, 0]]
        norms, radii = 2 * machines.certificates["dual_objective"], balls.certificates["dual_objective"]

        # Neither w nor R depends on the origin, and the gradient loses fewer digits near it.
        X = self.X - self.X.mean(axis=0)
        pulls = np.bincount(svms.points, norms.repeat(svms.sizes) * balls.fits.beta[0, 0], len(X))
        on_diagonal = pulls @ X**2 if self.kernel == "linear" else np.zeros(len(weights))
        gradient = np.hstack([-norms @ copy_ridges, 0.0, on_diagonal])
        gradient -= self._quadratic_gradient(np.hstack([radii, norms]), X, matrix, settings)
        return Evaluation(settings, 4 * radii @ norms, gradient / (radii @ norms), machines, balls)

    def _ridged(self, kernel: Kernel, X: np.ndarray, ridge: np.ndarray) -> KernelMatrix:
        """Return K̃."""
        # Computing the matrix takes a padded copy, and the solver copies a pair's part of it.
        if 3 * X.itemsize * len(X) ** 2 > self.cache_size * 2**20:
            return KernelMatrix(kernel, X).with_ridge(ridge)
        K = kernel(X)
        K[np.diag_indices_from(K)] += ridge
        return KernelMatrix.precomputed(K, positive_semidefinite=True)

    def _quadratic_gradient(
        self, shares: np.ndarray, X: np.ndarray, matrix: KernelMatrix, at: Settings
    ) -> np.ndarray:
        """The gradient of Σₘ sharesₘ · cₘᵀK̃cₘ, where the cₘ are each last αy and then each β, held fixed."""
        values, sizes = np.hstack(self._starts), np.tile(self._machines.sizes, 2)
        rows = np.tile(self._machines.points, 2)
        c = csr_array((values, rows, np.append(0, sizes.cumsum())), (len(sizes), len(X)))
        squares = np.bincount(rows, shares.repeat(sizes) * values**2, len(X))
        ridge = squares @ (1 / self.counts) / at.C
        if self.kernel == "linear":
            return np.hstack([-ridge, 0.0, shares @ (c @ X) ** 2])
        # With P = Σₘ sharesₘ · cₘcₘᵀ, this is Σᵢⱼ PᵢⱼKᵢⱼ(xᵢₖ − xⱼₖ)² for each k, over the rows that count.
        used, spread = np.flatnonzero(squares), np.zeros(X.shape[1])
        by_row, X = c.T.tocsr()[used], X[used]
        together = max(1, int(min(_MOST_VALUES, _VALUES_PER_MB * self.cache_size)) // max(c.shape))
        for first in range(0, len(used), together):
            part = slice(first, first + together)
            terms = (by_row @ (by_row[part].toarray() * shares).T).T * matrix.block(used[part], used)
            spread += 2 * (terms.sum(axis=1) @ X[part] ** 2 - (X[part] * (terms @ X)).sum(axis=0))
        return np.hstack([-ridge, -at.gamma * spread @ at.weights, -at.gamma * spread])


def descend(
    bound: RadiusMarginBound, start: Settings, learn_weights: bool, tol: float, max_iter: int
) -> Descent:
    """Minimise log(bound) by L-BFGS-B, until a step or the slope promises less than `tol` of it.

    Weights that are learnt start out equal.
    """
    history: list[dict[str, float]] = []
    best: list[Evaluation] = []
    n_weights = len(start.weights) if learn_weights else 0

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        # The weights move freely above 0, which they can reach, and are then scaled onto the simplex.
        # A long trial step can set them all to 0, which counts as all equal.
        unscaled = point[2:] if point[2:].any() else np.ones(n_weights)
        weights = unscaled / unscaled.sum() if learn_weights else start.weights
        found = bound(Settings(start.C * np.exp(point[0]), start.gamma * np.exp(point[1]), weights))
        history.append({"C": found.settings.C, "gamma": found.settings.gamma, "bound": found.bound})
        best[:] = [min([*best, found], key=lambda evaluation: evaluation.bound)]
        slopes = found.gradient[: len(point)].copy()
        if learn_weights:
            slopes[2:] = (slopes[2:] - slopes[2:] @ weights) / unscaled.sum()
        return np.log(found.bound / history[0]["bound"]), slopes

    # With many parameters, descent crosses plateaus in small steps that must not pass for the end.
    tol = tol / 100 if learn_weights else tol
    reach = np.log(_LARGEST_FACTOR)
    result = minimize(
        objective,
        np.r_[0.0, 0.0, np.ones(n_weights)],
        jac=True,
        method="L-BFGS-B",
        bounds=[(-reach, reach)] * 2 + [(0, _LARGEST_FACTOR)] * n_weights,
        options={"ftol": tol, "gtol": tol, "maxiter": max_iter},
    )
    return Descent(best[0], history, cut_short=result.status == 1)
