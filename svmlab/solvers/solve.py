"""Run any solver and judge its answer."""

from dataclasses import replace
from typing import Any

import numpy as np

from svmlab.solvers.capabilities import capabilities_of
from svmlab.solvers.certificate import Certificate, certify_gradient, checked_alpha
from svmlab.solvers.problem import DualProblem, Solution, Solver

# A solver with an exact gradient leaves float32 before its rounding error takes this share of its tolerance.
_FLOAT32_SHARE = 0.25


def solve_certified(
    solver: Solver, problem: DualProblem, start: np.ndarray | None = None, tol: float = 1e-3
) -> tuple[Solution, Certificate]:
    """Solve a problem, and return the solution with its gradient and bias filled in, and its certificate.

    The certificate is that of the α and the bias returned. A gradient is taken on trust only if the solver
    declares that it rechecks it, and its rounding cannot change the verdict. Any other is computed afresh,
    so that a mistake in the solver's bookkeeping cannot earn it a good certificate.
    """
    found = solver.solve(problem, start)
    if not hasattr(found, "alpha"):
        raise TypeError(
            f"{type(solver).__name__}.solve must return a Solution(alpha), not {type(found).__name__}."
        )
    alpha = checked_alpha(problem, found.alpha)
    own_bias, history, n_iter = [getattr(found, name, None) for name in ("bias", "history", "n_iter")]
    capabilities, seemed_solved = capabilities_of(solver), False
    if capabilities.exact_gradient and found.gradient is not None:
        limit = _FLOAT32_SHARE * getattr(solver, "tol", np.inf)
        bias, certificate, in_doubt = certify_gradient(problem, alpha, found.gradient, own_bias, tol, limit)
        if not in_doubt:
            return Solution(alpha, found.gradient, bias, history, n_iter), certificate
        seemed_solved = certificate.converged
    gradient = problem.gradient(alpha)
    bias, certificate, _ = certify_gradient(problem, alpha, gradient, own_bias, tol)
    solution = Solution(alpha, gradient, bias, history, n_iter)
    if seemed_solved and not certificate.converged and capabilities.resumes:
        return _resumed(solver, problem, solution, tol)
    return solution, certificate


def _resumed(solver: Any, problem: DualProblem, first: Solution, tol: float) -> tuple[Solution, Certificate]:
    """Finish a solve that rounding ended early, at a tighter tolerance and with the steps that are left."""
    taken = first.n_iter or 0
    left = solver.max_iter - taken if solver.max_iter >= 0 else -1
    found = replace(solver, tol=solver.tol / 4, max_iter=left).solve(problem, first.alpha)
    gradient = problem.gradient(found.alpha)
    bias, certificate, _ = certify_gradient(problem, found.alpha, gradient, found.bias, tol)
    return Solution(found.alpha, gradient, bias, first.history, taken + (found.n_iter or 0)), certificate
