"""`exec:COMMAND`: an agent that is a program in any language."""

import os
import shlex
import shutil
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from dominoes_agents.bots.agent import (
    Agent,
    AgentError,
    Description,
    Source,
    digest_of,
    first_choice,
)
from dominoes_agents.bots.seats import ASK_CHOICES
from dominoes_agents.loaders.lines import move_in, policy_in, questions, read_line
from dominoes_agents.loaders.outside import accepted, checked_policy, illegal
from dominoes_agents.loaders.process import Process
from dominoes_env import IllegalMove, InputError, Rules, Views
from dominoes_env.checks.errors import brief
from dominoes_env.engine.table import NO_ACTION
from dominoes_env.jit.dtypes import Array
from dominoes_env.layout import legal_masks
from dominoes_env.views import all_sights

PREFIX = "exec:"
MOVE_SECONDS, MAX_MOVE_SECONDS = 30.0, 86_400
START_SECONDS = 5.0  # more for its first answer
IDLE_SECONDS = 60.0  # after which it is ended, until it is needed again
_EXIT_SECONDS = 1.0
_AT_ONCE = 256  # questions in one write, so that it can begin while we word the rest

Answer = dict[str, Any]


def is_program(spec: object) -> bool:
    return isinstance(spec, str) and spec.lstrip().lower().startswith(PREFIX)


def move_limit(seconds: Any) -> float:
    """`move_seconds`, checked."""
    number = isinstance(seconds, Real) and not isinstance(seconds, bool)
    if not number or not 0.001 <= seconds <= MAX_MOVE_SECONDS:
        raise InputError(
            f"move_seconds must be from 0.001 to {MAX_MOVE_SECONDS:,}, not {brief(seconds)}."
        )
    return float(seconds)


def read_program(spec: str) -> Source:
    """Check the command in `spec` and hash its files, without starting it."""
    words = _words(spec := spec.strip())
    about = Description(digest=digest_of(_own_files(words)), in_python=True, any_rules=True)
    return Source(about, lambda rules, seed, sample: ProgramAgent(spec, rules, about))


class ProgramAgent(Agent):
    """A program, which starts with its first question and again whenever it has been ended."""

    kind = ASK_CHOICES

    def __init__(self, spec: str, rules: Rules, about: Description) -> None:
        super().__init__(spec, rules, about)
        self._words, self._folder, self.seconds = _words(spec), Path.cwd(), MOVE_SECONDS
        self._process: Process | None = None
        self._lock = threading.RLock()
        self._next_id, self._last_asked, self._start_seconds = 1, 0.0, START_SECONDS

    @cached_property
    def has_policy(self) -> bool:  # type: ignore[override]
        """Found out by one question, since a program says nothing unasked."""
        [answer] = self._answers(first_choice(self.rules), forgiving=False)
        return answer is not None and answer.get("probabilities") is not None

    def choose_moves(self, views: Views, keys: Array, forgiving: bool = False) -> Array:
        actions = np.full(len(views), NO_ACTION)
        legal = legal_masks(all_sights(views), views.rules)
        with self._watched():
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
                    actions[index] = accepted(view, move_in(answer, view))
                except IllegalMove as error:
                    if not forgiving:
                        raise illegal(self.name, view, error) from None
        return actions

    def policy(self, views: Views) -> Array:
        with self._watched():
            rows = []
            for view, answer in zip(views, self._answers(views, forgiving=False), strict=True):
                try:
                    rows.append(policy_in(answer or {}, view))
                except IllegalMove as error:
                    raise illegal(self.name, view, error) from None
            return checked_policy(self.name, views, np.array(rows))

    @contextmanager
    def _watched(self) -> Iterator[None]:
        """Whatever goes wrong, the program is ended, and an error gets its last words."""
        with self._lock:
            try:
                yield
            except BaseException as error:
                process, self._process = self._process, None
                if process is not None:
                    process.stop()
                    if isinstance(error, AgentError) and (words := process.last_words()):
                        message = f"{error}\nIts standard error ended with:\n{words}"
                        raise AgentError(message) from None
                raise

    def _answers(self, views: Views, *, forgiving: bool) -> list[Answer | None]:
        """In the order of `views`. With `forgiving`, one that is late is None."""
        answers: list[Answer | None] = [None] * len(views)
        unanswered = np.arange(len(views))
        with self._watched():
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
        """Fill in those `places` of `answers` until one is late. Returns the places left."""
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
        """The process, and whether it has only just been started."""
        if self._process is not None and self._process.owner == os.getpid():
            return self._process, False
        try:
            self._process = process = Process(self._words, self._folder)
        except OSError as error:
            raise AgentError(f"Agent {self.name!r} cannot be started: {error.strerror}.") from None
        self._ending = weakref.finalize(self, process.stop, _EXIT_SECONDS)
        threading.Thread(target=_end_idle, args=[weakref.ref(self), process], daemon=True).start()
        return process, True

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle it as its command, so that each process runs and hashes its own program."""
        return _read_anew, (self.name, self.rules), {"seconds": self.seconds}

    def close(self, grace: float = _EXIT_SECONDS) -> None:
        with self._lock:
            process, self._process = self._process, None
            if process is not None:
                self._ending.detach()
                process.stop(grace)


def _read_anew(spec: str, rules: Rules) -> Agent:
    return read_program(spec).build(rules, 0, False)


def _end_idle(reference: "weakref.ref[ProgramAgent]", process: Process) -> None:
    """A cluster's workers and the table keep their agents long after the last move."""
    while not process.ended.wait(IDLE_SECONDS / 4) and (agent := reference()):
        with agent._lock:
            if agent._process is process and time.monotonic() - agent._last_asked > IDLE_SECONDS:
                agent.close()
        del agent


def _words(spec: str) -> list[str]:
    # A pattern such as * would turn a file's name into a command.
    if os.path.lexists(spec):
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
    """The files that a command names, less an installed interpreter that only runs them.

    A report's `sha256` is that of their contents, one after another.
    """
    program = Path(shutil.which(words[0]) or "")
    named = [Path(word) for word in words[1:] if os.path.isfile(word)]  # noqa: PTH113
    return named if named and shutil.which(program.name) else [program, *named]
