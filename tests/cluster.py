"""A real Dask cluster of two workers, started with the commands of docs/arena.md."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

# Dask tries a dead worker's port for this long, several times over. Its default is 30 seconds.
QUICK = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "3s"}
LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
# Runs `dask`, noting each address before it is used and stopping at any but the loopback one.
WATCHED_DASK = """
import gc, os, sys
gc.set_threshold(100_000)
log = open(sys.argv.pop(1), "a", buffering=1)
def watch(event, args):
    if event in ("socket.bind", "socket.connect", "socket.sendto", "socket.getaddrinfo"):
        host = args[0] if event == "socket.getaddrinfo" else args[1][0]
        print(host, file=log)
        if host != "127.0.0.1":
            os._exit(1)
sys.addaudithook(watch)
from dask.__main__ import main
main()
"""


@pytest.fixture
def cluster(tmp_path):
    from distributed import Client

    log, about, started = tmp_path / "addresses", tmp_path / "scheduler.json", []

    def dask(*arguments):
        command = [sys.executable, "-c", WATCHED_DASK, log, *arguments, *LOCAL]
        started.append(
            subprocess.Popen(
                [*command, "--scheduler-file", about],
                cwd=Path(__file__).parents[1],
                env=os.environ | QUICK,
            )
        )

    try:
        dask("scheduler", "--port", "0")
        for _ in range(2):
            dask("worker", "--nthreads", "1", "--no-nanny", "--local-directory", tmp_path)
        while not (about.exists() and about.read_text().endswith("}")):
            assert started[0].poll() is None
            time.sleep(0.1)
        address = json.loads(about.read_text())["address"]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, started
    finally:
        for process in started:
            process.kill()
            process.wait()
    assert set(log.read_text().split()) == {"127.0.0.1"}
