"""A position as text."""

import textwrap
from collections.abc import Sequence

from dominoes_env.actions import Tile, action_name
from dominoes_env.view import View

_WIDTH = 80


def describe(view: View, hands: Sequence[Sequence[Tile]], winner: int | None) -> str:
    """The table and every hand, for an onlooker. `view` is that of the seat on turn."""
    rules = view.rules
    rows = [
        f"{rules.name} to {rules.target_score}, round {view.round + 1}, "
        f"boneyard {view.boneyard_size}",
        _tiles("line", view.line),
    ]
    for seat, hand in enumerate(hands):
        mark = ">" if seat == view.turn and view.legal_actions else " "
        rows.append(_tiles(f"{mark} seat {seat} {view.scores[seat]:>5} pts", hand))
    if view.history:
        seat, action = view.history[-1]
        rows.append(f"last: seat {seat}, {action_name(action)}")
    if winner is not None:
        rows.append(f"seat {winner} wins the match")
    return "\n".join(rows)


def _tiles(label: str, tiles: Sequence[Tile]) -> str:
    return textwrap.fill(
        " ".join(f"[{left}|{right}]" for left, right in tiles) or "-",
        _WIDTH,
        initial_indent=f"{label}  ",
        subsequent_indent=" " * (len(label) + 2),
    )
