"""Run slow work on other threads, so that the server can answer other requests meanwhile."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, TypeVar

from dominoes_agents import stopping
from dominoes_training.web.refusals import Unavailable

AGENT_WAIT_SECONDS = 10.0  # how long a call to an agent waits for the call before it
T = TypeVar("T")


class Background:
    """Run each job on its own daemon thread, so a hung job blocks neither others nor the exit."""

    def __init__(self) -> None:
        self._stop = threading.Event()
        self._closed = asyncio.Event()

    async def run(self, work: Callable[[], T]) -> T:
        """Return the result of `work`, which must not change anything that other requests read."""
        outcome: Future[T] = Future()
        done = asyncio.wrap_future(outcome)
        closed: asyncio.Future[Any] = asyncio.create_task(self._closed.wait())
        threading.Thread(target=self._work, args=[work, outcome], daemon=True).start()
        try:
            await asyncio.wait([done, closed], return_when=asyncio.FIRST_COMPLETED)
        finally:
            closed.cancel()
        if done.cancel():  # this succeeds only if the work is unfinished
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
        except BaseException as error:  # wrap the likes of SystemExit, which would end the loop
            outcome.set_exception(error if isinstance(error, Exception) else RuntimeError(error))


class AgentLock:
    """Allow one call at a time to an agent, since a user's code need not be thread-safe."""

    def __init__(self) -> None:
        self._lock = threading.Lock()

    @contextmanager
    def held(self, name: str) -> Iterator[None]:
        """Hold the lock for the agent `name`. Raise `Unavailable` if waiting for it times out."""
        if not self._lock.acquire(timeout=AGENT_WAIT_SECONDS):
            raise Unavailable(
                f"{name} is still busy with an earlier move. If it hangs, restart the table."
            )
        try:
            yield
        finally:
            self._lock.release()
