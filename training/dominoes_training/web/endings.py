"""How a round ended, in the words that the page shows."""

from typing import Any

from dominoes_env import RoundResult, Rules, decode_play
from dominoes_env.actions import tile_name
from dominoes_env.render.text import arithmetic, plural
from dominoes_training.web.match import LiveMatch, Position


def summarise(
    match: LiveMatch, position: Position, result: RoundResult, *, final: bool
) -> dict[str, Any]:
    """The headline, the reason and the sum. `final` marks the match's last position."""
    rules = position.game.rules
    labels = [player.label for player in match.players]
    reckoning = result.reckoning
    assert reckoning is not None
    fewest = reckoning.fewest

    if result.winner is None:
        return {
            "side": None,
            "points": 0,
            "match": False,
            "headline": "Nobody wins the round",
            "reason": f"Blocked, and level on the fewest pips ({fewest}).",
            "sum": "0 points",
        }

    side = result.winner % rules.sides
    winners = " and ".join(labels[side :: rules.sides])
    verb = "win" if rules.teams or (match.human and side == 0) else "wins"
    won_match = final and match.game.winner is not None

    if reckoning.in_play:
        tile, _ = decode_play(result.history[-1][1])
        reason = f"{labels[result.winner]} reached the target by playing {tile_name(tile)}."
        total = f"{plural(result.play_points[-1], 'point')} in play"
    else:
        reason = _reason(rules, result, labels[result.winner], winners)
        total = arithmetic(result, rules, labels, winners)
    return {
        "side": side,
        "points": result.points,
        "match": won_match,
        "headline": f"{winners} {verb} the {'match' if won_match else 'round'}",
        "reason": reason,
        "sum": total,
    }


def _reason(rules: Rules, result: RoundResult, winner: str, winners: str) -> str:
    """Why a round that was played out went to the seat called `winner`."""
    reckoning = result.reckoning
    assert reckoning is not None
    fewest = reckoning.fewest
    if not result.blocked:
        scored = f" and scored {result.play_points[-1]}" if result.play_points[-1] else ""
        reason = f"Domino! {winner} played the last tile{scored}."
        if reckoning.bonus:
            reason += " It showed both open numbers."
    elif reckoning.level:
        reason = (
            f"Blocked, and level on the fewest pips ({fewest}). "
            "The tie goes to fewer tiles, then to the first seat from the leader."
        )
    elif rules.teams and rules.blocked_by == "hand":
        reason = f"Blocked. {winner} held the lightest single hand ({fewest})."
    else:
        reason = f"Blocked. {winners} held the fewest pips ({fewest})."
    if rules.all_pips:
        reason += " Every hand counts, on the winning side too."
    return reason
