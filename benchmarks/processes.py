"""What needs a process of its own: start-up times and peak memory."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

COMMAND = str(Path(sys.executable).with_name("dominoes-rl"))
SMALL_EVALUATION = ("evaluate", "smart", "--against", "master", "--matches", "1000")
SMALL_TRAINING = ("train", "--steps", "50000", "--set", "checkpoints=1")

_STEPPING = """
import gymnasium
envs = gymnasium.make_vec("dominoes_agents:Dominoes-v0", {size}, skip_forced=True)
info = envs.reset(seed=0)[1]
for _ in range({steps} // {size}):
    info = envs.step(info["action_mask"].argmax(1))[4]
"""


def seconds(*arguments: str, repeats: int, **variables: str) -> float:
    times = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as cwd:
            start, env = time.perf_counter(), os.environ | variables
            subprocess.run([COMMAND, *arguments], check=True, capture_output=True, env=env, cwd=cwd)
            times.append(time.perf_counter() - start)
    return median(times)


def first_run_seconds(*arguments: str) -> float:
    with tempfile.TemporaryDirectory() as empty:
        return seconds(*arguments, repeats=1, NUMBA_CACHE_DIR=empty)


def peak_megabytes(code: str) -> float:
    """From /proc, so on Linux only: `getrusage` would count the parent's memory too."""
    code += "\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    return int(subprocess.check_output([sys.executable, "-c", code])) * 1024 / 1e6


def stepping_megabytes(size: int, steps: int) -> float:
    return peak_megabytes(_STEPPING.format(size=size, steps=steps))


def evaluation_megabytes(matches: int) -> float:
    return peak_megabytes(
        "from dominoes_training import evaluate\n"
        f"evaluate('smart', 'casual', matches={matches}, workers=2)"
    )
