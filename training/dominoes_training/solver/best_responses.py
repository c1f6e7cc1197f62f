"""Measure how far from perfect an agent is, by what an exact best response wins from it."""

import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from dominoes_agents import Agent, load
from dominoes_agents.loaders.specs import AgentSpec, checkpoints_of, describe
from dominoes_agents.solver.best_response import best_response_points, rival_hands, whole_response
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
from dominoes_env.jit.streams import Stream, derive_key, derive_keys
from dominoes_env.rules import RulesSpec
from dominoes_training.arena.intervals import mean_and_interval
from dominoes_training.output import (
    as_json,
    draw_curve,
    new_figure,
    plain_label,
    printable,
    versions,
)
from dominoes_training.workers import Workers, open_workers, worker_count

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DEFAULT_HANDS = 20
MAX_HANDS = 10**6
MAX_RIVAL_HANDS = 1_000_000
MAX_ENDINGS = 10**11  # for one hand of the responder, against an agent that never mixes
SMALL_DEALS = 1_000_000  # In a game with no more deals, every hand is solved by default.
_DEALS_IN_A_JOB = 2000

Job = tuple[Callable[[Agent], Any], float]  # the work, and its share of the whole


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
        ci95: Student's 95% interval across the hands. If `exact`, both limits are `points`.
        hands, exact: How many hands of the responder were solved, and whether those were all of
            them.
        sample: Whether the policy that was measured mixes its moves.
        checkpoints: With that argument, a `CheckpointPoints` for each checkpoint of the run.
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

    def to_json(self) -> str:
        """Return one JSON object with `format`, `version`, `preset` and every field."""
        return as_json("dominoes-exploitability", {"preset": self.rules.name} | vars(self))


def exploitability(
    agent: AgentSpec,
    *,
    rules: RulesSpec | None = None,
    hands: int | None = None,
    seed: int = 0,
    sample: bool = False,
    checkpoints: bool = False,
    workers: int = 1,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Exploitability:
    """Measure what a best response wins from `agent` in a match's first round.

    The rules must have two seats and no draws. The response is exact for each hand of its own,
    against all that the agent may hold. The agent is asked about the positions that it can reach,
    in batches of up to 4,096, and never where it has one legal move. If the hands are a sample,
    what the agent itself wins with each is subtracted. That has a mean of zero, and subtracting it
    removes most of the luck.

    Args:
        agent: A spec, as for `dominoes_agents.load`.
        rules: By default the agent's own, or else `block-2p`.
        hands: How many hands to solve. By default all in a game of up to a million deals, else 20.
        seed: Picks those hands.
        sample: A network draws its moves from its policy. By default it plays the likeliest.
        checkpoints: `agent` is a run folder, and each of its checkpoints is measured as well.
        workers, scheduler: How many cores to use, or the address of a Dask scheduler.
        progress: Called with the hands done and the hands due.

    Returns:
        An `Exploitability`.

    Raises:
        InputError: For other rules, or if the rival has over a million possible hands, or a hand
            has over 10**11 lines of play.
        AgentError: If the agent draws its moves without giving their probabilities. Some positions
            are asked twice to find that out.
    """
    source = describe(agent)
    curve = checkpoints_of(source) if flag("checkpoints", checkpoints) else []
    if curve is None:
        raise InputError(f"checkpoints needs a run folder as the agent, not {brief(agent)}.")
    rules = Rules.resolve(rules or source.rules or "block-2p")
    _require_walkable(rules)
    total = math.comb(len(rules.tiles), rules.hand_size)
    seed, workers = count("seed", seed, 0, MAX_SEED), worker_count(workers, scheduler)
    if hands is None:
        hands = DEFAULT_HANDS if all_deals(rules) > SMALL_DEALS else total
    hands = min(count("hands", hands, 2, MAX_HANDS), total)
    frozen, exact = load(source, rules, sample=sample), hands == total
    agents = [frozen, *(load(path, rules, sample=sample) for _, path in curve)]
    jobs = _whole_jobs(rules) if exact else _sampled_jobs(rules, hands, seed)
    due, done = len(agents) * hands * (1 + exact), 0.0  # An exact walk has each hand in both seats.

    def measure(pool: Workers, each: Agent) -> tuple[float, tuple[float, float]]:
        nonlocal done
        sent, results = pool.send(each), {}
        for i, results[i] in pool.run(range(len(jobs)), lambda i: pool.submit(jobs[i][0], sent)):
            done += jobs[i][1] / len(agents)
            if progress:
                progress(round(done * due), due)
        return _mean([results[i] for i in range(len(jobs))], rules, exact)

    threads = frozen.about.thread_safe
    opened = open_workers(workers, scheduler, threads_will_do=threads, needs=__name__)
    with closing(frozen), opened as pool:
        found = [measure(pool, each) for each in agents]
    points = tuple(
        CheckpointPoints(steps, each.digest, *result)
        for (steps, _), each, result in zip(curve, agents[1:], found[1:], strict=True)
    )
    return Exploitability(
        printable(frozen.name),
        frozen.digest,
        rules,
        frozen.mixes,
        seed,
        hands,
        exact,
        *found[0],
        versions(rules),
        points,
    )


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


def _mean(results: list[Any], rules: Rules, exact: bool) -> tuple[float, tuple[float, float]]:
    """Return the points a round and their 95% interval, from the results of all jobs."""
    if exact:
        points = max(math.fsum(results) / all_deals(rules) / 2, 0.0)
        return points, (points, points)
    best, itself = np.concatenate(results).T
    mean, ci95 = mean_and_interval((best - itself).tolist(), most=math.inf)
    assert ci95 is not None  # there are at least two hands
    return mean, ci95


def plot_checkpoints(found: Exploitability) -> "Figure":
    """Draw a run's exploitability against its training steps."""
    figure = new_figure((8, 4.5))
    axes, points = figure.add_subplot(), [(c.points, *c.ci95) for c in found.checkpoints]
    draw_curve(axes, [c.steps for c in found.checkpoints], points)
    how = "exact" if found.exact else f"band: 95% interval over {found.hands:,} hands"
    axes.set(ylabel=f"points a round ({how})", ylim=(0, 1.1 * np.max(points) or 1))
    play = "sampling its moves" if found.sample else "playing its likeliest moves"
    title = f"What a best response wins from {plain_label(found.agent)}, {play}"
    figure.suptitle(title, fontsize="medium")
    return figure
