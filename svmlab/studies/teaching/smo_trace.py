"""SMO slowed down to one step at a time, for the chapter that explains it."""

from dataclasses import dataclass

import numpy as np

from svmlab.solvers import SMO, DualProblem

PAIR_RULES = ("random violating pair", "most violating pair", "second-order pair")
MAX_STEPS = 20_000


@dataclass(frozen=True)
class Step:
    """One step of SMO: the multipliers `before` and `after` it, which differ at `i` and `j` only."""

    number: int
    i: int
    j: int
    before: np.ndarray
    after: np.ndarray


def solver_steps(problem: DualProblem, count: int) -> list[Step]:
    """Return the first `count` steps that `SMO` takes from α = 0, or fewer if it reaches the optimum."""
    steps = []
    before = np.zeros(problem.n)
    for number in range(1, count + 1):
        after = SMO(tol=1e-6, max_iter=1).solve(problem, start=before).alpha
        change = problem.y * (after - before)
        if np.abs(change).max() < 1e-12:
            break
        steps.append(Step(number, int(change.argmax()), int(change.argmin()), before, after))
        before = after
    return steps


def plain_smo(problem: DualProblem, rule: str, *, tol: float = 1e-3, seed: int = 0) -> np.ndarray:
    """Run the chapter's formulas on an SVM dual, choosing pairs by one of `PAIR_RULES`.

    Returns
    -------
    ndarray
        The dual objective at α = 0 and after each step, of which there are at most `MAX_STEPS`.
    """
    if rule not in PAIR_RULES:
        raise ValueError(f"rule must be one of {', '.join(PAIR_RULES)}; got {rule!r}.")
    rng = np.random.default_rng(seed)
    y, K = problem.y, problem.matrix.dense(needed_by="The plain SMO")
    alpha, wanted_bias, objectives = np.zeros(problem.n), y.astype(float), [0.0]
    for _ in range(MAX_STEPS):
        room_up = np.where(y > 0, problem.upper - alpha, alpha)
        room_down = problem.upper - room_up
        rising = np.where(room_up > 1e-12, wanted_bias, -np.inf)
        falling = np.where(room_down > 1e-12, wanted_bias, np.inf)
        if rising.max() - falling.min() <= tol:
            break
        i, j = rising.argmax(), falling.argmin()
        if rule == "random violating pair":
            i = rng.choice(np.flatnonzero(rising - falling[j] > tol))
            j = rng.choice(np.flatnonzero(rising[i] - falling > tol))
        slope = np.maximum(rising[i] - falling, 0.0)
        curvature = np.maximum(K[i, i] + K.diagonal() - 2 * K[i], 1e-12)
        if rule == "second-order pair":
            j = (slope**2 / curvature).argmax()
        t = min(slope[j] / curvature[j], room_up[i], room_down[j])
        alpha[i] += y[i] * t
        alpha[j] -= y[j] * t
        wanted_bias -= t * (K[i] - K[j])
        objectives.append(objectives[-1] + t * slope[j] - t**2 * curvature[j] / 2)
    return np.array(objectives)
