"""Run any solver, on one problem or on a list of them, and judge its answers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import is_dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from svmlab._native.threads import map_in_threads
from svmlab.kernels import KernelMatrix
from svmlab.solvers.capabilities import capabilities_of
from svmlab.solvers.certificate import CERTIFICATE, Certificate, certify_gradient, certify_many, checked_alpha
from svmlab.solvers.problem import DualProblem, Solution, Solver
from svmlab.solvers.problem_list import CELL, Fits, Problems, unsolved


class Solved(NamedTuple):
    """The answers to a list of problems.

    Attributes
    ----------
    problems : Problems
    fits : Fits
        Tables of every fit.
    certificates : ndarray of shape (problems,), or empty
        Records with the fields of a `Certificate`, for each problem's first fit.
    histories : list or None
        Those fits' histories, if the solver took the problems one at a time.
    """

    problems: Problems
    fits: Fits
    certificates: np.ndarray
    histories: list | None = None

    def solution(self, k: int) -> Solution:
        """Return the first fit of problem k."""
        problems, fits, note = self.problems, self.fits, self.fits.notes[0, 0, k]
        cells, rho = problems.places(k, CELL), float(note["rho"]) if problems.sums.shape[1] == 2 else None
        alpha = problems.y[problems.places(k)] * fits.beta[0, 0][cells] + 0.0  # no −0
        history = self.histories[k] if self.histories else None
        return Solution(
            alpha, fits.gradient[0, 0][cells], float(note["bias"]), history, int(note["n_iter"]), rho
        )

    def certificate(self, k: int) -> Certificate:
        """Return that fit's certificate."""
        return Certificate(*self.certificates.item(k))


def solve_many(
    solver: Solver,
    matrix: KernelMatrix,
    problems: Problems,
    start: np.ndarray | None = None,
    tol: float | None = 1e-3,
    side_by_side: int = 1,
    verbose: bool = False,
) -> Solved:
    """Solve a list of problems on one kernel matrix, from the yα in `start`, and certify them to `tol`.

    `SMO` takes the whole list in compiled code. Any other solver gets one problem at a time, in as many
    threads as may run `side_by_side`, and each fold afresh. With no `tol`, SMO's answers are not
    certified. `verbose` shows a progress bar.
    """
    if problems.points.max() >= matrix.n or not (problems.pairwise or problems.sizes[0] == matrix.n):
        raise ValueError(f"These problems are not those of a kernel matrix of {matrix.n} rows.")
    fits = unsolved(problems, start)
    with _progress_bar(solver, fits) if verbose else nullcontext((solver, lambda: None)) as (solver, show):
        if _takes_lists(solver):
            return Solved(problems, fits, _solve_together(solver, matrix, problems, fits, tol))

        def solve_one(k: int) -> tuple[tuple, list | None]:
            first = _solve_alone(solver, matrix, problems, fits, k, tol or 1e-3)
            show()
            return first

        answers = map_in_threads(solve_one, range(len(problems.runs)), side_by_side)
    records, histories = zip(*answers, strict=True)
    return Solved(problems, fits, np.array(list(records), CERTIFICATE), list(histories))


def _solve_together(
    solver: Any, matrix: KernelMatrix, problems: Problems, fits: Fits, tol: float | None
) -> np.ndarray:
    """Fill in all the fits, and return the certificates."""
    solver.solve_list(matrix, problems, fits)
    if tol is None:
        return np.empty(0, CERTIFICATE)
    certificates, in_doubt = _certified(matrix, problems, fits, tol)
    if in_doubt.any():
        # In float64 the gradient is computed afresh, and the solve goes on if rounding had ended it early.
        fits.notes["is_done"][0, :, in_doubt] = False
        solver.solve_list(matrix, problems, fits, exact=True)
        certificates, _ = _certified(matrix, problems, fits, tol)
    return certificates


def _takes_lists(solver: Any) -> bool:
    """Say whether the solver is to get whole lists, which keep no histories."""
    return capabilities_of(solver).solves_lists and not getattr(solver, "record_every", None)


@contextmanager
def _progress_bar(solver: Any, fits: Fits) -> Iterator[tuple[Solver, Callable[[], None]]]:
    """Give the solver, set to show its steps if it can, and a function that brings the bar up to date."""
    with tqdm(total=fits.notes.size, unit="problem", miniters=0) as bar:

        def show() -> None:
            bar.update(np.count_nonzero(fits.notes["is_done"]) - bar.n)

        def show_steps(n_steps: int, violation: float) -> None:
            bar.set_postfix_str(f"{n_steps:,} steps, KKT violation {violation:.1e}", refresh=False)
            show()

        reports = is_dataclass(solver) and getattr(solver, "on_progress", False) is None
        yield replace(solver, on_progress=show_steps) if reports else solver, show
        show()


def _certified(
    matrix: KernelMatrix, problems: Problems, fits: Fits, tol: float
) -> tuple[np.ndarray, np.ndarray]:
    notes = fits.notes[0, 0]
    # Short of the optimum the free rows disagree, and the certificate finds a better bias.
    if len(unsure := (notes["stopped_short"] | notes["noisy"]).nonzero()[0]):
        notes["bias"][unsure] = notes["rho"][unsure] = np.nan
        for k in notes["noisy"].nonzero()[0]:
            problem, cells = problems.dual(matrix, k), problems.places(k, CELL)
            fits.gradient[0, 0, cells] = problem.gradient(problem.y * fits.beta[0, 0, cells])
    certificates, verdicts = certify_many(matrix, problems, fits, tol)
    return certificates, verdicts["in_doubt"]


def _solve_alone(
    solver: Solver, matrix: KernelMatrix, problems: Problems, fits: Fits, k: int, tol: float
) -> tuple[tuple, list | None]:
    """Fill in problem k's fits by the solver's own ``solve``. Return the first's certificate and history."""
    variables, cells, answers = problems.places(k), problems.places(k, CELL), []
    for box in range(len(problems.upper)):
        start = problems.y[variables] * fits.beta[box, 0, cells]
        for position, factor in enumerate(problems.factors):
            problem, note = problems.dual(matrix, k, box, factor), fits.notes[box, position, k]
            found, certificate = solve_certified(solver, problem, start if start.any() else None, tol)
            fits.beta[box, position, cells], start = problem.y * found.alpha, found.alpha
            fits.gradient[box, position, cells] = found.gradient
            if len(problems.folds):
                fold_of = problems.folds[box, variables]
                for fold in np.unique(fold_of[fold_of >= 0]):
                    held = fold_of == fold
                    fits.held_out[box, position, cells[held]] = _values_without(solver, problem, held, tol)
            note["bias"], note["rho"], note["n_iter"] = found.bias, found.rho or 0.0, found.n_iter or 0
            note["stopped_short"], note["is_done"] = not certificate.converged, True
            answers.append((tuple(vars(certificate).values()), found.history))
    return answers[0]


def _values_without(solver: Solver, problem: DualProblem, held: np.ndarray, tol: float) -> np.ndarray:
    """Return the decision values at some of a classifier's rows, under a new fit without them."""
    y, upper = problem.y[~held], problem.upper[~held]
    if len(sides := np.unique(y)) < 2:
        return np.full(held.sum(), sides.sum())
    # ν stays a share of the weight that is left, as far as the smaller class allows.
    total = problem.total and min(
        problem.total * upper.sum() / problem.upper.sum(), *(2 * upper[y == side].sum() for side in sides)
    )
    units = {"unit": problem.unit, "least_margin": problem.least_margin}
    rest = DualProblem(problem.matrix.subset(~held), y, problem.p[~held], upper, total=total, **units)
    found, beta = solve_certified(solver, rest, tol=tol)[0], np.zeros(problem.n)
    beta[~held] = y * found.alpha
    return (problem.matrix.dot(beta)[held] + found.bias) / (found.rho if found.rho and found.rho > 0 else 1.0)


def solve_certified(
    solver: Solver, problem: DualProblem, start: np.ndarray | None = None, tol: float = 1e-3
) -> tuple[Solution, Certificate]:
    """Solve a problem, and return the solution with its gradient and bias filled in, and its certificate.

    The certificate is that of the α and the bias returned. A gradient is taken on trust only if the solver
    declares that it rechecks it, and its rounding cannot change the verdict. Any other is computed afresh,
    so that a mistake in the solver's bookkeeping cannot earn it a good certificate.
    """
    capabilities, name = capabilities_of(solver), type(solver).__name__
    if problem.total is not None and not capabilities.two_equalities:
        raise ValueError(
            f"{name} keeps one equality constraint, and the ν forms have two. Use SMO, or a solver that also "
            "keeps problem.total and declares capabilities = Capabilities(two_equalities=True)."
        )
    if _takes_lists(solver):
        solved = solve_many(solver, problem.matrix, Problems.of(problem), problem.signed_start(start), tol)
        return solved.solution(0), solved.certificate(0)
    found = solver.solve(problem, start)
    alpha, gradient = returned_alpha(solver, problem, found), getattr(found, "gradient", None)
    if (
        gradient is None or not capabilities.exact_gradient or capabilities.solves_lists
    ):  # that may be float32
        gradient = problem.gradient(alpha)
    bias, history, n_iter, rho = (getattr(found, part, None) for part in ("bias", "history", "n_iter", "rho"))
    bias, rho, certificate = certify_gradient(problem, alpha, gradient, bias, tol, rho)
    return Solution(
        alpha, gradient, bias, history, n_iter, None if problem.total is None else rho
    ), certificate


def returned_alpha(solver: Solver, problem: DualProblem, found: Any) -> np.ndarray:
    """Return the α of a solver's answer, or an error that names the solver."""
    name = type(solver).__name__
    if not hasattr(found, "alpha"):
        raise TypeError(f"{name}.solve must return a Solution(alpha), not {type(found).__name__}.")
    try:
        return checked_alpha(problem, found.alpha)
    except ValueError as error:
        raise ValueError(f"In the answer of {name}.solve, {error}") from None
