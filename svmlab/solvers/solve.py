"""Run any solver and judge its answer."""

import numpy as np

from svmlab.solvers.capabilities import capabilities_of
from svmlab.solvers.certificate import Certificate, best_bias, certify_gradient, checked_alpha
from svmlab.solvers.problem import DualProblem, Solution, Solver


def solve_certified(
    solver: Solver, problem: DualProblem, start: np.ndarray | None = None, tol: float = 1e-3
) -> tuple[Solution, Certificate]:
    """Solve a problem, and return the solution with its gradient and bias filled in, and its certificate.

    A gradient is taken on trust only if the solver declares that it rechecks it. Any other is computed
    afresh, so that a mistake in its bookkeeping cannot earn it a good certificate.
    """
    found = solver.solve(problem, start)
    if not hasattr(found, "alpha"):
        raise TypeError(
            f"{type(solver).__name__}.solve must return a Solution(alpha), not {type(found).__name__}."
        )
    if capabilities_of(solver).exact_gradient and found.gradient is not None:
        alpha, gradient = found.alpha, found.gradient
    else:
        alpha = checked_alpha(problem, found.alpha)
        gradient = problem.gradient(alpha)
    bias = best_bias(problem, alpha, gradient)
    own_bias, history, n_iter = (getattr(found, name, None) for name in ("bias", "history", "n_iter"))
    solution = Solution(alpha, gradient, bias if own_bias is None else float(own_bias), history, n_iter)
    return solution, certify_gradient(problem, alpha, gradient, bias, tol)
