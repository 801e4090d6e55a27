"""Shrinking: which rows SMO works on in a round."""

import numpy as np

from svmlab._native import simd
from svmlab._native.simd import internal
from svmlab.solvers.smo.steps import BETA, HIGH, LOW, SCORE

# Rows at a bound that join the free ones in a round, at the least.
_FEWEST_CANDIDATES = 128


@internal
def _mark_largest(keys: np.ndarray, count: int, marks: np.ndarray) -> None:
    """Mark the largest key and about `count` in all, never more. Counting vectorises; sorting does not."""
    top = minus_bottom = simd.filled(keys, -np.inf)
    for k in range(0, len(keys), simd.lanes(keys)):
        key = simd.load(keys, k)
        top = simd.maximum(key, top)
        minus_bottom = simd.maximum(simd.if_greater(key, -np.inf, 0.0 - key, -np.inf), minus_bottom)
    low, high, n_above_high = -simd.largest(minus_bottom), simd.largest(top), 0
    for attempt in range(64):
        # Ties can make the count unreachable; but go on until the largest key stands apart, or is tied.
        middle, n_above = (low + high) / 2, 0
        if not low < middle < high or n_above_high > (0.85 * count if attempt < 16 else 0):
            break
        for i in range(len(keys)):
            n_above += keys[i] > middle
        if n_above > count:
            low = middle
        else:
            high, n_above_high = middle, n_above
    spare = count - n_above_high
    for i in range(len(keys)):
        if keys[i] >= low and (keys[i] > high or spare > 0):
            marks[i] = True
            spare -= keys[i] <= high


@internal
def choose_active(state: np.ndarray, n_free: int, n_moved: int, max_size: int) -> np.ndarray:
    """Return the free rows, and the rows at a bound that most want to leave it, half in each direction.

    If the free rows alone are too many, they compete with the others.
    """
    beta, low, high, score = state[BETA], state[LOW], state[HIGH], state[SCORE]
    n = len(beta)
    size = min((n_free + max(_FEWEST_CANDIDATES, n_moved // 2) + 63) // 64 * 64, n, max_size)
    keep_free = n_free <= 0.8 * size
    marks, keys = np.empty(n, np.bool_), np.empty((2, n))
    for i in range(n):
        can_rise, can_fall = beta[i] < high[i], beta[i] > low[i]
        marks[i] = keep_free & can_rise & can_fall
        keys[0, i] = score[i] if can_rise & ~marks[i] else -np.inf
        keys[1, i] = -score[i] if can_fall & ~marks[i] else -np.inf
    for direction in range(2):
        _mark_largest(keys[direction], (size - keep_free * n_free) // 2, marks)
    return _positions(marks)


@internal
def movable_rows(state: np.ndarray) -> np.ndarray:
    """Return all rows but those that are held out."""
    marks = np.empty(state.shape[1], np.bool_)
    for i in range(len(marks)):
        marks[i] = state[LOW, i] < state[HIGH, i]
    return _positions(marks)


@internal
def _positions(marks: np.ndarray) -> np.ndarray:
    positions, count = np.empty(len(marks) + 1, np.intp), 0
    for i in range(len(marks)):
        positions[count] = i
        count += marks[i]
    return positions[:count]
