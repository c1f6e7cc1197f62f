"""Running an arena function for a command: progress, the chosen output, and Ctrl-C."""

import contextlib
import io
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, redirect_stdout
from importlib import import_module
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, TypeVar

import typer

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from dominoes_training.arena import Report

T = TypeVar("T")
LOG_SECONDS = 10
_PASSED_ON = (
    "rules",
    "matches",
    "seed",
    "sample",
    "fresh_deals",
    "on_illegal",
    "move_seconds",
    "workers",
    "scheduler",
    "record",
)
GRACE_SECONDS = 1.5
_STOPS = (signal.SIGINT, signal.SIGTERM)
_heard: list[int] = []
_stopped = threading.Event()


def report(contest: Callable[..., "Report"], given: Mapping[str, Any]) -> None:
    """Call `contest` with the command's options and print what it returns."""
    from dominoes_agents import AgentError
    from dominoes_env import InputError
    from dominoes_env.checks.files import user_path
    from dominoes_training.arena import Interrupted, plot

    if given["json"] and given["csv"]:
        raise InputError("Give --json or --csv, not both.")
    with ExitStack() as stack:
        if (picture := given.get("plot")) is not None:
            save = stack.enter_context(new_picture(picture))
            if (
                given["record"]
                and user_path(given["record"]).resolve() == user_path(picture).resolve()
            ):
                raise InputError("--plot and --record need a file each.")
        try:
            # Whatever an agent prints must stay out of the JSON or CSV.
            with redirect_stdout(sys.stderr), progress_of("matches") as progress:
                found = contest(progress=progress, **{name: given[name] for name in _PASSED_ON})
        except Interrupted as stop:
            found = stop.report
        except AgentError as error:
            if error.report is None or not error.report.results:
                raise
            found = error.report
        stopped_in_time()
        _print(found, given)
        if picture is not None and found.results:
            save(plot(found))
    if found.error:
        raise AgentError(found.error)
    if found.interrupted:
        raise typer.Exit(130)


@contextmanager
def result_of(
    work: Callable[..., T], unit: str, worth_showing: Callable[[T], object] = lambda _: True
) -> Iterator[T]:
    """Call `work(progress=...)` with progress counted in `unit`, and give its result to show.

    After Ctrl-C or an agent's failure this gives the result so far, if that is `worth_showing`. The
    command then fails with the right status once the result has been shown.
    """
    from dominoes_agents import AgentError
    from dominoes_training.workers import Interrupted

    found: Any
    failure: Exception | None = None
    with stoppable():
        try:
            with progress_of(unit) as progress:
                found = work(progress=progress)
        except (Interrupted, AgentError) as stop:
            if (found := stop.report) is None or not worth_showing(found):
                raise
            failure = stop if isinstance(stop, AgentError) else typer.Exit(130)
    stopped_in_time()
    yield found
    if failure:
        raise failure


@contextmanager
def new_picture(path: str) -> Iterator[Callable[["Figure"], None]]:
    """Give a function that saves a figure in a new file. A bad name is refused at once."""
    from dominoes_env.checks.values import pick
    from dominoes_training.files import new_file

    kind = pick("plot format", PurePath(path).suffix[1:], ("png", "svg", "pdf"))
    with new_file(path) as write:
        import_module("matplotlib.figure")  # now, so that stopping does not wait for it

        def save(figure: "Figure") -> None:
            figure.savefig(image := io.BytesIO(), format=kind)
            write(image.getvalue())

        yield save


def _print(found: "Report", given: Mapping[str, Any]) -> None:
    from dominoes_training.arena import tabulate

    if given["json"]:
        typer.echo(found.to_json())
    elif given["csv"]:
        typer.echo(found.to_csv().encode(), nl=False)
    else:
        show(tabulate(found))


def show(tables: object) -> None:
    from rich.console import Console

    Console(width=None if sys.stdout.isatty() else 200).print(tables)


@contextmanager
def progress_of(unit: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal; in a log, a line now and then."""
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
    try:
        with redirect_stdout(sys.stderr):  # whatever an agent prints stays out of the result
            yield
    except KeyboardInterrupt as stop:
        print(str(stop) or "Stopped.", file=sys.stderr)
        raise typer.Exit(130) from None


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
