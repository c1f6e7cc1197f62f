"""Measure how far from perfect an agent is, by what an exact best response wins from it."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dominoes_agents import Agent, load
from dominoes_agents.bots.agent import Source
from dominoes_agents.bots.builtin import PackedBots
from dominoes_agents.loaders.specs import AgentSpec, checkpoints_of, describe
from dominoes_agents.solver.best_response import (
    PlaysLikeliest,
    best_response_points,
    rival_hands,
    whole_response,
)
from dominoes_agents.solver.public_tree import (
    all_deals,
    estimated_size,
    first_openings,
    opens_freely,
    why_no_tree,
)
from dominoes_env import InputError, Rules
from dominoes_env.checks.errors import brief
from dominoes_env.checks.values import MAX_SEED, count, flag
from dominoes_env.jit.dtypes import Array
from dominoes_env.jit.streams import Stream, derive_key, derive_keys
from dominoes_env.rules import RulesSpec
from dominoes_training.arena.contest import AgentSpecs, as_list, common_rules
from dominoes_training.arena.intervals import critical_t
from dominoes_training.output import as_json, printable, versions
from dominoes_training.workers import Workers, keeping, open_workers, worker_count

DEFAULT_HANDS = 20
MAX_HANDS = 10**6
MAX_RIVAL_HANDS = 1_000_000
MAX_ENDINGS = 10**11  # for one hand of the responder, against an agent that never mixes
SMALL_DEALS = 1_000_000  # In a game with no more deals, every hand is solved by default.
_WHOLE_GAME = 40  # Solving all hands at once costs only a few times as much as one in so many.
_DEALS_IN_A_JOB = 2000

Job = tuple[Callable[..., Any], float]  # the work, and its share of the whole


class _Figures(NamedTuple):
    """The fields of an `Exploitability` that are measured."""

    sample: bool
    hands: int
    points: float
    ci95: tuple[float, float]


@dataclass(frozen=True)
class CheckpointPoints:
    """One checkpoint's `steps` and `sha256`, and the `points` won from it with their `ci95`."""

    steps: int
    sha256: str | None
    points: float
    ci95: tuple[float, float]


@dataclass(frozen=True)
class Exploitability:
    """The result of `exploitability`.

    Attributes:
        points: What a best response wins in a round, as the mean of both seats. It is 0 for a
            perfect agent, and half of what OpenSpiel calls `nash_conv`.
        ci95: The 95% interval. If `exact`, both limits are `points`.
        hands, exact: How many hands of the responder were solved, and whether those were all of
            them.
        sample: Whether the policy that was measured mixes its moves.
        checkpoints: With that argument, a `CheckpointPoints` for each checkpoint of the run.
        interrupted: Whether Ctrl-C or an error left hands, checkpoints or other agents unmeasured.
        agent, sha256, rules, seed, versions: What is needed to repeat the measurement.
    """

    agent: str
    sha256: str | None
    rules: Rules
    sample: bool
    seed: int
    hands: int
    exact: bool
    points: float
    ci95: tuple[float, float]
    versions: dict[str, str] = field(default_factory=dict, hash=False)
    checkpoints: tuple[CheckpointPoints, ...] = ()
    interrupted: bool = False

    def to_json(self) -> str:
        """Return one JSON object with `format`, `version`, `preset` and every field."""
        return as_json("dominoes-exploitability", {"preset": self.rules.name} | vars(self))


def exploitability(
    agent: "AgentSpecs",
    *,
    rules: "RulesSpec | None" = None,
    hands: int | None = None,
    seed: int = 0,
    sample: bool | None = None,
    checkpoints: bool = False,
    workers: int = 1,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Any:
    """Measure what a best response wins from `agent` in a match's first round.

    The rules must have two seats and no draws. The response is exact for each hand of its own,
    against all that the agent may hold. The agent is asked about the positions that it can reach,
    in batches of up to 4,096, and never where it has one legal move. If the hands are a sample,
    what the agent itself wins with each is subtracted. That has a mean of zero, and subtracting it
    removes most of the luck.

    Args:
        agent: A spec, as for `dominoes_agents.load`, or a list of them.
        rules: By default the agents' own, or else `block-2p`.
        hands: How many hands to solve, at least 2; by default 20. In a game of up to a million
            deals all are solved, unless this asks for under a fortieth of them.
        seed: Picks those hands.
        sample: As for `dominoes_agents.load`.
        checkpoints: Each checkpoint of each run folder is measured as well. If a folder has no best
            model, its last checkpoint stands for it.
        workers, scheduler: How many cores to use, or the address of a Dask scheduler.
        progress: Called with the hands done and the hands due.

    Returns:
        An `Exploitability`, or for a list of agents a list of them.

    Raises:
        InputError: For other rules, or if the rival has over a million possible hands, or a hand
            has over 10**11 lines of play.
        AgentError: If an agent draws its moves without giving their probabilities, or does not
            move as they say. Some positions are asked many times to find that out.
        KeyboardInterrupt: On Ctrl-C. Like any error during the work, it has a `report` with the
            figures that are finished, or None.
    """
    specs = as_list("agent", agent)
    flag("checkpoints", checkpoints)
    curves = [(checkpoints and checkpoints_of(spec)) or [] for spec in specs]
    if checkpoints and not any(curves):
        raise InputError(f"checkpoints needs a run folder among the agents, not {brief(agent)}.")
    sources = list(map(_best_or_last, specs, curves))
    rules = Rules.resolve(rules or common_rules({each.rules for each in sources}) or "block-2p")
    _require_walkable(rules)
    seed, workers = count("seed", seed, 0, MAX_SEED), worker_count(workers, scheduler)
    hands, exact = _hands_to_solve(rules, hands)
    loaded = partial(load, rules=rules, sample=sample)
    heads = list(map(loaded, sources))
    runs = [[(steps, loaded(path)) for steps, path in curve] for curve in curves]
    agents = {_identity(each): each for each in [*heads, *(a for run in runs for _, a in run)]}
    jobs = _whole_jobs(rules) if exact else _sampled_jobs(rules, hands, seed)
    due = len(agents) * hands * (1 + exact)  # An exact walk has each hand in both seats.
    results: dict[object, tuple[bool, dict[int, Any]]] = {}  # whether mixed, and each job's result

    def measure(pool: Workers, key: object, mixed: bool) -> None:
        results[key] = mixed, (finished := {})
        sent, done = pool.send(agents[key]), len(results) - 1.0
        calls = [partial(work, mixed=mixed) for work, _ in jobs]
        for i, finished[i] in pool.run(range(len(jobs)), lambda i: pool.submit(calls[i], sent)):
            done += jobs[i][1]
            if progress:
                progress(round(done / len(agents) * due), due)

    def figures(each: Agent) -> _Figures | None:
        mixed, finished = results.get(_identity(each), (False, {}))
        # Only the jobs before the first gap count, as quick hands are no fair sample.
        values = [finished[i] for i in takewhile(finished.__contains__, range(len(jobs)))]
        if exact:
            points = max(math.fsum(values) / all_deals(rules) / 2, 0.0)
            whole = len(values) == len(jobs)
            return _Figures(mixed, hands, points, (points, points)) if whole else None
        gains = np.array([best - itself for job in values for best, itself in job]).clip(0)
        if len(gains) < 2:
            return None
        return _Figures(mixed, len(gains), float(gains.mean()), skewed_interval(gains))

    def reports(interrupted: bool) -> Iterator[Exploitability]:
        for head, run in zip(heads, runs, strict=True):
            curve = tuple(
                CheckpointPoints(steps, each.digest, found.points, found.ci95)
                for steps, each in run
                if (found := figures(each))
            )
            if (found := figures(head)) is None:
                return
            yield Exploitability(
                agent=printable(head.name),
                sha256=head.digest,
                rules=rules,
                seed=seed,
                exact=exact,
                versions=versions(rules),
                checkpoints=curve,
                interrupted=interrupted,
                **found._asdict(),
            )

    def report(interrupted: bool = True) -> Any:
        found = list(reports(interrupted))
        return (found[0] if specs[0] is agent else found) if found else None

    threads = all(each.about.thread_safe for each in agents.values())
    opened = open_workers(workers, scheduler, threads_will_do=threads, needs=__name__)
    with keeping(report), opened as pool:
        for key, each in agents.items():
            with closing(each):
                try:
                    measure(pool, key, each.mixes)
                except PlaysLikeliest:
                    measure(pool, key, mixed=False)
    return report(interrupted=False)


def _best_or_last(spec: AgentSpec, curve: list[tuple[int, Path]]) -> Source | Agent:
    """Describe `spec`. A run that has no best model is described by its last checkpoint."""
    try:
        return describe(spec)
    except InputError:
        if not curve:
            raise
        return describe(curve[-1][1])


def _hands_to_solve(rules: Rules, asked: int | None) -> tuple[int, bool]:
    """Return how many hands to solve, and whether those are all."""
    total, small = math.comb(len(rules.tiles), rules.hand_size), all_deals(rules) <= SMALL_DEALS
    hands = DEFAULT_HANDS if asked is None else count("hands", asked, 2, MAX_HANDS)
    exact = hands >= total or (small and (asked is None or hands * _WHOLE_GAME >= total))
    return total if exact else hands, exact


def _identity(agent: Agent) -> object:
    """Return a key that a run's best checkpoint shares with the periodic one that it copies."""
    if agent.weights:
        return agent.samples, agent.weights.network, PackedBots([agent]).weights.tobytes()
    return (agent.samples, agent.digest) if agent.digest and not agent.about.in_python else agent


def require_exact(rules: Rules) -> None:
    """Raise `InputError` unless `exploitability` solves all hands of these rules by default."""
    _require_walkable(rules)
    if all_deals(rules) > SMALL_DEALS:
        raise InputError(
            f"Exact exploitability needs a game of at most {SMALL_DEALS:,} deals, such as small or "
            f"medium, but this one ({rules.name}) has {all_deals(rules):,}."
        )


def _require_walkable(rules: Rules) -> None:
    """Refuse at once rules under which even one hand cannot be solved."""
    rivals, cause = rival_hands(rules), why_no_tree(rules)
    if not cause and rivals > MAX_RIVAL_HANDS:
        cause = f"leaves the rival {rivals:,} possible hands"
    if cause:
        raise InputError(
            f"An exact best response needs two seats, no draws and at most {MAX_RIVAL_HANDS:,} "
            f"possible hands for the rival, as in block-2p, but this game ({rules.name}) "
            f"{cause}. `exploit` gives a lower bound under any rules."
        )
    if (endings := rivals * estimated_size(rules, opens_freely(rules)).responses) > MAX_ENDINGS:
        raise InputError(
            f"This game ({rules.name}) is too large for an exact best response: each hand "
            f"has about {endings:.0e} lines of play, and the limit is {MAX_ENDINGS:.0e}. The rules "
            "block-2p are within it, and `exploit` gives a lower bound under any rules."
        )


def _sampled_jobs(rules: Rules, number: int, seed: int) -> list[Job]:
    """Draw this many hands and group them into jobs. The two seats hold them in turn."""
    key, tiles = derive_key(seed, Stream.ARENA), len(rules.tiles)
    shuffled = derive_keys(key, np.arange(number * tiles).reshape(number, tiles)).argsort(1)
    drawn = (1 << shuffled[:, : rules.hand_size]).sum(1).tolist()
    hands = [((key + index) % 2, hand) for index, hand in enumerate(drawn)]
    size = max(_DEALS_IN_A_JOB // rival_hands(rules), 1)
    parts = (hands[start : start + size] for start in range(0, number, size))
    return [(partial(best_response_points, hands=part), len(part) / number) for part in parts]


def _whole_jobs(rules: Rules) -> list[Job]:
    """Make a job of each opening. The small ones come first, so the progress bar soon moves."""
    # The time that an opening takes grows more slowly than its deals.
    sizes = {each: each.deals(rules) ** 0.75 for each in reversed(first_openings(rules))}
    total = sum(sizes.values())
    return [(partial(whole_response, opening=each), size / total) for each, size in sizes.items()]


def skewed_interval(gains: Array) -> tuple[float, float]:
    """Return a 95% interval for the mean of what a best response gains with each hand.

    Gains are never negative, and a few hands may hold most of them, so Student's interval lies too
    low. This one is Student's on the cube root of the mean, which evens out the skew. Its upper
    limit allows for one more hand, which gains a point more than any so far.
    """

    def limit(values: Array, errors: float) -> float:
        relative_error = values.std(ddof=1) / math.sqrt(len(values)) / (values.mean() or 1)
        return float(values.mean() * max(1 + errors * relative_error / 3, 0) ** 3)

    t = critical_t(len(gains) - 1)
    return limit(gains, -t), limit(np.append(gains, gains.max() + 1), t)
