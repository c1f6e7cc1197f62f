"""A round's points as a sum in words. Every figure in it is the engine's."""

from collections.abc import Sequence

from dominoes_env.game import Game, round_result
from dominoes_env.results import RoundResult
from dominoes_env.rules import Rules


def points(number: int) -> str:
    return f"{number} point{'' if number == 1 else 's'}"


def needs_explaining(rules: Rules) -> bool:
    """Whether a round's points may be more than a plain sum of the losers' pips."""
    return bool(
        rules.scoring == "fives" or rules.blocked_by == "hand" or rules.all_pips or rules.capicua
    )


def ending(game: Game) -> str | None:
    """The sum of a round that lies finished on the table, if it `needs_explaining`."""
    if not needs_explaining(game.rules) or game.legal_actions():
        return None
    result = round_result(game)
    if result.winner is None or result.reckoning is None or result.reckoning.in_play:
        return None
    if result.hands[result.winner] and not result.blocked:  # forfeited
        return None
    labels = [f"seat {seat}" for seat in range(game.rules.players)]
    return f"seat {result.winner} scores {arithmetic(result, labels, 'its own', '-')}"


def arithmetic(
    result: RoundResult, labels: Sequence[str], winners: str, minus: str = "\N{MINUS SIGN}"
) -> str:
    """Such as "12 (Nova) = 12, rounded to 10 points", for a round that was won on the hands."""
    reckoning = result.reckoning
    assert reckoning is not None
    text = " + ".join(f"{pips} ({labels[seat]})" for seat, pips in reckoning.added.items())
    equals = "="
    if reckoning.taken_off is not None:
        text += f" {minus} {reckoning.taken_off} ({winners})"
        if reckoning.taken_off > sum(reckoning.added.values()):
            equals = "is below zero, so"
    text += f" {equals} "
    if reckoning.rounded != reckoning.subtotal:
        text += f"{reckoning.subtotal}, rounded to "
    if reckoning.bonus:
        text += f"{reckoning.rounded}, plus {reckoning.bonus} for the capicua = "
    return text + points(result.points)
