"""A Dask cluster as workers, watched so that nothing waits on it for ever."""

import logging
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

from dominoes_env import InputError
from dominoes_env.checks.errors import brief, require_extra
from dominoes_training.workers import CRASHED, WorkerDied, Workers

CONNECT_SECONDS = 10
NO_WORKER_SECONDS = 60


@contextmanager
def open_cluster(address: str, needs: str) -> Iterator[Workers]:
    require_extra("cluster", "Working on a cluster", "distributed")
    from distributed import Client, KilledWorker
    from distributed.comm.core import CommClosedError

    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"No Dask scheduler answers at {brief(address)}: {error}") from None
    with client:
        try:
            watch = _Watch(client, address, needs)
            while not watch.count_workers():
                time.sleep(0.2)
            yield Workers(
                client.get_executor(pure=False),
                lambda: max(watch.count_workers(), 1),
                # A task, not scattered data: the scheduler can send it again if a worker is lost.
                lambda data: client.submit(bytes, data),
                watch.count_workers,
                (KilledWorker,),
            )
        except KilledWorker:
            raise WorkerDied(CRASHED) from None
        except (CancelledError, ConnectionError, CommClosedError, TimeoutError):
            raise InputError(
                f"The scheduler at {address} dropped the jobs or was lost; see its log."
            ) from None


class _Watch:
    def __init__(self, client: Any, address: str, needs: str) -> None:
        def installed() -> str:
            """Local, so that it is sent as code and runs where this package is missing."""
            import importlib.metadata

            try:
                importlib.import_module(needs)
                return f"has dominoes-env {importlib.metadata.version('dominoes-env')}"
            except Exception as error:
                return f"cannot import dominoes-env with all that this needs ({error})"

        self._client, self._address, self._installed = client, address, installed
        self._checked: set[str] = set()
        self._empty_since: float | None = None

    def count_workers(self) -> int:
        """The threads that they have, after looking over those that are new."""
        if self._client.status != "running":
            raise ConnectionError
        try:
            threads: dict[str, int] = self._client.nthreads()
        except (OSError, AttributeError) as error:  # the second, if it was lost just now
            raise ConnectionError from error
        if new := sorted(threads.keys() - self._checked):
            self._checked.update(new)
            answers = self._client.run(self._installed, workers=new, on_error="ignore")
            for worker, answer in answers.items():
                if answer != f"has dominoes-env {(release := version('dominoes-env'))}":
                    raise InputError(f"The worker {worker} {answer}. Install {release} there.")
        if threads:
            self._empty_since = None
        elif self._empty_since is None:
            self._empty_since = time.monotonic()
            logging.getLogger("dominoes_training").warning(
                "The scheduler at %s has no worker. Waiting %d seconds for one.",
                self._address,
                NO_WORKER_SECONDS,
            )
        elif time.monotonic() - self._empty_since > NO_WORKER_SECONDS:
            raise InputError(
                f"The scheduler at {self._address} had no worker for {NO_WORKER_SECONDS} seconds. "
                "Start one with `dask worker`."
            )
        return sum(threads.values())
