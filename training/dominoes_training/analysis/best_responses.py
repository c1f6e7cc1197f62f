"""How far from perfect an agent is: what an exact best response wins from it in a round."""

import json
import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing
from dataclasses import asdict, dataclass, field
from functools import partial
from os import PathLike
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np

from dominoes_agents import Agent, load
from dominoes_agents.loops.best_response import best_response_points, whole_response
from dominoes_agents.loops.public_tree import (
    all_deals,
    estimated_size,
    first_openings,
    opens_freely,
    unlike_a_duel,
)
from dominoes_agents.networks.checkpoint import run_checkpoints
from dominoes_agents.specs import AgentSpec, own_rules, spec_path
from dominoes_env import InputError, Rules
from dominoes_env.checks.errors import brief
from dominoes_env.checks.values import MAX_SEED, count, flag
from dominoes_env.jit.streams import Stream, derive_key, derive_keys
from dominoes_env.rules import RulesSpec
from dominoes_training.arena.field import printable
from dominoes_training.arena.output.plots import plain_label
from dominoes_training.arena.report import versions
from dominoes_training.arena.running.dispatch import pack, received
from dominoes_training.arena.running.executors import Workers, open_workers, worker_count
from dominoes_training.arena.statistics.intervals import half_width

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DEFAULT_HANDS = 20
MAX_HANDS = 10**6
MAX_RIVAL_HANDS = 1_000_000
MAX_ENDINGS = 10**11  # for one hand of the responder, against an agent that never mixes
SMALL_DEALS = 1_000_000  # up to this many deals, every hand is gone through by default
TRIAL_SECONDS, LONG_SECONDS = 3, 10  # how long it tries the pace, and what is worth a notice
_CASES_IN_A_JOB = 2000

Hands = Sequence[tuple[int, int]]  # the responder's seat, and its tiles as the engine's set
Job = tuple[Callable[[Agent], Any], float]  # the work, and its share of the whole


@dataclass(frozen=True)
class CheckpointPoints:
    """One point of a run's curve."""

    steps: int
    sha256: str | None
    points: float
    ci95: tuple[float, float]


@dataclass(frozen=True)
class Exploitability:
    """`points` is 0 for a perfect agent. It is half of what OpenSpiel calls `nash_conv`."""

    agent: str
    sha256: str | None
    rules: Rules
    sample: bool  # whether the policy measured mixes its moves; if not, it makes one in each place
    seed: int
    hands: int
    exact: bool  # whether those were all the hands, each in both seats
    points: float  # that a best response wins in a round, as the mean of both seats
    ci95: tuple[float, float]
    versions: dict[str, str] = field(default_factory=dict, hash=False)
    checkpoints: tuple[CheckpointPoints, ...] = ()

    def to_json(self) -> str:
        """One JSON object: `format`, `version`, `preset` and every field."""
        head = {"format": "dominoes-exploitability", "version": 1, "preset": self.rules.name}
        return json.dumps(head | asdict(self) | {"rules": self.rules.to_dict()}, indent=2)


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
    """What a best response wins from `agent` in a match's first round, with two seats and no draws.

    `rules` are by default the agent's own, else `block-2p`. The result is exact for each of `hands`
    hands of the responder, against all that the agent may hold. By default those are all hands on
    a small set, and 20 drawn by `seed` on a large one. With `sample`, a network draws its moves.
    With `checkpoints`, `agent` is a run folder, and each of its checkpoints is measured besides the
    best. `workers` and `scheduler` are as in the arena. `progress` is told the hands done and due.

    Raises `InputError` for other rules or too large a game, and `AgentError` for an agent that
    draws its moves without giving their probabilities.
    """
    curve = _run_of(agent) if flag("checkpoints", checkpoints) else []
    rules = Rules.resolve(rules or own_rules(agent) or "block-2p")
    _require_walkable(rules)
    total = math.comb(len(rules.tiles), rules.hand_size)
    seed, workers = count("seed", seed, 0, MAX_SEED), worker_count(workers, scheduler)
    large = all_deals(rules) > SMALL_DEALS
    if hands is None:
        hands = DEFAULT_HANDS if large else total
    hands = min(count("hands", hands, 2, MAX_HANDS), total)
    frozen, exact = load(agent, rules, sample=sample), hands == total
    agents = [frozen, *(load(path, rules, sample=sample) for _, path in curve)]
    chosen = [] if exact else _drawn_hands(rules, hands, seed)
    jobs = _whole_jobs(rules) if exact else _hand_jobs(rules, chosen)
    opened = open_workers(workers, scheduler, threads_will_do=frozen.thread_safe, needs=__name__)
    with closing(frozen), opened as pool:
        clock = _Clock(len(agents) * hands * (1 + exact), progress, large)
        if large and not exact:
            at_once = min(pool.slots(), len(jobs))
            clock.announce(_seconds_for(frozen, chosen) * len(agents) / at_once)
        found = []
        for each in agents:
            results = {}
            for index, results[index] in _run(pool, each, jobs):
                clock.advance(jobs[index][1] / len(agents))
            found.append(_mean([results[index] for index in sorted(results)], rules, exact))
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
    """Raise `InputError` unless `exploitability` goes through all hands of these rules unasked."""
    _require_walkable(rules)
    if all_deals(rules) > SMALL_DEALS:
        raise InputError(
            f"Exact exploitability needs a game of at most {SMALL_DEALS:,} deals, such as small or "
            f"medium, but this one ({rules.name}) has {all_deals(rules):,}."
        )


def _require_walkable(rules: Rules) -> None:
    rivals, cause = _rival_hands(rules), unlike_a_duel(rules)
    if not cause and rivals > MAX_RIVAL_HANDS:
        cause = f"leaves the rival {rivals:,} possible hands"
    if cause:
        raise InputError(
            f"An exact best response needs two seats, no draws and at most {MAX_RIVAL_HANDS:,} "
            f"possible hands for the rival, as in block-2p, but this game ({rules.name}) {cause}. "
            "`exploit` gives a lower bound under any rules."
        )
    if (endings := rivals * estimated_size(rules, opens_freely(rules)).responses) > MAX_ENDINGS:
        raise InputError(
            f"This game ({rules.name}) is too large for an exact best response: each hand has "
            f"about {endings:.0e} lines of play, and the limit is {MAX_ENDINGS:.0e}. The rules "
            "block-2p are within it, and `exploit` gives a lower bound under any rules."
        )


def _rival_hands(rules: Rules) -> int:
    return math.comb(len(rules.tiles) - rules.hand_size, rules.hand_size)


def _run_of(spec: AgentSpec) -> list[tuple[int, Path]]:
    folder = spec_path(spec) if isinstance(spec, str | PathLike) else None
    if not folder or not folder.is_dir():
        raise InputError(f"checkpoints needs a run folder as the agent, not {brief(spec)}.")
    if not (found := run_checkpoints(folder)):
        raise InputError(f"{folder} holds no periodic checkpoints.")
    return found


def _drawn_hands(rules: Rules, number: int, seed: int) -> Hands:
    """The seats take turns, from one that the seed picks."""
    key, tiles = derive_key(seed, Stream.ARENA), len(rules.tiles)
    shuffled = derive_keys(key, np.arange(number * tiles).reshape(number, tiles)).argsort(1)
    hands = (1 << shuffled[:, : rules.hand_size]).sum(1).tolist()
    return [((key + index) % 2, hand) for index, hand in enumerate(hands)]


def _hand_jobs(rules: Rules, hands: Hands) -> list[Job]:
    size = max(_CASES_IN_A_JOB // _rival_hands(rules), 1)
    parts = (hands[start : start + size] for start in range(0, len(hands), size))
    return [(partial(best_response_points, hands=part), len(part) / len(hands)) for part in parts]


def _whole_jobs(rules: Rules) -> list[Job]:
    """The small ones come first, and soon tell the pace. Time grows more slowly than the deals."""
    sizes = {each: each.deals(rules) ** 0.75 for each in reversed(first_openings(rules))}
    total = sum(sizes.values())
    return [(partial(whole_response, opening=each), size / total) for each, size in sizes.items()]


def _mean(results: list[Any], rules: Rules, exact: bool) -> tuple[float, tuple[float, float]]:
    if exact:
        points = max(math.fsum(results) / all_deals(rules) / 2, 0.0)
        return points, (points, points)
    best, itself = np.concatenate(results).T
    # An agent wins nothing from itself on average, and taking that off removes most of the luck.
    gains = (best - itself).tolist()
    mean, reach = fmean(gains), half_width(gains)
    return mean, (max(mean - reach, 0.0), mean + reach)


def _run(pool: Workers, agent: Agent, jobs: Sequence[Job]) -> Iterator[tuple[int, Any]]:
    sent = pool.share(pack({agent.name: agent})[agent.name]) if pool.share else agent
    waiting = list(enumerate(jobs))[::-1]
    running: dict[Future[Any], int] = {}
    while waiting or running:
        while waiting and len(running) < pool.slots():
            index, (work, _) = waiting.pop()
            running[pool.executor.submit(partial(_do, work), sent)] = index
        for future in pool.finished(running):
            yield running.pop(future), future.result()


def _do(work: Callable[[Agent], Any], sent: Agent | bytes) -> Any:
    with received(sent) as [agent]:
        return work(agent)


def _seconds_for(agent: Agent, hands: Hands) -> float:
    """From trials in which the agent holds ever more of its possible hands.

    Hands share their nodes, so the time grows like a power of their number, which the last two
    trials give. They go on until one takes a hundredth of what it foretells.
    """
    tried, every, before = hands[:DEFAULT_HANDS], _rival_hands(agent.rules), 1e-9
    best_response_points(agent, tried[:1], every)  # it may have to compile
    while True:
        start, seconds, done = time.perf_counter(), 0.0, 0
        while done < len(tried) and seconds <= TRIAL_SECONDS:
            best_response_points(agent, tried[done : done + 1], every)
            seconds, done = time.perf_counter() - start, done + 1
        power = min(max(math.log(max(seconds / done / before, 1), 3), 0.7), 1)
        foretold: float = seconds / done * len(hands) * every**power
        if seconds > min(foretold / 100, TRIAL_SECONDS) or every == 1:
            return foretold
        every, before = max(every // 3, 1), max(seconds / done, 1e-9)


class _Clock:
    """Reports progress in hands, and says once how long a `large` game will take."""

    def __init__(
        self, hands: int, progress: Callable[[int, int], None] | None, large: bool
    ) -> None:
        self._hands, self._progress, self._done, self._said = hands, progress, 0.0, not large
        self._first: tuple[float, float] | None = None  # the pace counts from here, after compiling

    def advance(self, share: float) -> None:
        self._done += share
        if self._progress:
            self._progress(round(self._done * self._hands), self._hands)
        began, before = self._first = self._first or (time.perf_counter(), self._done)
        if self._done > before and (seconds := time.perf_counter() - began) > TRIAL_SECONDS:
            self.announce(seconds * (1 - self._done) / (self._done - before))

    def announce(self, seconds: float) -> None:
        if seconds >= LONG_SECONDS and not self._said:
            logging.getLogger("dominoes_training").warning("This will take %s.", _roughly(seconds))
            self._said = True


def _roughly(seconds: float) -> str:
    units = {"years": 365 * 86400, "days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}
    unit = next(name for name, length in units.items() if seconds >= 2 * length or length == 1)
    return f"roughly {float(f'{seconds / units[unit]:.1g}'):,.0f} {unit}"


def draw_curve(found: Exploitability) -> "Figure":
    """A run's exploitability against its training steps."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter

    figure = Figure((8, 4.5), dpi=150, layout="constrained")
    axes = figure.add_subplot()
    steps, points, low, high = np.transpose(
        [(c.steps, c.points, *c.ci95) for c in found.checkpoints]
    )
    axes.plot(steps, points, ".-")
    axes.fill_between(steps, low, high, alpha=0.25, linewidth=0)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    how = "exact" if found.exact else f"band: 95% interval over {found.hands:,} hands"
    axes.set(
        xlabel="training steps", ylabel=f"points a round ({how})", ylim=(0, 1.1 * high.max() or 1)
    )
    axes.grid(alpha=0.3)
    play = "sampling its moves" if found.sample else "playing its best moves"
    figure.suptitle(
        f"What a best response wins from {plain_label(found.agent)}, {play}", fontsize="medium"
    )
    return figure
