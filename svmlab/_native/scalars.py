"""``min``, ``max`` and ``int`` as single instructions. numba compiles a function for each mix of types."""

import operator
from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import intrinsic


def _choice(beats: Callable[[Any, Any], Any]) -> Any:
    """Return the intrinsic for ``b if beats(b, a) else a``, which treats NaN as Python does."""

    def choose(typing_context: Any, a: Any, b: Any) -> Any:
        kind = types.unliteral(typing_context.unify_types(a, b))

        def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
            wins = context.get_function(beats, types.boolean(kind, kind))(builder, args[::-1])
            return builder.select(wins, args[1], args[0])

        return kind(kind, kind), generate

    return intrinsic(choose)


@intrinsic
def _truncated(typing_context: Any, number: Any) -> Any:
    return types.intp(number), lambda context, builder, _, args: context.cast(
        builder, *args, number, types.intp
    )


#: What stands for each built-in in code that allocates nothing. There `min` and `max` take two numbers.
STAND_INS = {"min": _choice(operator.lt), "max": _choice(operator.gt), "int": _truncated}
