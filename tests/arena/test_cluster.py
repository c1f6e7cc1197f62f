"""The arena on a real Dask cluster."""

import shutil
import socket
import sys
import time
from collections import Counter
from types import SimpleNamespace

import pytest

from dominoes_agents import AgentError, load
from dominoes_env import InputError
from dominoes_training import workers as watching
from dominoes_training.arena import compare, evaluate
from tests.arena.bots import Fatal


@pytest.mark.slow
def test_a_cluster_gives_the_same_results_even_when_a_worker_is_killed(cluster, run, limit_jobs):
    limit_jobs(150)
    address, (_, *workers) = cluster
    poison = run.with_name("poison")
    network = load(run, "block-3p", sample=True)
    shutil.rmtree(run)  # so the workers can only have what is sent to them

    def contest(**options):
        agents = [network, "casual", Fatal(poison)]
        return evaluate(agents, matches=600, sample=True, **options)

    expected = contest()
    assert contest(scheduler=address) == expected
    poison.touch()
    assert contest(scheduler=address) == expected
    assert Counter(worker.poll() for worker in workers) == {-9: 1, None: 1}

    assert compare("master", "smart", scheduler=address) == compare("master", "smart")
    with pytest.raises(AgentError, match="bots:broken"):
        evaluate("tests.arena.bots:broken", matches=2, scheduler=address)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(watching, "version", lambda name: "0.0.1")
        with pytest.raises(InputError, match=r"Install 0\.0\.1 there"):
            evaluate("smart", matches=2, scheduler=address)


@pytest.mark.slow
def test_a_cluster_that_cannot_go_on_is_an_error_and_not_a_wait(cluster, monkeypatch, caplog):
    address, (scheduler, *workers) = cluster
    monkeypatch.setattr(watching, "NO_WORKER_SECONDS", 0.5)
    with pytest.raises(InputError, match=r"cannot import dominoes-env.*No module named 'absent'"):
        watching.open_workers(1, address, threads_will_do=False, needs="absent").__enter__()

    def kill_workers(played, planned):
        for worker in workers:
            worker.kill()

    with pytest.raises(InputError, match="had no worker for") as lost:
        evaluate("smart", matches=1e9, scheduler=address, progress=kill_workers)
    assert lost.value.report.results[0].matches > 0
    assert "has no worker" in caplog.text

    monkeypatch.setattr(watching, "NO_WORKER_SECONDS", 1000)
    monkeypatch.setattr(watching, "CONNECT_SECONDS", 2)
    monkeypatch.setattr(
        watching,
        "time",
        SimpleNamespace(monotonic=time.monotonic, sleep=lambda _: scheduler.kill()),
    )
    with pytest.raises(InputError, match="was lost"):
        evaluate("smart", scheduler=address)


def test_an_absent_scheduler_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(watching, "CONNECT_SECONDS", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            evaluate("smart", scheduler=f"tcp://127.0.0.1:{unused.getsockname()[1]}")


def test_without_dask_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"dominoes-env\[cluster\]"):
        evaluate("smart", scheduler="tcp://127.0.0.1:8786")
