"""`make bench-training`: win rate against Master over wall time, beside stock MaskablePPO."""

import argparse
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import gymnasium
import torch
from matplotlib.figure import Figure
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import DummyVecEnv

from benchmarks.timing import hardware
from dominoes_agents.networks.checkpoint import periodic_path
from dominoes_training import evaluate, train

SEEDS = (0, 1, 2)
MATCHES = 20_000
STOCK_SECONDS = (10, 20, 45, 100, 200)
Curve = list[tuple[float, int, float]]  # seconds, steps, win rate


def win_rate(agent: Path) -> float:
    return evaluate(agent, "master", matches=MATCHES).results[0].win_rate


def default_curve(seed: int) -> Curve:
    """The seconds include scoring and saving the checkpoints, but not compiling."""
    with tempfile.TemporaryDirectory() as folder:
        train(out=Path(folder, "warm-up"), overrides={"steps": 1})
        run = train(out=Path(folder, "run"), overrides={"seed": seed})
        return [
            (each.seconds, each.steps, win_rate(periodic_path(run.path, each.steps)))
            for each in run.history
        ]


class _SaveOnTheClock(BaseCallback):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.saved: list[tuple[float, int, Path]] = []
        self._folder, self._start = folder, time.perf_counter()

    def _on_step(self) -> bool:
        seconds = time.perf_counter() - self._start
        if seconds >= STOCK_SECONDS[len(self.saved)]:
            self.saved.append((seconds, self.num_timesteps, self._folder / f"{seconds:.0f}.zip"))
            self.model.save(self.saved[-1][2])
        return len(self.saved) < len(STOCK_SECONDS)


def stock_curve(seed: int) -> Curve:
    """SB3's own settings, on eight copies of `Dominoes-v1`."""
    torch.set_num_threads(1)
    envs = DummyVecEnv([partial(gymnasium.make, "dominoes_agents:Dominoes-v1")] * 8)
    model = MaskablePPO("MlpPolicy", envs, seed=seed, device="cpu")
    with tempfile.TemporaryDirectory() as folder:
        clock = _SaveOnTheClock(Path(folder))
        model.learn(10**9, clock)
        return [(seconds, steps, win_rate(path)) for seconds, steps, path in clock.saved]


def draw(curves: dict[str, list[Curve]], path: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="seconds of training on one core", ylim=(0, 100))
    for color, (name, runs) in enumerate(curves.items()):
        for run in runs:
            seconds, _, rates = zip(*run, strict=True)
            label = name if run is runs[0] else None
            axes.plot(seconds, [100 * rate for rate in rates], f"C{color}.-", lw=1, label=label)
    ticks = (2, 5, *STOCK_SECONDS)
    axes.set_xticks(ticks, labels=map(str, ticks))
    axes.set(ylabel="matches won against Master (%)", title="classic-duel, three seeds each")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=120)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, default=Path("docs/images/learning.png"))
    parser.add_argument("--jobs", type=int, default=1, help="runs at once, each on one core")
    options = parser.parse_args()
    print(hardware())
    setups = {"stock MaskablePPO on Dominoes-v1": stock_curve, "dominoes-rl train": default_curve}
    with ProcessPoolExecutor(options.jobs, get_context("spawn")) as pool:
        jobs = {name: [pool.submit(run, seed) for seed in SEEDS] for name, run in setups.items()}
        found = {name: [job.result() for job in each] for name, each in jobs.items()}
    for name, runs in found.items():
        for seed, run in zip(SEEDS, runs, strict=True):
            points = ", ".join(f"{rate:.1%} at {seconds:.0f} s" for seconds, _, rate in run)
            print(f"{name}, seed {seed}: {points}; {run[-1][1]:,} steps")
    draw(found, options.plot)
