"""Two ways of compiling, as numba's ``pipeline_class``, which make the first fit quicker.

numba optimises every function with all its callees, and emits machine code for it. So a loop that lies five
calls deep is compiled six times. A function that Python never calls needs neither step: the outermost of its
callers links its unoptimised code, and optimises the whole once.
"""

import copy
import gc
from typing import Any

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary

from svmlab._native.lean import Lean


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


class LinkOnly(Lean):
    """For a function that only svmlab's compiled code calls."""

    def compile_extra(self, func: Any) -> Any:
        self.state.library = _Unoptimised(self.state.targetctx.codegen(), func.__qualname__)
        return super().compile_extra(func)


class Outermost(Lean):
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
