"""Ctrl-C and SIGTERM: the command gets a moment to stop in good order, and is then ended."""

import contextlib
import os
import signal
import socket
import threading
from collections.abc import Iterator

GRACE_SECONDS = 1.5
_STOPS = (signal.SIGINT, signal.SIGTERM)
_heard: list[int] = []
_stopped = threading.Event()


def exit_status() -> int:
    """As a shell gives it for the signal that stopped the command."""
    return 128 + (_heard[0] if _heard else signal.SIGINT)


def stopped_in_time() -> None:
    """The work has stopped, and what is left is to show its results, however long that takes."""
    _stopped.set()


def _interrupt(number: int, frame: object) -> None:
    _heard.append(number)
    raise KeyboardInterrupt


@contextlib.contextmanager
def stopping_on_signals() -> Iterator[None]:
    """Both raise `KeyboardInterrupt`. A thread stands by, as a bot or the compiler may miss it."""
    _heard.clear()
    _stopped.clear()
    listener, bell = socket.socketpair()
    bell.setblocking(False)
    heeded = [number for number in _STOPS if signal.getsignal(number) is not signal.SIG_IGN]
    handlers = {number: signal.signal(number, _interrupt) for number in heeded}
    former = signal.set_wakeup_fd(bell.fileno())
    watcher = threading.Thread(target=_stand_by, args=[listener], daemon=True)
    watcher.start()
    try:
        yield
    finally:
        _stopped.set()
        signal.set_wakeup_fd(former)
        for number, handler in handlers.items():
            signal.signal(number, handler)
        bell.close()
        watcher.join()


def _stand_by(listener: socket.socket) -> None:
    with listener:
        while heard := listener.recv(1):
            if heard[0] in _STOPS and not _stopped.wait(GRACE_SECONDS):
                _end_now(128 + heard[0])


def _end_now(status: int) -> None:
    import multiprocessing

    try:
        for child in multiprocessing.active_children():
            child.kill()
        show_cursor = b"\x1b[?25h" if os.isatty(2) else b""  # a progress bar hides it
        os.write(2, show_cursor + b"\nStopped without waiting for the work in hand.\n")
    finally:
        os._exit(status)
