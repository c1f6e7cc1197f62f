"""How this project compiles a function."""

import ast
import contextlib
import hashlib
import logging
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def inline(function: F) -> F:
    """Let kernels call `function`, which is compiled into each of them."""
    return cast(F, register_jitable(forceinline=True, **_OPTIONS)(function))


def splice(function: F) -> F:
    """`inline` for a function that calls large ones: its body is pasted into each caller.

    Numba optimises every function together with all that it calls, so each layer above a large
    kernel would add seconds of compiling.
    """
    return cast(F, numba.njit(inline="always", **_OPTIONS)(function))


def kernel(function: F) -> F:
    """Compile `function` at its first call, and cache the result where a folder is writable.

    It is for what Python calls, and for what is too large to inline. Kernels release the GIL and
    cannot allocate: scratch arrays come from Python. That spares them reference counting, and a
    record can never outlive its array.

    Numba's cache notices edits to the function's own file only, so the cached name carries a digest
    of that file and of every file of the project that it imports, directly or not.
    """
    compiled = numba.njit(**_OPTIONS)(function)
    name = function.__qualname__
    function.__qualname__ = f"{name}_{_digest(function.__module__)}"
    with contextlib.suppress(RuntimeError):  # nowhere is writable
        compiled.enable_caching()
    function.__qualname__ = name
    function.is_kernel = True  # type: ignore[attr-defined]
    return cast(F, compiled)


@cache
def _digest(module: str) -> str:
    sources: dict[str, bytes] = {}
    waiting = [module]
    while waiting:
        if (name := waiting.pop()) not in sources:
            sources[name], imported = _read(name)
            waiting += imported
    return hashlib.sha256(b"".join(sources[name] for name in sorted(sources))).hexdigest()[:12]


@cache
def _read(module: str) -> tuple[bytes, list[str]]:
    """A module's source, and the project's modules that it imports."""
    source, names = Path(str(sys.modules[module].__file__)).read_bytes(), []
    for node in ast.parse(source).body:
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)]
    return source, [name for name in names if name.startswith("dominoes_") and name in sys.modules]


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the wait, once in a process."""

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
