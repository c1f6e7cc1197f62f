"""Keep compiled code on disk. Any failure counts as a cache miss, and never stops a run.

Numba's own cache will not do: it notices edits to the function's own file only, lets read and write
errors through, and numbers its files without a lock, so that one processor can get another's code.
Here a file's name is a hash of all that its code depends on, and it begins with its own checksum.
"""

import ast
import contextlib
import hashlib
import pickle
import sys
import uuid
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from numba.misc.appdirs import AppDirs

_CHECKSUM_BYTES = 32
# A free-threaded or debug build has the tag of the usual one. Windows has no flags before 3.14.
_PYTHON = sys.implementation.cache_tag, getattr(sys, "abiflags", "")


class KernelCache(NullCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        self._name, self._beside = function.__name__, Path(function.__code__.co_filename).parent
        self._source: tuple[str, str, str] | None = None
        with contextlib.suppress(OSError, KeyError):  # without its source, it is never cached
            self._source = function.__module__, function.__qualname__, _digest(function.__module__)

    def _paths(self, signature: Any, codegen: Any) -> list[Path]:
        """Return the cache files. Loading tries each, and saving uses the first writable one."""
        if self._source is None:
            return []
        versions = _PYTHON, numba.__version__, llvmlite.__version__
        options = numba.config.BOUNDSCHECK, int(numba.config.OPT)
        key = repr((self._source, str(signature), codegen.magic_tuple(), versions, options))
        name = f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:24]}.nbc"
        if numba.config.CACHE_DIR:
            return [Path(numba.config.CACHE_DIR, "dominoes-env", name)]
        own = AppDirs("dominoes-env", appauthor=False).user_cache_dir
        return [self._beside / "__pycache__" / name, Path(own, name)]

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        for path in self._paths(signature, context.codegen()):
            with contextlib.suppress(Exception):
                data = path.read_bytes()
                checksum, code = data[:_CHECKSUM_BYTES], data[_CHECKSUM_BYTES:]
                if checksum == _checksum(path, code):
                    return CompileResult._rebuild(context, *pickle.loads(code))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # addresses within this process
            return
        for path in self._paths(signature, compiled.codegen):
            with contextlib.suppress(Exception):
                code = dumps(compiled._reduce())
                _write(path, _checksum(path, code) + code)
                return


def _checksum(path: Path, code: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + code).digest()


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{uuid.uuid4().hex}")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@cache
def _digest(module: str) -> str:
    """Hash a module's source and that of every project module that it imports, at any depth."""
    sources: dict[str, bytes] = {}
    waiting = [module]
    while waiting:
        if (name := waiting.pop()) not in sources:
            sources[name], imported = _read(name)
            waiting += imported
    return hashlib.sha256(b"".join(sources[name] for name in sorted(sources))).hexdigest()


@cache
def _read(module: str) -> tuple[bytes, list[str]]:
    """Return a module's source, and the project's modules that it imports."""
    source, names = Path(str(sys.modules[module].__file__)).read_bytes(), []
    for node in ast.parse(source).body:
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)]
    return source, [name for name in names if name.startswith("dominoes_") and name in sys.modules]
