"""Tell threads to give up long work, since only the main thread receives Ctrl-C."""

import threading

_this_thread = threading.local()


class Stopped(BaseException):
    """Nobody is waiting for this thread's result any more."""


def stop_on(event: threading.Event) -> None:
    """Make `check` raise in this thread once `event` is set."""
    _this_thread.event = event


def check() -> None:
    """Raise `Stopped` if this thread should give up. Call it between slices of long work."""
    if (event := getattr(_this_thread, "event", None)) and event.is_set():
        raise Stopped
