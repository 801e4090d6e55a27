"""A shorter compile for code that allocates nothing.

It is spared the passes that count references or rewrite what it does not use: closures, array expressions,
``with`` and ``raise``. A variable there has one type throughout its function, and ``min`` and ``max`` take
two numbers.
"""

import copy
import operator
from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import Any

from llvmlite.ir import InsertValue, IRBuilder
from numba.core import ir, types
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering
from numba.core.untyped_passes import IRProcessing
from numba.extending import intrinsic

_NEEDED_PASSES = {
    "translate_bytecode",
    "fixup_args",
    "ir_processing",
    "dead_branch_prune",
    "generic_rewrites",
    "nopython_type_inference",
    "annotate_types",
    "native_lowering",
    "nopython_backend",
}


class _Builder(IRBuilder):
    """Takes a tuple's field from where it was put. Tuples are taken apart and rebuilt at every call."""

    def extract_value(self, agg: Any, idx: Any, name: str = "") -> Any:
        path = list(idx) if isinstance(idx, list | tuple) else [idx]
        while path and isinstance(agg, InsertValue) and len(agg.indices) <= len(path):
            if path[: len(agg.indices)] == list(agg.indices):
                agg, path = agg.value, path[len(agg.indices) :]
            else:
                agg = agg.aggregate
        return super().extract_value(agg, path, name) if path else agg


class _Lower(Lower):
    """Keeps off the stack what is assigned only at a function's top. Each use would load a whole tuple."""

    def init(self) -> None:
        super().init()
        blocks = [self.blocks[label] for label in sorted(self.blocks)]
        assigned = [[step.target.name for step in block.find_insts(ir.Assign)] for block in blocks]
        counts = Counter(name for names in assigned for name in names)
        self._fixed = {name: None for name in assigned[0] if counts[name] == 1}

    def setup_function(self, fndesc: Any) -> None:
        super().setup_function(fndesc)
        self.builder = _Builder(self.entry_block)

    def storevar(self, value: Any, name: str, argidx: int | None = None) -> None:
        if name in self._fixed:
            self._fixed[name] = value
        else:
            super().storevar(value, name, argidx)

    def loadvar(self, name: str) -> Any:
        return self._fixed[name] if name in self._fixed else super().loadvar(name)


@register_pass(mutates_CFG=False, analysis_only=False)
class _Lowering(NativeLowering):
    _name = "svmlab_lowering"
    lowering_class = _Lower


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


_STAND_INS = {"min": _choice(operator.lt), "max": _choice(operator.gt), "int": _truncated}


@register_pass(mutates_CFG=False, analysis_only=False)
class _StandIns(FunctionPass):
    """Makes these built-ins single instructions. numba would compile a function for each mix of types."""

    _name = "svmlab_stand_ins"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for step in block.find_insts(ir.Assign):
                if isinstance(step.value, ir.Global):
                    step.value.value = _STAND_INS.get(step.value.name, step.value.value)
        return True


@cache
def _remembering(context: Any) -> Any:
    """Return a typing context that resolves a call once, and not again in each round of inference."""
    own, once = copy.copy(context), cache(lambda func, *args: context.resolve_function_type(func, args, {}))

    def resolve(func: Any, args: Any, keywords: Any) -> Any:
        is_plain = not keywords and all(isinstance(arg, types.Type) for arg in args)
        return once(func, *args) if is_plain else context.resolve_function_type(func, args, keywords)

    own.resolve_function_type = resolve
    return own


class Lean(Compiler):
    """The lean pipeline for code that allocates nothing, and numba's own for other code."""

    def define_pipelines(self) -> list[PassManager]:
        (full,) = super().define_pipelines()
        if self.state.flags.nrt:
            return [full]
        self.state.typingctx = _remembering(self.state.typingctx)
        lean = PassManager("lean")
        for step, description in dict(full.passes).items():
            if step.name() in _NEEDED_PASSES:
                lean.add_pass(_Lowering if step is NativeLowering else step, description)
        lean.add_pass_after(_StandIns, IRProcessing)
        lean.finalize()
        return [lean]
