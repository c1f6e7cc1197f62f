"""Stepping through a recorded match, and writing it out as text."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from dominoes_agents import load
from dominoes_agents.loaders.specs import AgentSpec
from dominoes_agents.search.bot import SearchBot
from dominoes_env import RoundResult, Rules, View, action_name
from dominoes_env.actions import Tile, tile_name
from dominoes_env.records import MatchRecord
from dominoes_env.render.text import arithmetic, needs_explaining
from dominoes_training.output import printable


@dataclass(frozen=True)
class Move:
    """One `action`, with the `view` from which it was chosen.

    Attributes:
        probabilities: The chance of each legal action, if `replay` was given an agent. Else None.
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


def replay(record: MatchRecord, agent: "AgentSpec | None" = None) -> Iterator[Move]:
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


def transcript(record: MatchRecord, moves: Iterable[Move]) -> Iterator[str]:
    """Yield lines that show each deal, each move with the ends and hand before it, and results."""
    names = [f"seat {seat} ({printable(name)})" for seat, name in enumerate(record.players)]
    yield f"{record.rules.name} to {record.rules.target_score}: {', '.join(names)}"
    winner = None
    width = 7 if record.rules.spinner else 4  # the width of the column of ends
    for move in moves:
        view, winner = move.view, move.winner
        if not view.history:
            yield f"\nRound {view.round + 1}"
            for seat, hand in enumerate(record.rounds[view.round].deal.hands):
                yield f"  seat {seat} is dealt {_tiles(sorted(hand, key=record.rules.tiles.index))}"
            yield f"  move  seat  {'ends':<{width}}  action     from the hand"
        ends = " ".join(map(str, view.ends)) if view.ends else "-"
        yield (
            f"  {len(view.history) + 1:>4}  {view.seat:>4}  {ends:<{width}}  "
            f"{action_name(move.action):<9}  {_tiles(view.hand)}"
        )
        indent = " " * (16 + width)
        if scored := _scored(move):
            yield f"{indent}scores {scored}"
        if move.probabilities and len(view.legal_actions) > 1:
            yield f"{indent}agent: {_ranked(move.probabilities, '.0%')}"
        if move.win_chances:
            yield f"{indent}wins:  {_ranked(move.win_chances, '.1%')}"
        if move.result:
            yield f"  {_ending(move.result)} Scores: {', '.join(map(str, move.scores))}."
            yield from _explain_points(move.result, record.rules)
    if winner is None:
        yield "\nThe record stops before the end of the match."
    else:
        side = names[winner % record.rules.sides :: record.rules.sides]
        yield f"\nThe match goes to {' and '.join(side)}."


def _ranked(shares: dict[int, float], style: str) -> str:
    order = sorted(shares, key=lambda action: -shares[action])
    return ", ".join(f"{action_name(action)} {shares[action]:{style}}" for action in order)


def _tiles(tiles: Iterable[Tile]) -> str:
    return " ".join(map(tile_name, tiles))


def _scored(move: Move) -> int:
    """Return the points that the action itself scored, apart from those for winning the round."""
    if move.result:
        return move.result.play_points[-1]
    return move.scores[move.view.seat] - move.view.scores[move.view.seat]


def _explain_points(result: RoundResult, rules: Rules) -> Iterator[str]:
    """Yield a line that works out a round's points, if the rules make that worth explaining."""
    on_hands = result.winner is not None and result.reckoning and not result.reckoning.in_play
    if needs_explaining(rules) and on_hands:
        seats = [f"seat {seat}" for seat in range(rules.players)]
        yield f"  Pips: {arithmetic(result, rules, seats, 'own', minus='-')}."


def _ending(result: RoundResult) -> str:
    if result.reckoning and result.reckoning.in_play:
        return f"Seat {result.winner} reaches the target in play."
    how = "Blocked" if result.blocked else "Domino"
    if result.winner is None:
        return f"{how} and tied: nobody scores."
    return f"{how}: seat {result.winner} scores {result.points}."
