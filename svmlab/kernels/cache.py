"""The bounded cache of kernel rows, through which a solver multiplies by the kernel matrix.

Nothing is evicted for age: a solver sweeps its free variables in cycles, which defeats a least-recently-used
cache that is too small. A row leaves as soon as the solver does not expect to use it again, which also
spares the cost of touching fresh memory.

A product is first planned and then added, so that threads can share the second step by columns
(`parallel`). Rows that are not stored come from the cache's source.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from svmlab._native import simd
from svmlab._native.scratch import scratch, shaped
from svmlab._native.simd import inlined, internal
from svmlab.kernels import tiles
from svmlab.kernels.packed import Packed, add_stored_rows

# In multiply-adds for a kernel value: from the first figure on, a row is quicker to read than to compute, and
# from the second, rows are dear enough to compute ahead in a batch.
_LEAST_ENTRY_WORK_TO_READ, _LEAST_ENTRY_WORK_TO_PREFETCH = 10, 64
# From here a row pays for its writing even if it is read only a few times. Narrow vectors compute slowly.
_LEAST_ENTRY_WORK_TO_CACHE = 48 if simd.VECTOR_BYTES > 64 else 16
# Most candidates will be needed once more than one row in this many is free.
_ROWS_PER_FREE_ROW_TO_PREFETCH = 5
# A value in a part of one row takes this many times as long as one in a batch, which threads share.
_PART_ROW_SLOWNESS = 6
# Picking entries out of a stored row costs about this many multiply-adds for each entry of the whole row.
_GATHER_WORK = 6
# A sum of linear rows costs one tile, of this many rows.
_TILE_ROWS = 4

# A plan's lists: the points whose rows to store and their slots, the slots to read, and the points whose
# rows are computed in passing.
_NEW, _NEW_SLOTS, _STORED, _PASSING = range(4)


class RowCache(NamedTuple):
    """The kernel matrix of some of a source's points. Row i is ``rows[slots[i]]``, or not stored if -1."""

    source: Any  # `Packed`
    point_of: np.ndarray
    columns: Any  # those points, as the source lays them out
    rows: np.ndarray
    slots: np.ndarray
    occupied: np.ndarray  # empty if every row is stored for good
    # The planned product: the lists named above, their lengths, and the weights that go with them.
    lists: np.ndarray
    lengths: np.ndarray
    weights: np.ndarray


def new_cache(source: Packed, dtype: type, n: int, max_bytes: float, n_whole: int) -> RowCache:
    """Return room for the matrix of up to n of a source's points, which keeps up to `max_bytes` of its rows.

    Whatever that limit, it can hold the whole matrix of up to `n_whole` points.
    """
    width = math.prod(simd.whole_vectors(n, dtype))
    n_rows = int(min(n, max(0, max_bytes) / (width * np.dtype(dtype).itemsize))) if keeps_rows(source) else 0
    n_whole = min(n, n_whole)
    rows_for_whole = -(-n_whole * math.prod(simd.whole_vectors(n_whole, dtype)) // width)
    rows = simd.aligned_empty((max(n_rows, rows_for_whole), width), dtype)
    return _cache_on(source, rows, n, n_rows)


def keeps_rows(source: Packed) -> bool:
    """Say whether this source's rows are quicker to read than to compute."""
    return source.entry_work >= _LEAST_ENTRY_WORK_TO_READ and source.formula[tiles.CODE] != tiles.LINEAR


def emptied(cache: RowCache) -> RowCache:
    """Drop the rows of a cache that is not whole. Their new room takes no memory until it is written to."""
    cache.slots[:], cache.occupied[:] = -1, False
    return cache._replace(rows=simd.aligned_empty(cache.rows.shape, cache.rows.dtype))


def in_place(source: Any) -> RowCache:
    """Return the cache whose rows are a stored source's own, for problems on all of its points in order."""
    return _cache_on(source._replace(points=source.points[:0]), source.points, len(source.points), 0)


def _cache_on(source: Packed, rows: np.ndarray, n: int, n_slots: int) -> RowCache:
    places, plan = np.empty((6, n), np.intp), (np.zeros(4, np.intp), np.empty((4, n)))
    columns, occupied = source.empty_columns(n), np.empty(n_slots, bool)
    return RowCache(source, places[0], columns, rows, places[1], occupied, places[2:], *plan)


@internal
def narrowed(cache: RowCache, n: int, is_whole: bool) -> RowCache:
    """Return the part of a cache that serves n points. If it `is_whole`, it holds all their rows."""
    rows, occupied, width = cache.rows, cache.occupied[: 0 if is_whole else n], simd.lanes(cache.rows)
    # Worker threads know only the cache's own stride, and join only in a problem that is as large as it.
    stride = (n + width - 1) // width * width if is_whole and n < len(cache.slots) else rows.shape[1]
    return RowCache(
        cache.source,
        cache.point_of[:n],
        cache.columns,
        shaped(rows, (n if is_whole else len(occupied), stride)),
        cache.slots[:n],
        occupied,
        cache.lists,
        cache.lengths,
        cache.weights,
    )


@inlined
def is_whole(cache: RowCache) -> bool:
    """Say whether every row is stored for good."""
    return len(cache.rows) > len(cache.occupied)


@inlined
def n_panels(cache: RowCache) -> int:
    return (len(cache.slots) + simd.lanes(cache.rows) - 1) // simd.lanes(cache.rows)


@internal
def reset(cache: RowCache) -> None:
    """Make the cache serve the points that are now in `point_of`."""
    source, index = cache.source, cache.point_of
    for i in range(len(index)):
        cache.slots[i] = i if is_whole(cache) else -1
    for slot in range(len(cache.occupied)):
        cache.occupied[slot] = False
    if source.formula[tiles.CODE] == tiles.STORED:
        source.copy_square(index, cache.rows)
        return
    source.lay_out(index, cache.columns)
    if is_whole(cache):
        source.store_rows(index, cache.columns, cache.rows, cache.slots, np.intp(0), n_panels(cache))


@internal
def plan_product(
    cache: RowCache, which: np.ndarray, weights: np.ndarray, keep: np.ndarray, used_often: bool
) -> float:
    """Plan ``weights @ K[which]`` and return its cost.

    Rows marked in `keep` are stored if there is room, and they are dear or will be `used_often`.
    """
    source, slots, occupied, lists, lengths = (
        cache.source,
        cache.slots,
        cache.occupied,
        cache.lists,
        cache.lengths,
    )
    lengths[_NEW] = lengths[_STORED] = lengths[_PASSING] = vacancy = 0
    for k in range(len(which)):
        i = which[k]
        if slots[i] < 0 and keep[k] and (used_often or source.entry_work >= _LEAST_ENTRY_WORK_TO_CACHE):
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
    entry_work = source.entry_work + tiles.FINISH_WORK
    column_work = rows_computed(cache) * entry_work + lengths[_STORED] * tiles.READ_WORK
    return float(len(slots) * column_work)


@inlined
def rows_computed(cache: RowCache) -> int:
    """Return how many rows the planned product computes, as against those that it reads."""
    count = cache.lengths[_NEW] + cache.lengths[_PASSING]
    return min(count, _TILE_ROWS) if cache.source.formula[tiles.CODE] == tiles.LINEAR else count


@internal
def add_product(cache: RowCache, out: np.ndarray, start: int, stop: int, arena: np.ndarray) -> None:
    """Add the panels from `start` to `stop` of the planned product to `out`, which is padded like them."""
    source, rows, lists, lengths, weights = (
        cache.source,
        cache.rows,
        cache.lists,
        cache.lengths,
        cache.weights,
    )
    source.store_rows(lists[_NEW, : lengths[_NEW]], cache.columns, rows, lists[_NEW_SLOTS], start, stop)
    stored, width = lists[_STORED, : lengths[_STORED]], simd.lanes(rows)
    end = min(stop * width, rows.shape[1])
    add_stored_rows(rows, stored, weights[_STORED, : len(stored)], out, start * width, end)
    if lengths[_PASSING]:
        taken = arena[0]
        source.add_rows(
            lists[_PASSING, : lengths[_PASSING]], cache.columns, weights[_PASSING], out, start, stop, arena
        )
        arena[0] = taken


@inlined
def holds_whole_vectors(cache: RowCache) -> bool:
    """Say whether stored rows are padded, so that vector code can read them where they lie."""
    return cache.rows.shape[1] % simd.lanes(cache.rows) == 0


@inlined
def has_room(cache: RowCache) -> bool:
    """Say whether more rows can be stored, or all are."""
    return len(cache.rows) == len(cache.slots) or (len(cache.occupied) > 0 and not cache.occupied[-1])


@inlined
def wants_prefetch(cache: RowCache, n_free: int, n_moved: int, n_active: int) -> bool:
    """Say whether to compute whole rows in a batch before they are needed, rather than in part when they are.

    It pays when rows are dear and most candidates will be needed: when many rows are free, or when `n_moved`
    of the last round's `n_active` left few to be wasted.
    """
    is_dear = cache.source.entry_work >= _LEAST_ENTRY_WORK_TO_PREFETCH
    n = len(cache.slots)
    few_wasted = (n_active - n_moved) * n < _PART_ROW_SLOWNESS * n_moved * n_active
    return has_room(cache) and is_dear and (few_wasted or _ROWS_PER_FREE_ROW_TO_PREFETCH * n_free > n)


@inlined
def _computes_faster(cache: RowCache, n_columns: int) -> bool:
    """Say whether a few columns of a row are quicker to compute than to pick out of the stored row."""
    return 0 < n_columns * cache.source.entry_work < _GATHER_WORK * len(cache.slots)


@internal
def prepare_columns(cache: RowCache, columns: np.ndarray, arena: np.ndarray) -> Any:
    """Return what `read_row` needs to compute the square ``K[columns, columns]``, if it will compute any."""
    index, computes = scratch(arena, (len(columns),), np.intp), _computes_faster(cache, len(columns))
    for k in range(len(columns)):
        index[k] = cache.point_of[columns[k]]
        computes |= cache.slots[columns[k]] < 0
    prepared = cache.source.scratch_columns(index[: len(index) if computes else 0], arena)
    if computes:
        cache.source.lay_out(index, prepared)
    return prepared


@inlined
def read_row(cache: RowCache, i: int, columns: np.ndarray, prepared: Any, out: np.ndarray) -> None:
    """Write ``K[i, columns]`` into `out`: from the cache, or else from the source."""
    slot = cache.slots[i]
    if slot < 0 or _computes_faster(cache, len(columns)):
        cache.source.fill_row(cache.point_of[i : i + 1], prepared, out)
    else:
        row = cache.rows[slot]
        for k in range(len(out)):
            out[k] = row[np.uintp(columns[k])]
