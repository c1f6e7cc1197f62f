"""Solving a small game: the work on each opening, here or on a cluster, and its result."""

import copy
import hashlib
import json
import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from dataclasses import asdict, dataclass, field, fields
from numbers import Real
from os import PathLike
from statistics import fmean
from typing import Any

from dominoes_agents import Agent
from dominoes_agents.solver.equilibrium import AveragePlay, Crew, Learning, Tree
from dominoes_agents.solver.public_tree import (
    ANY_TILE,
    Opening,
    all_deals,
    estimated_size,
    opens_freely,
)
from dominoes_agents.solver.solution import SolutionAgent, Strategy
from dominoes_env import InputError, Rules
from dominoes_env.actions import tile_name
from dominoes_env.checks.errors import brief
from dominoes_env.rules import RulesSpec
from dominoes_training.arena.report import versions
from dominoes_training.files import new_file
from dominoes_training.solver.solvable import all_openings, require_solvable
from dominoes_training.workers import Workers, open_workers, worker_count

FINE_TARGET = 1e-6
MAX_ITERATIONS = 100_000
_FIRST_STRETCH = 4  # iterations
_ROUGH = 0.05  # a cluster sends each opening back at this exploitability, for Ctrl-C to keep
# For the estimate of the time: exploitability falls like iterations ** -_PACE from about _AT_FIRST,
# and building a tree takes as long as _BUILDING iterations.
_PACE, _AT_FIRST, _BUILDING = 1.8, 1.5, 40
_log = logging.getLogger("dominoes_training")


@dataclass(frozen=True)
class OpeningValue:
    """What the rounds that open in one way are worth.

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
    """What `solve` found. Points are those of a match's first round.

    Attributes:
        agent: The solution as an `Agent`.
        value: What the opener wins when the solution plays itself.
        exploitability: What a best response wins from it. This is measured, and is not a bound.
        openings: An `OpeningValue` for each opening, also those that only later rounds have.
        iterations: Of the opening that took most.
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
        """One JSON object: `format`, `version`, `preset` and every field but `agent`."""
        head = {"format": "dominoes-solved", "version": 1, "preset": self.rules.name}
        own = {each.name: getattr(self, each.name) for each in fields(self) if each.compare}
        nested = {"rules": self.rules.to_dict(), "openings": list(map(asdict, self.openings))}
        return json.dumps(head | own | nested, indent=2)


class Unfinished(KeyboardInterrupt):
    """Ctrl-C stopped `solve`. `solution` is what it had by then, and is in the file."""

    def __init__(self, solution: Solution) -> None:
        super().__init__("Stopped. The solution so far is kept.")
        self.solution = solution


def solve(
    rules: RulesSpec,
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
        progress: Called with the work done and the work foreseen.

    Returns:
        A `Solution`.

    Raises:
        InputError: For other rules, for a game too large for the memory, and if `out` exists.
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
    """`solve`. It calls `stopped` once it has heard Ctrl-C, as saving may then take a while."""
    rules, target = Rules.resolve(rules), _as_target(target)
    number = worker_count(workers, scheduler)
    require_solvable(rules, trees_here=scheduler is None)
    games, interrupted = [_Game(rules, each, target) for each in all_openings(rules)], False

    def tell() -> None:
        if progress:
            done, foreseen = (sum(each) for each in zip(*(g.work() for g in games), strict=True))
            progress(round(done), round(foreseen))

    with nullcontext() if out is None else new_file(out) as write:
        try:
            with open_workers(number, scheduler, threads_will_do=True, needs=__name__) as pool:
                if scheduler is None:
                    _solve_here(pool, games, tell)
                else:
                    _solve_on(pool, games, tell)
                stopped()
        except KeyboardInterrupt:
            stopped()
            _begin_the_rest(games, here=scheduler is None)
            interrupted = True
        name = "solution" if out is None else str(out)
        with ThreadPoolExecutor(1) as saver:  # where a first Ctrl-C cannot reach it
            saving = saver.submit(_save, games, name, write, interrupted)
            with suppress(KeyboardInterrupt):
                if not saving.result().interrupted:
                    return saving.result()
            raise Unfinished(saving.result())


def _as_target(target: Any) -> float:
    with suppress(ValueError, OverflowError):
        number = isinstance(target, Real | str) and not isinstance(target, bool)
        if number and 0 < float(target) < float("inf"):
            if float(target) < FINE_TARGET:
                _log.warning(
                    "The solver works in single precision, and may not get below %g points. It "
                    "stops after %s iterations.",
                    FINE_TARGET,
                    f"{MAX_ITERATIONS:,}",
                )
            return float(target)
    raise InputError(f"target must be a number of points above 0, not {brief(target)}.")


class _Game:
    """The rounds with one opening. Its result does not depend on when or where a stretch runs."""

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
        reached = self._measured_at and self.exploitability <= max(goal, self.target)
        return not reached and self._measured_at < MAX_ITERATIONS

    def _foreseen(self) -> float:
        """The iterations that it will have taken in the end."""
        factor = max(self.exploitability / self.target, 1) ** (1 / _PACE)
        return float(min(max(self._measured_at, 1) * factor, MAX_ITERATIONS))

    def work(self) -> tuple[float, float]:
        """Done and foreseen, in millions of endings gone through."""
        done = self._built * _BUILDING + (self.learning.iterations if self.learning else 0)
        foreseen = max(_BUILDING + self._foreseen(), done) if self.needs_more(0) else done
        return self._millions * done, self._millions * foreseen

    def stretch(self, crew: Crew, tell: Callable[[], None]) -> None:
        """Iterate until the target may be reached, but at most as long again, and then measure."""

        def built(share: float) -> None:
            self._built = share
            tell()

        tree = self._tree = self._tree or Tree(self.rules, self.opening, crew, built)
        learning = self.learning = self.learning or tree.start()
        self._built, self._outcome, done = 1.0, None, learning.iterations
        stop = max(min(max(self._foreseen(), 1.1 * done + 1), 2 * done), _FIRST_STRETCH)
        while learning.iterations < min(stop, MAX_ITERATIONS):
            tree.iterate(learning)
            tell()
        self.exploitability, self._measured_at = tree.exploitability(learning), learning.iterations

    def finish(self, crew: Crew) -> AveragePlay:
        """The solution so far. This frees the tree, which a further stretch builds again."""
        if self._outcome is None:
            assert self._tree is not None
            assert self.learning is not None
            self._tree.crew = crew
            self._outcome, self._tree = self._tree.outcome(self.learning), None
        return self._outcome


def _solve_here(pool: Workers, games: Sequence[_Game], tell: Callable[[], None]) -> None:
    """The openings take turns, so that Ctrl-C leaves something of each. Idle threads help out."""
    crew, caller = Crew(pool.executor, pool.slots() - 1), threading.current_thread()

    def advance(game: _Game) -> _Game:
        game.stretch(crew, tell if threading.current_thread() is caller else lambda: None)
        if not game.needs_more(0):
            game.finish(crew)
        return game

    running = {pool.executor.submit(advance, game) for game in games}
    while running:
        for future in pool._replace(check=tell).finished(running):
            running.remove(future)
            if (game := future.result()).needs_more(0):
                running.add(pool.executor.submit(advance, game))
            tell()


def _solve_on(pool: Workers, games: list[_Game], tell: Callable[[], None]) -> None:
    """A job for each opening, and then one more that goes on from its rough solution."""
    running = {pool.executor.submit(_leg, game, _ROUGH): i for i, game in enumerate(games)}
    while running:
        for future in pool.finished(running):
            index = running.pop(future)
            game = games[index] = future.result()
            if game.needs_more(0):
                running[pool.executor.submit(_leg, game, 0.0)] = index
            tell()


def _leg(sent: _Game, goal: float) -> _Game:
    game = copy.deepcopy(sent)  # Dask may lend arrays read-only, or run a job twice
    while game.needs_more(goal):
        game.stretch(Crew(), lambda: None)
    game.finish(Crew())
    return game


def _begin_the_rest(games: Sequence[_Game], *, here: bool) -> None:
    """After Ctrl-C. A solution needs every opening, and the first is about half of the work."""
    if rest := [game for game in games if not game.learning]:
        if not here or not games[0].learning:
            raise KeyboardInterrupt("Stopped before there was any solution to keep.") from None
        _log.warning("Giving each opening a rough solution. Press Ctrl-C again to keep nothing.")
        for game in rest:
            game.stretch(Crew(), lambda: None)


def _save(
    games: list[_Game], name: str, write: Callable[[bytes], None] | None, interrupted: bool
) -> Solution:
    """It empties `games` as soon as it can, to free their memory."""
    rules, target, outcomes = games[0].rules, games[0].target, [g.finish(Crew()) for g in games]
    summary = _summary(rules, games, outcomes)
    strategy = Strategy.joined([each.strategy for each in outcomes])
    del games[:], outcomes
    strategy = strategy.sorted()
    digest = hashlib.sha256(data := strategy.to_bytes(rules)).hexdigest()
    if write:
        write(data)
    agent = SolutionAgent(name, rules, strategy, digest=digest)
    summary |= {"sha256": digest, "versions": versions(rules), "interrupted": interrupted}
    return Solution(rules, target, **summary, agent=agent)


def _summary(
    rules: Rules, games: Sequence[_Game], outcomes: Sequence[AveragePlay]
) -> dict[str, Any]:
    """The first round's leader is seat 0, which is also the opener of a free lead there."""
    by_tile: dict[int, list[AveragePlay]] = {}
    for game, outcome in zip(games, outcomes, strict=True):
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
