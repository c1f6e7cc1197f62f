"""Refuse a request that cannot fit in memory, before any of it is allocated."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from dominoes_env.checks.errors import InputError

_NEGLIGIBLE = 1 << 26
OWN_GROUPS, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For cgroups 2 and 1, these name the limit, the memory in use, and the part that can be freed.
_FILES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def require_memory(count: int, bytes_each: int, things: str) -> None:
    if count * bytes_each <= _NEGLIGIBLE:
        return
    import psutil

    limit = min([psutil.virtual_memory().available, *_room_in_containers()])
    if count * bytes_each > limit:
        raise InputError(
            f"{count:,} {things} need {count * bytes_each / 2**30:,.1f} GiB of memory, but "
            f"{limit / 2**30:,.1f} GiB is available: the limit here is {limit // bytes_each:,}."
        )


def _room_in_containers() -> Iterator[int]:
    """Yield the bytes still free in this process's control group and in each parent."""
    lines = OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else []
    for _, controllers, path in (line.split(":", 2) for line in lines):
        for controller in _FILES.keys() & controllers.split(","):
            limit, used, droppable = _FILES[controller]
            own = Path(path.lstrip("/"))
            for group in (GROUPS / controller / each for each in (own, *own.parents)):
                with contextlib.suppress(OSError, ValueError):  # no such group, or no limit
                    room = int((group / limit).read_text()) - int((group / used).read_text())
                    yield max(room + _statistic(group, droppable), 0)


def _statistic(group: Path, name: str) -> int:
    file = group / "memory.stat"
    words = file.read_text().split() if file.exists() else []
    return int(words[words.index(name) + 1]) if name in words else 0
