"""The move probabilities that a replay shows."""

from dominoes_agents.bots.agent import certain
from dominoes_env import InputError
from dominoes_training.advice.advice import advise
from dominoes_training.web.frames import Json, every_move, ranked
from dominoes_training.web.match import LiveMatch, Position
from dominoes_training.web.roster import Roster


def opinion(roster: Roster, match: LiveMatch, position: Position, agent_id: str | None) -> Json:
    """An agent's move probabilities: by default the mover's own, or Master's for a stranger.

    The title tells the mover's own, from the time, from those of an agent that is asked now.
    """
    game, played = position.game, position.next_action
    view, player = game.view(game.turn), match.players[game.turn]
    mover = roster.named(player.name, player.detail)
    entry = roster.entry(agent_id) if agent_id else mover or roster.entry("master")

    def answer(chances: dict[int, float], verb: str) -> Json:
        title = f"How {entry.label} {verb}"
        shown = {"label": entry.label, "title": title, "options": ranked(chances)}
        if agent_id == "search" and view.legal_actions:
            shown["win_chances"] = every_move(advise(view))
        return shown

    if entry is mover and (kept := match.chances.get(position.number)):
        return answer(kept, "chose")
    verb = "would play today" if entry is mover else "would play"
    try:
        agent = roster.agent(entry, game.rules)
        with entry.gate().entered(entry.label):
            if entry is mover and not agent_id and played is not None and not agent.has_policy:
                return answer(certain(view, played), "chose")
            return answer(agent.probabilities(view), verb)
    except InputError as error:  # the replay goes on without them
        return answer({}, verb) | {"error": str(error)}
