"""A recorded match, move by move."""

from collections.abc import Iterator
from dataclasses import dataclass

from dominoes_agents import load
from dominoes_agents.bots.specs import AgentSpec
from dominoes_env import RoundResult, View
from dominoes_env.records import MatchRecord


@dataclass(frozen=True)
class Move:
    """One action, with the view from which it was chosen."""

    view: View
    action: int
    probabilities: dict[int, float] | None  # the chosen agent's, over the legal actions
    result: RoundResult | None  # if the action ended a round
    scores: tuple[int, ...]  # after it
    winner: int | None  # if it ended the match


def replay(record: MatchRecord, agent: AgentSpec | None = None) -> Iterator[Move]:
    """Every move of a match, and what `agent` would have done from each mover's view."""
    judge = None if agent is None else load(agent, record.rules)
    for before, action, result, after in record.turns():
        view = before.view(before.turn)
        probabilities = None if judge is None else judge.probabilities(view)
        yield Move(view, action, probabilities, result, after.scores, after.winner)
