"""Kernel rows of dense points, for compiled code. The row cache knows the data only through this."""

from typing import NamedTuple

import numpy as np

from svmlab._native import simd
from svmlab._native.simd import inlined_early
from svmlab.kernels import tiles


class PackedPoints(NamedTuple):
    """The kernel matrix of ``points[point_of]``, whose columns are taken a panel at a time."""

    n_panels: int
    entry_work: int  # the multiply-adds in one kernel value
    is_linear: bool  # if so, a weighted sum of rows costs no more than one row
    formula: tiles.Formula
    points: np.ndarray
    point_of: np.ndarray
    panels: np.ndarray


def pack_points(formula: tiles.Formula, points: np.ndarray, index: np.ndarray) -> PackedPoints:
    """Return ``points[index]``, ready to give kernel rows."""
    panels = tiles.pack(points, index)
    is_linear = formula[tiles.CODE] == tiles.LINEAR
    return PackedPoints(len(panels), points.shape[1], is_linear, formula, points, index, panels)


def no_points(n: int, dtype: np.dtype) -> PackedPoints:
    """Return the source for n rows that are all stored, of a type that needs no compiled code of its own."""
    width = simd.VECTOR_BYTES // dtype.itemsize
    points, panels = np.empty((0, 0), dtype), np.empty((-(-n // width), 0, width), dtype)
    return PackedPoints(len(panels), 0, False, tiles.DISTANCE_FORMULA, points, np.arange(n), panels)


@inlined_early
def store_rows(
    source: PackedPoints, index: np.ndarray, out: np.ndarray, slots: np.ndarray, start: int, stop: int
) -> None:
    """Write the panels `start` to `stop` of the rows of the points `index` into ``out[slots]``."""
    tiles.fill_rows(source.formula, source.points, index, source.panels, out, slots, start, stop)


@inlined_early
def add_rows(
    source: PackedPoints, index: np.ndarray, weights: np.ndarray, out: np.ndarray, start: int, stop: int
) -> None:
    """Add the panels `start` to `stop` of the weighted rows of the points `index` to `out`."""
    points, first = source.points, np.empty(1, np.intp)
    first[0] = 0
    rounded = np.empty((1, len(index)), points.dtype)
    for k in range(len(index)):
        rounded[0, k] = weights[k]
    if source.is_linear:
        # A sum of linear rows is the one row of the summed points.
        summed = np.empty((1, points.shape[1]), points.dtype)
        _sum_points(points, index, rounded[0], summed[0])
        points, index, rounded = summed, first, np.empty((1, 1), points.dtype)
        rounded[0, 0] = 1.0
    tiles.add_weighted_rows(
        source.formula, points, index, source.panels, rounded, out.reshape(1, -1), first, start, stop
    )


@simd.inlined
def _sum_points(points: np.ndarray, index: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    for feature in range(len(out)):
        out[feature] = 0.0
    for k in range(len(index)):
        weight, point = weights[k], points[index[k]]
        for feature in range(len(out)):
            out[feature] += weight * point[feature]


@inlined_early
def pack_columns(source: PackedPoints, columns: np.ndarray) -> np.ndarray:
    """Return a few of the columns, in the form that `fill_row` takes."""
    point_of, index = source.point_of, np.empty(len(columns), np.intp)
    for k in range(len(columns)):
        index[k] = point_of[columns[k]]
    return tiles.pack(source.points, index)


@inlined_early
def fill_row(source: PackedPoints, i: int, packed_columns: np.ndarray, out: np.ndarray) -> None:
    """Write row i's values in a few columns into `out`."""
    tiles.fill_row(source.formula, source.points[source.point_of[i]], packed_columns, out)
