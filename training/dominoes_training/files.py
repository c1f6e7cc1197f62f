"""Writing safely: one process at a time, each file whole or not at all, no result overwritten."""

import errno
import os
import shlex
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from os import PathLike
from pathlib import Path

from dominoes_env import InputError
from dominoes_env.checks.files import user_path

LOCK = ".lock"
PATIENCE_SECONDS = 2.0


class HeldOpen(PermissionError):
    """A file could not be replaced, as on Windows while any program has it open."""


def quoted(path: Path) -> str:
    """Quote `path` for this system's shell. On Windows, double quotes suit cmd and PowerShell."""
    return f'"{path}"' if sys.platform == "win32" else shlex.quote(str(path))


def is_empty(folder: Path) -> bool:
    """Say whether `folder` is missing, or has only the leftovers of a writer that was killed."""
    if not folder.is_dir():
        return not folder.exists()
    return all(each.name == LOCK or each.match(".*.partial") for each in folder.iterdir())


@contextmanager
def holding(path: Path, work: str, advice: Callable[[], str] = str) -> Iterator[None]:
    """Create the folder `path` and lock it against other processes.

    A failure to lock or write it becomes an `InputError`. That says that the folder is being `work`
    (such as "trained") by another process, or gives the cause followed by `advice()`.
    """
    import filelock  # only the `train` extra installs it

    try:
        path.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(path / LOCK, timeout=0):
            yield
    except filelock.Timeout:
        raise InputError(f"{path} is being {work} by another process.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}.{advice()}") from None


def write_atomically(path: Path, data: bytes) -> None:
    """Replace `path` in one step. Raise `HeldOpen` if it stays in use for `PATIENCE_SECONDS`."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        _replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def write_unless_held(path: Path, data: bytes) -> bool:
    """Replace `path` in one step. If a program holds it open, warn and return False instead."""
    try:
        write_atomically(path, data)
    except HeldOpen as error:
        warnings.warn(f"{path.parent}: {error.strerror}, so it is out of date.", stacklevel=2)
        return False
    return True


def _replace(partial: Path, path: Path) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            partial.replace(path)
            return
        except PermissionError:
            if time.monotonic() >= deadline:
                cause = f"{path.name} is read-only or open in another program"
                raise HeldOpen(errno.EACCES, cause) from None
            time.sleep(0.05)


@contextmanager
def new_file(path: str | PathLike[str] | None) -> Iterator[Callable[[bytes], None] | None]:
    """Give a function that appends to a new file. Each call's data is kept whole or not at all.

    A path that exists or cannot be written is refused at once. An empty file is never left. If
    another job takes the name meanwhile, the data goes to a numbered name beside it, and leaving
    the context raises an `InputError` that gives that name.
    """
    if path is None:
        yield None
        return
    wanted = user_path(path)
    with _writing(wanted), wanted.open("xb", buffering=0) as trial:
        try:
            trial.write(b"\n")  # a full disk may still take an empty file
        finally:
            trial.close()
            wanted.unlink()
    file: FileIO | None = None
    size = 0

    def append(data: bytes) -> None:
        nonlocal file, size
        with _writing(wanted):
            file, rest = file or _first_free(wanted), memoryview(data)
            while rest:
                rest = rest[file.write(rest) :]
        size += len(data)

    try:
        yield append
    finally:
        if file is not None:
            with file:
                file.truncate(size)
            if not size:
                Path(file.name).unlink(missing_ok=True)
    if file is not None and Path(file.name) != wanted:
        raise InputError(f"Something else made {wanted} meanwhile, so this is in {file.name}.")


def _first_free(path: Path) -> FileIO:
    """Create `path`, or else the first of `name-2`, `name-3` and so on that does not exist."""
    free, number = path, 1
    while True:
        with suppress(FileExistsError):
            return free.open("xb", buffering=0)
        number += 1
        free = path.with_stem(f"{path.stem}-{number}")


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except FileExistsError:
        raise InputError(f"{path} exists already. Remove it or choose another name.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}.") from None
