"""Real commands, stopped by real signals. Each would otherwise run for hours."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from dominoes_training.arena import Interrupted, evaluate

pytestmark = pytest.mark.slow
BOTS = "tests.arena.bots"
# The command, made to say when search has begun.
COMMAND = """
import gc, os, pathlib
gc.set_threshold(100_000)
from dominoes_agents.search.bot import SearchBot
from dominoes_training.cli import main
search = SearchBot._search
SearchBot._search = lambda *a: pathlib.Path(os.environ["BEGUN"]).touch() or search(*a)
main()
"""


def stopped(tmp_path, number, *arguments):
    """The status, output and errors, once no process of the command is left."""
    begun, root = tmp_path / "begun", Path(__file__).parents[2]
    process = psutil.Popen(
        [sys.executable, "-c", COMMAND, *map(str, arguments)],
        cwd=root,
        env=os.environ | {"BEGUN": str(begun)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    family = [process]
    try:
        while not begun.exists():
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.02)
        family += process.children(recursive=True)
        process.send_signal(number)
        out, err = process.communicate(timeout=60)  # which waits for all that hold its pipes
    finally:
        for member in family:
            if member.is_running():
                member.kill()
    return process.returncode, out, err


@pytest.mark.parametrize(
    ("number", "agent", "workers"),
    [
        (signal.SIGTERM, f"{BOTS}:Stuck", 2),
        (signal.SIGINT, f"{BOTS}:Deaf", 2),
        (signal.SIGINT, "search:1e8", 2),
        (signal.SIGTERM, "search:1e8", 1),
    ],
)
def test_one_signal_ends_a_contest_in_good_order(tmp_path, number, agent, workers):
    evaluate("search:1", matches=2)  # so that nothing is left to compile
    files = "--plot", tmp_path / "plot.png", "--record", tmp_path / "games"
    arguments = "evaluate", agent, "--workers", workers, "--json", *files
    status, out, err = stopped(tmp_path, number, *arguments)
    assert (status, "Traceback" in err) == (128 + number, False)
    assert json.loads(out)["interrupted"]
    assert all(path.stat().st_size for path in tmp_path.iterdir() if path.name != "begun")


def test_a_bot_that_swallows_the_signal_does_not_keep_the_command_alive(tmp_path):
    arguments = "evaluate", f"{BOTS}:Deaf", "--plot", tmp_path / "plot.png"
    status, _, err = stopped(tmp_path, signal.SIGINT, *arguments)
    assert (status, "Stopped without waiting" in err) == (130, True)
    assert not (tmp_path / "plot.png").exists()


def test_workers_do_not_outlive_a_command_that_is_killed(tmp_path):
    arguments = "evaluate", f"{BOTS}:Stuck", "--workers", 2
    assert stopped(tmp_path, signal.SIGKILL, *arguments)[0] == -signal.SIGKILL


def test_sigterm_stops_training_as_ctrl_c_does(tmp_path):
    arguments = "train", "--out", tmp_path / "run", "--set", f"opponents={BOTS}:Stuck"
    status, _, err = stopped(tmp_path, signal.SIGTERM, *arguments)
    assert (status, "--resume" in err) == (143, True)


def test_in_python_the_threads_of_an_interrupted_contest_end_too():
    def interrupt(played, planned):
        raise KeyboardInterrupt

    with pytest.raises(Interrupted):
        evaluate(["smart", "search:1e8"], matches=100, workers=2, progress=interrupt)


def test_results_survive_a_narrow_console_and_a_notebooks_backend(tmp_path):
    env = os.environ | {"PYTHONIOENCODING": "ascii", "MPLBACKEND": "no-such-backend"}
    arguments = ["evaluate", f"{BOTS}:Foreign", "--matches", "2", "--plot", tmp_path / "plot.svg"]
    command = [sys.executable, "-m", "dominoes_training", *arguments]
    assert rb"\u9aa8\u724c" in subprocess.check_output(command, env=env)
    assert (tmp_path / "plot.svg").stat().st_size
