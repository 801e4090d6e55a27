"""Exact Euclidean projection onto the box 0 ≤ α ≤ u and the hyperplane yᵀα = δ together."""

import numpy as np

from svmlab._native.simd import compiled_leaf


@compiled_leaf
def project_into(point: np.ndarray, y: np.ndarray, delta: float, upper: np.ndarray, out: np.ndarray) -> None:
    """Write the feasible point nearest to `point` into `out`, which may be `point` itself.

    It is clip(point − λy, 0, u) for the λ at which yᵀα = δ. That sum falls piecewise linearly with λ, so
    Newton's method lands on the root exactly once it is on the right piece; bisection keeps it in bounds.
    The arrays must be of one length, which is not checked here: from Python, call `DualProblem.project`.
    """
    span = 0.0
    for i in range(len(point)):
        span = max(span, abs(point[i]) + (upper[i] if upper[i] < np.inf else 0.0))
    high = span + abs(delta)
    low, shift = -high, 0.0
    for _ in range(200):
        excess, size, n_free = -delta, abs(delta), 0
        for i in range(len(point)):
            moved = point[i] - shift * y[i]
            clipped = min(max(moved, 0.0), upper[i])
            excess += y[i] * clipped
            size += clipped
            n_free += 0.0 < moved < upper[i]
        if abs(excess) <= 2e-16 * size:
            break
        if excess > 0:
            low = shift
        else:
            high = shift
        guess = shift + excess / n_free if n_free else np.nan
        if guess == shift:
            break
        shift = guess if low < guess < high else (low + high) / 2
        if not low < shift < high:
            break
    for i in range(len(point)):
        out[i] = min(max(point[i] - shift * y[i], 0.0), upper[i])
