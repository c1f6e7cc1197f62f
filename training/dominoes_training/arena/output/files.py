"""Files that the arena writes: never over an existing one, and never a part of an entry."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import PathLike

from dominoes_env import InputError
from dominoes_env.inputs import user_path


@contextmanager
def new_file(path: str | PathLike[str]) -> Iterator[Callable[[bytes], None]]:
    """Create `path` and give a function that appends to it, all or nothing.

    A file that is still empty at the end is removed.
    """
    target = user_path(path)
    try:
        file = target.open("xb", buffering=0)
    except FileExistsError:
        raise InputError(f"{target} exists already. Remove it or choose another name.") from None
    except OSError as error:
        raise InputError(f"{target}: cannot be written: {error.strerror}.") from None
    size = 0

    def append(data: bytes) -> None:
        nonlocal size
        rest = memoryview(data)
        try:
            while rest:
                rest = rest[file.write(rest) :]
        except OSError as error:
            raise InputError(f"{target}: cannot be written: {error.strerror}.") from None
        size += len(data)

    try:
        yield append
    finally:
        with file:
            file.truncate(size)
        if not size:
            target.unlink(missing_ok=True)
