"""Two ways of compiling, as numba's ``pipeline_class``, which make the first fit quicker.

numba optimises every function with all its callees, and emits machine code for it. So a loop that lies five
calls deep is compiled six times. A function that Python never calls needs neither step: the outermost of its
callers links its unoptimised code, and optimises the whole once.

Code that allocates nothing is also spared the passes that count references or rewrite what it does not use:
closures, array expressions, ``with`` and ``raise``. There a variable has one type throughout its function.
"""

import copy
import gc
from collections import Counter
from functools import cache
from typing import Any

from llvmlite import binding
from llvmlite.ir import InsertValue, IRBuilder
from numba.core import ir, types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering
from numba.core.untyped_passes import IRProcessing

from svmlab._native.scalars import STAND_INS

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


@register_pass(mutates_CFG=False, analysis_only=False)
class _StandIns(FunctionPass):
    _name = "svmlab_stand_ins"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for step in block.find_insts(ir.Assign):
                if isinstance(step.value, ir.Global):
                    step.value.value = STAND_INS.get(step.value.name, step.value.value)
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


class _Lean(Compiler):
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


class _Linking(JITCodeLibrary):
    _linking_libraries: list[Any]

    def add_linking_library(self, library: Any) -> None:
        added = [library, *(library._linking_libraries if isinstance(library, _Unoptimised) else [])]
        # LLVM links a function only once it has met a call of it, so each follows all its callers.
        self._linking_libraries = [known for known in self._linking_libraries if known not in added] + added


class _OptimisedOnce(_Linking):
    def _optimize_functions(self, ll_module: Any) -> None:
        ll_module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        options = binding.create_pipeline_tuning_options(speed_level=2)
        # The hot loops are unrolled by hand. Unrolling the rest only lengthens the compile.
        options.loop_unrolling = options.slp_vectorization = False
        options.loop_vectorization = options.loop_interleaving = True
        builder = binding.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class _Unoptimised(_OptimisedOnce):
    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        # numba's next step is to write to one of the machine code's variables, and there are none.
        codegen: Any = copy.copy(self._codegen)
        codegen.set_env, self._codegen = lambda *_: None, codegen
        return 0


class LinkOnly(_Lean):
    """For a function that only svmlab's compiled code calls."""

    def compile_extra(self, func: Any) -> Any:
        self.state.library = _Unoptimised(self.state.targetctx.codegen(), func.__qualname__)
        return super().compile_extra(func)


class Outermost(_Lean):
    """For a function that Python calls. Collections would walk millions of the compiler's live objects."""

    def compile_extra(self, func: Any) -> Any:
        kind = _Linking if self.state.flags.nrt else _OptimisedOnce
        self.state.library = kind(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(func)
        finally:
            if was_enabled and not gc.get_freeze_count():
                # This makes them all old, or the first collection would walk them after all.
                gc.freeze()
                gc.unfreeze()
            if was_enabled:
                gc.enable()
