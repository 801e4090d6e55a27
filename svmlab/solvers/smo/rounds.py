"""SMO's compiled outer loop: check every row, shrink to an active set, step, and update every score."""

import math
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from svmlab._native import simd
from svmlab._native.simd import brief, compiled, inlined
from svmlab.kernels import crew
from svmlab.kernels.cache import RowCache, plan_product, wants_prefetch
from svmlab.solvers.smo.active_set import choose_active, movable_rows
from svmlab.solvers.smo.steps import BETA, DIAGONAL, HIGH, LOW, SCORE, SCORE_AT_ZERO, descend

# After this many multiply-adds, about a tenth of a second, the loop returns so that Python can see Ctrl-C.
_MOST_WORK_PER_CALL = 4e9

# Helpers are called for once the products have cost this much.
_WORK_FOR_HELPERS = 2e7

# Up to this many rows, a cold start works on all of them, and is often done in that one round.
_SMALL_PROBLEM = 768

# The share of the tolerance that rounding errors in the scores may take.
_NOISE_SHARE = 0.25


class Limits(NamedTuple):
    tol: float
    entry_error: float  # as `KernelMatrix.rounding_error` gives it
    max_active: int
    n_helpers: int  # threads that may share the products


PROGRESS = np.dtype(
    [
        ("n_steps", np.int64),
        ("entries", np.int64),  # of K, used so far
        ("n_moved", np.int64),  # rows that the last round moved
        ("stalled", np.int64),  # whether it moved none
        ("squared_path", np.float64),  # Σ Δβᵢ²Kᵢᵢ over all rounds
        ("noise", np.float64),  # an estimate of the rounding error in the scores
        ("violation", np.float64),
        ("bias", np.float64),
    ]
)


@brief
def write_state(
    state: np.ndarray,
    alpha: np.ndarray,
    y: np.ndarray,
    p: np.ndarray,
    upper: np.ndarray,
    diagonal: np.ndarray,
    scale: float,
) -> None:
    """Fill a table of zeros with the state at α, but with the scores of α = 0."""
    for i in range(len(y)):
        state[BETA, i] = y[i] * alpha[i]
        state[HIGH if y[i] > 0 else LOW, i] = y[i] * upper[i]
        state[SCORE, i] = state[SCORE_AT_ZERO, i] = -y[i] * p[i] / scale
        state[DIAGONAL, i] = diagonal[i]


@brief
def read_state(
    state: np.ndarray, y: np.ndarray, scale: float, alpha: np.ndarray, gradient: np.ndarray
) -> None:
    """Translate the state back to α and Qα + p."""
    for i in range(len(y)):
        alpha[i], gradient[i] = abs(state[BETA, i]), -scale * y[i] * state[SCORE, i]


@simd.summing
def _survey(state: np.ndarray) -> tuple[float, float, int, float]:
    """Return the KKT violation, the bias, the number of free rows and Σβᵢ²Kᵢᵢ."""
    beta, low, high, score = state[BETA], state[LOW], state[HIGH], state[SCORE]
    rising = falling = simd.filled(beta, -np.inf)
    for k in range(0, len(beta), simd.lanes(beta)):
        b, s = simd.load(beta, k), simd.load(score, k)
        rising = simd.maximum(simd.if_greater(simd.load(high, k), b, s, -np.inf), rising)
        falling = simd.maximum(simd.if_greater(b, simd.load(low, k), 0.0 - s, -np.inf), falling)
    highest, lowest = simd.largest(rising), -simd.largest(falling)
    n_free, free_total, squared_norm = 0, 0.0, 0.0
    for i in range(len(beta)):
        is_free = (low[i] < beta[i]) & (beta[i] < high[i])
        n_free += is_free
        free_total += is_free * score[i]
        squared_norm += beta[i] * beta[i] * abs(state[DIAGONAL, i])
    # Every free row's score estimates the bias, so their mean is better than the tolerance.
    bias = free_total / n_free if n_free else _middle(highest, lowest)
    return highest - lowest, bias, n_free, squared_norm


@inlined
def _middle(highest: float, lowest: float) -> float:
    # One end is infinite when a fold leaves a class out, and both are when it leaves two.
    if highest > -np.inf and lowest < np.inf:
        return (highest + lowest) / 2
    return highest if highest > -np.inf else lowest if lowest < np.inf else 0.0


@inlined
def _round_tolerance(violation: float, goal: float, whole: bool, overfull: bool) -> float:
    """Return how far to solve an active set.

    Polishing a subset is wasted while other rows disagree, the more so if free rows are left out. Stopping
    right at the goal is wasted too, as each round would push some other row just past it.
    """
    return 0.98 * goal if whole else max((0.6 if overfull else 0.1) * violation, 0.5 * goal)


@register_jitable
def is_noisy(progress: np.ndarray, limits: Limits) -> bool:
    """Say whether rounding error takes more than its share of the tolerance."""
    return not progress[0]["noise"] <= _NOISE_SHARE * limits.tol


@register_jitable
def needs_float64(cache: RowCache, progress: np.ndarray, limits: Limits) -> bool:
    """Say whether this is a run in float32 that has stalled, or has gathered too much rounding error."""
    return cache.rows.itemsize == 4 and (progress[0]["stalled"] != 0 or is_noisy(progress, limits))


@compiled
def take_rounds(
    state: np.ndarray,
    cache: RowCache,
    board: np.ndarray,
    limits: Limits,
    progress: np.ndarray,
    max_steps: int,
) -> bool:
    """Take rounds until there is a reason to stop, and return True.

    Returning False asks to be called again, once Python has had its chance to see Ctrl-C and to enlist
    helpers. `progress` is an array of one `PROGRESS` record.
    """
    now, n, step_work, product_work = progress[0], len(cache.slots), 0.0, 0.0
    while crew.finish(board, cache, state[SCORE]):
        now.violation, now.bias, n_free, squared_norm = _survey(state)
        # Rounding errors add up like a random walk, over β and over the path to it. Stopping short of the
        # tolerance by that much lets a float64 recomputation confirm the result.
        now.noise = limits.entry_error * math.sqrt(max(squared_norm, now.squared_path))
        goal = limits.tol - min(now.noise, _NOISE_SHARE * limits.tol)
        if needs_float64(cache, progress, limits):
            goal = max(goal, 4 * now.noise)  # float32 still serves until the noise is felt
        if not now.violation > goal or now.n_steps >= max_steps or now.stalled:
            return True

        whole = n <= min(_SMALL_PROBLEM if squared_norm == 0 else n_free + 128, limits.max_active)
        chosen = (
            movable_rows(state) if whole else choose_active(state, n_free, now.n_moved, limits.max_active)
        )
        n_uncached = 0
        for i in chosen:
            n_uncached += cache.slots[i] < 0
        if n_uncached and wants_prefetch(cache, n_free):
            moved, change, keep = chosen, np.zeros(len(chosen)), np.ones(len(chosen), np.bool_)
        else:
            tol = _round_tolerance(now.violation, goal, whole, n_free >= len(chosen))
            # A long run is cut now and then, so that it can shrink further or notice a missing row.
            round_steps = min(max_steps - now.n_steps, 8 * len(chosen) + now.n_steps // 8)
            n_steps, moved, change, keep = descend(
                state, chosen, cache, n_uncached > 0, now.bias, tol, round_steps
            )
            now.n_steps += n_steps
            now.n_moved, now.stalled = len(moved), len(moved) == 0
            now.entries += 2 * n_steps * len(chosen) + len(moved) * n
            step_work += 20.0 * n_steps * len(chosen) + 200.0 * n
            for k in range(len(moved)):
                now.squared_path += change[k] ** 2 * abs(state[DIAGONAL, moved[k]])
                change[k] = -change[k]
        work = plan_product(cache, moved, change, keep)
        crew.post(board, cache, work)
        product_work += work
        wants_help = limits.n_helpers > 0 and product_work > _WORK_FOR_HELPERS and not crew.has_helpers(board)
        if wants_help or step_work + product_work > _MOST_WORK_PER_CALL:
            break
    return False


@inlined
def _widen_box(state: np.ndarray, factor: float) -> float:
    """Multiply the bounds by `factor`, and return how far β was stretched to follow them.

    While most support vectors are at their bound, they are likely to be at the new bound too.
    """
    beta, low, high, score, at_zero = state[BETA], state[LOW], state[HIGH], state[SCORE], state[SCORE_AT_ZERO]
    n_support = n_free = 0
    for i in range(len(beta)):
        n_support += beta[i] != 0
        n_free += (low[i] < beta[i]) & (beta[i] < high[i])
    stretch = factor if n_support > 2 * n_free else 1.0
    for i in range(len(beta)):
        low[i] *= factor
        high[i] *= factor
        beta[i] *= stretch
        score[i] = at_zero[i] + stretch * (score[i] - at_zero[i])
    return stretch


class Fits(NamedTuple):
    """A table to fill, with a row for each of a rising series of C."""

    Cs: np.ndarray
    beta: np.ndarray
    bias: np.ndarray
    converged: np.ndarray
    n_done: np.ndarray  # one number


@compiled
def follow_path(
    state: np.ndarray,
    cache: RowCache,
    board: np.ndarray,
    limits: Limits,
    progress: np.ndarray,
    max_steps: int,
    fits: Fits,
) -> bool:
    """Like `take_rounds`, but each time that stops for good, note the fit and go on to the next C."""
    now = progress[0]
    while True:
        stopped = take_rounds(state, cache, board, limits, progress, max_steps)
        if not stopped or needs_float64(cache, progress, limits):
            return stopped
        k = fits.n_done[0]
        for i in range(fits.beta.shape[1]):
            fits.beta[k, i] = state[BETA, i]
        fits.bias[k], fits.converged[k] = now.bias, now.violation <= limits.tol
        fits.n_done[0] = k + 1
        if k + 1 == len(fits.Cs):
            return True
        now.squared_path *= _widen_box(state, fits.Cs[k + 1] / fits.Cs[k]) ** 2
        now.n_steps = now.n_moved = now.stalled = 0
