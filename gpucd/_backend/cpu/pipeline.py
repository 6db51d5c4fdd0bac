"""numba's compiler pipeline, without the work that the loops of this package do not need.

By default numba optimizes every function and generates its machine code, and repeats both in each caller.
Here that happens once per kernel, after its callees are linked in.
"""

import gc
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase, DefaultPassBuilder

# The loops have no closures, context managers, exceptions, array expressions or compile-time branches.
_SKIPPED_PASSES = {
    "DeadBranchPrune",
    "FindLiterallyCalls",
    "InlineClosureLikes",
    "InlineInlinables",
    "InlineOverloads",
    "LiteralPropagationSubPipelinePass",
    "LiteralUnroll",
    "MakeFunctionToJitFunction",
    "NopythonRewrites",
    "RewriteDynamicRaises",
    "RewriteSemanticConstants",
    "WithLifting",
}


class _KernelLibrary(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """Do nothing. The passes over the whole module repeat these."""


class KernelCompiler(CompilerBase):
    """Compiles a function that Python calls."""

    def create_library(self, codegen: Any, name: str) -> Any:
        library = _KernelLibrary(codegen, name)
        library.enable_object_caching()
        return library

    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [entry for entry in pipeline.passes if entry[0].__name__ not in _SKIPPED_PASSES]
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        """Compile without the garbage collector, whose scans of the growing IR would free almost nothing."""
        self.state.library = self.create_library(self.state.targetctx.codegen(), function.__qualname__)
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_enabled:
                gc.enable()


class SubroutineCompiler(KernelCompiler):
    """Compiles a function that only compiled code calls."""

    def create_library(self, codegen: Any, name: str) -> Any:
        return _LinkOnlyLibrary(_UnloadedCodegen(codegen), name)


class _LinkOnlyLibrary(_KernelLibrary):
    """LLVM IR that is linked into kernels, and never optimized or loaded by itself."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class _UnloadedCodegen:
    def __init__(self, codegen: Any) -> None:
        self._codegen = codegen

    def __getattr__(self, name: str) -> Any:
        return getattr(self._codegen, name)

    def set_env(self, name: str, environment: Any) -> None:
        """Do nothing. The variable has no address, and only Python wrappers would read it."""
