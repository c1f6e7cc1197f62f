"""Sparing the compiler the work that it would do on helpers that are only ever inlined.

Numba optimises each function and makes machine code of it, though a helper's is never run. These
overrides of its private steps skip both. Should those steps be renamed, compiling only gets slower.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _OnlyForLinking(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        """The kernel that links it in does that."""

    def _finalize_specific(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # a copy, which the library keeps
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"  # for which LLVM emits no code
        super()._finalize_specific()


class HelperCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _OnlyForLinking(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)
