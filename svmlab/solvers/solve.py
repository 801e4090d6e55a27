"""Run any solver and judge its answer."""

import numpy as np

from svmlab.solvers.capabilities import capabilities_of
from svmlab.solvers.certificate import Certificate, certify_gradient, checked_alpha, rounding_hides_gap
from svmlab.solvers.problem import DualProblem, Solution, Solver


def solve_certified(
    solver: Solver, problem: DualProblem, start: np.ndarray | None = None, tol: float = 1e-3
) -> tuple[Solution, Certificate]:
    """Solve a problem, and return the solution with its gradient and bias filled in, and its certificate.

    The certificate is that of the α and the bias returned. A gradient is taken on trust only if the solver
    declares that it rechecks it, and its rounding cannot hide the gap. Any other is computed afresh, so that
    a mistake in the solver's bookkeeping cannot earn it a good certificate.
    """
    found = solver.solve(problem, start)
    if not hasattr(found, "alpha"):
        raise TypeError(
            f"{type(solver).__name__}.solve must return a Solution(alpha), not {type(found).__name__}."
        )
    alpha = checked_alpha(problem, found.alpha)
    own_bias, history, n_iter = (getattr(found, name, None) for name in ("bias", "history", "n_iter"))
    if capabilities_of(solver).exact_gradient and found.gradient is not None:
        bias, certificate = certify_gradient(problem, alpha, found.gradient, own_bias, tol)
        if not rounding_hides_gap(problem, alpha, certificate, tol):
            return Solution(alpha, found.gradient, bias, history, n_iter), certificate
    gradient = problem.gradient(alpha)
    bias, certificate = certify_gradient(problem, alpha, gradient, own_bias, tol)
    return Solution(alpha, gradient, bias, history, n_iter), certificate
