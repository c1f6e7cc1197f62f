"""Slow work on threads of its own, so that the server answers other requests meanwhile."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from dominoes_agents import stopping
from dominoes_env import InputError

T = TypeVar("T")


class Unavailable(InputError):
    """A sound request that cannot be served just now."""


class Background:
    """The threads are daemons and have no pool: one that hangs holds up no other, nor the exit."""

    def __init__(self) -> None:
        self._stop = threading.Event()
        self._closed = asyncio.Event()

    async def run(self, work: Callable[[], T]) -> T:
        """What `work` returns or raises. It must change nothing that other requests read."""
        outcome: Future[T] = Future()
        done = asyncio.wrap_future(outcome)
        closed: asyncio.Future[Any] = asyncio.create_task(self._closed.wait())
        threading.Thread(target=self._work, args=[work, outcome], daemon=True).start()
        try:
            await asyncio.wait([done, closed], return_when=asyncio.FIRST_COMPLETED)
        finally:
            closed.cancel()
        if done.cancel():  # which it can only while the work is unfinished
            raise Unavailable("The table's server has been closed.")
        return done.result()

    def close(self) -> None:
        """Stop waiting for all work, and tell searches to give up."""
        self._closed.set()
        self._stop.set()

    def _work(self, work: Callable[[], T], outcome: Future[T]) -> None:
        if self._stop.is_set() or not outcome.set_running_or_notify_cancel():
            return
        stopping.stop_on(self._stop)
        try:
            outcome.set_result(work())
        except stopping.Stopped:
            pass
        except BaseException as error:  # the others would end the event loop
            outcome.set_exception(error if isinstance(error, Exception) else RuntimeError(error))
