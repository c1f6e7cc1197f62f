"""Agents named `exec:COMMAND`, which are programs in any language."""

import errno
import hashlib
import logging
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
import time
import weakref
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from io import BufferedReader
from itertools import groupby, islice
from pathlib import Path
from queue import Empty, SimpleQueue
from subprocess import DEVNULL, PIPE, Popen
from typing import Any, cast

import numpy as np

from dominoes_agents import stopping
from dominoes_agents.bots.agent import (
    Agent,
    AgentError,
    Description,
    Source,
    digest_of,
    first_choice,
)
from dominoes_agents.bots.seats import ASK_CHOICES
from dominoes_agents.loaders.lines import MAX_LINE_BYTES, move_in, policy_in, questions, read_line
from dominoes_agents.loaders.outside import checked_policy, move_error
from dominoes_env import IllegalMove, InputError, Rules, Views
from dominoes_env.checks.errors import brief
from dominoes_env.engine.table import NO_ACTION
from dominoes_env.jit.dtypes import Array
from dominoes_env.layout import legal_masks
from dominoes_env.views import all_sights

PREFIX = "exec:"
MOVE_SECONDS = 30.0
START_SECONDS = 60.0  # of extra time for a program's first answer
IDLE_SECONDS = 60.0  # without a question, after which it is ended until it is needed again
_EXIT_SECONDS = 1.0
_AT_ONCE = 256  # questions in one write, so that it can begin while the rest are written
_TAIL_BYTES, _TAIL_LINES, _TAIL_WIDTH = 1 << 18, 30, 300
_FAULTS_SHOWN = 3  # of those that only cost a move
_STARTS = 3  # that may fail in a row
_CHUNKS_AHEAD = 64  # of output that nobody has asked for yet
_POLL_SECONDS = 0.2
# This script leads the program's process group, and kills the group when its own input has a line
# or closes. The system closes that input even if we are killed, as workers are.
_GUARD = "import os, sys; sys.stdin.readline(); os.killpg(0, 9)"
_STACK_LINE = re.compile(r"\s|\S+\(.*\)$")  # an indented line, or a call as Go prints it
_INTERPRETER = re.compile(
    r"(python|pypy|node|bun|java|ruby|perl|php|lua|julia|Rscript|(ba)?sh)[\d.]*"
)
_CANNOT_START = {
    errno.ENOEXEC: "it is no program for this machine, and has no #! line to name an interpreter",
    errno.ENOENT: "it or the interpreter in its #! line is missing",
}

Answer = dict[str, Any]


class _Crashed(AgentError):
    """The program ended before it had answered."""


class _Late(AgentError):
    """The program stayed silent for too long."""


def is_program(spec: object) -> bool:
    return isinstance(spec, str) and spec.lstrip().lower().startswith(PREFIX)


def read_program(spec: str) -> Source:
    """Check the command in `spec` and hash its files, without starting it."""
    words = _words(spec := spec.strip())
    digest = _digest(words, Path()) if _stands_alone(words) else None
    about = Description(digest=digest, in_python=True, any_rules=True)
    return Source(about, lambda rules, *_: ProgramAgent(spec, rules, about))


class Process:
    """A running program that is sent lines, answers in lines, and never outlives its caller.

    A thread serves each of its three pipes, so that neither side can block the other.
    """

    def __init__(self, words: Sequence[str], folder: Path) -> None:
        """Start it, without a shell. Raises `OSError` if the system cannot."""
        self.owner, self.ended = os.getpid(), threading.Event()
        guard = [sys.executable, "-I", "-S", "-c", _GUARD]
        self._guard = Popen(guard, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, process_group=0)
        try:
            self._program = Popen(
                words,
                stdin=PIPE,
                stdout=PIPE,
                stderr=PIPE,
                cwd=folder,
                process_group=self._guard.pid,
            )
        except BaseException:
            self._guard.communicate(b"\n")
            raise
        self._input: SimpleQueue[bytes] = SimpleQueue()
        self._output: SimpleQueue[bytes] = SimpleQueue()
        self._room = threading.Semaphore(_CHUNKS_AHEAD)
        self._lines: deque[bytes] = deque()
        self._partial = self._errors = b""
        self._threads = [
            threading.Thread(target=work, daemon=True)
            for work in (self._write, self._read, self._read_errors)
        ]
        for thread in self._threads:
            thread.start()

    def send(self, data: bytes) -> None:
        self._input.put(data)

    def receive(self, seconds: float) -> bytes:
        """Return the next line that is not blank. One that passes the limit may be incomplete.

        Raises `TimeoutError` after `seconds`, and `EOFError` if no line can come any more.
        """
        deadline = time.monotonic() + seconds
        while not self._lines:
            stopping.check()
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError
            exited = self._program.poll() is not None
            try:
                chunk = self._output.get(timeout=min(left, _POLL_SECONDS))
            except Empty:
                if exited:  # but a process that it started keeps the pipe open
                    raise EOFError from None
                continue
            self._room.release()
            if not chunk:
                if not self._partial.strip():
                    raise EOFError
                self._output.put(chunk)
            *lines, self._partial = (self._partial + (chunk or b"\n")).split(b"\n")
            if len(self._partial) > MAX_LINE_BYTES:
                return self._partial
            self._lines.extend(filter(bytes.strip, lines))
        return self._lines.popleft()

    def stop(self, grace: float = 0.0) -> int | None:
        """End it and what it started, and return its status if it exits within `grace` seconds."""
        if self.ended.is_set() or self.owner != os.getpid():
            return None
        self.ended.set()
        self._input.put(b"")
        self._room.release()
        try:
            return self._program.wait(grace)
        except subprocess.TimeoutExpired:
            return None
        finally:
            self._program.kill()
            self._guard.communicate(b"\n")
            self._program.wait()

    def explain(self, error: AgentError) -> str:
        """Add the end of its standard error to a message, less the middle of any long stack."""
        self._threads[-1].join(_POLL_SECONDS)
        lines: list[str] = []
        written = self._errors.decode(errors="replace").strip().splitlines()
        for in_stack, group in groupby(written, lambda line: bool(_STACK_LINE.match(line))):
            run = [line.expandtabs(4)[:_TAIL_WIDTH] for line in group]
            lines += [*run[:4], "  ...", *run[-4:]] if in_stack and len(run) > 9 else run
        text = "".join(f"\n  {line}" for line in lines[-_TAIL_LINES:])
        text = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
        return f"{error}\nIts standard error ended with:{text}" if text else str(error)

    def _write(self) -> None:
        assert self._program.stdin
        with suppress(OSError), self._program.stdin as pipe:
            while data := self._input.get():
                pipe.write(data)
                pipe.flush()

    def _read(self) -> None:
        with cast(BufferedReader, self._program.stdout) as pipe:
            while chunk := pipe.read1():
                if not self.ended.is_set() and self._room.acquire():
                    self._output.put(chunk)
        self._output.put(b"")

    def _read_errors(self) -> None:
        with cast(BufferedReader, self._program.stderr) as pipe:
            while chunk := pipe.read1():
                self._errors = (self._errors + chunk)[-_TAIL_BYTES:]


class ProgramAgent(Agent):
    """A program, which starts with its first question and again whenever it has been ended."""

    kind = ASK_CHOICES

    def __init__(self, spec: str, rules: Rules, about: Description) -> None:
        super().__init__(spec, rules, about)
        self._words, self._folder, self.seconds = _words(spec), Path.cwd(), MOVE_SECONDS
        self._process: Process | None = None
        self._lock = threading.RLock()
        self._next_id, self._last_asked, self._faults = 1, 0.0, 0
        self._answered: Views | None = None  # a position that it has answered, to try it on

    def __reduce__(self) -> tuple[Any, ...]:
        return ProgramAgent, (self.name, self.rules, self.about), {"seconds": self.seconds}

    @cached_property
    def has_policy(self) -> bool:  # type: ignore[override]
        """Whether it gives probabilities, which takes one question to find out."""
        [answer] = self._answers(first_choice(self.rules), forgiving=False)
        return answer is not None and answer.get("probabilities") is not None

    def choose_moves(self, views: Views, keys: Array, forgiving: bool = False) -> Array:
        actions = np.full(len(views), NO_ACTION)
        legal = legal_masks(all_sights(views), views.rules)
        with self._ended_on_error():
            for index, answer in enumerate(self._answers(views, forgiving=forgiving)):
                if answer is None:
                    continue
                action = answer.get("action")
                plain = (
                    type(action) is int and 0 <= action < legal.shape[1] and "move" not in answer
                )
                if plain and legal[index, action]:  # the usual case, without making a view
                    actions[index] = action
                    continue
                view = views[index]
                try:
                    actions[index] = move_in(answer, view)
                except IllegalMove as error:
                    self._fail(move_error(self.name, view, error), forgiving)
        return actions

    def policy(self, views: Views) -> Array:
        with self._ended_on_error():
            rows = []
            for view, answer in zip(views, self._answers(views, forgiving=False), strict=True):
                try:
                    rows.append(policy_in(answer or {}, view))
                except IllegalMove as error:
                    raise move_error(self.name, view, error) from None
            return checked_policy(self.name, views, np.array(rows))

    @contextmanager
    def _ended_on_error(self) -> Iterator[None]:
        """End the program if anything goes wrong, and add its standard error to an `AgentError`."""
        with self._lock:
            try:
                yield
            except BaseException as error:
                process, self._process = self._process, None
                if process is not None:
                    process.stop()
                    if isinstance(error, AgentError):
                        raise AgentError(process.explain(error)) from None
                raise

    def _fail(self, error: AgentError, forgiving: bool) -> None:
        """Raise the error over a move. With `forgiving`, only show the first few."""
        if not forgiving:
            raise error
        self._faults += 1
        if self._faults <= _FAULTS_SHOWN and self._process:
            logging.getLogger("dominoes_agents").warning("%s", self._process.explain(error))

    def _answers(self, views: Views, *, forgiving: bool) -> list[Answer | None]:
        """Return an answer for each of `views`.

        With `forgiving`, the oldest question that is open when it crashes or is late gets None.
        """
        answers: list[Answer | None] = [None] * len(views)
        left = list(range(len(views)))
        with self._ended_on_error():
            while left:
                try:
                    self._exchange(views, left, answers)
                    break
                except (_Crashed, _Late) as error:
                    self._fail(error, forgiving)
                    left = [place for place in left if answers[place] is None][1:]
                    self._restart()
            self._last_asked = time.monotonic()
        return answers

    def _restart(self) -> None:
        """Start it again and have it answer a trial question, or raise the error that stops that.

        This tells a program that cannot start from one that fails over some positions. The trial
        also uses up the time for starting, so that a slow program gains none for a real move.
        """
        for tries_left in reversed(range(_STARTS)):
            self.close(0)
            try:
                return self._exchange(self._answered or first_choice(self.rules), [0], [None])
            except _Crashed:
                if not tries_left:
                    raise

    def _exchange(self, views: Views, places: list[int], answers: list[Answer | None]) -> None:
        """Ask about those `places` of `views`, and put the answers in the same of `answers`."""
        process, fresh = self._running()
        seconds = self.seconds + START_SECONDS * fresh
        waiting = dict(enumerate(places, self._next_id))
        lines = questions(views[np.array(places)], self._next_id)
        self._next_id += len(places)
        while text := "".join(islice(lines, _AT_ONCE)):
            process.send(text.encode())
        try:
            while waiting:
                answer = self._answer_from(process, seconds, waiting)
                answers[place := waiting.pop(answer["id"])], seconds = answer, self.seconds
                self._answered = self._answered or views[place : place + 1]
        except TimeoutError:
            raise _Late(
                f"Agent {self.name!r} gave no answer within {seconds:g} s at "
                f"{views[min(waiting.values())]}. A program must flush each line that it prints. "
                "To allow more time, raise --move-seconds."
            ) from None
        except EOFError:
            status = process.stop(_EXIT_SECONDS)
            how = "closed its output" if status is None else f"exited with status {status}"
            where = views[min(waiting.values())]
            raise _Crashed(
                f"Agent {self.name!r} {how} before it had answered at {where}."
            ) from None

    def _answer_from(self, process: Process, seconds: float, waiting: dict[int, int]) -> Answer:
        try:
            answer = read_line(process.receive(seconds))
        except InputError as error:
            kind = _Crashed if process.stop(_EXIT_SECONDS) else AgentError  # it may die mid-line
            raise kind(
                f"Agent {self.name!r} printed what is no answer. {error} "
                "Anything else belongs on standard error."
            ) from None
        if type(number := answer.get("id")) is not int or number not in waiting:
            raise AgentError(
                f"Agent {self.name!r} answered with the wrong id: {brief(answer)}. The oldest "
                f"open question has the id {next(iter(waiting))}."
            )
        return answer

    def _running(self) -> tuple[Process, bool]:
        """Return the process, and whether it has only just been started."""
        if self._process is not None and self._process.owner == os.getpid():
            return self._process, False
        if self.digest and self.digest != _digest(self._words, self._folder):
            raise AgentError(
                f"Agent {self.name!r} cannot be started: a file that its command names has changed "
                "since it was loaded. Load it again, and name no file that it writes to."
            )
        try:
            self._process = process = Process(self._words, self._folder)
        except OSError as error:
            cause = _CANNOT_START.get(error.errno or 0, error.strerror)
            raise AgentError(f"Agent {self.name!r} cannot be started: {cause}.") from None
        self._ending = weakref.finalize(self, process.stop, _EXIT_SECONDS)
        threading.Thread(target=_end_idle, args=[weakref.ref(self), process], daemon=True).start()
        return process, True

    def close(self, grace: float = _EXIT_SECONDS) -> None:
        with self._lock:
            process, self._process = self._process, None
            if process is not None:
                self._ending.detach()
                process.stop(grace)


def _end_idle(reference: "weakref.ref[ProgramAgent]", process: Process) -> None:
    """End a program that is idle, since workers and the table keep agents long after a game."""
    while not process.ended.wait(IDLE_SECONDS / 4) and (agent := reference()):
        with agent._lock:
            if agent._process is process and time.monotonic() - agent._last_asked > IDLE_SECONDS:
                agent.close()
        del agent


def split_command(spec: str) -> list[str]:
    """Split the command in `spec` into words, as a shell would."""
    try:
        words = shlex.split(spec.partition(":")[2].replace(os.sep, "/"))
    except ValueError as error:
        raise InputError(f"The command in {brief(spec)} cannot be read: {error}.") from None
    if not words or "\0" in spec:
        raise InputError(f"{brief(spec)} names no command. Write it as in 'exec:node bot.js'.")
    return list(map(os.path.expanduser, words))


def _words(spec: str) -> list[str]:
    """Return the words of the command in `spec`, if its program can be started."""
    if os.path.lexists(spec):  # a pattern such as * must not turn a file's name into a command
        raise InputError(f"{brief(spec)} is also the name of a file. For that, write ./ before it.")
    words = split_command(spec)
    if (program := shutil.which(words[0])) is None:
        cause = "there is no such program"
        if os.path.isfile(words[0]):  # noqa: PTH113  (it never raises)
            cause = "write ./ before a program in this folder, and make it executable"
        raise AgentError(f"Agent {spec!r} cannot be started: {cause} ({brief(words[0])}).")
    with suppress(OSError), Path(program).open("rb") as file:
        if re.fullmatch(rb"#!.*\r\n", file.readline(1000)):
            raise AgentError(
                f"Agent {spec!r} cannot be started: its #! line has a Windows line ending (CRLF)."
            )
    return words


def _digest(words: list[str], folder: Path) -> str | None:
    """Hash a command's words and the files that they name. A lone file keeps its own SHA-256."""
    parts = [
        (os.path.isfile(folder / part) and digest_of([folder / part])) or part  # noqa: PTH113
        for part in _parts(words)
    ]
    return parts[0] if len(parts) == 1 else hashlib.sha256(ascii(parts).encode()).hexdigest()


def _parts(words: list[str]) -> list[str]:
    """Return a command's words without an interpreter, and with `--key=value` split in two."""
    own = words[1:] if _INTERPRETER.fullmatch(Path(words[0]).name) else words
    return [part for word in own for part in word.split("=", word.startswith("-"))]


def _stands_alone(words: list[str]) -> bool:
    """Say whether the files that a command names seem to hold all its code and data.

    They do not if a launcher such as `npm` or `python -m` finds the code, if the command names a
    folder, or if the code mentions a file or folder beside it, as an import does.
    """
    paths = [Path(part) for part in _parts(words) if part and not part.startswith("-")]
    if not paths or any(map(os.path.isdir, paths)):
        return False
    try:
        mentioned = set(re.findall(rb"[\w-]+", paths[0].read_bytes()))
        beside = {
            each.resolve() for folder in (paths[0].parent, Path()) for each in folder.iterdir()
        }
    except OSError:
        return False
    unnamed = beside - {path.resolve() for path in paths}
    return not any(os.fsencode(each.name.partition(".")[0]) in mentioned for each in unnamed)
