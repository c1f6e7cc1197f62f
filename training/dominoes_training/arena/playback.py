"""A recorded match, move by move."""

from collections.abc import Iterator
from dataclasses import dataclass

from dominoes_agents import load
from dominoes_agents.loaders.specs import AgentSpec
from dominoes_agents.search.bot import SearchBot
from dominoes_env import RoundResult, View
from dominoes_env.records import MatchRecord


@dataclass(frozen=True)
class Move:
    """One `action`, with the `view` from which it was chosen.

    Attributes:
        probabilities: By legal action, those of the agent that `replay` was given. Else None.
        win_chances: If that agent is `search` and there are several legal actions, its estimate of
            the chance to win the match after each. Else None.
        result: The `RoundResult`, if the action ended a round. Else None.
        scores: Each seat's score after the action.
        winner: The winning seat, if the action ended the match. Else None.
    """

    view: View
    action: int
    probabilities: dict[int, float] | None
    result: RoundResult | None
    scores: tuple[int, ...]
    winner: int | None
    win_chances: dict[int, float] | None = None


def replay(record: MatchRecord, agent: AgentSpec | None = None) -> Iterator[Move]:
    """Yield a `Move` for each action of the match in `record`.

    With `agent`, a spec as for `dominoes_agents.load`, each also says what that agent would have
    done from the mover's view. An impossible move in `record` is an `InputError`.
    """
    judge = None if agent is None else load(agent, record.rules)
    for before, action, result, after in record.turns():
        view = before.view(before.turn)
        probabilities = None if judge is None else judge.probabilities(view)
        has_choice = len(view.legal_actions) > 1
        chances = judge.values(view) if has_choice and isinstance(judge, SearchBot) else None
        yield Move(view, action, probabilities, result, after.scores, after.winner, chances)
