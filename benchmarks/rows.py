"""`make row-KEY`: make a row of the shipped scoreboard again, and then the page.

Training is kept under `runs/rows`, so a stopped row goes on, and one run serves all its tasks.
"""

import argparse
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import dominoes_training
from dominoes_env import RulesWarning
from dominoes_training.benchmarking.board import SHIPPED
from dominoes_training.benchmarking.tasks import MATCHES, TASKS

DOCS = Path(__file__).parents[1] / "docs"
PAGE, PLOT, RUNS = DOCS / "scoreboard.md", DOCS / "images/scoreboard.png", Path("runs/rows")
MARK = "<!-- The rest is made by: python -m benchmarks.rows -->\n"
SEEDS = (1, 2, 3)


class Entry(NamedTuple):
    name: str
    tasks: tuple[str, ...]
    make: Callable[[str], dict[str, Any]]  # from a task's rules, arguments for `benchmark`
    matches: int = MATCHES


def named(spec: str, **known: int) -> Callable[[str], dict[str, Any]]:
    return lambda rules: {"agents": spec, **known}


def trained(config: str, **settings: Any) -> Callable[[str], dict[str, Any]]:
    def make(rules: str) -> dict[str, Any]:
        runs = {seed: RUNS / f"{config}-{rules}-{seed}" for seed in SEEDS}
        for seed, out in runs.items():
            overrides = settings | {"rules": rules, "seed": seed}
            dominoes_training.train(config, out=out, overrides=overrides, resume=True)
        return {"agents": list(runs.values())}

    return make


def solved(rules: str) -> dict[str, Any]:
    RUNS.mkdir(parents=True, exist_ok=True)
    if not (path := RUNS / f"{rules}.safetensors").exists():
        dominoes_training.solve(rules, out=path)
    return {"agents": path}


EVERY_TASK = tuple(TASKS)
ROWS = {
    "casual": Entry("Casual", EVERY_TASK, named("casual", steps=0)),
    "smart": Entry("Smart", EVERY_TASK, named("smart", steps=0)),
    "master": Entry("Master", EVERY_TASK, named("master", steps=0)),
    "learned-1": Entry("learned:1", EVERY_TASK, named("learned:1")),
    "learned-2": Entry("learned:2", EVERY_TASK, named("learned:2")),
    "ppo": Entry("train", ("duel-v1",), trained("default")),
    "solution": Entry("solve", ("small-v1", "medium-v1"), solved),
}


def measure(key: str, task: str, workers: int) -> None:
    entry = ROWS[key]
    options = {"name": entry.name, "matches": entry.matches, "command": f"make row-{key}"}
    made = entry.make(TASKS[task].rules)
    found = dominoes_training.benchmark(task, **made, **options, workers=workers)
    (SHIPPED / task).mkdir(parents=True, exist_ok=True)
    (SHIPPED / task / f"{key}.json").write_text(f"{found.to_json()}\n")
    print(f"{task}, {entry.name}: {found.score:.4f}", flush=True)


def page() -> str:
    written = PAGE.read_text(encoding="utf-8").partition(MARK)[0]
    return f"{written}{MARK}\n{dominoes_training.scoreboard().to_markdown()}"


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
    dominoes_training.scoreboard().plot().savefig(PLOT)
