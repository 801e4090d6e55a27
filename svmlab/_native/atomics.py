"""Atomic counters for compiled code, and a way to yield the processor while waiting on one."""

import os
from typing import Any

from numba import types

from svmlab._native.simd import intrinsic

yield_processor = types.ExternalFunction(
    "SwitchToThread" if os.name == "nt" else "sched_yield", types.int32()
)


def _atomic(operation: str) -> Any:
    """Make a function that changes the int64 ``counters[which]`` atomically, and returns its old value."""

    def apply(typing_context: Any, counters: Any, which: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
            data = context.make_array(counters)(context, builder, args[0]).data
            return builder.atomic_rmw(operation, builder.gep(data, [args[1]]), args[2], "seq_cst")

        return types.int64(counters, types.intp, types.int64), generate

    return intrinsic(apply)


fetch_add, exchange = _atomic("add"), _atomic("xchg")
