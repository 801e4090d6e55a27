"""Sequential minimal optimisation (Platt, 1998), with second-order pair selection and shrinking.

The solver works in rounds (`rounds`). Each round *shrinks* the problem to an active set, the free
variables and the worst violators, small enough for its kernel rows to stay in the CPU's cache. Pair steps
run on that set alone (`steps`). Then one batched kernel product brings every row's gradient up to date
in float64, and the KKT conditions are checked on all rows, so shrinking can never end the run early.
Where the free variables are too many for that, the steps run on all the rows that the row cache holds.
A long fit of a large problem also sets its settled variables aside for a while (`narrowing`).
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from svmlab.kernels import KernelMatrix
from svmlab.solvers.capabilities import Capabilities
from svmlab.solvers.problem import DualProblem, Solution
from svmlab.solvers.problem_list import Fits, Problems, unsolved
from svmlab.solvers.smo.run import History, Settings, solve_pass

DEFAULT_MAX_ITER = 20_000_000

#: Below this tolerance kernel rows are always float64.
TIGHT_TOLERANCE = 1e-5

_NO_STEP_LIMIT = 2**62
_MOST_ROWS_IN_SMALL_PAIR = 256


def _are_small_linear_pairs(matrix: KernelMatrix, problems: Problems) -> bool:
    """Their multipliers are ill-determined, and match a fit on the kernel's values only in float64."""
    is_linear = problems.pairwise and hasattr(matrix, "kernel") and matrix.kernel.name == "linear"
    return is_linear and problems.sizes.max() <= _MOST_ROWS_IN_SMALL_PAIR


class Path(NamedTuple):
    """The fits of `SMO.solve_along`, with a row for each C of one fold after another."""

    beta: np.ndarray  # yα
    bias: np.ndarray
    converged: np.ndarray
    values: np.ndarray  # Kβ + bias, at every point


@dataclass
class SMO:
    """The exact solver, and the one to pick unless you are studying another.

    Parameters
    ----------
    tol : float
        Stop when the KKT violation is at most this, in the problem's `DualProblem.unit`.
    max_iter : int
        The most pair steps to take, or -1 for no limit.
    cache_size : float
        The most memory for kernel rows, in MB.
    n_jobs : int or None
        Threads, which share the problems or one's kernel products. The result does not depend on it.
    record_every : int or None
        If given, the solution has a history, with a record after every so many steps. A record also has
        ``kkt_violation``, the ``kernel_seconds`` spent so far on products with whole kernel rows, and the
        ``kernel_flops`` in computing those rows, counted as for a matrix product.
    on_progress : callable or None
        Called with the steps taken and the KKT violation, several times a second in a long solve.
    """

    capabilities: ClassVar = Capabilities(exact_gradient=True, two_equalities=True, solves_lists=True)

    tol: float = 1e-3
    max_iter: int = DEFAULT_MAX_ITER
    cache_size: float = 200
    n_jobs: int | None = 1
    record_every: int | None = None
    on_progress: Callable[[int, float], object] | None = None

    def solve(self, problem: DualProblem, start: np.ndarray | None = None) -> Solution:
        """Minimise `problem`. A `start` that is not feasible is projected first."""
        problems, history = Problems.of(problem), History()
        fits = unsolved(problems, problem.signed_start(start))
        self.solve_list(problem.matrix, problems, fits, history=history)
        note, rest = fits.notes[0, 0, 0], (history or None, int(fits.notes["n_iter"].item()))
        if note["noisy"]:
            return Solution(np.abs(fits.beta[0, 0]), None, None, *rest)
        # Short of the optimum the free rows disagree, and the shared code finds a better bias.
        bias, rho = (None, None) if note["stopped_short"] else (float(note["bias"]), float(note["rho"]))
        rho = None if problem.total is None else rho
        return Solution(np.abs(fits.beta[0, 0]), fits.gradient[0, 0], bias, *rest, rho)

    def solve_list(
        self,
        matrix: KernelMatrix,
        problems: Problems,
        fits: Fits,
        exact: bool = False,
        history: History | None = None,
    ) -> None:
        """Finish each of the `fits` that is not done, from its β. `solve_many` calls this.

        Unless they must be `exact`, they begin with float32 kernel rows, and go on in float64 when they must.
        """
        settings = self._settings(history is not None)
        is_rough = not exact and self.tol >= TIGHT_TOLERANCE and matrix.suits_float32
        is_rough = is_rough and not _are_small_linear_pairs(matrix, problems)
        for dtype in (np.float32, np.float64) if is_rough else (np.float64,):
            if np.count_nonzero(fits.notes["is_done"]) < fits.notes.size:
                solve_pass(settings, matrix, problems, fits, dtype, [] if history is None else history)
            if len(problems.folds) > 1:
                # If one part of a fit's folds needs float64 all do, or how they were dealt would show.
                fits.notes["is_done"] = fits.notes["has_folds_done"] = fits.notes["is_done"].all(axis=0)

    def solve_along(
        self,
        problem: DualProblem,
        Cs: np.ndarray,
        start: np.ndarray | None = None,
        later_folds: Iterable[ArrayLike] = (),
        signs_only: bool = False,
    ) -> Path:
        """Solve an SVM's or an SVR's dual for rising, finite values of C, of which `problem` has the first.

        The multipliers, their gradient and the cached rows carry over from one C to the next. Each of
        `later_folds` then takes the place of ``problem.upper``, for another series. With `signs_only`, a fit
        stops short of `tol` once its KKT violation is small beside each decision value that it holds out.
        """
        uppers = np.array([problem.vector(upper, "upper") for upper in (problem.upper, *later_folds)])
        if not (uppers >= 0).all():
            raise ValueError("later_folds must hold bounds of zero or more.")
        problems = Problems.of(problem).along(np.array(Cs, np.float64)).within(uppers)
        fits = unsolved(problems, problem.signed_start(start))
        self.solve_list(problem.matrix, problems._replace(signs_only=bool(signs_only)), fits)
        notes, products = fits.notes.ravel(), problem.y * (fits.gradient.reshape(-1, problem.n) - problem.p)
        values = products[:, : problem.matrix.n_points] + notes["bias"][:, None]
        return Path(fits.beta.reshape(-1, problem.n), notes["bias"], notes["stopped_short"] == 0, values)

    def held_out_values(self, problem: DualProblem, solution: Solution, fold_of: ArrayLike) -> np.ndarray:
        """Return each row's decision value under the SVM or ν-SVM that is fitted without the row's fold.

        Each fit starts from the `solution` on all rows. At the default `tol` they are solved to 3% of the
        margin.
        """
        if problem.delta or problem.matrix.n_points < problem.n:
            raise ValueError("Only the folds of a classifier's problem can be held out.")
        folds = np.unique(problem.vector(fold_of, "fold_of"), return_inverse=True)[1]
        problems = Problems.of(problem).holding_out(folds, rough=True)
        fits = unsolved(problems, problem.signed_start(solution.alpha))
        self.solve_list(problem.matrix, problems, fits)
        return fits.held_out[0, 0]

    def _settings(self, records: bool) -> Settings:
        for name, value in (("tol", self.tol), ("cache_size", self.cache_size)):
            if not (isinstance(value, (float, int, Real)) and float(value) >= 0):
                raise ValueError(f"{name} must be a number of at least 0, not {value!r}.")
        if self.record_every and not (isinstance(self.record_every, Integral) and self.record_every > 0):
            raise ValueError(f"record_every must be a positive whole number, not {self.record_every!r}.")
        budget = int(min(self.max_iter, _NO_STEP_LIMIT)) if self.max_iter >= 0 else _NO_STEP_LIMIT
        every = int(self.record_every or 0) if records else 0
        return Settings(
            float(self.tol), budget, self.cache_size * 2**20, self.n_jobs, every, self.on_progress
        )
