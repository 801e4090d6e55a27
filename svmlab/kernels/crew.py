"""Threads that share a solver's kernel products without going through Python.

A product takes a fraction of a millisecond, which is about what it costs to wake a sleeping thread. So
helpers stay awake between products and watch a *board* of counters, from which every thread claims slices
of columns. The solver's own thread claims too, so a helper that is late or absent delays nothing.
"""

import os
from typing import Any

import numpy as np
from numba import types

from svmlab._native.simd import compiled, inlined, internal, intrinsic
from svmlab._native.threads import start_in_background
from svmlab.kernels.cache import RowCache, add_product

_UNCLAIMED, _UNFINISHED, _N_SLICES, _SLICE_WORK, _N_HELPERS, _DISMISSED = range(6)

# In multiply-adds: the least that is worth a slice of its own, and the most, which bounds Ctrl-C's delay.
_LEAST_SLICE_WORK, _MOST_SLICE_WORK = 5e5, 2e9
# A helper that finds nothing this many times, for some milliseconds, goes back to sleep.
_PATIENCE = 20_000

_let_others_run = types.ExternalFunction(
    "SwitchToThread" if os.name == "nt" else "sched_yield", types.int32()
)


def _atomic(operation: str) -> Any:
    """Make a function that changes ``board[counter]`` atomically, and returns its old value."""

    def apply(typing_context: Any, board: Any, counter: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
            data = context.make_array(board)(context, builder, args[0]).data
            return builder.atomic_rmw(operation, builder.gep(data, [args[1]]), args[2], "seq_cst")

        return types.int64(board, types.intp, types.int64), generate

    return intrinsic(apply)


_add, _swap = _atomic("add"), _atomic("xchg")


def new_board() -> np.ndarray:
    """Return a board with no product on it, and no helpers."""
    return np.zeros(6, np.int64)


@inlined
def has_helpers(board: np.ndarray) -> bool:
    return _add(board, _N_HELPERS, 0) > 0


@compiled
def post(board: np.ndarray, cache: RowCache, work: float) -> None:
    """Offer the cache's planned product, which costs `work`. The last product must be finished."""
    # Two slices a thread even out their speeds; narrower ones would read stored rows in scraps.
    shared = min(work / _LEAST_SLICE_WORK, 2 * (1 + _add(board, _N_HELPERS, 0)))
    n_slices = max(1, min(len(cache.panels), int(max(shared, work / _MOST_SLICE_WORK))))
    board[_N_SLICES], board[_SLICE_WORK] = n_slices, work / n_slices
    _swap(board, _UNFINISHED, n_slices)
    _swap(board, _UNCLAIMED, n_slices)


@internal
def _do_a_slice(board: np.ndarray, cache: RowCache, out: np.ndarray) -> bool:
    ticket = _add(board, _UNCLAIMED, -1)
    if ticket <= 0:
        return False
    n_panels, n_slices = len(cache.panels), board[_N_SLICES]
    add_product(cache, out, (ticket - 1) * n_panels // n_slices, ticket * n_panels // n_slices)
    _add(board, _UNFINISHED, -1)
    return True


@internal
def finish(board: np.ndarray, cache: RowCache, out: np.ndarray) -> bool:
    """Work on the posted product, and say whether all of it is now in `out`. A long one takes many calls."""
    work = 0.0
    while _add(board, _UNFINISHED, 0) > 0:
        if work > _MOST_SLICE_WORK:
            return False
        if _add(board, _UNCLAIMED, 0) > 0 and _do_a_slice(board, cache, out):
            work += board[_SLICE_WORK]
        else:
            _let_others_run()
    return True


@compiled
def _help(board: np.ndarray, cache: RowCache, out: np.ndarray) -> None:
    idle = 0
    while idle < _PATIENCE and not _add(board, _DISMISSED, 0):
        if _add(board, _UNCLAIMED, 0) > 0 and _do_a_slice(board, cache, out):
            idle = 0
        else:
            idle += 1
            _let_others_run()
    _add(board, _N_HELPERS, -1)


def enlist(board: np.ndarray, cache: RowCache, out: np.ndarray, n_helpers: int) -> None:
    """Start helpers, unless some are still at work."""
    if n_helpers and not board[_N_HELPERS]:
        board[_N_HELPERS] = n_helpers
        for _ in range(n_helpers):
            start_in_background(_help, board, cache, out)


def dismiss(board: np.ndarray) -> None:
    """Let the helpers go, for good."""
    board[_DISMISSED] = 1
