"""Writing a folder safely: one process at a time, and each file whole or not at all."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from dominoes_env import InputError

LOCK = ".lock"


@contextmanager
def holding(path: Path, work: str, advice: Callable[[], str] = str) -> Iterator[None]:
    """Make the folder, keep other processes out, and explain what stops the writing."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(path / LOCK, timeout=0):
            yield
    except filelock.Timeout:
        raise InputError(f"{path} is being {work} by another process.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}.{advice()}") from None


def write_atomically(path: Path, data: bytes) -> None:
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
