"""A round's end in words. The engine decides the winner and the points; this explains them."""

from typing import Any

from dominoes_env import RoundResult
from dominoes_training.web.match import LiveMatch, Position


def summarise(
    match: LiveMatch, position: Position, result: RoundResult, *, final: bool
) -> dict[str, Any]:
    """The headline, the reason and the sum. `final` marks the match's last position."""
    rules = position.game.rules
    labels = [player.label for player in match.players]
    pips = [sum(map(sum, hand)) for hand in result.hands]
    totals = [sum(pips[side :: rules.sides]) for side in range(rules.sides)]
    fewest = min(totals)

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

    terms = " + ".join(
        f"{pips[seat]} ({labels[seat]})"
        for seat in range(rules.players)
        if seat % rules.sides != side
    )
    if not result.blocked:
        reason = f"Domino! {labels[result.winner]} played the last tile."
    else:
        reason = f"Blocked. {winners} held the fewest pips ({fewest})."
        if totals.count(fewest) > 1:
            reason = (
                f"Blocked, and level on the fewest pips ({fewest}). "
                "The tie goes to fewer tiles, then to the first seat from the leader."
            )
        if rules.blocked_score == "difference":
            terms += f" \N{MINUS SIGN} {fewest} ({winners})"
    return {
        "side": side,
        "points": result.points,
        "match": won_match,
        "headline": f"{winners} {verb} the {'match' if won_match else 'round'}",
        "reason": reason,
        "sum": f"{terms} = {result.points} point{'' if result.points == 1 else 's'}",
    }
