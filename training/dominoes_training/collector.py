"""The garbage collector's settings for the command and for its worker processes."""

import atexit
import gc


def collect_seldom() -> None:
    """Collect garbage rarely, since scanning Numba's and torch's many objects slows each start."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
