"""Kernel values of sparse points.

A feature that many points have is kept in dense panels, where a row's few values meet a whole vector of
columns at once. Every other feature has a list of the columns that hold it. Features 0 and 1 carry the norms
that turn a product into a distance (`tiles.expanded`). That cancels for a *large* feature, such as a time in
seconds, so those come next, and are subtracted. Nothing compiled here checks shapes or indices.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from svmlab._native import simd
from svmlab._native.scratch import scratch, shaped
from svmlab._native.simd import compiled_leaf, inlined
from svmlab.kernels import tiles

_N_NORMS = 2
# A feature is kept in the panels if one point in this many has it.
_POINTS_PER_COMMON_VALUE = 16
# In multiply-adds of a dense tile: the cost of a product in the panels, and of one through a list.
_PANEL_WORK, _LIST_WORK = 2, 60
# So many rows share each reading of a panel, and so many of their columns stay in the CPU's cache meanwhile.
_BLOCK_ROWS, _BLOCK_COLUMNS = 32, 2048
_BLOCK_STRIDE = _BLOCK_COLUMNS + 64  # a power of two would map every row to the same lines of that cache
# A feature is large if γx² reaches the first figure. Each fills a column, so only so many count.
_LARGE_EXPONENT, _MOST_LARGE = 1e4, 64


class Nonzeros(NamedTuple):
    """Points by rows. Row i runs from ``bounds[2i]`` to ``bounds[2i + 2]``, common features first."""

    n_large: int
    n_common: int
    n_features: int
    bounds: np.ndarray
    features: np.ndarray
    values: np.ndarray


class Columns(NamedTuple):
    """Points as the columns of a kernel matrix: panels, and for each rare feature a run of `positions`."""

    panels: np.ndarray
    starts: np.ndarray
    positions: np.ndarray
    values: np.ndarray


def squared_norms(X: csr_array) -> np.ndarray:
    """Return ‖x‖² for each row."""
    return np.bincount(np.repeat(np.arange(X.shape[0]), np.diff(X.indptr)), X.data**2, X.shape[0])


class Vocabulary:
    """The features that some points use, numbered from the commonest. Memory follows them, not X's width."""

    def __init__(self, formula: tiles.Formula, X: csr_array) -> None:
        used, counts = np.unique(X.indices, return_counts=True)
        self.large = large_features(formula, X)
        shares = np.where(np.isin(used, self.large), np.inf, counts / max(1, X.shape[0]))
        self._used, self._numbers = used.astype(np.intp), np.empty(len(used), np.uint32)
        self._numbers[np.argsort(-shares, kind="stable")] = _N_NORMS + np.arange(len(used))
        common = _POINTS_PER_COMMON_VALUE * shares >= 1
        self._n_common, self._with_norms = _N_NORMS + int(common.sum()), formula[tiles.DEPENDS_ON_DISTANCE]
        in_panels, in_lists = _N_NORMS + shares[common].clip(max=1).sum(), (shares[~common] ** 2).sum()
        self.entry_work = int(_PANEL_WORK * in_panels + _LIST_WORK * in_lists)

    def encode(self, X: csr_array, dtype: type) -> Nonzeros:
        """Return X in these numbers. A feature that has none counts in the norms alone."""
        size = X.nnz + (_N_NORMS + len(self.large)) * X.shape[0]
        arrays = np.empty(2 * X.shape[0] + 1, np.intp), np.empty(size, np.uint32), np.empty(size, dtype)
        encoded = Nonzeros(len(self.large), self._n_common, _N_NORMS + len(self._used), *arrays)
        given = X.indptr.astype(np.intp), X.indices.astype(np.intp), np.require(X.data, None, ["C", "W"])
        _encode(*given, self._used, self._numbers, self._with_norms, encoded)
        return encoded


def large_features(formula: tiles.Formula, X: csr_array) -> np.ndarray:
    """Return the features whose products would leave a distance too few digits."""
    _, depends_on_distance, gamma, _, _ = formula
    large = np.flatnonzero(depends_on_distance * gamma * X.data**2 > _LARGE_EXPONENT)
    features, first = np.unique(X.indices[large[np.argsort(-np.abs(X.data[large]))]], return_index=True)
    return features[first.argsort()[:_MOST_LARGE]]


def rare_counts(points: Nonzeros) -> np.ndarray:
    """Return how many of each point's values are outside the panels."""
    return points.bounds[2::2] - points.bounds[1::2]


def empty_columns(points: Nonzeros, n: int, n_rare: int) -> Columns:
    """Return room for n of these points as columns, with so many values outside the panels."""
    dtype = points.values.dtype
    lists = np.empty(points.n_features + 1, np.intp), np.empty(n_rare, np.uint32), np.empty(n_rare, dtype)
    return Columns(tiles.empty_panels(n, points.n_common, dtype), *lists)


class SparseBlocks:
    """Blocks k(X, Z) for one sparse Z, which is laid out once."""

    def __init__(self, formula: tiles.Formula, Z: csr_array, dtype: type) -> None:
        self.vocabulary, self._formula, self._dtype, self._n = (
            Vocabulary(formula, Z),
            formula,
            dtype,
            Z.shape[0],
        )
        points = self.vocabulary.encode(Z, dtype)
        self._columns = empty_columns(points, self._n, rare_counts(points).sum())
        transpose(points, np.arange(self._n), self._columns)

    def __call__(self, X: csr_array) -> np.ndarray:
        """Return the block, as a view of one with padded rows."""
        n_panels, _, width = self._columns.panels.shape
        out: np.ndarray = np.empty((X.shape[0], n_panels * width), self._dtype)
        rows, index = self.vocabulary.encode(X, self._dtype), np.arange(X.shape[0])
        target = Target(out.reshape(-1), index, n_panels * width, 0)
        fill_rows(self._formula, rows, index, self._columns, target, 0, n_panels)
        return out[:, : self._n]


@compiled_leaf
def _encode(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    used: np.ndarray,
    numbers: np.ndarray,
    with_norms: bool,
    out: Nonzeros,
) -> None:
    features, values, end = out.features, out.values, 0
    for i in range(len(indptr) - 1):
        # Common features fill the row's room from the front, and rare ones wait at its back.
        first, front, squared_norm = end, end + _N_NORMS + out.n_large, 0.0
        back = limit = front + indptr[i + 1] - indptr[i]
        for feature in range(front - first):
            features[first + feature], values[first + feature] = feature, 0.0
        for t in range(indptr[i], indptr[i + 1]):
            k = _first_at_least(used, np.intp(0), len(used), indices[t])
            is_known = k < len(used) and used[k] == indices[t]
            if is_known and numbers[k] < _N_NORMS + out.n_large:
                values[first + numbers[k]] = data[t]
                continue
            squared_norm += data[t] * data[t]
            if is_known:
                is_common = numbers[k] < out.n_common
                place = front if is_common else back - 1
                features[place], values[place] = numbers[k], data[t]
                front, back = front + is_common, back - (not is_common)
        for t in range(limit - back):
            features[front + t], values[front + t] = features[back + t], values[back + t]
        values[first], values[first + 1] = -squared_norm / 2 if with_norms else 0.0, 1.0
        end = front + limit - back
        out.bounds[2 * i], out.bounds[2 * i + 1] = first, front
    out.bounds[-1] = end


@inlined
def _first_at_least(rising: np.ndarray, low: int, high: int, value: int) -> int:
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if rising[middle] < value else (low, middle)
    return low


@compiled_leaf
def transpose(points: Nonzeros, index: np.ndarray, columns: Columns) -> None:
    """Lay ``points[index]`` out as columns."""
    bounds, features, panels, starts = points.bounds, points.features, columns.panels, columns.starts
    width = simd.lanes(panels)
    for offset in range(0, panels.size, width):
        simd.store(panels, offset, simd.filled(panels, 0.0))
    for k in range(len(starts)):
        starts[k] = 0
    for k in range(len(index)):
        i = index[k]
        for t in range(bounds[2 * i], bounds[2 * i + 1]):
            feature = np.intp(features[t])
            panels[k // width, 1 - feature if feature < _N_NORMS else feature, k % width] = points.values[t]
        for t in range(bounds[2 * i + 1], bounds[2 * i + 2]):
            starts[features[t]] += 1
    for k in range(1, len(starts)):
        starts[k] += starts[k - 1]
    # Each feature's run fills from its end, which leaves its positions rising and its start in place.
    for k in range(len(index) - 1, -1, -1):
        for t in range(bounds[2 * index[k] + 1], bounds[2 * index[k] + 2]):
            starts[features[t]] -= 1
            columns.positions[starts[features[t]]], columns.values[starts[features[t]]] = k, points.values[t]


class Target(NamedTuple):
    """Where rows are written: row k's column c is ``flat[slots[k] * stride + c - shift]``."""

    flat: np.ndarray
    slots: np.ndarray
    stride: int | np.intp
    shift: int | np.intp


@compiled_leaf
def fill_rows(
    formula: tiles.Formula,
    points: Nonzeros,
    index: np.ndarray,
    columns: Columns,
    target: Target,
    start: int,
    stop: int,
) -> None:
    """Write the kernel values of ``points[index]`` against the panels from `start` to `stop`."""
    bounds, features, values = points.bounds, points.features, points.values
    panels, out = columns.panels, target.flat
    width, is_distance = simd.lanes(panels), formula[tiles.DEPENDS_ON_DISTANCE]
    for block in range(0, len(index), _BLOCK_ROWS):
        end = min(block + _BLOCK_ROWS, len(index))
        for k in range(block, end):
            i, origin = index[k], target.slots[k] * target.stride - target.shift
            for p in range(start, stop):
                simd.store(out, origin + p * width, simd.filled(out, 0.0))
            for t in range(bounds[2 * i + 1], bounds[2 * i + 2]):
                _add_list(columns, np.intp(features[t]), values[t], out, origin, start * width, stop * width)
        for p in range(start, stop):
            panel = panels[p]
            for k in range(block, end):
                i, place = index[k], target.slots[k] * target.stride - target.shift + p * width
                sums, large = simd.load(out, place), bounds[2 * i] + _N_NORMS
                sums += simd.load(panel, 0) * values[large - 2] + simd.load(panel, width) * values[large - 1]
                for at in range(np.uintp(large + points.n_large), np.uintp(bounds[2 * i + 1])):
                    sums += simd.load(panel, np.intp(features[at]) * width) * values[at]
                if is_distance:
                    sums = simd.maximum(sums * -2.0, 0.0)  # rounding must not make a distance negative
                    for t in range(points.n_large):
                        sums += simd.square(simd.load(panel, (_N_NORMS + t) * width) - values[large + t])
                simd.store(out, place, tiles.finish(formula, sums, out))


@inlined
def _add_list(
    columns: Columns, feature: int, value: float, out: np.ndarray, origin: int, first: int, last: int
) -> None:
    """Add a rare feature's products with the columns from `first` to `last`."""
    positions, low, high = columns.positions, columns.starts[feature], columns.starts[feature + 1]
    if first:
        low = _first_at_least(positions, low, high, first)
    for entry in range(np.uintp(low), np.uintp(high)):
        column = np.intp(positions[entry])
        if column >= last:
            break
        out[np.uintp(origin + column)] += value * columns.values[entry]


class SparsePoints(NamedTuple):
    """Sparse points as a row source. `packed.DensePoints` documents the fields and the methods."""

    entry_work: int
    formula: tiles.Formula
    points: Nonzeros
    most_rare: int  # the `rare_counts` of the matrix's points: their largest, and their sum
    n_rare: int

    def empty_columns(self, n: int) -> Columns:
        return empty_columns(self.points, n, self.n_rare)

    def scratch_bytes(self, n: int) -> int:
        points = self.points
        panels = n * points.n_common * points.values.itemsize
        lists = 8 * points.n_features + 12 * n * self.most_rare
        return panels + lists + 8 * _BLOCK_ROWS * (_BLOCK_STRIDE + 1)

    def scratch_columns(self, index: np.ndarray, arena: np.ndarray) -> Columns:
        points, n_rare = self.points, 0
        for i in index:
            n_rare += points.bounds[2 * i + 2] - points.bounds[2 * i + 1]
        width = simd.lanes(points.values)
        return Columns(
            scratch(arena, (len(index) // width, points.n_common, width), points.values),
            scratch(arena, (points.n_features + 1,), np.intp),
            scratch(arena, (n_rare,), np.uint32),
            scratch(arena, (n_rare,), points.values),
        )

    def lay_out(self, index: np.ndarray, columns: Columns) -> None:
        panels, width = columns.panels, simd.lanes(columns.panels)
        part = Columns(panels[: (len(index) + width - 1) // width], *columns[1:])
        transpose(self.points, index, part)

    def copy_square(self, index: np.ndarray, out: np.ndarray) -> None:
        pass

    def fill_row(self, index: np.ndarray, columns: Columns, out: np.ndarray) -> None:
        zero = np.intp(0)
        target = Target(out, index, zero, zero)
        fill_rows(self.formula, self.points, index, columns, target, zero, len(columns.panels))

    def store_rows(
        self, index: np.ndarray, columns: Columns, out: np.ndarray, slots: np.ndarray, start: int, stop: int
    ) -> None:
        target = Target(shaped(out, (out.size,)), slots, out.shape[1], np.intp(0))
        fill_rows(self.formula, self.points, index, columns, target, start, stop)

    def add_rows(
        self,
        index: np.ndarray,
        columns: Columns,
        weights: np.ndarray,
        out: np.ndarray,
        start: int,
        stop: int,
        arena: np.ndarray,
    ) -> None:
        width = simd.lanes(self.points.values)
        step, slots = _BLOCK_COLUMNS // width, scratch(arena, (_BLOCK_ROWS,), np.intp)
        for k in range(_BLOCK_ROWS):
            slots[k] = k
        rows = scratch(arena, (_BLOCK_ROWS, _BLOCK_STRIDE), self.points.values)
        for first in range(0, len(index), _BLOCK_ROWS):
            block = index[first : first + _BLOCK_ROWS]
            own_weights = weights[first : first + len(block)]
            for low in range(start, stop, step):
                high = min(low + step, stop)
                target = Target(shaped(rows, (rows.size,)), slots, rows.shape[1], low * width)
                fill_rows(self.formula, self.points, block, columns, target, low, high)
                part, size = out[low * width :], (high - low) * width
                tiles.add_stored_rows(rows, slots[: len(block)], own_weights, part, np.intp(0), size)
