"""Row sources: the one place where kinds of data differ. Each gives a kernel matrix's rows and products."""

import math
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from svmlab.kernels import dense, tiles
from svmlab.kernels.cache import RowCache, empty_cache, full_cache
from svmlab.kernels.kernel import COMPILED_LAYOUT, Kernel, as_points, cast_points

# Beyond this typical error in an entry, float32 rows would not even give a solver a good start.
_LARGEST_FLOAT32_ERROR = 1e-3


class RowSource(Protocol):
    """What `KernelMatrix` needs of its data. It checks the arguments first, and documents the methods."""

    diagonal: np.ndarray
    suits_float32: bool
    rounding_errors: dict[type, float]

    def subset(self, index: np.ndarray) -> "RowSource": ...
    def rows(self, index: np.ndarray) -> np.ndarray: ...
    def dot(self, coef: np.ndarray) -> np.ndarray: ...
    def dense(self, needed_by: str) -> np.ndarray: ...
    def row_cache(self, dtype: type, max_bytes: float) -> RowCache: ...


#: The most rows for a method that holds the whole kernel matrix, which then takes 3.2 GB in float64.
MAX_DENSE_ROWS = 20_000


def check_dense_rows(n_rows: int, needed_by: str, alternative: str = "SVC") -> None:
    """Refuse a table that is too long for a method that holds the whole kernel matrix."""
    if n_rows > MAX_DENSE_ROWS:
        raise ValueError(
            f"{needed_by} holds the whole kernel matrix, so its limit is {MAX_DENSE_ROWS:,} rows; got "
            f"{n_rows:,}. Use {alternative}, which computes rows on demand, or take a subsample."
        )


class DenseRows:
    """Rows that are computed from a table of points when they are asked for."""

    def __init__(self, kernel: Kernel, X: ArrayLike) -> None:
        self.kernel, self._all_points = kernel, as_points(X)
        n, n_features = self._all_points.shape
        self._index = np.arange(n)
        self._single_points, reach = cast_points(
            self._all_points, kernel.origin(self._all_points), np.float32
        )
        root = math.sqrt(kernel.magnitude(reach))
        self.diagonal = kernel.diagonal(self._all_points)
        self.rounding_errors: dict[type, float] = {
            dtype: root * kernel.relative_error(dtype, reach, n_features)
            for dtype in (np.float32, np.float64)
        }
        typical_error = kernel.relative_error(np.float32, reach, n_features) * np.abs(self.diagonal).mean()
        self.suits_float32 = bool(typical_error < _LARGEST_FLOAT32_ERROR)

    @property
    def X(self) -> np.ndarray:
        return self._all_points[self._index]

    def subset(self, index: np.ndarray) -> "DenseRows":
        part = object.__new__(DenseRows)  # copy.copy takes as long as the rest of a small solve's set-up
        vars(part).update(vars(self), _index=self._index[index], diagonal=self.diagonal[index])
        return part

    def rows(self, index: np.ndarray) -> np.ndarray:
        return self.kernel(self._all_points[self._index[index]], self.X)

    def dot(self, coef: np.ndarray) -> np.ndarray:
        X = self.X
        return self.kernel.apply(X, X, coef)

    def dense(self, needed_by: str) -> np.ndarray:
        check_dense_rows(len(self._index), needed_by)
        return self.kernel(self.X)

    def row_cache(self, dtype: type, max_bytes: float) -> RowCache:
        points = self._single_points if dtype is np.float32 else self._all_points
        source = dense.pack_points(self.kernel.formula, points, self._index)
        return empty_cache(source, len(self._index), points.dtype, max_bytes)


class StoredRows:
    """Rows that are all in memory. They may be padded on the right."""

    def __init__(self, values: ArrayLike) -> None:
        values = np.asarray(values)
        if values.ndim != 2 or values.shape[0] > values.shape[1]:
            raise ValueError(f"A stored kernel matrix must be square, but has shape {values.shape}.")
        self.suits_float32 = values.dtype == np.float32
        self._values = np.require(values, np.float32 if self.suits_float32 else np.float64, COMPILED_LAYOUT)
        self._n = len(values)
        self.diagonal = values.diagonal().astype(np.float64)
        # The entries count as exact, and products with them are taken in float64.
        error = float(np.finfo(np.float64).eps) * math.sqrt(np.abs(self.diagonal).max(initial=0))
        self.rounding_errors: dict[type, float] = {np.float32: error, np.float64: error}

    def subset(self, index: np.ndarray) -> "StoredRows":
        values = np.empty((len(index), len(index)), self._values.dtype)
        tiles.take_square(self._values, index, values)
        return StoredRows(values)

    def rows(self, index: np.ndarray) -> np.ndarray:
        return self._values[index, : self._n].astype(np.float64, copy=False)

    def dot(self, coef: np.ndarray) -> np.ndarray:
        if coef.ndim == 2:
            return np.column_stack([self.dot(column) for column in coef.T])
        used, out = np.flatnonzero(coef), np.zeros(self._n)
        tiles.add_stored_rows(self._values, used, coef[used], out, 0, self._n)
        return out

    def dense(self, needed_by: str) -> np.ndarray:
        return np.ascontiguousarray(self._values[:, : self._n], dtype=np.float64)

    def row_cache(self, dtype: type, max_bytes: float) -> RowCache:
        return full_cache(self._values.astype(dtype, copy=False))
