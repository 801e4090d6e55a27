"""SMO's compiled inner loop: pair steps on the active set.

A step moves weight from a row j to a row i of the same group with a higher score (`state`). The optimum is
reached when no row that can rise outscores a row of its group that can fall. Two groups take turns.
"""

from typing import Any, NamedTuple

import numpy as np

from svmlab._native import simd
from svmlab._native.scratch import scratch
from svmlab._native.simd import inlined, internal
from svmlab.kernels.cache import RowCache, prepare_columns, read_row
from svmlab.solvers.smo.state import BETA, DIAGONAL, GROUP, HIGH, LOW, RIDGE, SCORE, Moves, move, point_of

# Stands in for the curvature of a pair of identical points, as in LIBSVM.
_LEAST_CURVATURE = 1e-12

# About a tenth of a second in entries of K, after which the loop returns so that Python can see Ctrl-C.
_MOST_ENTRIES_PER_CALL = 4e8

# Computing a kernel entry takes as long as using one, and as long again for each so many multiply-adds.
_WORK_PER_ENTRY_USED = 8

# A step that takes this share of a row's room takes it all. A row left free by rounding would fix the bias.
_ALL_ROOM = 1 - 1e-12

# A step leaves its two scores equal, and rounding would decide which rises next. So the second is ranked
# lower by this share of their old difference, and matrices that differ in the last bit take the same steps.
_HANDICAP = 1e-8

_STEPS_PER_EXTRAPOLATION = 32
# An extrapolation goes at most this many times the distance between its two points.
_LARGEST_MULTIPLE = 1e3

# A round ends, and has its scores recomputed, once extrapolation may have magnified rounding this much.
_MOST_ERROR_GROWTH = 1e4

# A row takes up the drift in Σβ only if it is this many times as far from its bounds.
_ROOM_PER_DRIFT = 1e3


class _Active(NamedTuple):
    """The active variables side by side, each group padded to whole vectors with rows that cannot move."""

    split: int  # where the second group begins
    members: np.ndarray  # each place's column in the state, or -1 for padding
    points: np.ndarray  # and its row in the cache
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
    active: _Active, row_i: np.ndarray, row_j: np.ndarray, step: float, start: int, stop: int
) -> tuple[int, float]:
    """Apply a step to all scores, and in the same pass find the highest in one group that can rise."""
    score, width = active.score, simd.lanes(active.score)
    for k in range(0 if start else stop, start if start else len(score), width):
        simd.store(score, k, simd.load(score, k) - (simd.load(row_i, k) - simd.load(row_j, k)) * step)
    best, best_position = simd.filled(score, -np.inf), simd.filled(score, 0.0)
    position = simd.lane_numbers(score) + start
    for k in range(start, stop, width):
        updated = simd.load(score, k) - (simd.load(row_i, k) - simd.load(row_j, k)) * step
        simd.store(score, k, updated)
        candidate = updated - simd.load(active.cannot_rise, k)
        best_position = simd.if_greater(candidate, best, position, best_position)
        best = simd.maximum(candidate, best)
        position += width
    return _position_of_largest(best, best_position)


@inlined
def _choose_second(active: _Active, i: int, row_i: np.ndarray, start: int, stop: int) -> tuple[int, float]:
    """Find the partner with the largest gain (Fan, Chen and Lin, 2005), and the largest KKT violation."""
    score, width = active.score, simd.lanes(active.score)
    score_i, diagonal_i = score[i], active.diagonal[i]
    best = best_position = violation = simd.filled(score, 0.0)
    position = simd.lane_numbers(score) + start
    for k in range(start, stop, width):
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
    step = min((active.score[i] - active.score[j]) / curvature, min(room_i, room_j))
    beta[i] = active.high[i] if step >= _ALL_ROOM * room_i else beta[i] + step
    beta[j] = active.low[j] if step >= _ALL_ROOM * room_j else beta[j] - step
    _mark_bounds(active, i)
    _mark_bounds(active, j)
    active.cannot_rise[j] += _HANDICAP * step * curvature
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
    multiple = min(
        slope / max(curvature, 1e-300), min((1 + 1e-13) / simd.largest(tightest), _LARGEST_MULTIPLE)
    )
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


@internal
def _fetch_row(
    active: _Active, i: int, state: np.ndarray, cache: RowCache, columns: Any, out: np.ndarray
) -> None:
    read_row(cache, active.points[i], active.points, columns, out)
    out[i] += state[RIDGE, active.members[i]]


@internal
def _take_steps(
    active: _Active,
    state: np.ndarray,
    cache: RowCache,
    columns: Any,
    rows: np.ndarray,
    row_of: np.ndarray,
    n_rows: int,
    tol: float,
    max_steps: int,
) -> int:
    """Step until the violation is at most `tol`. Row k of the active set's kernel is ``rows[row_of[k]]``.

    `n_rows` are there already, and the others are fetched when they are needed.
    """
    size, row_work = (
        len(active.score),
        1 + columns.panels.shape[1] // _WORK_PER_ENTRY_USED * (len(columns.panels) > 0),
    )
    n_groups = 2 if 0 < active.split < size else 1
    # A literal 0 would have its callee compiled twice.
    n_steps = n_extrapolations = n_settled = start = np.intp(0)
    stop, growth, step, row_i, row_j = active.split or size, 0.0, 0.0, active.diagonal, active.diagonal
    while n_settled < n_groups and growth <= _MOST_ERROR_GROWTH:
        if n_groups == 2:
            start, stop = (np.intp(0), active.split) if start else (np.intp(active.split), size)
        i, top_score = _update_and_choose_first(active, row_i, row_j, step, start, stop)
        has_stepped, step = step != 0, 0.0
        # More steps than rows means that the same rows are being visited again and again.
        if has_stepped and n_steps % _STEPS_PER_EXTRAPOLATION == 0 and n_steps > n_rows:
            growth, n_extrapolations = _accelerate(active, n_extrapolations, growth), n_extrapolations + 1
            continue
        if n_steps >= max_steps or (n_steps + n_rows * row_work) * size >= _MOST_ENTRIES_PER_CALL:
            break
        n_settled += 1
        if not top_score > -np.inf:
            continue
        if row_of[i] < 0:
            _fetch_row(active, i, state, cache, columns, rows[n_rows])
            row_of[i], n_rows = n_rows, n_rows + 1
        row_i = rows[row_of[i]]
        j, violation = _choose_second(active, i, row_i, start, stop)
        if violation <= tol:
            continue
        if row_of[j] < 0:
            _fetch_row(active, j, state, cache, columns, rows[n_rows])
            row_of[j], n_rows = n_rows, n_rows + 1
        row_j, step = rows[row_of[j]], _step(active, i, j, row_i[j])
        n_steps, n_settled = n_steps + 1, np.intp(0)
    return int(n_steps)


@internal
def _allocate(
    state: np.ndarray, chosen: np.ndarray, like: np.ndarray, in_place: bool, arena: np.ndarray
) -> tuple[_Active, np.ndarray]:
    """Return an empty active set, and room for its kernel rows. All but β and its bounds are of this type."""
    width, n_second = simd.lanes(like), 0
    for i in chosen:
        n_second += state[GROUP, i] > 0
    split = like.shape[1] if in_place else (len(chosen) - n_second + width - 1) // width * width
    size = split + (n_second + width - 1) // width * width
    exact, places = scratch(arena, (5, size), state), scratch(arena, (2, size), chosen)
    fast = scratch(arena, (6 if in_place else 6 + len(chosen), size), like)
    # fmt: off
    active = _Active(
        split, places[0], places[1], exact[0], exact[1], exact[2], fast[0], fast[1], fast[2], fast[3],
        exact[3:], fast[4:6], scratch(arena, (2,), state),
    )
    # fmt: on
    return active, like if in_place else fast[6:]


@inlined
def _gather(
    active: _Active,
    state: np.ndarray,
    chosen: np.ndarray,
    biases: tuple[float, float],
    n_points: int,
    in_place: bool,
) -> None:
    """Copy the `chosen` rows into the active set.

    Scores are taken relative to their group's bias, which the free rows' are near, to save float32's digits.
    """
    members, first, second = active.members, 0, active.split
    for k in range(len(members)):
        members[k] = -1
    for i in chosen:
        is_second = state[GROUP, i] > 0
        members[point_of(i, n_points) if in_place else second if is_second else first] = i
        first, second = first + (not is_second), second + is_second
    for k in range(len(members)):
        is_padding = members[k] < 0
        i = chosen[-1] if is_padding else members[k]
        active.points[k], active.beta[k] = point_of(i, n_points), state[BETA, i]
        active.low[k] = state[BETA if is_padding else LOW, i]
        active.high[k] = state[BETA if is_padding else HIGH, i]
        active.score[k] = state[SCORE, i] - (biases[1] if state[GROUP, i] else biases[0])
        active.diagonal[k] = state[DIAGONAL, i]
        _mark_bounds(active, k)


@inlined
def _restore_equality(active: _Active, state: np.ndarray, start: int, stop: int) -> None:
    """Take the drift in a group's Σβ, which extrapolation magnifies, out of a row that has room to spare."""
    beta, drift = active.beta, 0.0
    for k in range(start, stop):
        if active.members[k] >= 0:
            drift += beta[k] - state[BETA, active.members[k]]
    room = _ROOM_PER_DRIFT * abs(drift)
    for k in range(stop - 1, start - 1, -1):
        if active.low[k] < beta[k] - room and beta[k] + room < active.high[k]:
            beta[k] -= drift
            return


@internal
def solve_subproblem(
    state: np.ndarray,
    chosen: np.ndarray,
    in_place: bool,
    cache: RowCache,
    tol: float,
    max_steps: int,
    now: Any,
    moves: Moves,
    arena: np.ndarray,
) -> tuple[int, int]:
    """Take pair steps among the `chosen` rows, and write their new β, but not their scores, to `state`.

    `in_place` gives each its point's place in a whole row, so that the cache's rows serve as they are.
    Returns the number of steps, and of `moves`.
    """
    active, rows = _allocate(state, chosen, cache.rows, in_place, arena)
    _gather(active, state, chosen, (now.bias, now.last_bias), len(cache.slots), in_place)
    row_of, n_rows = scratch(arena, (rows.shape[1],), chosen), len(chosen) if in_place else 0
    for k in range(len(row_of)):
        row_of[k] = cache.slots[active.points[k]] if in_place else -1
    columns = prepare_columns(cache, active.points[: 0 if in_place else len(row_of)], arena)
    n_steps = _take_steps(active, state, cache, columns, rows, row_of, n_rows, tol, max_steps)
    if n_steps >= _STEPS_PER_EXTRAPOLATION:
        for start, stop in ((np.intp(0), active.split), (active.split, len(row_of))):
            _restore_equality(active, state, start, stop)
    n_moves: Any = np.intp(0)
    for k in range(len(row_of)):
        if active.members[k] >= 0:
            n_moves = move(state, active.members[k], active.beta[k], now, moves, n_moves)
    return n_steps, n_moves
