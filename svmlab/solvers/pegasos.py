"""Kernel Pegasos (Shalev-Shwartz et al., 2011): stochastic subgradient descent on the SVM's primal.

With λ = 1/(nC) and the step ηₜ = 1/(λt), the update w ← w − ηₜ∇J (Eq. 3 of Nejjar et al., 2026) leaves
w = Σ αᵢyᵢφ(xᵢ) with αᵢ = nC·cᵢ/t, where cᵢ counts the times that row i was drawn inside the margin.
"""

from dataclasses import dataclass
from numbers import Integral
from time import perf_counter

import numpy as np
from numpy.typing import ArrayLike

from svmlab._native.simd import compiled_leaf
from svmlab._native.threads import stop_if_abandoned
from svmlab.solvers.certificate import best_bias
from svmlab.solvers.problem import DualProblem, Solution

# Short enough for Ctrl-C at the row limit, and for the drawn rows to take little memory.
_MOST_STEPS_PER_CALL = 10_000


def primal_objective(problem: DualProblem, alpha: ArrayLike, gradient: np.ndarray | None = None) -> float:
    """Return ½‖w‖² + C·Σ hinge for w = Σ αᵢyᵢφ(xᵢ) at its best bias. Here α need not be feasible."""
    alpha = problem.vector(alpha)
    gradient = problem.gradient(alpha) if gradient is None else problem.vector(gradient, "gradient")
    bias = best_bias(problem, alpha, gradient)
    shortfall = -gradient - bias * problem.y
    inside = shortfall > 0
    hinge = problem.upper[inside] @ shortfall[inside]
    return float(alpha @ (gradient - problem.p) / 2 + bias * problem.delta + hinge)


@dataclass
class Pegasos:
    """Kernel Pegasos, as a solver for ``SVC``. It holds the whole kernel matrix.

    It is a primal method, so judge it by `primal_objective`: its α may leave the box and the hyperplane.
    It has no free bias while it runs, and the best bias is fitted afterwards. Where the optimum's bias
    matters, it levels off above the optimum; `constant` narrows that gap.

    Parameters
    ----------
    epochs : int
        The rows to draw, as a multiple of their number. A row's chance is proportional to its C.
    random_state : int or None
        The seed.
    records : int
        About how many rows the history has, geometrically spaced. Besides the usual keys they hold
        ``primal_objective`` and ``n_support``; ``dual_objective`` is taken at the projection of α, and
        ``seconds`` leaves out the time to measure these.
    constant : float
        Added to the kernel while it runs. That is a constant feature, whose weight is a penalised bias.
    """

    epochs: int = 20
    random_state: int | None = None
    records: int = 50
    constant: float = 0.0

    def solve(self, problem: DualProblem, start: np.ndarray | None = None) -> Solution:
        """Minimise the primal of an SVM `problem`. The first step erases w, so `start` has no effect."""
        for name, value in (("epochs", self.epochs), ("records", self.records)):
            if not (isinstance(value, Integral) and value >= 1):
                raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}.")
        if not 0 <= self.constant < np.inf:
            raise ValueError(f"constant must be a finite number of at least 0, not {self.constant!r}.")
        if problem.delta != 0 or (problem.p != -1).any() or not 0 < problem.upper.sum() < np.inf:
            raise ValueError("Pegasos solves only the soft-margin SVM, with a finite C. Use SMO.")
        began, y = perf_counter(), problem.y
        kernel = problem.matrix.dense(needed_by="Pegasos")
        rng, cumulative = np.random.default_rng(self.random_state), np.cumsum(problem.upper)
        total, regularisation = cumulative[-1], 1 / (cumulative[-1] * problem.scale)
        counts, outputs = np.zeros((2, problem.n))
        history, step = [], 0
        for checkpoint in np.unique(np.geomspace(self.epochs * problem.n, 1, self.records).round()):
            while step < checkpoint:
                stop_if_abandoned()
                draws = rng.random(min(int(checkpoint) - step, _MOST_STEPS_PER_CALL))
                rows = cumulative[:-1].searchsorted(total * draws, side="right")
                _descend(kernel, float(self.constant), y, rows, step, regularisation, counts, outputs)
                step += len(rows)
            paused = perf_counter()
            alpha, gradient = total / step * counts, problem.scale * total / step * y * outputs - 1
            history.append(
                {
                    "iteration": step,
                    "seconds": paused - began,
                    "work": int(counts.sum()) * problem.n,
                    "primal_objective": primal_objective(problem, alpha, gradient),
                    "dual_objective": -problem.objective(problem.project(alpha)),
                    "n_support": int(np.count_nonzero(counts)),
                }
            )
            began += perf_counter() - paused
        return Solution(alpha, gradient, history=history, n_iter=step)


@compiled_leaf
def _descend(
    kernel: np.ndarray,
    constant: float,
    y: np.ndarray,
    rows: np.ndarray,
    step: int,
    regularisation: float,
    counts: np.ndarray,
    outputs: np.ndarray,
) -> None:
    """Eq. 3 for each drawn row. Keeping ``outputs`` = K(c∘y) makes a row outside the margin cost O(1)."""
    bias = 0.0
    for t in range(len(y)):
        bias += constant * y[t] * counts[t]
    for i in rows:
        if step == 0 or y[i] * (outputs[i] + bias) < regularisation * step:
            counts[i] += 1
            bias += constant * y[i]
            row, sign = kernel[i], y[i]
            for t in range(len(y)):
                outputs[t] += sign * row[t]
        step += 1
