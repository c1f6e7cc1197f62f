"""A small search for a peer's settings, on deals and a training seed that no row uses."""

from collections.abc import Callable
from typing import Any

from dominoes_training import evaluate


def search(merit: Callable[[dict[str, Any]], float], choices: dict[str, list[Any]]) -> Any:
    """Start from the first of all `choices`, try the rest one at a time, and keep what helps."""
    best = {key: values[0] for key, values in choices.items()}
    most = merit(best)
    for key, values in choices.items():
        for value in values[1:]:
            if (found := merit(best | {key: value})) > most:
                best, most = best | {key: value}, found
    return best


def tune(make: Callable[..., Any], choices: dict[str, list[Any]], rules: str, matches: int) -> Any:
    """Search by the lead over Master in points a round, which needs fewer matches than wins do."""

    def lead(settings: dict[str, Any]) -> float:
        [found] = evaluate(make(**settings), "master", rules=rules, matches=matches).results
        points = found.points_per_round - found.opponent_points_per_round
        print(f"{points:+.2f} points, {found.win_rate:.1%} won: {settings}", flush=True)
        return points

    return search(lead, choices)
