"""The compiled loops of the linear solver. All sums are in float64, whatever the table holds.

A table is three arrays, as in the CSR format: row i is ``values[starts[i]:starts[i + 1]]``. A dense table has
None for `columns`, and numba compiles only the branch that applies. Positions in a row are unsigned: on short
rows, the tests for a negative index would take as long as the sums.
"""

from typing import Any

import numpy as np

from svmlab._native.simd import compiled_leaf, inlined, summing

# The fields of a variable in coordinate descent. They lie side by side, as variables come in random order.
VARIABLE = np.dtype(
    [(name, np.float64) for name in ("beta", "low", "high", "target", "step")]
    + [(name, np.intp) for name in ("start", "stop")],
    align=True,
)


@summing
def _dot(values: np.ndarray, columns: Any, start: int, stop: int, w: np.ndarray) -> float:
    total, first = 0.0, np.uintp(start)
    for at in range(first, np.uintp(stop)):
        total += values[at] * w[at - first if columns is None else columns[at]]
    return total


@inlined
def _add(values: np.ndarray, columns: Any, start: int, stop: int, factor: float, w: np.ndarray) -> None:
    first = np.uintp(start)
    for at in range(first, np.uintp(stop)):
        w[at - first if columns is None else columns[at]] += factor * values[at]


@summing
def _squared_norm(values: np.ndarray, start: int, stop: int) -> float:
    total = 0.0
    for at in range(np.uintp(start), np.uintp(stop)):
        total += np.float64(values[at]) * values[at]
    return total


@summing
def _weighted_squares(vector: np.ndarray, weights: np.ndarray) -> float:
    total = 0.0
    for j in range(len(vector)):
        total += weights[j] * vector[j] ** 2
    return total


@compiled_leaf
def squared_norms(values: np.ndarray, starts: np.ndarray, out: np.ndarray) -> None:
    """Write ‖xᵢ‖² for every row."""
    for i in range(len(out)):
        out[i] = _squared_norm(values, starts[i], starts[i + 1])


@compiled_leaf
def multiply(
    values: np.ndarray, columns: Any, starts: np.ndarray, rows: np.ndarray, w: np.ndarray, out: np.ndarray
) -> None:
    """Write xᵢ·w for each of `rows`."""
    for k in range(len(rows)):
        out[k] = _dot(values, columns, starts[rows[k]], starts[rows[k] + 1], w)


@compiled_leaf
def add_rows(
    values: np.ndarray,
    columns: Any,
    starts: np.ndarray,
    rows: np.ndarray,
    coef: np.ndarray,
    total: np.ndarray,
    excess: np.ndarray,
) -> None:
    """Add Σ coefₖxₖ to `total` by Kahan's summation, in which `excess` carries what rounding has added.

    The two classes' sums all but cancel, so a plain sum would lose more digits the more rows there are.
    """
    for k in range(len(rows)):
        factor = coef[k]
        if factor != 0:
            first = np.uintp(starts[rows[k]])
            for at in range(first, np.uintp(starts[rows[k] + 1])):
                j = at - first if columns is None else columns[at]
                term, before = factor * values[at] - excess[j], total[j]
                after = before + term
                total[j], excess[j] = after, (after - before) - term


@compiled_leaf
def add_outer_products(
    values: np.ndarray, columns: Any, starts: np.ndarray, rows: np.ndarray, sign: float, gram: np.ndarray
) -> None:
    """Add sign·[x 1]ᵀ[x 1] for each of `rows` to the upper triangle of `gram`."""
    for row in rows:
        start, stop = starts[row], starts[row + 1]
        for at in range(start, stop):
            factor = sign * values[at]
            line = gram[at - start, at - start :] if columns is None else gram[columns[at]]
            _add(values, columns, at, stop, factor, line)
            line[-1] += factor
        gram[-1, -1] += sign


@compiled_leaf
def conjugate_gradient_steps(
    values: np.ndarray,
    columns: Any,
    starts: np.ndarray,
    rows: np.ndarray,
    sigma: float,
    vectors: np.ndarray,
    goal: float,
    n_steps: int,
) -> bool:
    """Go on solving Newton's equations for these free rows. Say whether the residual is down to `goal`.

    `vectors` has the solution, the residual, the direction, room for its product, and the preconditioner.
    """
    x, residual, direction, product, scale = vectors[0], vectors[1], vectors[2], vectors[3], vectors[4]
    size = _weighted_squares(residual, scale)
    for _ in range(n_steps):
        if not size > goal:
            break
        for j in range(len(x)):
            product[j] = direction[j]
        product[-1] = 0.0
        for row in rows:
            pull = sigma * (_dot(values, columns, starts[row], starts[row + 1], direction) + direction[-1])
            _add(values, columns, starts[row], starts[row + 1], pull, product)
            product[-1] += pull
        length = size / _dot(direction, None, np.intp(0), len(x), product)
        for j in range(len(x)):
            x[j] += length * direction[j]
            residual[j] -= length * product[j]
        before, size = size, _weighted_squares(residual, scale)
        for j in range(len(x)):
            direction[j] = scale[j] * residual[j] + size / before * direction[j]
    return size <= goal


@compiled_leaf
def bias_limits(
    beta: np.ndarray, low: np.ndarray, high: np.ndarray, residual: np.ndarray
) -> tuple[float, float]:
    """Return the largest residual of a variable that can rise, and the smallest of one that can fall."""
    least, most = -np.inf, np.inf
    for i in range(len(beta)):
        if (residual[i] > least) & (beta[i] < high[i]):
            least = residual[i]
        if (residual[i] < most) & (beta[i] > low[i]):
            most = residual[i]
    return least, most


@compiled_leaf
def advance(
    trial: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    change: np.ndarray,
    length: float,
    beta: np.ndarray,
    moves: np.ndarray,
) -> None:
    """Take length·change from `trial`, keep `beta` at its clipped value, and write how far that moves."""
    for i in range(len(trial)):
        trial[i] -= length * change[i]
        clipped = min(max(trial[i], low[i]), high[i])
        moves[i], beta[i] = clipped - beta[i], clipped


@summing
def _derivatives(
    trial: np.ndarray, low: np.ndarray, high: np.ndarray, change: np.ndarray, length: float
) -> tuple[float, float]:
    slope = curvature = 0.0
    for i in range(len(trial)):
        moved = trial[i] - length * change[i]
        clipped = min(max(moved, low[i]), high[i])
        slope += change[i] * (min(max(trial[i], low[i]), high[i]) - clipped)
        curvature += change[i] * change[i] if clipped == moved else 0.0
    return slope, curvature


@compiled_leaf
def line_search(
    trial: np.ndarray, low: np.ndarray, high: np.ndarray, change: np.ndarray, slope: float, curvature: float
) -> float:
    """Return the t at which ``slope + t·curvature + change·(clip(trial) − clip(trial − t·change))`` is zero.

    That function rises piecewise linearly, so Newton's method finds the root, with bisection as a guard.
    """
    length, shortest, longest = 1.0, 0.0, np.inf
    for _ in range(60):
        first, second = _derivatives(trial, low, high, change, length)
        first += slope + length * curvature
        if abs(first) <= -1e-3 * slope:
            return length
        if first < 0:
            shortest = length
        else:
            longest = length
        length -= first / (second + curvature)
        if not shortest < length < longest:
            length = (shortest + longest) / 2 if longest < np.inf else 2 * shortest
    return shortest


@compiled_leaf
def sweep(
    values: np.ndarray,
    columns: Any,
    variables: np.ndarray,
    order: np.ndarray,
    w: np.ndarray,
    bias: float,
    penalty: float,
    excess: float,
    reach: float,
) -> tuple[int, float, float]:
    """Step along each variable of `order` in turn, with `penalty` on the `excess` Σβ.

    A variable that is held at its bound by more than `reach` is dropped, and the others move to the front of
    `order`. Returns their number, the largest violation met, and the new excess.
    """
    n_kept, worst = 0, 0.0
    for k in range(len(order)):
        v = variables[order[k]]
        residual = v.target - _dot(values, columns, v.start, v.stop, w) - bias - penalty * excess
        beta = min(max(v.beta + residual * v.step, v.low), v.high)
        if beta != v.beta:
            _add(values, columns, v.start, v.stop, beta - v.beta, w)
            excess += beta - v.beta
            v.beta, worst = beta, max(worst, abs(residual))
        elif abs(residual) > reach:
            continue
        order[n_kept] = order[k]
        n_kept += 1
    return n_kept, worst, excess
