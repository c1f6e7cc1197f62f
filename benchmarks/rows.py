"""`make row-KEY`: make a row of the shipped scoreboard again, then its page and the README's table.

The runs of `train` are kept under `runs/rows`, so such a row goes on if it was stopped. Seconds are
by the clock, so leave a core free for it. Peers and examples are imported only for their own rows.
"""

import argparse
import re
import time
import warnings
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import dominoes_training
from dominoes_env import RulesWarning
from dominoes_training.benchmarking.board import SHIPPED
from dominoes_training.benchmarking.tasks import MATCHES, TASKS

DOCS = Path(__file__).parents[1] / "docs"
PAGE, PLOT, RUNS = DOCS / "scoreboard.md", DOCS / "images/scoreboard.png", Path("runs/rows")
README = DOCS.with_name("README.md")
MARK = "<!-- The rest is made by: python -m benchmarks.rows -->\n"
SEEDS = (1, 2, 3)


class Entry(NamedTuple):
    name: str
    tasks: tuple[str, ...]
    make: Callable[[str], dict[str, Any]]  # from a task's rules, arguments for `benchmark`
    matches: int = MATCHES


def named(spec: str, **known: int) -> Callable[[str], dict[str, Any]]:
    return lambda rules: {"agents": spec, **known}


def shipped(spec: str, millions: dict[str, int]) -> Callable[[str], dict[str, Any]]:
    """`millions` are the steps of its runs. On `small` and `medium` it plays as in `block-2p`."""
    every = millions | dict.fromkeys(("small", "medium"), millions["block-2p"])
    return lambda rules: {"agents": spec, "steps": every[rules] * 10**6}


def trained(config: str) -> Callable[[str], dict[str, Any]]:
    def make(rules: str) -> dict[str, Any]:
        runs = {seed: RUNS / f"{config}-{rules}-{seed}" for seed in SEEDS}
        for seed, out in runs.items():
            overrides = {"rules": rules, "seed": seed}
            dominoes_training.train(config, out=out, overrides=overrides, resume=True)
        return {"agents": list(runs.values())}

    return make


def solved(rules: str) -> dict[str, Any]:
    (path := RUNS / f"{rules}.safetensors").unlink(missing_ok=True)
    began = time.monotonic()
    dominoes_training.solve(rules, out=path)
    return {"agents": path, "seconds": round(time.monotonic() - began)}


def timed(train: Callable[[int], Any], steps: int) -> dict[str, Any]:
    """An agent for each seed, from training that leaves no run folder to tell what it took."""
    began = time.monotonic()
    agents = [train(seed) for seed in SEEDS]
    seconds = round((time.monotonic() - began) / len(SEEDS))
    return {"agents": agents, "steps": steps, "seconds": seconds}


def learner(module: str, **options: Any) -> Callable[[str], dict[str, Any]]:
    def make(rules: str) -> dict[str, Any]:
        peer = import_module(f"benchmarks.peers.{module}")
        return timed(lambda seed: peer.train(rules, seed, peer.STEPS), peer.STEPS) | options

    return make


def searcher(module: str) -> Callable[[str], dict[str, Any]]:
    return named(f"benchmarks.peers.{module}:Searcher", steps=0)


def recurrent_example(rules: str) -> dict[str, Any]:
    from benchmarks.peers.weights import sha256_of
    from examples.self_play_ppo import GAMES, STEPS, UPDATES, train

    made = timed(train, UPDATES * GAMES * STEPS)
    for player in made["agents"]:
        player.sha256, player.skip_forced = sha256_of(player), True
    return made


def onnx_example(rules: str) -> dict[str, Any]:
    from examples.onnx_self_play import GAMES, STEPS, UPDATES, export, train

    made = timed(train, UPDATES * GAMES * STEPS)
    paths = [RUNS / f"example-{seed}.onnx" for seed in SEEDS]
    for actor, path in zip(made["agents"], paths, strict=True):
        export(actor, path)
    return made | {"agents": paths, "sample": True}


EVERY_TASK = tuple(TASKS)
# As in configs/train/learned.toml, and in strong.toml with the Makefile's `weights`.
FIRST = {"classic-duel": 16, "classic-4p": 24, "fives-2p": 4, "partners": 8, "block-2p": 8}
SECOND = {"classic-duel": 18, "classic-4p": 14, "fives-2p": 2, "partners": 3, "block-2p": 8}
ROWS = {
    "casual": Entry("Casual", EVERY_TASK, named("casual", steps=0)),
    "smart": Entry("Smart", EVERY_TASK, named("smart", steps=0)),
    "master": Entry("Master", EVERY_TASK, named("master", steps=0)),
    "learned-1": Entry("learned:1", EVERY_TASK, shipped("learned:1", FIRST)),
    "learned-2": Entry("learned:2", EVERY_TASK, shipped("learned:2", SECOND)),
    "learned-3": Entry("learned:3", ("fives-v1",), named("learned:3", steps=14_000_000)),
    "search": Entry("search", tuple(t for t in TASKS if t != "medium-v1"), named("search"), 500),
    "ppo": Entry("train", ("duel-v1", "small-v1"), trained("default")),
    "strong": Entry("train strong", ("duel-v1", "small-v1"), trained("strong")),
    "self-play": Entry("train self-play", ("duel-v1", "small-v1"), trained("self-play")),
    "solution": Entry("solve", ("small-v1", "medium-v1"), solved),
    "example-ppo": Entry("examples/self_play_ppo.py", ("duel-v1",), recurrent_example),
    "example-onnx": Entry("examples/onnx_self_play.py", ("small-v1",), onnx_example),
    "maskable-ppo": Entry("SB3 MaskablePPO", ("duel-v1",), learner("maskable_ppo")),
    "dqn": Entry("Tianshou DQN", ("duel-v1",), learner("tianshou_dqn")),
    "mccfr": Entry("OpenSpiel MCCFR", ("small-v1",), learner("openspiel_mccfr", sample=True)),
    "ismcts": Entry("OpenSpiel IS-MCTS", ("duel-v1",), searcher("openspiel_ismcts"), 80),
    "alphabeta": Entry("dominoes alpha-beta", ("partners-v1",), searcher("dominoes_package"), 80),
}

HEADLINES = {
    "search": "`search`, which is much slower, on 500 matches",
    "learned-2": "`learned:2`, a shipped network",
    "strong": "`dominoes-rl train strong`, three seeds",
    "ppo": "the bot from `make train`, three seeds",
    "dqn": "Tianshou's DQN on the plain observation, three seeds",
}


def measure(key: str, task: str, workers: int) -> None:
    entry = ROWS[key]
    options = {"name": entry.name, "matches": entry.matches, "command": f"make row-{key}"}
    RUNS.mkdir(parents=True, exist_ok=True)
    made = entry.make(TASKS[task].rules)
    found = dominoes_training.benchmark(task, **made, **options, workers=workers)
    (SHIPPED / task).mkdir(parents=True, exist_ok=True)
    (SHIPPED / task / f"{key}.json").write_text(f"{found.to_json()}\n")
    print(f"{task}, {entry.name}: {found.score:.4f}", flush=True)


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
