"""Duplicate play between two agents, and the job that plays a run of its deal groups."""

import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dominoes_agents import Agent
from dominoes_agents.loops.matches import play_matches
from dominoes_env import Deal, RoundResult, Rules
from dominoes_env.jit.streams import Stream, derive_key, derive_keys
from dominoes_env.records import MatchRecord, RoundRecord

Outcomes = NDArray[np.void]  # as `play_matches` gives them, shaped (groups, matches in a group)


@dataclass(frozen=True)
class Series:
    """An endless list of deal groups. A group is one deal sequence, played once per rotation.

    In rotation r the agent holds side r and the opponent every other side. With `both_ways` and
    more than two sides, as many rotations follow with the roles swapped. With `fresh_deals`, each
    rotation has a deal sequence of its own.
    """

    rules: Rules
    agent: str
    opponent: str
    seed: int
    stream: int = 0  # series with equal seeds and streams get equal deals
    both_ways: bool = False
    fresh_deals: bool = False

    @property
    def group_size(self) -> int:
        """The matches in a group."""
        return self.rules.sides * (2 if self.both_ways and self.rules.sides > 2 else 1)

    def seating(self) -> NDArray[np.int64]:
        """Who sits where in each match of a group: 0 for the agent, 1 for the opponent."""
        sides = self.rules.sides
        rotations = np.arange(self.rules.players) % sides != np.arange(sides)[:, None]
        return np.concatenate([rotations, ~rotations])[: self.group_size].astype(np.int64)

    def split(self, outcomes: Outcomes) -> tuple[Outcomes, ...]:
        """The agent's rotations and, with `both_ways`, the opponent's: column r is on side r."""
        sides = self.rules.sides
        if not self.both_ways:
            return (outcomes,)
        return outcomes[:, :sides], outcomes[:, sides:] if sides > 2 else outcomes[:, ::-1]


class Job(NamedTuple):
    """Groups `start` to `stop` of a series. Its outcomes depend on nothing else."""

    series: Series
    start: int
    stop: int
    record: bool


class JobResult(NamedTuple):
    """A job's results."""

    outcomes: Outcomes
    lines: list[str]  # a record per match, if the job asked for them
    seconds: float


def play(job: Job, agent: Agent, opponent: Agent) -> JobResult:
    """Play a job here and now."""
    began = time.perf_counter()
    series, groups = job.series, np.arange(job.start, job.stop, dtype=np.int64)
    streams = 2 * series.stream + np.arange(2, dtype=np.int64)
    size = series.group_size
    # Rotations that share deals share the agents' random numbers too, to take that luck out.
    sequences = (
        np.arange(job.start * size, job.stop * size) if series.fresh_deals else groups.repeat(size)
    )
    deal_keys, play_keys = (
        derive_keys(key, sequences)
        for key in derive_keys(derive_key(series.seed, Stream.ARENA), streams).tolist()
    )
    seating = np.tile(series.seating(), (len(groups), 1))
    rounds: dict[int, list[RoundRecord]] = {}

    def note(match: int, deal: Deal, result: RoundResult) -> None:
        actions = tuple(action for _, action in result.history)
        rounds.setdefault(match, []).append(RoundRecord(deal, actions))

    outcomes = play_matches(
        series.rules, (agent, opponent), seating, deal_keys, play_keys, note if job.record else None
    )
    names = (series.agent, series.opponent)
    records = [
        MatchRecord(series.rules, tuple(names[who] for who in seating[match]), tuple(played))
        for match, played in sorted(rounds.items())
    ]
    return JobResult(
        outcomes.reshape(len(groups), -1),
        [record.to_line() for record in records],
        time.perf_counter() - began,
    )
