"""The kernel matrix of a training set, computed on demand or given."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from svmlab.kernels.cache import RowCache
from svmlab.kernels.kernel import Kernel, precision
from svmlab.kernels.sources import MAX_DENSE_ROWS, DenseRows, RowSource, StoredRows, check_dense_rows

__all__ = ["MAX_DENSE_ROWS", "Indices", "KernelMatrix", "StoredMatrix", "check_dense_rows"]

Indices = np.ndarray | list[int] | slice


class KernelMatrix:
    """The matrix Kᵢⱼ = k(xᵢ, xⱼ), of which only the parts that are asked for are computed."""

    def __init__(self, kernel: Kernel, X: ArrayLike) -> None:
        self._source: RowSource = DenseRows(kernel, X)

    @staticmethod
    def precomputed(K: ArrayLike) -> "KernelMatrix":
        """Wrap a symmetric matrix, taken as exact. A contiguous float32 or float64 array is not copied."""
        K = np.asarray(K)
        if K.ndim != 2 or K.shape[0] != K.shape[1]:
            raise ValueError(f"A precomputed kernel matrix must be square, but has shape {K.shape}.")
        return StoredMatrix(K)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A pickle of version 0.1.0 holds the data in place of a source.
        if "_values" in state:
            state = {"_source": StoredRows(state["_values"])}
        elif "_all_points" in state:
            state = {"_source": DenseRows(state["kernel"], state["_all_points"]).subset(state["_index"])}
        vars(self).update(state)

    @property
    def n(self) -> int:
        """The number of rows."""
        return len(self._source.diagonal)

    @property
    def diagonal(self) -> np.ndarray:
        """The values k(xᵢ, xᵢ)."""
        return self._source.diagonal

    @property
    def suits_float32(self) -> bool:
        """Whether a solver may begin with rows in float32."""
        return self._source.suits_float32

    @property
    def kernel(self) -> Kernel:
        """The kernel function. A precomputed matrix has none."""
        return self._of_source("kernel")

    @property
    def X(self) -> np.ndarray:
        """The points, one for each row. A precomputed matrix has none."""
        return self._of_source("X")

    def _of_source(self, name: str) -> Any:
        if (value := getattr(self._source, name, None)) is None:
            raise AttributeError(f"A precomputed kernel matrix has no {name}: it holds only its values.")
        return value

    def _positions(self, indices: Indices) -> np.ndarray:
        index = np.arange(self.n)[indices]
        if index.ndim != 1:
            raise ValueError(f"Rows are chosen by a list, a mask or a slice, not by shape {index.shape}.")
        return np.ascontiguousarray(index)

    def subset(self, indices: Indices) -> "KernelMatrix":
        """Return the kernel matrix of some of the rows, which shares their points with this one."""
        part = object.__new__(type(self))
        part._source = self._source.subset(self._positions(indices))
        return part

    def rows(self, indices: Indices) -> np.ndarray:
        """Return these rows in float64."""
        return self._source.rows(self._positions(indices))

    def dot(self, coef: ArrayLike) -> np.ndarray:
        """Return ``K @ coef`` in float64. The cost grows with the number of non-zero coefficients."""
        coef = np.asarray(coef, dtype=np.float64)
        if coef.ndim not in (1, 2) or len(coef) != self.n:
            raise ValueError(f"Expected {self.n} coefficients, one for each row, but got shape {coef.shape}.")
        return self._source.dot(coef)

    def dense(self, needed_by: str = "This method") -> np.ndarray:
        """Return the whole matrix in float64, or refuse to compute more than `MAX_DENSE_ROWS` rows."""
        return self._source.dense(needed_by)

    def rounding_error(self, dtype: type) -> float:
        """Return e such that ``K @ coef``, with rows in this precision, is off by about e·√(Σ coefᵢ²Kᵢᵢ)."""
        return self._source.rounding_errors[precision(dtype)]

    def row_cache(self, dtype: DTypeLike, max_bytes: float) -> RowCache:
        """Return an empty cache for rows in this precision."""
        return self._source.row_cache(precision(dtype), max_bytes)


class StoredMatrix(KernelMatrix):
    """A kernel matrix that is in memory. Its rows may be padded on the right."""

    def __init__(self, values: ArrayLike) -> None:
        self._source = StoredRows(values)
