"""A position as text."""

import textwrap
from collections.abc import Sequence

from dominoes_env.actions import END_NAMES, Tile, action_name, tile_name
from dominoes_env.view import View

_WIDTH = 80


def describe(
    view: View, hands: Sequence[Sequence[Tile]], winner: int | None, ending: str | None
) -> str:
    """The table and every hand, for an onlooker. `view` is that of the seat on turn."""
    rules, rows = view.rules, _table(view)
    if view.ends and (rules.spinner or view.count is not None):
        rows.append(_ends(view, view.ends))
    for seat, hand in enumerate(hands):
        mark = ">" if seat == view.turn and view.legal_actions else " "
        rows.append(_tiles(f"{mark} seat {seat} {view.scores[seat]:>5} pts", hand))
    if view.history:
        seat, action = view.history[-1]
        scored = f", scores {view.play_points[-1]}" if view.play_points[-1] else ""
        rows.append(f"last: seat {seat}, {action_name(action)}{scored}")
    if ending:
        rows.append(ending)
    if winner is not None:
        rows.append(f"seat {winner} wins the match")
    return "\n".join(rows)


def describe_view(view: View) -> str:
    """The table as one seat sees it."""
    rows = _table(view)
    if view.ends:
        rows.append(_ends(view, view.ends))
    for seat, size in enumerate(view.hand_sizes):
        label = f"{'>' if seat == view.turn else ' '} seat {seat} {view.scores[seat]:>5} pts"
        hidden = f"{label}  {size} tile{'s' * (size != 1)}"
        rows.append(_tiles(label, view.hand) if seat == view.seat else hidden)
    return "\n".join(rows)


def _table(view: View) -> list[str]:
    rules = view.rules
    rows = [
        f"{rules.name} to {rules.target_score}, round {view.round + 1}, "
        f"boneyard {view.boneyard_size}",
        _tiles("line", view.line),
    ]
    if view.spinner is not None and len(view.ends or ()) > 2:
        rows += [
            _tiles(f"{name:<4}", arm) for name, arm in zip(END_NAMES[2:], view.arms, strict=True)
        ]
    return rows


def _ends(view: View, ends: Sequence[int]) -> str:
    """Such as "ends  left 0, right 3, up 2, down 5; spinner 5-5; count 5"."""
    facts = [", ".join(f"{name} {number}" for name, number in zip(END_NAMES, ends, strict=False))]
    if view.spinner is not None:
        facts.append(f"spinner {tile_name(view.spinner)}")
    if view.count is not None:
        facts.append(f"count {view.count}")
    return f"ends  {'; '.join(facts)}"


def _tiles(label: str, tiles: Sequence[Tile]) -> str:
    return textwrap.fill(
        " ".join(f"[{left}|{right}]" for left, right in tiles) or "-",
        _WIDTH,
        initial_indent=f"{label}  ",
        subsequent_indent=" " * (len(label) + 2),
    )
