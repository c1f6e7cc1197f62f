"""`make bench`: the project beside its peers, as Markdown tables."""

import argparse
import tempfile
from pathlib import Path

import torch

from benchmarks import processes, workloads
from benchmarks.solving import solving
from benchmarks.timing import hardware, in_two_processes, one_core, rates
from dominoes_agents.envs.batch_kernel import SLOT
from dominoes_training import train

REPEATS = 15


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


@one_core()
def against_peers() -> None:
    (ours, theirs), crazy_eights = workloads.aec_loops(), workloads.crazy_eights()
    pairs = {
        "random `classic-4p` matches, steps": (
            workloads.random_matches(),
            "`dominoes` 6.1",
            workloads.dominoes_rounds,
        ),
        "`make_vec`, 1,024 envs against Master, decisions": (
            workloads.batched(1024, 500_000),
            "OpenSpiel block dominoes, steps",
            workloads.open_spiel_rounds(),
        ),
        "AEC loop, steps": (ours, "PettingZoo tic-tac-toe, unwrapped", theirs),
        "`Game`, steps": (workloads.one_game(), "OpenSpiel `crazy_eights`", crazy_eights),
        "`Game` through a view, steps": (
            workloads.one_game(viewing=True),
            "OpenSpiel `crazy_eights`",
            crazy_eights,
        ),
        "every seat, 1,024 games, steps": (
            workloads.every_seat(1024, 500_000),
            "Pgx `connect_four`",
            workloads.connect_four(1024, 300_000),
        ),
    }
    header("work", "per second", "peer", "per second", "ratio")
    for name, (work, peer, peer_work) in pairs.items():
        us, them = rates({name: work, peer: peer_work}, REPEATS).values()
        row(name, f"{us:,.0f}", peer, f"{them:,.0f}", f"{us / them:,.2f}x")
    [limit] = rates({"arrays": workloads.arrays_only(1024)}, REPEATS).values()
    print(f"\nOnly writing the observations and masks: {limit:,.0f} decisions per second.")


@one_core()
def batches() -> None:
    jobs = {
        "one learner against Master: decisions": workloads.batched(1024, 500_000),
        "the same in the `moves` encoding": workloads.batched(1024, 500_000, encoding="moves"),
        "every seat: steps": workloads.every_seat(1024, 500_000),
        "every seat, with `history()` and `hidden()`: steps": workloads.every_seat(
            1024, 500_000, looking=True
        ),
    }
    header("1,024 games of `classic-duel`", "per second")
    found = rates(jobs, REPEATS)
    for name, rate in found.items():
        row(name, f"{rate:,.0f}")
    plain, moves, *_ = found.values()
    print(f"\nThe `moves` encoding is {moves / plain:.2f}x as quick as the plain one.")


def threads() -> None:
    header("8,192 games", "one thread", "two threads", "two processes", "threads against processes")
    for name, make in [("one learner", workloads.batched), ("every seat", workloads.every_seat)]:
        one, two = (make(8192, 1_000_000, threads=count) for count in (1, 2))
        with in_two_processes(one) as both:
            found = rates({"one": one, "two": two, "both": both}, REPEATS)
        share = f"{found['two'] / found['both']:.0%}"
        row(name, *(f"{rate:,.0f}" for rate in found.values()), share)


def rule_sets() -> None:
    jobs = {
        name: workloads.every_seat(1024, 500_000, rules=name) for name in ("draw-2p", "fives-2p")
    }
    jobs |= {f"{name}, bare": workloads.random_matches(name) for name in jobs}
    found = rates(jobs, REPEATS)
    header("steps per second", "1,024 games, every seat", "the engine alone")
    for name in ("draw-2p", "fives-2p"):
        row(f"`{name}`", f"{found[name]:,.0f}", f"{found[f'{name}, bare']:,.0f}")


def evaluation() -> None:
    with tempfile.TemporaryDirectory() as run:
        train(out=run, overrides={"steps": 500_000, "checkpoints": 1})
        jobs = {
            "Smart, one worker": workloads.evaluation("smart", 300_000),
            "Smart, two workers": workloads.evaluation("smart", 300_000, workers=2),
            "a bot from the default config": workloads.evaluation(run, 10_000),
            "`learned:1`": workloads.evaluation("learned:1", 10_000),
            "`learned`": workloads.evaluation("learned", 2000),
            "an `act_batch` that takes the first legal move": workloads.evaluation(
                workloads.FirstLegal(), 10_000
            ),
        }
        found = rates(jobs, 9)
    header("`evaluate` against Master", "matches per second")
    for name, rate in found.items():
        row(name, f"{rate:,.0f}")
    one, two, *_ = found.values()
    print(f"\nTwo workers are {two / one:.2f}x as quick as one.")


@one_core()
def outside_agents() -> None:
    with tempfile.TemporaryDirectory() as folder:
        model = workloads.onnx_network(Path(folder, "model.onnx"))
        jobs = {
            "`learned`: duels": workloads.evaluation("learned", 2000),
            "an ONNX network with two layers of 128: duels": workloads.evaluation(model, 10_000),
            "a Python program that takes the first legal move: questions": (
                workloads.program_questions(1000)
            ),
        }
        found = rates(jobs, 5)
    header("`evaluate` against Master, on one core", "per second")
    for name, rate in found.items():
        row(name, f"{rate:,.0f}")
    learned, onnx, _ = found.values()
    print(f"\nThe ONNX network is {onnx / learned:.2f}x as quick as `learned`.")


def start_up() -> None:
    commands = {
        "`--help`": ("--help",),
        "`evaluate` of 1,000 matches": processes.SMALL_EVALUATION,
        "`train` of 50,000 steps": processes.SMALL_TRAINING,
    }
    header("seconds of the whole process", "first run", "later runs")
    for name, arguments in commands.items():
        first = processes.first_run_seconds(*arguments)
        row(name, f"{first:.2f}", f"{processes.seconds(*arguments, repeats=5):.2f}")


def growth() -> None:
    sizes = (1024, 8192, 65_536)
    found = rates({str(size): workloads.batched(size, 40 * 65_536) for size in sizes}, 3)
    header("envs", "ns per decision", "peak MB")
    for size, rate in zip(sizes, found.values(), strict=True):
        row(f"{size:,}", f"{1e9 / rate:.0f}", f"{processes.stepping_megabytes(size, 10**6):.0f}")
    print(f"\nThe state of an env is {SLOT.itemsize:,} bytes.")
    header("long jobs", "peak MB")
    for steps in (10**6, 10**8):
        row(f"1,024 envs, {steps:,} steps", f"{processes.stepping_megabytes(1024, steps):.0f}")
    for matches in (10**5, 10**7):
        row(f"`evaluate`, {matches:,} matches", f"{processes.evaluation_megabytes(matches):.0f}")


PARTS = {
    "threads": threads,  # it forks, so it comes before JAX starts its threads
    "peers": against_peers,
    "batches": batches,
    "rules": rule_sets,
    "evaluation": evaluation,
    "outside": outside_agents,
    "solving": solving,
    "start-up": start_up,
    "growth": growth,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS)
    only = parser.parse_args().only
    torch.set_num_threads(1)
    print(hardware())
    for part in [only] if only else PARTS:
        PARTS[part]()
