"""Row sources: the one place where kinds of data differ. Each gives a kernel matrix's rows and products."""

import math
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy.sparse import csr_array, issparse

from svmlab._native import simd
from svmlab.kernels import definiteness, sparse, tiles
from svmlab.kernels.kernel import Kernel
from svmlab.kernels.packed import DensePoints, Packed, stored
from svmlab.kernels.points import COMPILED_LAYOUT, Points, as_points, cast_points

# Beyond this typical error in an entry, float32 rows would not even give a solver a good start.
_LARGEST_FLOAT32_ERROR = 1e-3

# A table is held sparse if it has this many entries and features, and at most this share of them count.
_FEWEST_SPARSE_ENTRIES, _FEWEST_SPARSE_FEATURES, _LARGEST_SPARSE_SHARE = 2**16, 32, 0.2

# Distances come from products (`tiles.expanded`) on tables with this many rows and features, if γ‖x‖² is at
# most so much on average and for any row. A standardised category that only one row has gives it n / d.
_FEWEST_ROWS_TO_EXPAND, _FEWEST_FEATURES_TO_EXPAND = 1_000, 16
_LARGEST_MEAN_EXPONENT, _LARGEST_EXPONENT = 2.5, 500
# A row's rounding error is then this multiple of its γ‖x‖² times the usual one, where that is more.
_ERROR_PER_EXPONENT = 1.25

#: The most rows for a method that holds the whole kernel matrix, which then takes 3.2 GB in float64.
MAX_DENSE_ROWS = 20_000


def check_dense_rows(n_rows: int, needed_by: str, alternative: str = "SVC") -> None:
    """Refuse a table that is too long for a method that holds the whole kernel matrix."""
    if n_rows > MAX_DENSE_ROWS:
        raise ValueError(
            f"{needed_by} holds the whole kernel matrix, so its limit is {MAX_DENSE_ROWS:,} rows; got "
            f"{n_rows:,}. Use {alternative}, which computes rows on demand, or take a subsample."
        )


class RowSource:
    """What `KernelMatrix` needs of its data. It checks the arguments first, and documents the methods."""

    diagonal: np.ndarray
    rounding_weights: np.ndarray
    rounding_errors: dict[type, float]
    suits_float32: bool
    # How the matrix differs from that of its `packed` form.
    copies = 1
    ridge = np.empty(0)

    def is_positive_semidefinite(self) -> bool:
        raise NotImplementedError

    def subset(self, index: np.ndarray) -> "RowSource":
        raise NotImplementedError

    def rows(self, index: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def block(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.rows(rows).take(columns, axis=1)

    def dot(self, coef: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def dense(self, needed_by: str) -> np.ndarray:
        raise NotImplementedError

    def packed(self, dtype: type) -> tuple[Packed, np.ndarray]:
        raise NotImplementedError


def point_rows(kernel: Kernel, X: ArrayLike) -> "PointRows":
    """Return the quicker source for these points. That depends on their values, not on X's type."""
    points = as_points(X)
    n, n_features = points.shape
    may_be_sparse = n * n_features >= _FEWEST_SPARSE_ENTRIES and n_features >= _FEWEST_SPARSE_FEATURES
    if issparse(points):
        if may_be_sparse and points.nnz <= _LARGEST_SPARSE_SHARE * n * n_features:
            return SparseRows(kernel, points, points)
        return DenseRows(kernel, points.toarray(), points)
    if may_be_sparse and kernel.depends_on_distance and n >= _FEWEST_ROWS_TO_EXPAND:
        # Distances allow a shift, and after one by its usual value even a standardised indicator is mostly 0.
        sample = points[:: n // 32]
        usual = np.partition(sample, len(sample) // 2, axis=0)[len(sample) // 2]
        if np.mean(sample != usual) <= _LARGEST_SPARSE_SHARE:
            shifted = csr_array(points - usual)
            if _expands_well(kernel.gamma * sparse.squared_norms(shifted)):
                return SparseRows(kernel, shifted, points)
    return DenseRows(kernel, points)


def _expands_well(exponents: np.ndarray) -> bool:
    return bool(exponents.mean() <= _LARGEST_MEAN_EXPONENT and exponents.max() <= _LARGEST_EXPONENT)


class PointRows(RowSource):
    """Rows that are computed from points when they are asked for. `given` has them in the user's form."""

    def __init__(self, kernel: Kernel, points: Points, given: Points, reach: float, n_terms: float) -> None:
        self.kernel, self._all_points, self._given = kernel, points, given
        self._index = np.arange(points.shape[0])
        root = math.sqrt(kernel.magnitude(reach))
        self.diagonal = self.rounding_weights = kernel.diagonal(points)
        errors = {dtype: kernel.relative_error(dtype, reach, n_terms) for dtype in (np.float32, np.float64)}
        self.rounding_errors = {dtype: root * error for dtype, error in errors.items()}
        typical_size = float(np.abs(self.diagonal).sum()) / max(1, len(self.diagonal))
        self.suits_float32 = errors[np.float32] * typical_size < _LARGEST_FLOAT32_ERROR

    def _allow_for_cancellation(self, exponents: np.ndarray) -> None:
        factors = np.maximum(1, _ERROR_PER_EXPONENT * exponents)
        self.rounding_weights = factors**2
        self.suits_float32 &= bool(self.rounding_errors[np.float32] * factors.max() < _LARGEST_FLOAT32_ERROR)

    @property
    def X(self) -> Points:
        return self._given[self._index]

    def is_positive_semidefinite(self) -> bool:
        return self.kernel.is_positive_semidefinite

    def subset(self, index: np.ndarray) -> Self:
        part = object.__new__(type(self))  # copy.copy takes as long as the rest of a small solve's set-up
        own = {name: vars(self)[name][index] for name in ("_index", "diagonal", "rounding_weights")}
        vars(part).update(vars(self), **own)
        return part

    def rows(self, index: np.ndarray) -> np.ndarray:
        return self.block(index, np.arange(len(self._index)))

    def block(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.kernel(self._all_points[self._index[rows]], self._all_points[self._index[columns]])

    def dot(self, coef: np.ndarray) -> np.ndarray:
        points = self._all_points[self._index]
        return self.kernel.apply(points, points, coef)

    def dense(self, needed_by: str) -> np.ndarray:
        check_dense_rows(len(self._index), needed_by)
        return self.kernel(self._all_points[self._index])


class DenseRows(PointRows):
    """The rows of a table of points."""

    def __init__(self, kernel: Kernel, X: np.ndarray, given: Points | None = None) -> None:
        n, n_features = X.shape
        self._origin, self._formula = kernel.origin(X), kernel.formula
        may_expand = kernel.depends_on_distance and n >= _FEWEST_ROWS_TO_EXPAND
        if may_expand and n_features >= _FEWEST_FEATURES_TO_EXPAND:
            single, squared_norms = tiles.with_norms(X, self._origin, np.float32)
            if _expands_well(exponents := kernel.gamma * squared_norms):
                super().__init__(kernel, X, X if given is None else given, squared_norms.max(), n_features)
                self._single_points, self._formula = single, tiles.expanded(kernel.formula)
                self._allow_for_cancellation(exponents)
                return
        self._single_points, reach = cast_points(X, self._origin, np.float32)
        super().__init__(kernel, X, X if given is None else given, reach, n_features)

    def packed(self, dtype: type) -> tuple[Packed, np.ndarray]:
        points, index = self._single_points if dtype is np.float32 else self._all_points, self._index
        if dtype is np.float64 and tiles.is_expanded(self._formula):
            points, index = tiles.with_norms(points[index], self._origin, dtype)[0], np.arange(len(index))
        return DensePoints(points.shape[1], self._formula, points), index


class SparseRows(PointRows):
    """The rows of points that are mostly zero."""

    def __init__(self, kernel: Kernel, X: csr_array, given: Points) -> None:
        squared_norms = sparse.squared_norms(X)
        super().__init__(kernel, X, given, squared_norms.max(), np.diff(X.indptr).max())
        self._vocabulary = sparse.Vocabulary(kernel.formula, X)
        self._encoded: dict[type, sparse.Nonzeros] = {}
        if len(large := self._vocabulary.large):
            squared_norms = sparse.squared_norms(X[:, np.setdiff1d(X.indices, large)])
        if kernel.depends_on_distance:
            self._allow_for_cancellation(kernel.gamma * squared_norms)
            self.suits_float32 &= not len(large)

    def packed(self, dtype: type) -> tuple[Packed, np.ndarray]:
        if dtype not in self._encoded:
            self._encoded[dtype] = self._vocabulary.encode(self._all_points, dtype)
        points, work = self._encoded[dtype], self._vocabulary.entry_work
        rare = sparse.rare_counts(points)[self._index]
        return sparse.SparsePoints(
            work, self.kernel.formula, points, int(rare.max()), int(rare.sum())
        ), self._index


def padded_square(n: int, dtype: DTypeLike) -> np.ndarray:
    """Return room for n × n values, in rows that vector code can read where they lie. The padding is 0."""
    values = simd.aligned_empty((n, math.prod(simd.whole_vectors(n, dtype))), dtype)
    values[:, n:] = 0
    return values


class StoredRows(RowSource):
    """Rows that are all in memory. They may be padded on the right."""

    def __init__(self, values: ArrayLike, positive_semidefinite: bool | None = None) -> None:
        values = np.asarray(values)
        if values.ndim != 2 or values.shape[0] > values.shape[1]:
            raise ValueError(f"A stored kernel matrix must be square, but has shape {values.shape}.")
        self.suits_float32 = values.dtype == np.float32
        self._values = np.require(values, np.float32 if self.suits_float32 else np.float64, COMPILED_LAYOUT)
        self._n, self._is_positive_semidefinite = len(values), positive_semidefinite
        self.diagonal = self.rounding_weights = values.diagonal().astype(np.float64)
        # The entries count as exact, and products with them are taken in float64.
        error = float(np.finfo(np.float64).eps) * math.sqrt(np.abs(self.diagonal).max(initial=0))
        self.rounding_errors = {np.float32: error, np.float64: error}

    def is_positive_semidefinite(self) -> bool:
        if self._is_positive_semidefinite is None:
            self._is_positive_semidefinite = definiteness.is_positive_semidefinite(self._values[:, : self._n])
        return self._is_positive_semidefinite

    def subset(self, index: np.ndarray) -> "StoredRows":
        values = padded_square(len(index), self._values.dtype)
        tiles.take_square(self._values, index, values)
        return StoredRows(values, self._is_positive_semidefinite or None)

    def rows(self, index: np.ndarray) -> np.ndarray:
        return self._values[index, : self._n].astype(np.float64, copy=False)

    def block(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self._values[rows[:, None], columns].astype(np.float64, copy=False)

    def dot(self, coef: np.ndarray) -> np.ndarray:
        if coef.ndim == 2:
            return np.column_stack([self.dot(column) for column in coef.T])
        used, out = np.flatnonzero(coef), np.zeros(self._n)
        tiles.add_stored_rows(self._values, used, coef[used], out, 0, self._n)
        return out

    def dense(self, needed_by: str) -> np.ndarray:
        return np.ascontiguousarray(self._values[:, : self._n], dtype=np.float64)

    def packed(self, dtype: type) -> tuple[Packed, np.ndarray]:
        return stored(self._values.astype(dtype, copy=False)), np.arange(self._n)
