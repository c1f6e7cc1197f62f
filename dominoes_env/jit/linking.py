"""Compile kernels, and the helpers that only they call, with less work than Numba would do.

Numba makes machine code of every function, though a helper's is never run, and does so again for
each width of integer and each constant that it is called with. This relies on some twenty of
Numba's private names, and fails at the first kernel if one of them changes.
"""

import gc
from collections.abc import Callable
from functools import cache
from typing import Any

from numba import types
from numba.core import compiler, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

# These passes handle closures, array expressions, `with` and the like, which kernels never use.
_IDLE_PASSES = (
    typed_passes.InlineOverloads,
    typed_passes.NopythonRewrites,
    untyped_passes.FindLiterallyCalls,
    untyped_passes.InlineClosureLikes,
    untyped_passes.LiteralPropagationSubPipelinePass,
    untyped_passes.LiteralUnroll,
    untyped_passes.MakeFunctionToJitFunction,
    untyped_passes.RewriteDynamicRaises,
    untyped_passes.WithLifting,
)


class _Flags(compiler.Flags):  # type: ignore[misc]
    def values(self) -> Any:
        """Leave out the defaults, since Numba compares the flags at every operator."""
        return self._values


class LeanCompiler(compiler.Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        [pipeline] = super().define_pipelines()
        pipeline.passes = [each for each in pipeline.passes if each[0] not in _IDLE_PASSES]
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        self.state.flags, collecting = _Flags(self.state.flags), gc.isenabled()
        gc.disable()  # it would search the compiler's growing graphs again and again
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()


class _OnlyForLinking(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        """Optimise defined functions only. Numba also builds a pipeline for declared ones."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        """Do nothing, since the kernel that links this library optimises it."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


def _widened(kind: Any) -> Any:
    kind = types.unliteral(kind)
    return types.int64 if isinstance(kind, types.Integer) and kind.bitwidth < 64 else kind


def register_helper(function: Callable[..., Any], forceinline: bool) -> None:
    """Let compiled code call `function`, with positional arguments."""

    @cache
    def compiled(kinds: tuple[Any, ...]) -> Any:
        flags, target = compiler.Flags(), cpu_target.target_context
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        flags.nrt, flags.error_model, flags.forceinline = False, "numpy", forceinline
        library = _OnlyForLinking(target.codegen(), function.__qualname__)
        steps = LeanCompiler(cpu_target.typing_context, target, library, kinds, None, flags, {})
        return steps.compile_extra(function)

    class Typing(AbstractTemplate):  # type: ignore[misc]
        key = staticmethod(function)

        def generic(self, kinds: Any, keywords: Any) -> Any:
            return compiled(tuple(map(_widened, kinds))).signature

    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        helper = compiled(signature.args)
        context.add_linking_libs([helper.library])
        return context.call_internal(builder, helper.fndesc, signature, arguments)

    infer_global(function, types.Function(Typing))
    lower_builtin(function, types.VarArg(types.Any))(call)
