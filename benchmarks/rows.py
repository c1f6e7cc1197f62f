"""`make row-KEY`: make a row of the shipped scoreboard again, then its page and the README's table.

Trained agents are kept under `runs/rows`, so a row goes on if it was stopped. Peers and examples
are imported only for their own rows.
"""

import argparse
import json
import re
import time
import warnings
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

import dominoes_training
from benchmarks.equilibrium import METHODS
from dominoes_agents.networks.checkpoint import read_checkpoint, run_checkpoints
from dominoes_env import PRESETS, RulesWarning
from dominoes_training.benchmarking.board import SHIPPED
from dominoes_training.benchmarking.tasks import MATCHES, TASKS
from dominoes_training.solver.curves import plot_exploitability

DOCS = Path(__file__).parents[1] / "docs"
PAGE, PLOT, RUNS = DOCS / "scoreboard.md", DOCS / "images/scoreboard.png", Path("runs/rows")
README = DOCS.with_name("README.md")
MARK = "<!-- The rest is made by: python -m benchmarks.rows -->\n"
CURVES = Path(__file__).with_name("curves")  # the exploitability of the `earlier` checkpoints
SEEDS = (1, 2, 3)


class Entry(NamedTuple):
    """A row. From a task's rules, `make` gives the arguments of `benchmark`.

    It may add `earlier`: for each seed, the steps and files of checkpoints for its curve.
    """

    name: str
    tasks: tuple[str, ...]
    make: Callable[[str], dict[str, Any]]
    matches: int = MATCHES
    aids: str = "none"


def named(spec: str, **known: int) -> Callable[[str], dict[str, Any]]:
    return lambda rules: {"agents": spec, **known}


def first_shipped(rules: str) -> dict[str, Any]:
    """Each checkpoint of `learned:1` was the one of its run that won most against Master."""
    return {"agents": "learned:1", "aids": ["privileged", *["selected"] * (rules in PRESETS)]}


def trained(config: str, **options: bool) -> Callable[[str], dict[str, Any]]:
    def make(rules: str) -> dict[str, Any]:
        runs = {seed: RUNS / f"{config}-{rules}-{seed}" for seed in SEEDS}
        for seed, out in runs.items():
            overrides = {"rules": rules, "seed": seed}
            dominoes_training.train(config, out=out, overrides=overrides, resume=True)
        files = [[file for _, file in run_checkpoints(run)] for run in runs.values()]
        early = [each[: -1 : len(each) // 2 or 1] for each in files]
        earlier = [[(read_checkpoint(file).lineage.steps, file) for file in each] for each in early]
        return {"agents": list(runs.values()), "earlier": earlier, **options}

    return make


def solved(rules: str) -> dict[str, Any]:
    (path := RUNS / f"{rules}.safetensors").unlink(missing_ok=True)
    began = time.process_time()
    dominoes_training.solve(rules, out=path)
    return {"agents": path, "seconds": round(time.process_time() - began)}


def timed(train: Callable[[int], Any], steps: int) -> dict[str, Any]:
    """Return an agent for each seed, from training that saves no file."""
    began = time.process_time()
    agents = [train(seed) for seed in SEEDS]
    seconds = round((time.process_time() - began) / len(SEEDS))
    return {"agents": agents, "steps": steps, "seconds": seconds}


def kept(name: str, train: Callable[[int, Path], object]) -> tuple[list[Path], int]:
    """Fill a folder for each seed unless that was done before. Return them and their seconds."""
    folders = [RUNS / f"{name}-{seed}" for seed in SEEDS]
    for seed, folder in zip(SEEDS, folders, strict=True):
        if not (folder / "seconds").exists():
            folder.mkdir(parents=True, exist_ok=True)
            began = time.process_time()
            train(seed, folder)
            (folder / "seconds").write_text(f"{time.process_time() - began}")
    return folders, round(fmean(float((each / "seconds").read_text()) for each in folders))


def learner(module: str) -> Callable[[str], dict[str, Any]]:
    def make(rules: str) -> dict[str, Any]:
        peer = import_module(f"benchmarks.peers.{module}")
        return timed(lambda seed: peer.train(rules, seed, peer.STEPS), peer.STEPS)

    return make


def stock(algorithm: str) -> Callable[[str], dict[str, Any]]:
    def make(rules: str) -> dict[str, Any]:
        from benchmarks.peers.sb3_moves import STEPS, train

        def save(seed: int, folder: Path) -> None:
            train(rules, seed, STEPS, algorithm).save(folder / "model.zip")

        folders, seconds = kept(f"{algorithm}-{rules}", save)
        return {"agents": [each / "model.zip" for each in folders], "seconds": seconds}

    return make


def self_taught(key: str) -> Callable[[str], dict[str, Any]]:
    """Train one of the `METHODS`, and keep ONNX files along the way for its curve."""
    method = METHODS[key]
    stops = [method.steps // part for part in (16, 4, 1)]

    def make(rules: str) -> dict[str, Any]:
        from examples.mirror_descent import export

        def save(seed: int, folder: Path) -> None:
            for stop, network in zip(stops, method.train(rules, seed, stops), strict=True):
                export(network, rules, method.encoding, folder / f"step-{stop}.onnx")

        folders, seconds = kept(f"{key}-{rules}", save)
        files = [[(stop, each / f"step-{stop}.onnx") for stop in stops] for each in folders]
        made = {"agents": [each[-1][1] for each in files], "earlier": [each[:-1] for each in files]}
        return made | {"steps": method.steps, "seconds": seconds, "sample": True}

    return make


def searcher(module: str) -> Callable[[str], dict[str, Any]]:
    return named(f"benchmarks.peers.{module}:Searcher", steps=0)


def recurrent(rules: str) -> dict[str, Any]:
    from benchmarks.peers.weights import sha256_of
    from examples.self_play_ppo import GAMES, STEPS, UPDATES, train

    made = timed(train, UPDATES * GAMES * STEPS)
    for player in made["agents"]:
        player.sha256, player.skip_forced = sha256_of(player), True
    return made


EVERY_TASK, SOLVED = tuple(TASKS), ("small-v1", "medium-v1")
ROWS = {
    "casual": Entry("Casual", EVERY_TASK, named("casual", steps=0)),
    "smart": Entry("Smart", EVERY_TASK, named("smart", steps=0)),
    "master": Entry("Master", EVERY_TASK, named("master", steps=0)),
    "learned-1": Entry("learned:1", EVERY_TASK, first_shipped),
    "learned-2": Entry("learned:2", EVERY_TASK, named("learned:2"), aids="privileged"),
    "learned-3": Entry("learned:3", ("fives-v1",), named("learned:3"), aids="privileged"),
    "search": Entry("search", EVERY_TASK[:-1], named("search"), 500, "privileged"),
    "ppo": Entry("train", ("duel-v1", "small-v1"), trained("default")),
    "strong": Entry("train strong", ("duel-v1", "small-v1"), trained("strong")),
    "self-play": Entry("train self-play", ("duel-v1", "small-v1"), trained("self-play")),
    "equilibrium": Entry("train equilibrium", ("small-v1",), trained("equilibrium", sample=True)),
    "solution": Entry("solve", SOLVED, solved, aids="privileged"),
    "example-ppo": Entry("recurrent self-play PPO", ("duel-v1",), recurrent, aids="privileged"),
    "maskable-ppo": Entry("SB3 MaskablePPO, plain", ("duel-v1",), learner("maskable_ppo")),
    "sb3-maskable-ppo": Entry("SB3 MaskablePPO", EVERY_TASK[:4], stock("MaskablePPO")),
    "sb3-ppo": Entry("SB3 PPO", ("duel-v1",), stock("PPO")),
    "sb3-dqn": Entry("SB3 DQN", ("duel-v1",), stock("DQN")),
    "dqn": Entry("Tianshou DQN, plain", ("duel-v1",), learner("tianshou_dqn")),
    "mccfr": Entry("OpenSpiel MCCFR", ("small-v1",), learner("openspiel_mccfr"), aids="privileged"),
    "ismcts": Entry("OpenSpiel IS-MCTS", ("duel-v1",), searcher("openspiel_ismcts"), 80),
    "alphabeta": Entry("dominoes alpha-beta", ("partners-v1",), searcher("dominoes_package"), 80),
} | {key: Entry(m.name, SOLVED, self_taught(key), aids=m.aids) for key, m in METHODS.items()}

HEADLINES = {
    "search": "`search`, which is much slower, on 500 matches",
    "learned-2": "`learned:2`, a shipped network",
    "sb3-maskable-ppo": "stock MaskablePPO on `moves`, three seeds",
    "maskable-ppo": "stock MaskablePPO on `plain`, three seeds",
}


def measure(key: str, task: str, workers: int) -> None:
    entry, rules = ROWS[key], TASKS[task].rules
    options = {"name": entry.name, "matches": entry.matches, "command": f"make row-{key}"}
    RUNS.mkdir(parents=True, exist_ok=True)
    made = {"aids": entry.aids} | entry.make(rules)
    earlier = made.pop("earlier", None)
    found = dominoes_training.benchmark(task, **made, **options, workers=workers)
    (SHIPPED / task).mkdir(parents=True, exist_ok=True)
    (SHIPPED / task / f"{key}.json").write_text(f"{found.to_json()}\n")
    print(f"{task}, {entry.name}: {found.score:.4f}", flush=True)
    if earlier and task in SOLVED:
        exact = partial(
            dominoes_training.exploitability, sample=made.get("sample"), workers=workers
        )
        curves = [[(at, exact(file).points) for at, file in seed] for seed in earlier]
        (CURVES / task).mkdir(parents=True, exist_ok=True)
        (CURVES / task / f"{key}.json").write_text(f"{json.dumps(curves)}\n")


def plot_curves(task: str) -> Any:
    """Draw every row that has steps as a curve, which ends in its score, and two bots as lines."""
    methods, levels = {}, {}
    for key in dict.fromkeys([*METHODS, *ROWS]):  # Both plots give the `METHODS` the same colours.
        if task in (entry := ROWS[key]).tasks:
            seeds = json.loads((SHIPPED / task / f"{key}.json").read_text())["agents"]
            file = CURVES / task / f"{key}.json"
            curves = json.loads(file.read_text()) if file.exists() else [[]] * len(seeds)
            if key in ("master", "learned-2"):
                levels[entry.name] = seeds[0]["score"]
            elif seeds[0]["steps"]:
                ends = ((each["steps"], each["score"]) for each in seeds)
                points = np.array([[*c, end] for c, end in zip(curves, ends, strict=True)])
                points[..., 0] = points[..., 0].mean(0)  # Playouts make the seeds' steps differ.
                methods[entry.name] = list(points)
    figure = plot_exploitability(methods, levels, f"{task} (bands: worst to best of three seeds)")
    figure.axes[0].set_xscale("log")
    return figure


def page() -> str:
    written = PAGE.read_text(encoding="utf-8").partition(MARK)[0]
    return f"{written}{MARK}\n{dominoes_training.scoreboard().to_markdown()}"


def readme() -> str:
    """The README, with the `HEADLINES` in its table, on the tasks that the heading names."""
    text = README.read_text(encoding="utf-8")
    [(heading, old)] = re.findall(r"^(\| matches won .*)\n.*\n((?:\|.*\n)+)", text, re.MULTILINE)
    won = {(row.name, row.task): f" {row.score:.1%}" for row in dominoes_training.scoreboard().rows}
    tasks, lines = re.findall("`(.*?)`", heading), []
    for key, about in HEADLINES.items():
        cells = (won.get((ROWS[key].name, task), "") for task in tasks)
        lines.append(f"| {about} |{' |'.join(cells)} |\n")
    return text.replace(old, "".join(lines))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("keys", nargs="*", metavar="KEY", help=", ".join(ROWS))
    parser.add_argument("--task", choices=TASKS, action="append", help="by default, all of its own")
    parser.add_argument("--workers", type=int, default=1)
    given = parser.parse_args()
    warnings.simplefilter("ignore", RulesWarning)  # the shipped networks borrow weights on `small`
    for each in given.keys:
        for name in ROWS[each].tasks:
            if name in (given.task or TASKS):
                measure(each, name, given.workers)
    PAGE.write_text(page(), encoding="utf-8")
    README.write_text(readme(), encoding="utf-8")
    dominoes_training.scoreboard().plot().savefig(PLOT)
    for name in SOLVED:
        plot_curves(name).savefig(PLOT.with_name(f"{name}.png"), dpi=110)
