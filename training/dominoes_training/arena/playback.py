"""A recorded match, move by move."""

from collections.abc import Iterator
from dataclasses import dataclass

from dominoes_agents import load
from dominoes_agents.search.bot import SearchBot
from dominoes_agents.specs import AgentSpec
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
    win_chances: dict[int, float] | None = None  # after each legal action, if that agent searches


def replay(record: MatchRecord, agent: AgentSpec | None = None) -> Iterator[Move]:
    """Every move of a match, and what `agent` would have done from each mover's view.

    `agent` is a spec as for `load`. An impossible move in `record` is an `InputError`.
    """
    judge = None if agent is None else load(agent, record.rules)
    for before, action, result, after in record.turns():
        view = before.view(before.turn)
        probabilities = None if judge is None else judge.probabilities(view)
        has_choice = len(view.legal_actions) > 1
        chances = judge.values(view) if has_choice and isinstance(judge, SearchBot) else None
        yield Move(view, action, probabilities, result, after.scores, after.winner, chances)
