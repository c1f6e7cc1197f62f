"""A round's end in words. Every figure in them is the engine's."""

from typing import Any

from dominoes_env import RoundResult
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

    terms = " + ".join(f"{pips} ({labels[seat]})" for seat, pips in reckoning.added.items())
    if reckoning.taken_off is not None:
        terms += f" \N{MINUS SIGN} {reckoning.taken_off} ({winners})"
    if not result.blocked:
        reason = f"Domino! {labels[result.winner]} played the last tile."
    else:
        reason = f"Blocked. {winners} held the fewest pips ({fewest})."
        if reckoning.level:
            reason = (
                f"Blocked, and level on the fewest pips ({fewest}). "
                "The tie goes to fewer tiles, then to the first seat from the leader."
            )
    return {
        "side": side,
        "points": result.points,
        "match": won_match,
        "headline": f"{winners} {verb} the {'match' if won_match else 'round'}",
        "reason": reason,
        "sum": f"{terms} = {result.points} point{'' if result.points == 1 else 's'}",
    }
