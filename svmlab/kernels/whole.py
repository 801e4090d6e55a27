"""The whole kernel matrix of a row source, for half of the work: it is symmetric."""

import math
from typing import Any

import numpy as np

from svmlab._native import simd
from svmlab._native.simd import compiled_leaf
from svmlab._native.threads import MOST_WORK_PER_SLICE, map_in_threads, stop_if_abandoned
from svmlab.kernels.packed import Packed

# The columns are taken in strips of so many, which is whole vectors on every processor.
_STRIP = 128

# Linux maps memory from such a boundary on in a few large pages. Small ones take as long as filling them.
_HUGE_PAGE = 2**21


def whole_matrix(source: Packed, index: np.ndarray, dtype: type, n_threads: int) -> np.ndarray:
    """Return the padded kernel matrix of these points."""
    n, (n_panels, width) = len(index), simd.whole_vectors(len(index), dtype)
    boundary = _HUGE_PAGE if 4 * n * n >= _HUGE_PAGE else 64
    rows = simd.aligned_empty((n, n_panels * width), dtype, boundary)
    slots, columns = np.arange(n), source.empty_columns(n)
    _lay_out(source, index, columns)
    together = math.ceil(MOST_WORK_PER_SLICE / (_STRIP * (1 + source.entry_work)))

    def fill(first: int) -> None:
        """Compute a strip from the diagonal down, and mirror it."""
        end, panels = min(first + _STRIP, n), (first // width, min((first + _STRIP) // width, n_panels))
        for top in range(first, n, together):
            stop_if_abandoned()
            _store(source, index[top : top + together], columns, rows, slots[top:], *panels)
        for top in range(end, n, _STRIP):
            rows[first:end, top : min(top + _STRIP, n)] = rows[top : top + _STRIP, first:end].T
        rows[first:end, n:] = 0

    map_in_threads(fill, range(0, n, _STRIP), n_threads)
    return rows


@compiled_leaf
def _lay_out(source: Packed, index: np.ndarray, columns: Any) -> None:
    source.lay_out(index, columns)


@compiled_leaf
def _store(
    source: Packed,
    index: np.ndarray,
    columns: Any,
    rows: np.ndarray,
    slots: np.ndarray,
    start: int,
    stop: int,
) -> None:
    source.store_rows(index, columns, rows, slots, start, stop)
