"""A compiler for functions that only other compiled code calls.

A caller takes in its callees' code and optimises the whole. numba would first optimise each callee with all
that it calls in turn, and make machine code that nobody runs: a quarter of `benchmarks.first_run`.
"""

from typing import Any

from llvmlite.binding import Linkage
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class CalleeCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _ToBeLinked(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class _ToBeLinked(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()  # what callers take in
        for shared, own in zip(self._shared_module.functions, self._final_module.functions, strict=True):
            if not own.is_declaration:
                if own.linkage == Linkage.external:
                    shared.linkage = Linkage.linkonce_odr  # several callees may bring it
                own.linkage = Linkage.available_externally  # which gets no machine code
