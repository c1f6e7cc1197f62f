"""Stepping a batch on several threads, and keeping other threads out meanwhile."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

MAX_THREADS = 256
T = TypeVar("T")


@cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """One for each process, since a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(MAX_THREADS, "dominoes")


def share_out(work: Callable[[int, int], T], rows: int, threads: int) -> list[T]:
    """Call `work(start, stop)` on equal runs of the rows, one of them in this thread."""
    if threads == 1:
        return [work(0, rows)]
    first, *others = pairwise(rows * part // threads for part in range(threads + 1))
    futures = [_helpers(os.getpid()).submit(work, *bounds) for bounds in others]
    try:
        return [work(*first), *(future.result() for future in futures)]
    finally:
        wait(futures)


class Exclusive:
    """Refuses a second thread. Compiled code would read its half-written records, and crash."""

    def __init__(self) -> None:
        self._lock = threading.RLock()

    def __enter__(self) -> None:
        if not self._lock.acquire(blocking=False):
            raise RuntimeError(
                "Another thread is using this environment. Give each thread its own, or pass "
                "threads= to step one batch on several cores."
            )

    def __exit__(self, *error: object) -> None:
        self._lock.release()

    def __reduce__(self) -> tuple[Any, ...]:
        return Exclusive, ()
