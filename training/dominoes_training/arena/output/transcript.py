"""A replayed match as text."""

from collections.abc import Iterable, Iterator

from dominoes_env import RoundResult, action_name
from dominoes_env.actions import Tile, tile_name
from dominoes_env.records import MatchRecord
from dominoes_training.arena.field import printable
from dominoes_training.arena.playback import Move


def transcript(record: MatchRecord, moves: Iterable[Move]) -> Iterator[str]:
    """Lines for a terminal: each deal, each move with the ends and hand before it, each result."""
    names = [f"seat {seat} ({printable(name)})" for seat, name in enumerate(record.players)]
    yield f"{record.rules.name} to {record.rules.target_score}: {', '.join(names)}"
    winner = None
    for move in moves:
        view, winner = move.view, move.winner
        if not view.history:
            yield f"\nRound {view.round + 1}"
            for seat, hand in enumerate(record.rounds[view.round].deal.hands):
                yield f"  seat {seat} is dealt {_tiles(sorted(hand, key=record.rules.tiles.index))}"
            yield "  move  seat  ends  action     from the hand"
        ends = " ".join(map(str, view.ends)) if view.ends else "-"
        yield (
            f"  {len(view.history) + 1:>4}  {view.seat:>4}  {ends:<4}  "
            f"{action_name(move.action):<9}  {_tiles(view.hand)}"
        )
        if move.probabilities and len(view.legal_actions) > 1:
            ranked = sorted(move.probabilities.items(), key=lambda pair: -pair[1])
            yield f"{'':20}agent: " + ", ".join(f"{action_name(a)} {p:.0%}" for a, p in ranked)
        if move.result:
            yield f"  {_ending(move.result)} Scores: {', '.join(map(str, move.scores))}."
    if winner is None:
        yield "\nThe record stops before the end of the match."
    else:
        side = names[winner % record.rules.sides :: record.rules.sides]
        yield f"\nThe match goes to {' and '.join(side)}."


def _tiles(tiles: Iterable[Tile]) -> str:
    return " ".join(map(tile_name, tiles))


def _ending(result: RoundResult) -> str:
    how = "Blocked" if result.blocked else "Domino"
    if result.winner is None:
        return f"{how} and tied: nobody scores."
    return f"{how}: seat {result.winner} scores {result.points}."
