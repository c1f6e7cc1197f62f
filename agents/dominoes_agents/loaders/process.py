"""A program that is sent lines and answers in lines, and that never outlives its caller."""

import os
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from io import BufferedReader
from pathlib import Path
from queue import Empty, SimpleQueue
from subprocess import DEVNULL, PIPE, Popen
from typing import cast

from dominoes_agents import stopping
from dominoes_agents.loaders.lines import MAX_LINE_BYTES

_TAIL_BYTES, _TAIL_LINES = 2000, 10
_CHUNKS_AHEAD = 64  # of output that nobody has asked for yet
_POLL_SECONDS = 0.2
# It leads the program's process group, and ends that group when its input has a line or closes.
# The system closes it even if we are killed, as workers are.
_GUARD = "import os, sys; sys.stdin.readline(); os.killpg(0, 9)"


class Process:
    """A thread serves each of its three pipes, so that neither side can block the other."""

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
        """The next line that is not blank. One that is too long comes cut off, past the limit.

        Raises `TimeoutError` after `seconds`, and `EOFError` if no line can come any more.
        """
        if self._lines:
            return self._lines.popleft()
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
        """End it and what it has started. Returns its status if it exits within `grace` seconds."""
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

    def last_words(self) -> str:
        """The end of its standard error, once it has been stopped, as printable lines."""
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
