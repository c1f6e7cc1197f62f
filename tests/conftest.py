import os
import sys

import pytest

from dominoes_training.cli import main
from dominoes_training.collector import collect_seldom
from tests.cluster import cluster  # noqa: F401

# The tests run side by side, and threads that compete for a core are far slower than one.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # no test contacts another address
collect_seldom()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker("slow")


@pytest.fixture
def command(capsys, monkeypatch):
    """Runs `dominoes-rl` in this process: its exit status, output and errors."""

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["dominoes-rl", *map(str, arguments)])
        monkeypatch.setattr("warnings.formatwarning", None)  # put back after `main` sets it
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return call


@pytest.fixture(autouse=True)
def _own_data_folder(tmp_path_factory, monkeypatch):
    """No test reads or writes the matches of whoever runs it."""
    monkeypatch.setenv("DOMINOES_RL_DATA", str(tmp_path_factory.mktemp("data")))
