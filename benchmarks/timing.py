"""Timing several workloads side by side, and naming the machine."""

import contextlib
import multiprocessing
import os
import platform
import re
import time
from collections.abc import Callable, Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from statistics import median

Workload = Callable[[], int]
"""Does some work and returns how much."""


def rates(workloads: Mapping[str, Workload], repeats: int) -> dict[str, float]:
    """Median work per second. The workloads take turns, so a slow spell hits them all alike."""
    samples: dict[str, list[float]] = {name: [] for name in workloads}
    for _ in range(1 + repeats):
        for name, work in workloads.items():
            start = time.perf_counter()
            done = work()
            samples[name].append(done / (time.perf_counter() - start))
    return {name: median(each[1:]) for name, each in samples.items()}  # the first is the warm-up


@contextlib.contextmanager
def one_core() -> Iterator[None]:
    """On Linux. Threads that start meanwhile, such as JAX's, stay on that core too."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


@contextlib.contextmanager
def in_two_processes(work: Workload) -> Iterator[Workload]:
    """`work` here and in a forked copy at once: the most that a second core can give."""
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()

    def serve() -> None:
        while theirs.recv():
            theirs.send(work())

    def both() -> int:
        ours.send(True)
        return work() + ours.recv()

    child = context.Process(target=serve)
    child.start()
    try:
        yield both
    finally:
        ours.send(False)
        child.join()


def hardware() -> str:
    processor = platform.processor() or platform.machine()
    with contextlib.suppress(OSError, IndexError):
        processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    packages = ("numba", "numpy", "torch", "pettingzoo", "open-spiel", "dominoes")
    return (
        f"{processor}, {os.cpu_count()} cores, {platform.system()}, "
        f"Python {platform.python_version()}, "
        + ", ".join(f"{name} {version(name)}" for name in packages)
    )
