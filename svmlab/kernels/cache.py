"""The bounded cache of kernel rows, through which a solver multiplies by the kernel matrix.

Nothing is evicted for age: a solver sweeps its free variables in cycles, which defeats a least-recently-used
cache that is too small. A row leaves as soon as the solver does not expect to use it again, which also
spares the cost of touching fresh memory.

A product is first planned and then added, so that threads can share the second step by columns (`crew`).
"""

from typing import NamedTuple

import numpy as np

from svmlab._native import simd
from svmlab._native.simd import compiled_leaf, inlined, internal
from svmlab.kernels import tiles

# With fewer features than this, computing a row again is as quick as writing it to memory and reading it.
_FEWEST_FEATURES_TO_CACHE = 48

# A plan's lists: the points whose rows to store and their slots, the slots to read, and the points whose
# rows are computed in passing.
_NEW, _NEW_SLOTS, _STORED, _PASSING = range(4)


class RowCache(NamedTuple):
    """The kernel matrix of ``points[point_of]``. Row i is ``rows[slots[i]]``, or not stored if that is -1."""

    formula: tiles.Formula
    points: np.ndarray
    point_of: np.ndarray
    panels: np.ndarray
    rows: np.ndarray
    slots: np.ndarray
    occupied: np.ndarray
    # The planned product: the lists named above, their lengths, and the weights that go with them.
    lists: np.ndarray
    lengths: np.ndarray
    weights: np.ndarray


def _no_plan(n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return np.empty((4, n), np.intp), np.zeros(4, np.intp), np.empty((4, n))


def empty_cache(formula: tiles.Formula, points: np.ndarray, index: np.ndarray, max_bytes: float) -> RowCache:
    """Return a cache that will keep up to `max_bytes` of rows."""
    n, panels = len(index), tiles.pack(points, index)
    row_length = panels.shape[0] * panels.shape[2]
    if points.shape[1] < _FEWEST_FEATURES_TO_CACHE or formula[0] == tiles.LINEAR:
        capacity, rows = 0, np.empty((0, row_length), points.dtype)
    else:
        capacity = int(min(n, max_bytes / (row_length * points.itemsize)))
        rows = simd.aligned_empty(capacity * row_length, points).reshape(capacity, row_length)
    slots = np.empty(n, np.intp)
    slots.fill(-1)
    return RowCache(formula, points, index, panels, rows, slots, np.zeros(capacity, bool), *_no_plan(n))


def full_cache(rows: np.ndarray) -> RowCache:
    """Return a precomputed matrix, whose rows may be padded, as a cache that holds every row."""
    n, width = len(rows), simd.VECTOR_BYTES // rows.itemsize
    points, panels = np.empty((0, 0), rows.dtype), np.empty((-(-n // width), 0, width), rows.dtype)
    every = np.arange(n)
    return RowCache(
        tiles.DISTANCE_FORMULA, points, every, panels, rows, every, np.empty(0, bool), *_no_plan(n)
    )


@compiled_leaf
def plan_product(cache: RowCache, which: np.ndarray, weights: np.ndarray, keep: np.ndarray) -> float:
    """Plan ``weights @ K[which]`` and return its cost. Rows marked in `keep` are stored if there is room."""
    slots, occupied, lists, lengths = cache.slots, cache.occupied, cache.lists, cache.lengths
    lengths[_NEW] = lengths[_STORED] = lengths[_PASSING] = vacancy = 0
    for k in range(len(which)):
        i = which[k]
        if slots[i] < 0 and keep[k]:
            while vacancy < len(occupied) and occupied[vacancy]:
                vacancy += 1
            if vacancy < len(occupied):
                occupied[vacancy], slots[i] = True, vacancy
                lists[_NEW, lengths[_NEW]], lists[_NEW_SLOTS, lengths[_NEW]] = cache.point_of[i], vacancy
                lengths[_NEW] += 1
        if weights[k]:
            kind, entry = (_STORED, slots[i]) if slots[i] >= 0 else (_PASSING, cache.point_of[i])
            lists[kind, lengths[kind]], cache.weights[kind, lengths[kind]] = entry, weights[k]
            lengths[kind] += 1
    if len(occupied):
        # Released only now, so that no new row overwrites one that this product still reads.
        for k in range(len(which)):
            if slots[which[k]] >= 0 and not keep[k]:
                occupied[slots[which[k]]] = False
                slots[which[k]] = -1
    n_computed = 4 if cache.formula[0] == tiles.LINEAR else lengths[_NEW] + lengths[_PASSING]
    column_work = (
        n_computed * (cache.points.shape[1] + tiles.FINISH_WORK) + lengths[_STORED] * tiles.READ_WORK
    )
    return float(len(slots) * column_work)


@internal
def add_product(cache: RowCache, out: np.ndarray, start: int, stop: int) -> None:
    """Add the panels from `start` to `stop` of the planned product to `out`, which is padded like them."""
    formula, points, panels, rows = cache.formula, cache.points, cache.panels, cache.rows
    lists, lengths, width = cache.lists, cache.lengths, simd.lanes(rows)
    tiles.fill_rows(
        formula, points, lists[_NEW, : lengths[_NEW]], panels, rows, lists[_NEW_SLOTS], start, stop
    )
    stored, stored_weights = lists[_STORED, : lengths[_STORED]], cache.weights[_STORED, : lengths[_STORED]]
    tiles.add_stored_rows(rows, stored, stored_weights, out, start * width, min(stop * width, rows.shape[1]))

    passing, zero = lists[_PASSING, : lengths[_PASSING]], np.zeros(1, np.intp)
    weights = np.empty((1, len(passing)), rows.dtype)
    for k in range(len(passing)):
        weights[0, k] = cache.weights[_PASSING, k]
    if formula[0] == tiles.LINEAR:
        # A sum of linear rows is the one row of the summed points.
        summed = np.zeros((1, points.shape[1]), points.dtype)
        for k in range(len(passing)):
            for feature in range(points.shape[1]):
                summed[0, feature] += weights[0, k] * points[passing[k], feature]
        points, passing, weights = summed, zero, np.empty((1, 1), rows.dtype)
        weights[0, 0] = 1.0
    tiles.add_weighted_rows(formula, points, passing, panels, weights, out.reshape(1, -1), zero, start, stop)


@inlined
def wants_prefetch(cache: RowCache, n_free: int) -> bool:
    """Say whether to compute whole rows in a batch before they are needed, rather than in part when they are.

    It pays when rows are dear, and when so many rows are free that most candidates will be needed.
    """
    has_room = len(cache.occupied) > 0 and not cache.occupied[-1]
    return has_room and cache.points.shape[1] >= 64 and 5 * n_free > len(cache.slots)


@inlined
def computes_faster(cache: RowCache, n_columns: int) -> bool:
    """Say whether a few columns of a row are quicker to compute than to pick out of the stored row."""
    return 0 < n_columns * cache.points.shape[1] < 6 * len(cache.slots)


@inlined
def read_row(
    cache: RowCache, i: int, columns: np.ndarray, column_panels: np.ndarray, out: np.ndarray
) -> None:
    """Write ``K[i, columns]`` into `out`: from the cache, or else from the columns' packed points."""
    slot = cache.slots[i]
    if slot < 0 or computes_faster(cache, len(columns)):
        tiles.fill_row(cache.formula, cache.points[cache.point_of[i]], column_panels, out)
    else:
        row = cache.rows[slot]
        for k in range(len(out)):
            out[k] = row[np.uintp(columns[k])]
