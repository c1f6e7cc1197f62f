"""Refusing what cannot fit in memory, before any of it is allocated."""

import contextlib
from pathlib import Path

from dominoes_env.errors import InputError

_NEGLIGIBLE = 1 << 26
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def require_memory(count: int, bytes_each: int, things: str) -> None:
    if count * bytes_each <= _NEGLIGIBLE:
        return
    import psutil

    limit = psutil.virtual_memory().available
    for path in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):
            limit = min(limit, int(Path(path).read_text()))
    if count * bytes_each > limit:
        raise InputError(
            f"{count:,} {things} need {count * bytes_each / 2**30:,.1f} GiB of memory, but "
            f"{limit / 2**30:,.1f} GiB is available: the limit here is {limit // bytes_each:,}."
        )
