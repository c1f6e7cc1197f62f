"""What the commands share while they run: progress, showing results, and stopping on a signal.

After Ctrl-C or SIGTERM a command has a moment to stop in good order, and is then ended by force.
"""

import io
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from importlib import import_module
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, TypeVar

import typer

if TYPE_CHECKING:
    from matplotlib.figure import Figure

T = TypeVar("T")
LOG_SECONDS = 10
GRACE_SECONDS = 1.5
_STOPS = (signal.SIGINT, signal.SIGTERM)
_signals_received: list[int] = []
_stopped = threading.Event()


@contextmanager
def result_of(
    work: Callable[..., T], unit: str | None, worth_showing: Callable[[T], object] = lambda _: True
) -> Iterator[T]:
    """Call `work(progress=...)` with progress counted in `unit`, and give its result to show.

    Without a `unit`, `progress` is True, for work that shows its own.

    If Ctrl-C or an error comes with a `report` that is `worth_showing`, this gives that. The
    command then fails with the right status once the report has been shown.
    """
    found: Any
    failure: BaseException | None = None
    with stoppable():
        try:
            with progress_of(unit) if unit else nullcontext(True) as progress:
                found = work(progress=progress)
        except (KeyboardInterrupt, Exception) as stop:
            if (found := getattr(stop, "report", None)) is None or not worth_showing(found):
                raise
            failure = stop
    stopped_in_time()
    yield found
    if failure:
        with stoppable():
            raise failure


@contextmanager
def new_picture(path: str | None) -> Iterator[Callable[["Figure"], None] | None]:
    """Give a function that saves a figure in a new file, or None without a `path`.

    A bad name is refused at once.
    """
    from dominoes_env.checks.values import pick
    from dominoes_training.files import new_file

    def save(figure: "Figure") -> None:
        assert write
        figure.savefig(image := io.BytesIO(), format=kind)
        write(image.getvalue())

    if path is not None:
        kind = pick("plot format", PurePath(path).suffix[1:], ("png", "svg", "pdf"))
        import_module("matplotlib.figure")  # now, so that stopping does not wait for it
    with new_file(path) as write:
        yield save if write else None


def show(tables: object) -> None:
    """Print Rich tables, at a fixed width if the output is not a terminal."""
    from rich.console import Console

    Console(width=None if sys.stdout.isatty() else 200).print(tables)


@contextmanager
def progress_of(unit: str) -> Iterator[Callable[[int, int], None]]:
    """Give a function that shows progress: as a bar on a terminal, or else as occasional lines."""
    if sys.stderr.isatty():
        from rich import progress
        from rich.console import Console

        with progress.Progress(
            progress.BarColumn(),
            progress.TextColumn(f"{{task.completed:,}} {unit}"),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            refresh_per_second=4,
        ) as bar:
            task = bar.add_task("", total=None)
            yield lambda played, planned: bar.update(task, completed=played, total=planned)
        return
    logged = time.monotonic()
    first: tuple[float, int] | None = None  # the pace counts from the first line, after compiling

    def log(played: int, planned: int) -> None:
        nonlocal first, logged
        now = time.monotonic()
        if now - logged >= LOG_SECONDS:
            began, before = first = first or (now, played)
            logged, line = now, f"{played:,} of {planned:,} {unit}"
            if played > before:
                left = (now - began) * (planned - played) / (played - before)
                line += f", about {left:,.0f} s to go"
            typer.echo(line, err=True)

    yield log


@contextmanager
def stoppable() -> Iterator[None]:
    """Keep what agents print out of standard output, and turn Ctrl-C into a message and exit."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except KeyboardInterrupt as stop:
        print(str(stop) or "Stopped.", file=sys.stderr)
        raise typer.Exit(130) from None


def exit_status() -> int:
    """Return the status that a shell gives for the signal that stopped the command."""
    return 128 + (_signals_received[0] if _signals_received else signal.SIGINT)


def stopped_in_time() -> None:
    """Note that the work has stopped, so that showing its results is not ended by force."""
    _stopped.set()


def _interrupt(number: int, frame: object) -> None:
    _signals_received.append(number)
    raise KeyboardInterrupt


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    """Make Ctrl-C and SIGTERM raise `KeyboardInterrupt`.

    A bot or the compiler may miss that error, so a thread ends the process if it does not stop.
    """
    _signals_received.clear()
    _stopped.clear()
    listener, sender = socket.socketpair()
    sender.setblocking(False)
    handled = [number for number in _STOPS if signal.getsignal(number) is not signal.SIG_IGN]
    handlers = {number: signal.signal(number, _interrupt) for number in handled}
    former = signal.set_wakeup_fd(sender.fileno())
    watcher = threading.Thread(target=_end_if_stuck, args=[listener], daemon=True)
    watcher.start()
    try:
        yield
    finally:
        _stopped.set()
        signal.set_wakeup_fd(former)
        for number, handler in handlers.items():
            signal.signal(number, handler)
        sender.close()
        watcher.join()


def _end_if_stuck(listener: socket.socket) -> None:
    with listener:
        while received := listener.recv(1):
            if received[0] in _STOPS and not _stopped.wait(GRACE_SECONDS):
                _end_now(128 + received[0])


def _end_now(status: int) -> None:
    import multiprocessing

    try:
        for child in multiprocessing.active_children():
            child.kill()
        show_cursor = b"\x1b[?25h" if os.isatty(2) else b""  # a progress bar hides it
        os.write(2, show_cursor + b"\nStopped without waiting for the work in hand.\n")
    finally:
        os._exit(status)
