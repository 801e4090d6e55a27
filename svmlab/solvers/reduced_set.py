"""Shorter kernel expansions: project each normal w onto the span of a few of its own vectors.

The span grows one vector at a time, by Gram-Schmidt in feature space, which is a pivoted Cholesky
factorisation of the kernel matrix. Every budget's basis starts with the smaller budgets', so one pass gives
them all. The problem is that of Burges (1996), with the vectors chosen among the old ones.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from svmlab.kernels import MAX_DENSE_ROWS, Expansion, KernelMatrix

# A vector with less than this share of its squared length outside the span would add mostly rounding error.
_IN_SPAN = 1e-10
# Of gains that tie the earliest wins, and not rounding. A class's free vectors all lie on its margin, so the
# first gains tie, but only to within the solver's tolerance.
_TIED_AT_FIRST, _TIED = 1e-2, 1e-7


@dataclass(frozen=True)
class ReductionPath:
    """Every reduction of one expansion, up to a budget.

    Attributes
    ----------
    full : Expansion
        The expansion that was reduced.
    order : ndarray of shape (m,)
        The positions of its vectors, in the order chosen.
    factor : ndarray of shape (m, m)
        The upper Cholesky factor of their kernel matrix.
    coordinates : ndarray of shape (m, n_outputs)
        Each w in the orthonormal basis that they span.
    intercepts : ndarray of shape (m + 1, n_outputs)
        The refitted biases with 0 to m vectors.
    errors : ndarray of shape (m + 1,)
        The share of Σ‖w‖² that is lost with 0 to m vectors.
    """

    full: Expansion
    order: np.ndarray
    factor: np.ndarray
    coordinates: np.ndarray
    intercepts: np.ndarray
    errors: np.ndarray

    def at(self, n_vectors: int) -> tuple[np.ndarray, Expansion, float]:
        """Return the positions of at most `n_vectors` vectors, the expansion on them, and its error."""
        if n_vectors >= (n := self.full.vectors.shape[0]):
            return np.arange(n), self.full, 0.0
        m = min(n_vectors, len(self.order))
        coef = solve_triangular(self.factor[:m, :m], self.coordinates[:m]).T
        reduced = Expansion(self.full.kernel, self.full.vectors[self.order[:m]], coef, self.intercepts[m])
        return self.order[:m], reduced, float(self.errors[m])


def reduction_path(
    full: Expansion, max_vectors: int, priority: np.ndarray | None = None, matrix: KernelMatrix | None = None
) -> ReductionPath:
    """Choose up to `max_vectors` vectors, each the one that recovers most of what is left of Σ‖w‖².

    With a `priority` for each vector, they are taken in that order instead, highest first. A `matrix` of the
    kernel's values among the vectors stands in for the expansion's own kernel.
    """
    budget = min(max_vectors, n := full.vectors.shape[0])
    if budget * n > MAX_DENSE_ROWS**2:
        raise ValueError(
            f"Choosing {budget:,} of {n:,} vectors needs a table of {budget * n:,} numbers, and the limit is "
            f"{MAX_DENSE_ROWS**2:,}. Set max_vectors to {MAX_DENSE_ROWS**2 // n:,} or fewer."
        )
    matrix, coef = matrix or KernelMatrix(full.kernel, full.vectors), full.dense_coef().T
    # What the projection still misses of each decision value at each vector, and of each vector's length.
    missed, outside = matrix.dot(coef), matrix.diagonal.copy()
    total = float((coef * missed).sum())
    # Weighing by α counts an SVM's two classes alike, and keeps the refitted bias right near the boundary.
    weights = np.abs(coef) / np.maximum(np.abs(coef).sum(axis=0), np.finfo(float).tiny)
    basis, coordinates = np.empty((budget, n)), np.empty((budget, coef.shape[1]))
    order: list[int] = []
    shifts = [(weights * missed).sum(axis=0)]

    for m in range(budget):
        candidates = np.flatnonzero(outside > _IN_SPAN * np.abs(matrix.diagonal))
        if not len(candidates):
            break
        if priority is None:
            gains = (missed[candidates] ** 2).sum(axis=1) / outside[candidates]
            chosen = candidates[np.argmax(gains >= (1 - (_TIED if m else _TIED_AT_FIRST)) * gains.max())]
        else:
            chosen = candidates[np.argmax(priority[candidates])]
        length = np.sqrt(outside[chosen])
        basis[m] = (matrix.rows([chosen])[0] - basis[:m, chosen] @ basis[:m]) / length
        coordinates[m] = missed[chosen] / length
        missed -= np.outer(basis[m], coordinates[m])
        outside -= basis[m] ** 2
        outside[chosen] = 0
        order.append(chosen)
        shifts.append((weights * missed).sum(axis=0))

    m = len(order)
    recovered = np.append(0, np.cumsum((coordinates[:m] ** 2).sum(axis=1)))
    errors = np.maximum(1 - recovered / total, 0) if total > 0 else np.zeros(m + 1)
    factor = np.triu(basis[:m, order])
    return ReductionPath(full, np.array(order, int), factor, coordinates[:m], full.intercept + shifts, errors)
