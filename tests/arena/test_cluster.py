"""A real Dask cluster of two workers, started with the commands of docs/arena.md."""

import json
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from dominoes_agents import AgentError, load
from dominoes_env import InputError
from dominoes_training.arena import compare, evaluate
from dominoes_training.arena.running import workers

LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
# Runs `dask`, noting each address before it is used and stopping at any but the loopback one.
WATCHED_DASK = """
import os, sys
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
            subprocess.Popen([*command, "--scheduler-file", about], cwd=Path(__file__).parents[2])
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


def test_a_cluster_gives_the_same_results_even_when_a_worker_is_killed(cluster, run):
    address, (_, victim, survivor) = cluster
    network = load(run, "block-3p", sample=True)
    shutil.rmtree(run)  # so the workers can only have what is sent to them

    def contest(**options):
        return evaluate([network, "casual"], matches=3000, batch_size=150, sample=True, **options)

    def kill_midway(played, planned):
        if played >= planned / 4:
            victim.kill()

    expected = contest()
    assert contest(scheduler=address) == expected
    assert victim.poll() is None
    assert contest(scheduler=address, progress=kill_midway) == expected
    assert (victim.wait(), survivor.poll()) == (-9, None)

    assert compare("master", "smart", scheduler=address) == compare("master", "smart")
    with pytest.raises(AgentError, match="bots:broken"):
        evaluate("tests.arena.bots:broken", matches=2, scheduler=address)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(workers, "version", lambda name: "0.0.1")
        with pytest.raises(InputError, match=r"Install 0\.0\.1 there"):
            evaluate("smart", matches=2, scheduler=address)


def test_an_absent_scheduler_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            evaluate("smart", scheduler=f"tcp://127.0.0.1:{unused.getsockname()[1]}")


def test_without_dask_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"dominoes-env\[cluster\]"):
        evaluate("smart", scheduler="tcp://127.0.0.1:8786")
