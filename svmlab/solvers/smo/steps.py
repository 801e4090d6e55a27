"""SMO's compiled inner loop: pair steps on the active set.

It works in β = yα, which takes the signs out of Q: minimise ½ βᵀKβ + const·β subject to Σβ = δ and
low ≤ β ≤ high. A row's *score* is minus that gradient. A step moves weight from a row j to a row i with a
higher score, and the optimum is reached when no row that can rise outscores a row that can fall.
"""

from typing import Any, NamedTuple

import numpy as np

from svmlab._native import simd
from svmlab._native.simd import inlined, internal
from svmlab.kernels import tiles
from svmlab.kernels.cache import RowCache, computes_faster, read_row

# The rows of the solver's state, a float64 table with a column for each variable.
BETA, LOW, HIGH, SCORE, SCORE_AT_ZERO, DIAGONAL = range(6)

# Stands in for the curvature of a pair of identical points, as in LIBSVM.
_LEAST_CURVATURE = 1e-12

# About a tenth of a second in entries of K, after which the loop returns so that Python can see Ctrl-C.
_MOST_ENTRIES_PER_CALL = 4e8

_STEPS_PER_LEAP = 32
_LONGEST_LEAP = 1e3

# A round ends, and so has its scores recomputed, once leaps may have magnified rounding errors this much.
_MOST_ERROR_GROWTH = 1e4


class _Active(NamedTuple):
    """The active set's variables side by side, padded to whole vectors with rows that cannot move."""

    beta: np.ndarray
    low: np.ndarray
    high: np.ndarray
    score: np.ndarray
    diagonal: np.ndarray
    # 0 for a row that can move that way, else infinity. Adding these is cheaper than masking.
    cannot_rise: np.ndarray
    cannot_fall: np.ndarray
    # The last two points that `_leap` ended on.
    past_beta: np.ndarray
    past_score: np.ndarray
    past_growth: np.ndarray


@inlined
def _mark_bounds(active: _Active, k: int) -> None:
    active.cannot_rise[k] = 0.0 if active.beta[k] < active.high[k] else np.inf
    active.cannot_fall[k] = 0.0 if active.beta[k] > active.low[k] else np.inf


@inlined
def _position_of_largest(values: Any, positions: Any) -> tuple[int, float]:
    best = simd.largest(values)
    return int(simd.largest(simd.if_greater(best, values, 0.0, positions))), best


@inlined
def _update_and_choose_first(
    active: _Active, row_i: np.ndarray, row_j: np.ndarray, step: float
) -> tuple[int, float]:
    """Apply a step to the scores, and in the same pass find the highest score that can rise."""
    score, width = active.score, simd.lanes(active.score)
    best, best_position = simd.filled(score, -np.inf), simd.filled(score, 0.0)
    position = simd.lane_numbers(score)
    for k in range(0, len(score), width):
        updated = simd.load(score, k) - (simd.load(row_i, k) - simd.load(row_j, k)) * step
        simd.store(score, k, updated)
        candidate = updated - simd.load(active.cannot_rise, k)
        best_position = simd.if_greater(candidate, best, position, best_position)
        best = simd.maximum(candidate, best)
        position += width
    return _position_of_largest(best, best_position)


@inlined
def _choose_second(active: _Active, i: int, row_i: np.ndarray) -> tuple[int, float]:
    """Find the partner with the largest gain (Fan, Chen and Lin, 2005), and the largest KKT violation."""
    score, width = active.score, simd.lanes(active.score)
    score_i, diagonal_i = score[i], active.diagonal[i]
    best = best_position = violation = simd.filled(score, 0.0)
    position = simd.lane_numbers(score)
    for k in range(0, len(score), width):
        slope = simd.maximum(score_i - simd.load(score, k) - simd.load(active.cannot_fall, k), 0.0)
        curvature = simd.load(active.diagonal, k) + diagonal_i - simd.load(row_i, k) * 2.0
        gain = slope * slope / simd.maximum(curvature, _LEAST_CURVATURE)
        violation = simd.maximum(slope, violation)
        best_position = simd.if_greater(gain, best, position, best_position)
        best = simd.maximum(gain, best)
        position += width
    j, gain_j = _position_of_largest(best, best_position)
    return j, simd.largest(violation) if gain_j > 0 else 0.0


@inlined
def _step(active: _Active, i: int, j: int, kernel_ij: float) -> float:
    """Move the best amount from j to i that the box allows, and land exactly on a bound that stops it."""
    beta = active.beta
    curvature = max(np.float64(active.diagonal[i]) + active.diagonal[j] - 2.0 * kernel_ij, _LEAST_CURVATURE)
    room_i, room_j = active.high[i] - beta[i], beta[j] - active.low[j]
    step = min((active.score[i] - active.score[j]) / curvature, room_i, room_j)
    beta[i] = active.high[i] if step == room_i else min(beta[i] + step, active.high[i])
    beta[j] = active.low[j] if step == room_j else max(beta[j] - step, active.low[j])
    _mark_bounds(active, i)
    _mark_bounds(active, j)
    return step


@simd.summing
def _extrapolate(active: _Active, past_beta: np.ndarray, past_score: np.ndarray) -> float:
    """Search exactly along the line from a past point through the present one, and return the multiple taken.

    The scores are linear in β, so the two points' scores give the curvature with no kernel row.
    """
    beta, low, high, score = active.beta, active.low, active.high, active.score
    slope = curvature = 0.0
    for k in range(len(beta)):
        direction = beta[k] - past_beta[k]
        slope += direction * score[k]
        curvature += direction * (past_score[k] - score[k])
    tightest = simd.filled(beta, 0.0)
    for k in range(0, len(beta), simd.lanes(beta)):
        here = simd.load(beta, k)
        heading = here - simd.load(past_beta, k)
        room = simd.if_greater(heading, 0.0, simd.load(high, k) - here, here - simd.load(low, k))
        tightest = simd.maximum(simd.maximum(heading, 0.0 - heading) / room, tightest)  # 0/0 is ignored
    # Overshooting the first bound by a hair lands exactly on it, once clipped.
    multiple = min(slope / max(curvature, 1e-300), (1 + 1e-13) / simd.largest(tightest), _LONGEST_LEAP)
    if not multiple > 0:
        return 0.0
    for k in range(len(beta)):
        beta[k] = min(max(beta[k] + multiple * (beta[k] - past_beta[k]), low[k]), high[k])
        score[k] += multiple * (score[k] - past_score[k])
        _mark_bounds(active, k)
    return multiple


@inlined
def _leap(active: _Active, n_leaps: int, growth: float) -> float:
    """Extrapolate from each of the last two leaps' end points: the method of parallel tangents.

    At large C, and with the linear kernel, pair steps zigzag along a narrow valley, and this cuts their
    number several times. It also magnifies rounding errors; their `growth` is returned, brought up to date.
    """
    for age in range(1, min(n_leaps, 2) + 1):
        past = (n_leaps - age) % 2
        multiple = _extrapolate(active, active.past_beta[past], active.past_score[past])
        growth += multiple * (growth - active.past_growth[past])
    newest = n_leaps % 2
    for k in range(len(active.beta)):
        active.past_beta[newest, k], active.past_score[newest, k] = active.beta[k], active.score[k]
    active.past_growth[newest] = growth
    return growth + 1


@inlined
def _take_steps(
    active: _Active,
    cache: RowCache,
    members: np.ndarray,
    panels: np.ndarray,
    rows: np.ndarray,
    row_of: np.ndarray,
    tol: float,
    max_steps: int,
) -> int:
    """Step until the violation is at most `tol`. Row k of the active set's kernel is ``rows[row_of[k]]``."""
    size, row_work = len(active.score), 1 + panels.shape[1] // 8
    n_rows = n_steps = n_leaps = 0
    growth = 0.0
    i, _ = _update_and_choose_first(active, active.diagonal, active.diagonal, 0.0)
    while n_steps < max_steps and (n_steps + n_rows * row_work) * size < _MOST_ENTRIES_PER_CALL:
        if active.cannot_rise[i]:
            break
        if row_of[i] < 0:
            read_row(cache, members[i], members, panels, rows[n_rows])
            row_of[i], n_rows = n_rows, n_rows + 1
        row_i = rows[row_of[i]]
        j, violation = _choose_second(active, i, row_i)
        if violation <= tol:
            break
        if row_of[j] < 0:
            read_row(cache, members[j], members, panels, rows[n_rows])
            row_of[j], n_rows = n_rows, n_rows + 1
        step = _step(active, i, j, row_i[j])
        i, _ = _update_and_choose_first(active, row_i, rows[row_of[j]], step)
        n_steps += 1
        # More steps than rows means that the same rows are being visited again and again.
        if n_steps % _STEPS_PER_LEAP == 0 and n_steps > n_rows:
            growth, n_leaps = _leap(active, n_leaps, growth), n_leaps + 1
            if growth > _MOST_ERROR_GROWTH:
                break
            i, _ = _update_and_choose_first(active, active.diagonal, active.diagonal, 0.0)
    return n_steps


@internal
def descend(
    state: np.ndarray,
    chosen: np.ndarray,
    cache: RowCache,
    some_uncached: bool,
    bias: float,
    tol: float,
    max_steps: int,
) -> tuple[int, np.ndarray, np.ndarray, np.ndarray]:
    """Take pair steps among the `chosen` rows, and write their new β, but not their scores, to `state`.

    Scores are taken relative to the `bias`, which the free rows' are near, to save float32's digits.
    Returns the number of steps, the rows that moved, how far, and whether each is now free.
    """
    width = simd.lanes(cache.rows)
    size = (len(chosen) + width - 1) // width * width
    exact = simd.aligned_empty(6 * size, state).reshape(6, size)
    fast = simd.aligned_empty((6 + len(chosen)) * size, cache.rows).reshape(-1, size)
    beta, low, high, change = exact[0], exact[1], exact[2], exact[3]
    active = _Active(beta, low, high, fast[0], fast[1], fast[2], fast[3], exact[4:], fast[4:6], np.empty(2))
    members, point_of, row_of, moved = np.empty((4, size), np.intp)
    for k in range(size):
        i = chosen[min(k, len(chosen) - 1)]
        members[k], point_of[k], row_of[k] = i, cache.point_of[i], -1
        beta[k] = state[BETA, i]
        low[k], high[k] = (state[LOW, i], state[HIGH, i]) if k < len(chosen) else (beta[k], beta[k])
        active.score[k], active.diagonal[k] = state[SCORE, i] - bias, state[DIAGONAL, i]
        _mark_bounds(active, k)
    panels = tiles.pack(
        cache.points, point_of[: size if some_uncached or computes_faster(cache, size) else 0]
    )
    n_steps = _take_steps(active, cache, members, panels, fast[6:], row_of, tol, max_steps)

    # Leaps magnify the rounding in Σβ too. A row with room to spare takes it back.
    excess, taker = 0.0, -1
    for k in range(len(chosen)):
        excess += beta[k] - state[BETA, chosen[k]]
    for k in range(len(chosen)):
        taker = (
            k if (low[k] < beta[k] - 1e3 * abs(excess)) & (beta[k] + 1e3 * abs(excess) < high[k]) else taker
        )
    if taker >= 0 and n_steps >= _STEPS_PER_LEAP:
        beta[taker] -= excess

    free, n_moved = np.empty(size, np.bool_), 0
    for k in range(len(chosen)):
        i = chosen[k]
        moved[n_moved], change[n_moved] = i, beta[k] - state[BETA, i]
        free[n_moved] = (low[k] < beta[k]) & (beta[k] < high[k])
        n_moved += beta[k] != state[BETA, i]
        state[BETA, i] = beta[k]
    return n_steps, moved[:n_moved], change[:n_moved], free[:n_moved]
