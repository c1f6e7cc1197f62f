"""Define the decorators that compile functions, and quick ways to call the results."""

import logging
from collections.abc import Callable
from typing import Any, Generic, TypeVar, cast

import numba
from numba.core import event

from dominoes_env.checks.errors import InputError
from dominoes_env.jit.cache import KernelCache
from dominoes_env.jit.intrinsics import OBJECT
from dominoes_env.jit.linking import LeanCompiler, register_helper

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def inline(function: F) -> F:
    """Let kernels call `function`, which is compiled into each of them."""
    register_helper(function, forceinline=True)
    return function


def splice(function: F) -> F:
    """Paste the body of `function` into each caller. Use it for one that calls large ones.

    Numba optimises every function together with all that it calls, so each layer above a large
    kernel would add seconds of compiling.
    """
    return cast(F, numba.njit(inline="always", **_OPTIONS)(function))


def outline(function: F) -> F:
    """Act as `inline`, but let the compiler keep the call. Use it for large or rare code."""
    register_helper(function, forceinline=False)
    return function


def kernel(function: F) -> F:
    """Compile `function` at its first call, and cache the result where a folder is writable.

    It is for what Python calls, and for what is too large to inline. Kernels release the GIL and
    cannot allocate: scratch arrays come from Python. That spares them reference counting, and a
    record can never outlive its array.
    """
    return _compiled(function, _OPTIONS)


def atomic_kernel(function: F) -> F:
    """Compile a kernel that keeps the GIL, for brief calls on a game that threads may share."""
    return _compiled(function, _OPTIONS | {"nogil": False})


def _compiled(function: F, options: dict[str, Any]) -> F:
    if numba.config.DISABLE_JIT:
        return cast(F, _refuse)
    # Unless it is given, `forceinline` is inherited from a caller.
    compiled = numba.njit(forceinline=False, pipeline_class=LeanCompiler, **options)(function)
    compiled._cache = KernelCache(function)
    function.is_kernel = True  # type: ignore[attr-defined]
    return cast(F, compiled)


class Direct(Generic[T]):
    """Call a kernel through `call` without Numba's dispatch, which triples a brief call's time.

    The arguments must always have the types of the first call. Bytes and tuples arrive as `Object`.
    """

    def __init__(self, function: Callable[..., T]) -> None:
        self._function = function
        self.call: Callable[..., T] = self._first_call

    def _first_call(self, *arguments: Any) -> T:
        self.call = cast(Callable[..., T], _compiled_for(self._function, arguments).entry_point)
        return self.call(*arguments)


def address_of(function: Any, *examples: Any) -> int:
    """Return this process's address of a kernel compiled for arguments like `examples`."""
    compiled = _compiled_for(function, examples)
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


def _compiled_for(function: Any, arguments: tuple[Any, ...]) -> Any:
    if function is _refuse:
        _refuse()
    signature = tuple(
        OBJECT if type(each) in (bytes, tuple) else numba.typeof(each) for each in arguments
    )
    function.compile(signature)
    return function.overloads[signature]


def _refuse(*arguments: object) -> None:
    raise InputError("The dominoes engine runs only when compiled. Unset NUMBA_DISABLE_JIT.")


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Tell the user once in a process that the wait is for compiling."""

    told = False

    def on_start(self, started: Any) -> None:
        if not self.told and hasattr(started.data["dispatcher"].py_func, "is_kernel"):
            self.told = True
            logging.getLogger("dominoes_env").warning(
                "Compiling the dominoes engine; later runs load it from a cache."
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
