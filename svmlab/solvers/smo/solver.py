"""Sequential minimal optimisation (Platt, 1998), with second-order pair selection and shrinking.

The solver works in rounds (`rounds`). Each round *shrinks* the problem to an active set, the free
variables and the worst violators, small enough for its kernel rows to stay in the CPU's cache. Pair steps
run on that set alone (`steps`). Then one batched kernel product brings every row's gradient up to date
in float64, and the KKT conditions are checked on all rows, so shrinking can never end the run early.
"""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import ClassVar

import numpy as np

from svmlab._native.threads import stop_if_abandoned, thread_count
from svmlab.kernels import parallel
from svmlab.kernels.cache import plan_product
from svmlab.solvers.capabilities import Capabilities
from svmlab.solvers.problem import DualProblem, Solution
from svmlab.solvers.smo import rounds
from svmlab.solvers.smo.active_set import SIZE_STEP
from svmlab.solvers.smo.rounds import PROGRESS, Fits, Limits, empty_fits
from svmlab.solvers.smo.steps import BETA, DIAGONAL, HIGH, LOW, SCORE, SCORE_AT_ZERO

DEFAULT_MAX_ITER = 20_000_000

# Below this tolerance kernel rows are always float64.
TIGHT_TOLERANCE = 1e-5

# The largest active set. Its float32 rows take 4 MB; a larger one slows each step more than it saves rounds.
_MAX_ACTIVE = 1024

_NO_STEP_LIMIT = 2**62
_NO_PATH = empty_fits(np.empty(0), 0)


@dataclass
class SMO:
    """The exact solver, and the one to pick unless you are studying another.

    Parameters
    ----------
    tol : float
        Stop when the KKT violation is at most this.
    max_iter : int
        The most pair steps to take, or -1 for no limit.
    cache_size : float
        The most memory for kernel rows, in MB.
    n_jobs : int or None
        Threads for the kernel products. The result does not depend on it.
    record_every : int or None
        If given, the solution has a history, with a record after every so many steps.
    on_progress : callable or None
        Called with the steps taken and the KKT violation, several times a second in a long solve.
    """

    capabilities: ClassVar = Capabilities(exact_gradient=True, solves_paths=True, threaded=True, resumes=True)

    tol: float = 1e-3
    max_iter: int = DEFAULT_MAX_ITER
    cache_size: float = 200
    n_jobs: int | None = 1
    record_every: int | None = None
    on_progress: Callable[[int, float], object] | None = None

    def solve(self, problem: DualProblem, start: np.ndarray | None = None) -> Solution:
        """Minimise `problem`. A `start` that is not feasible is projected first."""
        began = time.perf_counter()
        self._check_parameters()
        run = _Run(self, problem, start)
        budget = self._budget()
        if not self.record_every:
            run.drive(budget)
            return run.solution()
        history: list[dict[str, float]] = []
        for pause in range(0, budget + self.record_every, self.record_every):
            run.drive(min(pause, budget))
            if history and history[-1]["iteration"] == run.n_steps:
                break
            history.append(run.record(time.perf_counter() - began))
        return run.solution(history)

    def solve_along(self, problem: DualProblem, Cs: np.ndarray) -> Fits:
        """Solve an SVM's dual for rising, finite values of C, of which `problem` has the first.

        The multipliers, their gradient and the cached rows carry over from one C to the next.
        """
        self._check_parameters()
        Cs = np.array(Cs, dtype=np.float64)
        if Cs.ndim != 1 or not (len(Cs) and Cs[0] > 0 and Cs[-1] < np.inf and (Cs[:-1] <= Cs[1:]).all()):
            raise ValueError(f"Cs must be a list of positive, finite numbers in rising order, not {Cs}.")
        if problem.delta:
            raise ValueError("Only a problem with delta = 0, such as the SVM's, can be solved along C.")
        fits = empty_fits(Cs, problem.n)
        _Run(self, problem, None).drive(self._budget(), fits)
        return fits

    def _check_parameters(self) -> None:
        for name, value in (("tol", self.tol), ("cache_size", self.cache_size)):
            if not (isinstance(value, (float, int, Real)) and float(value) >= 0):
                raise ValueError(f"{name} must be a number of at least 0, not {value!r}.")
        if self.record_every and not (isinstance(self.record_every, Integral) and self.record_every > 0):
            raise ValueError(f"record_every must be a positive whole number, not {self.record_every!r}.")

    def _budget(self) -> int:
        return int(min(self.max_iter, _NO_STEP_LIMIT)) if self.max_iter >= 0 else _NO_STEP_LIMIT


def _feasible_start(problem: DualProblem, start: np.ndarray | None) -> np.ndarray:
    if start is not None:
        start = problem.vector(start, "start")
        if not np.isfinite(start).all():
            raise ValueError("start contains NaN or infinity.")
        return start if problem.is_feasible(start) else problem.project(start)
    if problem.delta == 0:
        return np.zeros(problem.n)
    # Filling rows one by one keeps the start sparse, and so its gradient cheap.
    room = np.where(problem.y * problem.delta > 0, np.minimum(problem.upper, abs(problem.delta)), 0.0)
    return np.clip(abs(problem.delta) - (np.cumsum(room) - room), 0.0, room)


class _Run:
    """One solve in progress. It starts in float32 if it may, and goes on in float64 when it must."""

    def __init__(self, solver: SMO, problem: DualProblem, start: np.ndarray | None) -> None:
        self.solver, self.problem, matrix = solver, problem, problem.matrix
        self.progress, self.workers = np.zeros(1, PROGRESS), parallel.Workers()
        alpha = _feasible_start(problem, start)
        # The padding, to whole vectors, is rows that cannot move.
        self.state = np.zeros((DIAGONAL + 1, -(-problem.n // SIZE_STEP) * SIZE_STEP))
        rounds.write_state(
            self.state, alpha, problem.y, problem.p, problem.upper, matrix.diagonal, problem.scale
        )
        rough = solver.tol >= TIGHT_TOLERANCE and matrix.suits_float32
        self._use_precision(np.float32 if rough else np.float64)
        if start is not None or problem.delta:
            self._recompute_scores()

    def _use_precision(self, dtype: type) -> None:
        matrix, max_bytes = self.problem.matrix, self.solver.cache_size * 2**20
        itemsize = 4 if dtype == np.float32 else 8
        # The active set's rows may take half of the memory allowed, and whole rows take the rest.
        affordable = math.isqrt(int(min(_MAX_ACTIVE**2, max_bytes / 2 / itemsize)))
        max_active = max(SIZE_STEP, affordable // SIZE_STEP * SIZE_STEP)
        self.cache = matrix.row_cache(dtype, max(0, max_bytes - max_active**2 * itemsize))
        self.limits = Limits(
            float(self.solver.tol) / self.problem.scale,
            matrix.rounding_error(dtype),
            max_active,
            int(thread_count(self.solver.n_jobs)) - 1,
            dtype == np.float32,
        )

    def _recompute_scores(self) -> None:
        """Queue the product that gives the scores afresh. The next round begins by finishing it."""
        state = self.state
        used = state[BETA].nonzero()[0]
        beta = state[BETA, used]
        work = plan_product(self.cache, used, -beta, (state[LOW, used] < beta) & (beta < state[HIGH, used]))
        state[SCORE] = state[SCORE_AT_ZERO]
        parallel.submit(self.workers.counters, self.cache.source.n_panels, work)

    def drive(self, max_steps: int, fits: Fits = _NO_PATH) -> None:
        """Run the compiled loop to its end, and do what needs Python: threads, Ctrl-C and a new cache."""
        counters = self.workers.counters
        try:
            while True:
                if not rounds.optimize(
                    self.state, self.cache, counters, self.limits, self.progress, max_steps, fits
                ):
                    self.workers.start(self.cache, self.state[SCORE], self.limits.n_workers)
                elif self.progress[0]["needs_float64"]:
                    self._switch_to_float64()
                else:
                    return
                if self.solver.on_progress:
                    self.solver.on_progress(self.n_steps, self.violation)
                stop_if_abandoned()
        finally:
            self.workers.stop()

    def _switch_to_float64(self) -> None:
        self.workers.stop()
        del self.cache  # first, so that two caches do not hold rows at once
        self._use_precision(np.float64)
        self._recompute_scores()
        self.progress["squared_path"] = self.progress["stalled"] = 0

    @property
    def n_steps(self) -> int:
        return int(self.progress[0]["n_steps"])

    @property
    def violation(self) -> float:
        return max(0.0, float(self.progress[0]["violation"]) * self.problem.scale)

    def point(self) -> tuple[np.ndarray, np.ndarray]:
        """Return α and its gradient."""
        alpha, gradient = np.empty(self.problem.n), np.empty(self.problem.n)
        rounds.read_state(self.state, self.problem.y, self.problem.scale, alpha, gradient)
        return alpha, gradient

    def solution(self, history: list[dict[str, float]] | None = None) -> Solution:
        """Return the current point, with its gradient and bias unless rounding may have spoilt them."""
        alpha, gradient = self.point()
        if self.progress[0]["noisy"]:
            return Solution(alpha, history=history, n_iter=self.n_steps)
        now = self.progress[0]
        # Short of the optimum the free rows disagree, and the shared code finds a better bias.
        bias = float(now["bias"]) * self.problem.scale if now["violation"] <= self.limits.tol else None
        return Solution(alpha, gradient, bias, history, self.n_steps)

    def record(self, seconds: float) -> dict[str, float]:
        alpha, gradient = self.point()
        return {
            "iteration": self.n_steps,
            "seconds": seconds,
            "work": int(self.progress[0]["entries"]),
            "dual_objective": float(-alpha @ (gradient + self.problem.p) / 2),
            "kkt_violation": self.violation,
        }
