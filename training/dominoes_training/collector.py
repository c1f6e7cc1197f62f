"""Keeping Python's garbage collector out of the way, in processes that are ours to set up."""

import atexit
import gc


def collect_seldom() -> None:
    """Numba and torch make a great many lasting objects, and going over them slows every start."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
