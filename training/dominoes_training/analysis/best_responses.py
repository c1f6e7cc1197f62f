"""How far from perfect an agent is: what an exact best response wins from it in a round."""

import json
import math
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future
from contextlib import closing
from dataclasses import asdict, dataclass
from statistics import fmean

import numpy as np

from dominoes_agents import Agent, load
from dominoes_agents.loops.best_response import best_response_points, subsets
from dominoes_agents.specs import AgentSpec, own_rules
from dominoes_env import InputError, Rules
from dominoes_env.checks.values import MAX_SEED, count
from dominoes_env.jit.dtypes import Array
from dominoes_env.jit.streams import Stream, derive_key, derive_keys
from dominoes_env.rules import RulesSpec
from dominoes_training.arena.field import printable
from dominoes_training.arena.running.dispatch import pack, received
from dominoes_training.arena.running.executors import open_workers, worker_count
from dominoes_training.arena.statistics.intervals import half_width

DEFAULT_HANDS = 20
MAX_HANDS = 10**6
MAX_RIVAL_HANDS = 1_000_000
SMALL_DEALS = 1_000_000  # up to this many deals, every hand is gone through by default
_CASES_IN_A_JOB = 2000

Hands = Sequence[tuple[int, int]]  # the responder's seat, and its tiles as the engine's set


@dataclass(frozen=True)
class Exploitability:
    """`points` is 0 for a perfect agent. It is half of what OpenSpiel calls `nash_conv`."""

    agent: str
    sha256: str | None
    rules: Rules
    sample: bool
    seed: int
    hands: int
    exact: bool  # whether those were all the hands, each in both seats
    points: float  # that a best response wins in a round, as the mean of both seats
    ci95: tuple[float, float]

    def to_json(self) -> str:
        head = {"format": "dominoes-exploitability", "version": 1, "preset": self.rules.name}
        return json.dumps(head | asdict(self) | {"rules": self.rules.to_dict()}, indent=2)


def exploitability(
    agent: AgentSpec,
    *,
    rules: RulesSpec | None = None,
    hands: int | None = None,
    seed: int = 0,
    sample: bool = False,
    workers: int = 1,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Exploitability:
    """What a best response wins from `agent` in a match's first round, with two seats and no draws.

    It is exact for each of `hands` hands of the responder, against all that the agent may hold.
    By default those are all hands on a small set, and 20 drawn by `seed` on a large one.
    """
    rules = Rules.resolve(rules or own_rules(agent) or "block-2p")
    rivals, total = _require_solvable(rules), math.comb(len(rules.tiles), rules.hand_size)
    seed, workers = count("seed", seed, 0, MAX_SEED), worker_count(workers, scheduler)
    if hands is None:
        hands = total if total * rivals <= SMALL_DEALS else DEFAULT_HANDS
    hands = min(count("hands", hands, 2, MAX_HANDS), total)
    frozen, exact = load(agent, rules, sample=sample), hands == total
    chosen = _all_hands(rules) if exact else _drawn_hands(rules, hands, seed)
    size = max(_CASES_IN_A_JOB // rivals, 1)
    jobs = [chosen[start : start + size] for start in range(0, len(chosen), size)]
    found, done = {}, 0
    with closing(_solve(frozen, jobs, workers, scheduler)) as results:
        for index, points in results:
            found[index], done = points, done + len(points)
            if progress:
                progress(done, len(chosen))
    best, itself = np.concatenate([found[index] for index in sorted(found)]).T
    # An agent wins nothing from itself on average, and taking that off removes most of the luck.
    gains = (best - itself).tolist()
    mean = fmean(gains)
    reach = 0.0 if exact else half_width(gains)
    ci95 = (mean if exact else max(mean - reach, 0.0)), mean + reach
    name = printable(frozen.name)
    return Exploitability(
        name, frozen.digest, rules, frozen.samples, seed, hands, exact, mean, ci95
    )


def _require_solvable(rules: Rules) -> int:
    """Returns how many hands the agent may hold, given the responder's."""
    left = len(rules.tiles) - rules.hand_size
    rivals = math.comb(left, rules.hand_size)
    if rules.players > 2:
        cause = f"has {rules.players} seats"
    elif rules.draw and left - rules.hand_size > rules.reserve:
        cause = "has draws"
    elif rivals > MAX_RIVAL_HANDS:
        cause = f"leaves the rival {rivals:,} possible hands"
    else:
        return rivals
    raise InputError(
        f"An exact best response needs two seats, no draws and at most {MAX_RIVAL_HANDS:,} "
        f"possible hands for the rival, as in block-2p, but this game ({rules.name}) {cause}. "
        "`exploit` gives a lower bound under any rules."
    )


def _all_hands(rules: Rules) -> Hands:
    hands = (1 << subsets(len(rules.tiles), rules.hand_size).astype(np.int64)).sum(1).tolist()
    return [(seat, hand) for hand in hands for seat in range(2)]


def _drawn_hands(rules: Rules, number: int, seed: int) -> Hands:
    """The seats take turns, from one that the seed picks."""
    key, tiles = derive_key(seed, Stream.ARENA), len(rules.tiles)
    shuffled = derive_keys(key, np.arange(number * tiles).reshape(number, tiles)).argsort(1)
    hands = (1 << shuffled[:, : rules.hand_size]).sum(1).tolist()
    return [((key + index) % 2, hand) for index, hand in enumerate(hands)]


def _solve(
    agent: Agent, jobs: Sequence[Hands], workers: int, scheduler: str | None
) -> Generator[tuple[int, Array], None, None]:
    with open_workers(
        workers, scheduler, threads_will_do=agent.thread_safe, needs=__name__
    ) as pool:
        sent = pool.share(pack({agent.name: agent})[agent.name]) if pool.share else agent
        waiting = list(enumerate(jobs))[::-1]
        running: dict[Future[Array], int] = {}
        while waiting or running:
            while waiting and len(running) < pool.slots():
                index, job = waiting.pop()
                running[pool.executor.submit(_solve_job, sent, np.array(job))] = index
            for future in pool.finished(running):
                yield running.pop(future), future.result()


def _solve_job(sent: Agent | bytes, hands: Array) -> Array:
    with received(sent) as [agent]:
        return best_response_points(agent, hands.tolist())
