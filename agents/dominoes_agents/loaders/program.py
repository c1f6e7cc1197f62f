"""Agents named `exec:COMMAND`, which are programs in any language."""

import os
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
from itertools import islice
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
from dominoes_agents.loaders.outside import checked_move, checked_policy, move_error
from dominoes_env import IllegalMove, InputError, Rules, Views
from dominoes_env.checks.errors import brief
from dominoes_env.engine.table import NO_ACTION
from dominoes_env.jit.dtypes import Array
from dominoes_env.layout import legal_masks
from dominoes_env.views import all_sights

PREFIX = "exec:"
MOVE_SECONDS = 30.0
START_SECONDS = 5.0  # of extra time for a program's first answer
IDLE_SECONDS = 60.0  # without a question, after which it is ended until it is needed again
_EXIT_SECONDS = 1.0
_AT_ONCE = 256  # questions in one write, so that it can begin while the rest are written
_TAIL_BYTES, _TAIL_LINES = 2000, 10
_CHUNKS_AHEAD = 64  # of output that nobody has asked for yet
_POLL_SECONDS = 0.2
# This script leads the program's process group, and kills the group when its own input has a line
# or closes. The system closes that input even if we are killed, as workers are.
_GUARD = "import os, sys; sys.stdin.readline(); os.killpg(0, 9)"

Answer = dict[str, Any]


def is_program(spec: object) -> bool:
    return isinstance(spec, str) and spec.lstrip().lower().startswith(PREFIX)


def read_program(spec: str) -> Source:
    """Check the command in `spec` and hash its files, without starting it."""
    words = _words(spec := spec.strip())
    about = Description(digest=digest_of(_own_files(words)), in_python=True, any_rules=True)
    return Source(about, lambda rules, *_: ProgramAgent(spec, rules, about, words), by_name=True)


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
            try:
                chunk = self._output.get(timeout=min(left, _POLL_SECONDS))
            except Empty:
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

    def error_tail(self) -> str:
        """Return the end of its standard error, once it has been stopped, as printable lines."""
        self._threads[-1].join(1)
        lines = self._errors.decode(errors="replace").strip().splitlines()[-_TAIL_LINES:]
        shown = ("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line) for line in lines)
        return "\n".join(f"  {line}" for line in shown)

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

    def __init__(self, spec: str, rules: Rules, about: Description, words: list[str]) -> None:
        super().__init__(spec, rules, about)
        self._words, self._folder, self.seconds = words, Path.cwd(), MOVE_SECONDS
        self._process: Process | None = None
        self._lock = threading.RLock()
        self._next_id, self._last_asked, self._start_seconds = 1, 0.0, START_SECONDS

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
                    action = move_in(answer, view)
                except IllegalMove as error:
                    action = error
                actions[index] = checked_move(self.name, view, action, forgiving)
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
                    if isinstance(error, AgentError) and (tail := process.error_tail()):
                        message = f"{error}\nIts standard error ended with:\n{tail}"
                        raise AgentError(message) from None
                raise

    def _answers(self, views: Views, *, forgiving: bool) -> list[Answer | None]:
        """Return an answer for each of `views`. With `forgiving`, one that is late is None."""
        answers: list[Answer | None] = [None] * len(views)
        unanswered = np.arange(len(views))
        with self._ended_on_error():
            while len(unanswered):
                left = self._exchange(views[unanswered], unanswered.tolist(), answers)
                if left and not forgiving:
                    raise AgentError(
                        f"Agent {self.name!r} gave no answer within {self.seconds:g} s at "
                        f"{views[left[0]]}. A program must flush each line that it prints. To "
                        "allow more time, raise --move-seconds."
                    )
                if left:  # the oldest question is the late one, and a new start gets the others
                    self.close(0)
                unanswered = np.array(left[1:])
            self._last_asked = time.monotonic()
        return answers

    def _exchange(self, views: Views, places: list[int], answers: list[Answer | None]) -> list[int]:
        """Fill in those `places` of `answers` until one is late, and return those left."""
        process, fresh = self._running()
        waiting = dict(enumerate(places, self._next_id))
        lines = questions(views, self._next_id)
        self._next_id += len(views)
        while text := "".join(islice(lines, _AT_ONCE)):
            process.send(text.encode())
        try:
            if fresh:
                allowed, self._start_seconds, began = self._start_seconds, 0.0, time.monotonic()
                self._take(process.receive(self.seconds + allowed), waiting, answers)
                self._start_seconds = min(2 * (time.monotonic() - began) + 0.5, START_SECONDS)
            while waiting:
                self._take(process.receive(self.seconds), waiting, answers)
        except TimeoutError:
            pass
        except EOFError:
            status = process.stop(_EXIT_SECONDS)
            how = "closed its output" if status is None else f"exited with status {status}"
            raise AgentError(f"Agent {self.name!r} {how} before it had answered.") from None
        return list(waiting.values())

    def _take(self, line: bytes, waiting: dict[int, int], answers: list[Answer | None]) -> None:
        try:
            answer = read_line(line)
        except InputError as error:
            raise AgentError(
                f"Agent {self.name!r} printed what is no answer. {error} "
                "Anything else belongs on standard error."
            ) from None
        number = answer.get("id")
        if isinstance(number, bool) or not isinstance(number, int | float) or number not in waiting:
            raise AgentError(
                f"Agent {self.name!r} answered with the wrong id: {brief(answer)}. The oldest "
                f"open question has the id {next(iter(waiting))}."
            )
        answers[waiting.pop(int(number))] = answer

    def _running(self) -> tuple[Process, bool]:
        """Return the process, and whether it has only just been started."""
        if self._process is not None and self._process.owner == os.getpid():
            return self._process, False
        try:
            self._process = process = Process(self._words, self._folder)
        except OSError as error:
            raise AgentError(f"Agent {self.name!r} cannot be started: {error.strerror}.") from None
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


def _words(spec: str) -> list[str]:
    """Split the command in `spec` into words, and check that its program exists."""
    if os.path.lexists(spec):  # a pattern such as * must not turn a file's name into a command
        raise InputError(f"{brief(spec)} is also the name of a file. For that, write ./ before it.")
    try:
        words = shlex.split(spec[len(PREFIX) :].replace(os.sep, "/"))
    except ValueError as error:
        raise InputError(f"The command in {brief(spec)} cannot be read: {error}.") from None
    if not words or "\0" in spec:
        raise InputError(f"{brief(spec)} names no command. Write it as in 'exec:node bot.js'.")
    words = [os.path.expanduser(word) for word in words]  # noqa: PTH111  (it keeps ./)
    if shutil.which(words[0]) is None:
        cause = "there is no such program"
        if os.path.isfile(words[0]):  # noqa: PTH113  (it never raises)
            cause = "write ./ before a program in this folder, and make it executable"
        raise AgentError(f"Agent {spec!r} cannot be started: {cause} ({brief(words[0])}).")
    return words


def _own_files(words: list[str]) -> list[Path]:
    """Return the files that a command names, less an installed interpreter that only runs them."""
    program = Path(shutil.which(words[0]) or "")
    named = [Path(word) for word in words[1:] if os.path.isfile(word)]  # noqa: PTH113
    return named if named and shutil.which(program.name) else [program, *named]
