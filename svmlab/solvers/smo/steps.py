"""SMO's compiled inner loop: pair steps on the active set.

It works in β = yα, which takes the signs out of Q: minimise ½ βᵀKβ + const·β subject to Σβ = δ and
low ≤ β ≤ high. A row's *score* is minus that gradient. A step moves weight from a row j to a row i with a
higher score, and the optimum is reached when no row that can rise outscores a row that can fall.
"""

from typing import Any, NamedTuple

import numpy as np

from svmlab._native import simd
from svmlab._native.simd import inlined, inlined_early, internal
from svmlab.kernels.cache import RowCache, prepare_columns, read_row

# The rows of the solver's state, a float64 table with a column for each variable.
BETA, LOW, HIGH, SCORE, SCORE_AT_ZERO, DIAGONAL = range(6)

# Stands in for the curvature of a pair of identical points, as in LIBSVM.
_LEAST_CURVATURE = 1e-12

# About a tenth of a second in entries of K, after which the loop returns so that Python can see Ctrl-C.
_MOST_ENTRIES_PER_CALL = 4e8

# Computing a kernel entry takes as long as using one, and as long again for each so many multiply-adds.
_WORK_PER_ENTRY_USED = 8

_STEPS_PER_EXTRAPOLATION = 32
# An extrapolation goes at most this many times the distance between its two points.
_LARGEST_MULTIPLE = 1e3

# A round ends, and has its scores recomputed, once extrapolation may have magnified rounding this much.
_MOST_ERROR_GROWTH = 1e4

# A row takes up the drift in Σβ only if it is this many times as far from its bounds.
_ROOM_PER_DRIFT = 1e3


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
    # The last two points that `_accelerate` ended on.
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
    multiple = min(slope / max(curvature, 1e-300), (1 + 1e-13) / simd.largest(tightest), _LARGEST_MULTIPLE)
    if not multiple > 0:
        return 0.0
    for k in range(len(beta)):
        beta[k] = min(max(beta[k] + multiple * (beta[k] - past_beta[k]), low[k]), high[k])
        score[k] += multiple * (score[k] - past_score[k])
        _mark_bounds(active, k)
    return multiple


@inlined
def _accelerate(active: _Active, n_extrapolations: int, growth: float) -> float:
    """Extrapolate from the end points of its last two calls: the method of parallel tangents.

    At large C, and with the linear kernel, pair steps zigzag along a narrow valley, and this cuts their
    number several times. It also magnifies rounding errors; their `growth` is returned, brought up to date.
    """
    for age in range(1, min(n_extrapolations, 2) + 1):
        past = (n_extrapolations - age) % 2
        multiple = _extrapolate(active, active.past_beta[past], active.past_score[past])
        growth += multiple * (growth - active.past_growth[past])
    newest = n_extrapolations % 2
    for k in range(len(active.beta)):
        active.past_beta[newest, k], active.past_score[newest, k] = active.beta[k], active.score[k]
    active.past_growth[newest] = growth
    return growth + 1


@inlined
def _take_steps(
    active: _Active,
    cache: RowCache,
    members: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray,
    row_of: np.ndarray,
    tol: float,
    max_steps: int,
) -> int:
    """Step until the violation is at most `tol`. Row k of the active set's kernel is ``rows[row_of[k]]``."""
    size, row_work = len(active.score), 1 + cache.source.entry_work // _WORK_PER_ENTRY_USED
    n_rows = n_steps = n_extrapolations = np.intp(0)  # a literal 0 would have its callee compiled twice
    growth = 0.0
    for k in range(size):
        row_of[k] = -1
    i, _ = _update_and_choose_first(active, active.diagonal, active.diagonal, 0.0)
    while n_steps < max_steps and (n_steps + n_rows * row_work) * size < _MOST_ENTRIES_PER_CALL:
        if active.cannot_rise[i]:
            break
        if row_of[i] < 0:
            read_row(cache, members[i], members, columns, rows[n_rows])
            row_of[i], n_rows = n_rows, n_rows + 1
        row_i = rows[row_of[i]]
        j, violation = _choose_second(active, i, row_i)
        if violation <= tol:
            break
        if row_of[j] < 0:
            read_row(cache, members[j], members, columns, rows[n_rows])
            row_of[j], n_rows = n_rows, n_rows + 1
        step = _step(active, i, j, row_i[j])
        i, _ = _update_and_choose_first(active, row_i, rows[row_of[j]], step)
        n_steps += 1
        # More steps than rows means that the same rows are being visited again and again.
        if n_steps % _STEPS_PER_EXTRAPOLATION == 0 and n_steps > n_rows:
            growth, n_extrapolations = _accelerate(active, n_extrapolations, growth), n_extrapolations + 1
            if growth > _MOST_ERROR_GROWTH:
                break
            i, _ = _update_and_choose_first(active, active.diagonal, active.diagonal, 0.0)
    return int(n_steps)


@inlined_early
def _allocate(n_chosen: int, state: np.ndarray, like: np.ndarray) -> tuple[_Active, np.ndarray]:
    """Return an empty active set, and room for its kernel rows. All but β and its bounds are of this type."""
    width = simd.lanes(like)
    size = (n_chosen + width - 1) // width * width
    exact = simd.aligned_empty(5 * size, state).reshape(-1, size)
    fast = simd.aligned_empty((6 + n_chosen) * size, like).reshape(-1, size)
    active = _Active(
        exact[0], exact[1], exact[2], fast[0], fast[1], fast[2], fast[3], exact[3:], fast[4:6], np.empty(2)
    )
    return active, fast[6:]


@inlined
def _gather(active: _Active, members: np.ndarray, state: np.ndarray, chosen: np.ndarray, bias: float) -> None:
    """Copy the `chosen` rows into the active set, and note in `members` which row each place holds.

    Scores are taken relative to the `bias`, which the free rows' are near, to save float32's digits.
    """
    for k in range(len(members)):
        i = members[k] = chosen[min(k, len(chosen) - 1)]
        active.beta[k] = state[BETA, i]
        is_padding = k >= len(chosen)
        active.low[k] = state[BETA if is_padding else LOW, i]
        active.high[k] = state[BETA if is_padding else HIGH, i]
        active.score[k], active.diagonal[k] = state[SCORE, i] - bias, state[DIAGONAL, i]
        _mark_bounds(active, k)


@inlined
def _restore_equality(beta: np.ndarray, state: np.ndarray, chosen: np.ndarray) -> None:
    """Take the drift in Σβ, which extrapolation magnifies, out of a row that has room to spare."""
    drift = 0.0
    for k in range(len(chosen)):
        drift += beta[k] - state[BETA, chosen[k]]
    room = _ROOM_PER_DRIFT * abs(drift)
    for k in range(len(chosen) - 1, -1, -1):
        if state[LOW, chosen[k]] < beta[k] - room and beta[k] + room < state[HIGH, chosen[k]]:
            beta[k] -= drift
            return


@internal
def _scatter(
    beta: np.ndarray, state: np.ndarray, chosen: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Write β back to `state`. Return the rows that moved, how far, and whether each is free."""
    n, n_moved = len(chosen), 0
    moved, change, free = np.empty(n, np.intp), np.empty(n), np.empty(n, np.bool_)
    for k in range(n):
        i = chosen[k]
        moved[n_moved], change[n_moved] = i, beta[k] - state[BETA, i]
        free[n_moved] = (state[LOW, i] < beta[k]) & (beta[k] < state[HIGH, i])
        n_moved += beta[k] != state[BETA, i]
        state[BETA, i] = beta[k]
    return moved[:n_moved], change[:n_moved], free[:n_moved]


@inlined_early
def solve_subproblem(
    state: np.ndarray, chosen: np.ndarray, cache: RowCache, bias: float, tol: float, max_steps: int
) -> tuple[int, np.ndarray, np.ndarray, np.ndarray]:
    """Take pair steps among the `chosen` rows, and write their new β, but not their scores, to `state`.

    Returns the number of steps, the rows that moved, how far, and whether each is now free.
    """
    active, rows = _allocate(len(chosen), state, cache.rows)
    members, row_of = np.empty(rows.shape[1], np.intp), np.empty(rows.shape[1], np.intp)
    _gather(active, members, state, chosen, bias)
    columns = prepare_columns(cache, members)
    n_steps = _take_steps(active, cache, members, columns, rows, row_of, tol, max_steps)
    if n_steps >= _STEPS_PER_EXTRAPOLATION:
        _restore_equality(active.beta, state, chosen)
    moved, change, free = _scatter(active.beta, state, chosen)
    return n_steps, moved, change, free
