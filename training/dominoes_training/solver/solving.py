"""Solve a small game, one opening at a time, on this machine or on a cluster."""

import copy
import hashlib
import logging
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from os import PathLike
from statistics import fmean
from typing import Any

from dominoes_agents import Agent
from dominoes_agents.solver.equilibrium import AveragePlay, Learning, ThreadMap, Tree
from dominoes_agents.solver.public_tree import (
    ANY_TILE,
    Opening,
    all_deals,
    estimated_size,
    openings,
    opens_freely,
    why_no_tree,
)
from dominoes_agents.solver.solution import SolutionAgent, Strategy, leader_matters
from dominoes_env import InputError, Rules
from dominoes_env.actions import tile_name
from dominoes_env.checks.errors import brief
from dominoes_env.checks.memory import require_memory
from dominoes_env.checks.values import real
from dominoes_env.rules import RulesSpec
from dominoes_training.files import new_file
from dominoes_training.output import as_json, versions
from dominoes_training.workers import Interrupted, Workers, open_workers, worker_count

FINE_TARGET = 1e-6
MAX_ITERATIONS = 100_000
_FIRST_ITERATIONS = 4  # before the exploitability is first measured
_ROUGH = 0.05  # A cluster sends each opening back at this exploitability, for Ctrl-C to keep.
# Exploitability starts at about _AT_FIRST and falls like iterations ** -_DECAY.
_AT_FIRST, _DECAY = 1.5, 1.8
_BUILDING = 40  # Building a tree takes about as long as this many iterations.
_BYTES_AN_ENDING, _BYTES_A_DECISION = 3.3, 105
_BEYOND_ANY_MEMORY = 1e12  # decisions
_log = logging.getLogger("dominoes_training")


@dataclass(frozen=True)
class OpeningValue:
    """The value of the rounds that open in one way.

    `tile` is the required opening, such as "4-4", or None for a free lead, and `chance` is the
    share of deals that have it. `value` is what the opener wins, and `exploitability` what a best
    response wins from the solution in these rounds.
    """

    tile: str | None
    chance: float
    value: float
    exploitability: float


@dataclass(frozen=True)
class Solution:
    """The result of `solve`. Points are those of a match's first round.

    Attributes:
        agent: The solution as an `Agent`.
        value: What the opener wins when the solution plays itself.
        exploitability: What a best response wins from it. This is measured, and is not a bound.
        openings: An `OpeningValue` for each opening, also those that only later rounds have.
        iterations: The most that any opening took.
        positions: The views with a real choice, in all kinds of round. Each counts once for both
            seats and for its mirror images.
        interrupted: Whether Ctrl-C stopped it early.
        rules, target, versions, sha256: What was solved and by which versions, and the file's hash.
    """

    rules: Rules
    target: float
    value: float
    exploitability: float
    iterations: int
    positions: int
    openings: tuple[OpeningValue, ...]
    sha256: str
    versions: dict[str, str]
    interrupted: bool
    agent: Agent = field(compare=False)

    def to_json(self) -> str:
        """Return one JSON object with `format`, `version`, `preset` and every field but `agent`."""
        contents = {name: value for name, value in vars(self).items() if name != "agent"}
        return as_json("dominoes-solved", {"preset": self.rules.name} | contents)


def solve(
    rules: "RulesSpec",
    target: float = 0.001,
    out: str | PathLike[str] | None = None,
    *,
    workers: int = 1,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Solution:
    """Solve a round for two seats without draws, until a best response wins only `target` points.

    Args:
        rules: A preset's name, a `Rules` or a rules file.
        target: In points a round. One below 0.000001 may be out of reach, and the solver then stops
            after 100,000 iterations.
        out: A new file in which to keep the solution, which then names an agent.
        workers, scheduler: A number of threads, or the address of a Dask scheduler. Either gives
            the same solution as one thread.
        progress: Called with the work done and an estimate of all the work.

    Returns:
        A `Solution`.

    Raises:
        InputError: For other rules, for a game too large for the memory, and if `out` exists.
            If writing fails at the end, the solution is the error's `report`.
        KeyboardInterrupt: On Ctrl-C. Once the first opening has a solution, or on a cluster once
            all have a rough one, that is written to `out` and is the error's `solution`.
    """
    return solve_until_stopped(rules, target, out, workers, scheduler, progress, lambda: None)


def solve_until_stopped(
    rules: RulesSpec,
    target: object,
    out: str | PathLike[str] | None,
    workers: object,
    scheduler: str | None,
    progress: Callable[[int, int], None] | None,
    stopped: Callable[[], None],
) -> Solution:
    """Do what `solve` does, and call `stopped` when only the saving is left, which may be slow."""
    rules, target = Rules.resolve(rules), _as_target(target)
    if target < FINE_TARGET:
        _log.warning(
            f"The solver works in single precision, and may not get below {FINE_TARGET:g} points. "
            f"It stops after {MAX_ITERATIONS:,} iterations."
        )
    number, here, interrupted = worker_count(workers, scheduler), scheduler is None, False
    _require_solvable(rules, trees_here=here)
    starts = [each for free, leader in _kinds(rules) for each in openings(rules, free, 0, leader)]
    games = [_Game(rules, each, target) for each in starts]

    def tell() -> None:
        if progress:
            done, due = (sum(each) for each in zip(*(g.work() for g in games), strict=True))
            progress(round(done), round(due))

    solved: list[Solution] = []
    try:
        with new_file(out) as write:
            try:
                with open_workers(number, scheduler, threads_will_do=True, needs=__name__) as pool:
                    _solve_all(pool, games, tell, here=here)
                    stopped()
            except KeyboardInterrupt:
                stopped()
                _begin_the_rest(games, here=here)
                interrupted = True
            with ThreadPoolExecutor(1) as saver:  # A first Ctrl-C cannot reach another thread.
                saving = saver.submit(_save, games, solved, write, interrupted)
                try:
                    saving.result()
                except KeyboardInterrupt:
                    interrupted = True
                    saving.result()
    except InputError as error:
        vars(error)["report"] = solved[0] if solved else None
        raise
    if out is not None:
        solved[0].agent.name = str(out)
    if interrupted:
        raise Interrupted(solved[0])
    return solved[0]


def _as_target(target: object) -> float:
    with suppress(ValueError):
        number = float(target) if isinstance(target, str) else target
        return real("target", number, sys.float_info.min, sys.float_info.max)
    raise InputError(f"target must be a number of points above 0, not {brief(target)}.")


def _kinds(rules: Rules) -> list[tuple[bool, int]]:
    """List a match's kinds of round: whether the lead is free, and who leads if seat 0 opens."""
    after_ties = rules.opening == "winner" and rules.blocked_tie == "no-score"
    required = not opens_freely(rules) or rules.opening == "highest-double" or after_ties
    free = opens_freely(rules) or rules.opening != "highest-double"
    leads = [False] * required + [True] * free
    return [(lead, leader) for lead in leads for leader in range(1 + leader_matters(rules))]


def _require_solvable(rules: Rules, *, trees_here: bool) -> None:
    """Refuse rules that have no tree, or whose solution would not fit in memory."""
    if cause := why_no_tree(rules):
        raise InputError(
            f"Solving needs two seats and no draws, but this game ({rules.name}) {cause}. "
            "The rules tiny, small and medium can be solved."
        )
    try:
        _require_fit(rules, trees_here)
    except InputError as error:
        fitting = " or ".join(_what_fits(rules, trees_here)) or "the rules small"
        raise InputError(
            f"This game ({rules.name}) is too large to solve. About {error} "
            f"It would fit with {fitting}."
        ) from None


def _require_fit(rules: Rules, trees_here: bool) -> None:
    decisions, endings = 1.0, 0.0
    for free, _ in _kinds(rules):
        size, deals = estimated_size(rules, free), all_deals(rules) / (1 if free else 2)
        decisions, endings = decisions + deals * size.decisions, endings + deals * size.endings
    if decisions > _BEYOND_ANY_MEMORY:
        raise InputError(f"{decisions:.0e} positions are more than any memory holds.")
    each = _BYTES_A_DECISION + trees_here * _BYTES_AN_ENDING * endings / decisions
    require_memory(int(float(f"{decisions:.2g}")), round(each), "positions")


def _what_fits(rules: Rules, trees_here: bool) -> Iterator[str]:
    """Suggest the largest hands that fit with this set, and the largest set with these hands."""
    for name, least in ("hand_size", 1), ("max_pip", 2):
        for value in range(getattr(rules, name) - 1, least - 1, -1):
            with suppress(InputError):
                _require_fit(Rules.from_dict(rules.to_dict() | {name: value}), trees_here)
                yield f"{name} = {value}"
                break


class _Game:
    """The work on one opening. Its result does not depend on when or where `advance` runs."""

    def __init__(self, rules: Rules, opening: Opening, target: float) -> None:
        self.rules, self.opening, self.target = rules, opening, target
        self.learning: Learning | None = None
        self.exploitability, self._measured_at = _AT_FIRST, 0
        self._tree: Tree | None = None
        self._outcome: AveragePlay | None = None
        self._built = 0.0
        size = estimated_size(rules, opening.tile == ANY_TILE)
        self._millions = opening.deals(rules) * size.endings / 1e6

    def needs_more(self, goal: float) -> bool:
        """Say whether it must go on to reach `goal`, or the target if that is larger."""
        reached = self._measured_at and self.exploitability <= max(goal, self.target)
        return not reached and self._measured_at < MAX_ITERATIONS

    def _expected_iterations(self) -> float:
        """Estimate how many iterations it will have taken when it reaches the target."""
        factor = max(self.exploitability / self.target, 1) ** (1 / _DECAY)
        return float(min(max(self._measured_at, 1) * factor, MAX_ITERATIONS))

    def work(self) -> tuple[float, float]:
        """Return the work done and an estimate of all the work, in millions of endings visited."""
        done = self._built * _BUILDING + (self.learning.iterations if self.learning else 0)
        due = max(_BUILDING + self._expected_iterations(), done) if self.needs_more(0) else done
        return self._millions * done, self._millions * due

    def advance(self, threads: ThreadMap, tell: Callable[[], None]) -> None:
        """Iterate until the target may be met, at most doubling the count, and then measure."""

        def built(share: float) -> None:
            self._built = share
            tell()

        tree = self._tree = self._tree or Tree(self.rules, self.opening, threads, built)
        learning = self.learning = self.learning or tree.start()
        self._built, self._outcome, done = 1.0, None, learning.iterations
        stop = max(
            min(max(self._expected_iterations(), 1.1 * done + 1), 2 * done), _FIRST_ITERATIONS
        )
        while learning.iterations < min(stop, MAX_ITERATIONS):
            tree.iterate(learning)
            tell()
        self.exploitability, self._measured_at = tree.exploitability(learning), learning.iterations

    def finish(self, threads: ThreadMap) -> AveragePlay:
        """Return the solution so far, and free the tree. `advance` would build it again."""
        if self._outcome is None:
            assert self._tree is not None
            assert self.learning is not None
            self._tree.threads = threads
            self._outcome, self._tree = self._tree.outcome(self.learning), None
        return self._outcome


def _solve_all(pool: Workers, games: list[_Game], tell: Callable[[], None], *, here: bool) -> None:
    """Solve each opening in several jobs, which take turns so that Ctrl-C leaves some of each.

    On this machine, idle threads help with the jobs that are running.
    """
    threads, caller = ThreadMap(pool.executor, pool.slots() - 1), threading.current_thread()

    def advance_here(game: _Game) -> _Game:
        game.advance(threads, tell if threading.current_thread() is caller else lambda: None)
        if not game.needs_more(0):
            game.finish(threads)
        return game

    work, waiting = advance_here if here else _advance_on_cluster, deque(range(len(games)))
    pool = pool._replace(check=tell) if here else pool
    jobs = pool.run(waiting, lambda i: pool.executor.submit(work, games[i]), per_slot=len(games))
    for i, games[i] in jobs:
        if games[i].needs_more(0):
            waiting.append(i)
        tell()


def _advance_on_cluster(sent: _Game) -> _Game:
    """Find a rough solution in an opening's first job, and reach the target in its second."""
    game = copy.deepcopy(sent)  # Dask may pass read-only arrays, or run a job twice.
    while game.needs_more(0 if sent.learning else _ROUGH):
        game.advance(ThreadMap(), lambda: None)
    game.finish(ThreadMap())
    return game


def _begin_the_rest(games: Sequence[_Game], *, here: bool) -> None:
    """After Ctrl-C, roughly solve the openings that have not begun, as a solution needs them all.

    The first opening is about half of the work, so this gives up if that one has not begun.
    """
    if rest := [game for game in games if not game.learning]:
        if not here or not games[0].learning:
            raise KeyboardInterrupt("Stopped before there was any solution to keep.") from None
        _log.warning("Giving each opening a rough solution. Press Ctrl-C again to keep nothing.")
        for game in rest:
            game.advance(ThreadMap(), lambda: None)


def _save(
    games: list[_Game],
    solved: list[Solution],
    write: Callable[[bytes], None] | None,
    interrupted: bool,
) -> None:
    """Join the openings into one solution, add it to `solved`, and then write it.

    This empties `games` to free memory.
    """
    rules, target, outcomes = (
        games[0].rules,
        games[0].target,
        [g.finish(ThreadMap()) for g in games],
    )
    summary = _summary(rules, games, outcomes)
    strategy = Strategy.joined([each.strategy for each in outcomes])
    del games[:], outcomes
    strategy = strategy.sorted()
    digest = hashlib.sha256(data := strategy.to_bytes(rules)).hexdigest()
    agent = SolutionAgent("solution", rules, strategy, digest=digest)
    summary |= {"sha256": digest, "versions": versions(rules), "interrupted": interrupted}
    solved.append(Solution(rules, target, **summary, agent=agent))
    if write:
        write(data)


def _summary(
    rules: Rules, games: Sequence[_Game], outcomes: Sequence[AveragePlay]
) -> dict[str, Any]:
    """Return the figures of a `Solution`, from those of its openings."""
    by_tile: dict[int, list[AveragePlay]] = {}
    for game, outcome in zip(games, outcomes, strict=True):
        # In a first round with a free lead, seat 0 is both the opener and the leader.
        if game.opening.tile != ANY_TILE or game.opening.leader == 0:
            by_tile.setdefault(game.opening.tile, []).append(outcome)
    listed = [
        OpeningValue(
            None if tile == ANY_TILE else tile_name(rules.tiles[tile]),
            1.0 if tile == ANY_TILE else 2 * Opening(tile).deals(rules) / all_deals(rules),
            fmean(each.value for each in found),
            max(fmean(each.exploitability for each in found), 0.0),
        )
        for tile, found in by_tile.items()
    ]
    first = [each for each in listed if (each.tile is None) == opens_freely(rules)]
    return {
        "value": sum(each.chance * each.value for each in first),
        "exploitability": sum(each.chance * each.exploitability for each in first),
        "iterations": max(each.iterations for each in outcomes),
        "positions": sum(each.real_choices for each in outcomes),
        "openings": tuple(listed),
    }
