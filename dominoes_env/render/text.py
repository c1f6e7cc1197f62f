"""A position, and the sum behind a round's points, as text."""

import textwrap
from collections.abc import Sequence

from dominoes_env.actions import END_NAMES, Tile, action_name, tile_name
from dominoes_env.engine.scoring import SCORINGS
from dominoes_env.positions.results import RoundResult
from dominoes_env.positions.view import BareView
from dominoes_env.rules import Rules

_WIDTH = 80


def table_text(
    view: BareView, hands: Sequence[Sequence[Tile]], winner: int | None, summed: str | None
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
    if summed:
        rows.append(summed)
    if winner is not None:
        rows.append(f"seat {winner} wins the match")
    return "\n".join(rows)


def view_text(view: BareView) -> str:
    """The table as one seat sees it."""
    rows = _table(view)
    if view.ends:
        rows.append(_ends(view, view.ends))
    for seat, size in enumerate(view.hand_sizes):
        label = f"{'>' if seat == view.turn else ' '} seat {seat} {view.scores[seat]:>5} pts"
        hidden = f"{label}  {plural(size, 'tile')}"
        rows.append(_tiles(label, view.hand) if seat == view.seat else hidden)
    return "\n".join(rows)


def _table(view: BareView) -> list[str]:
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


def _ends(view: BareView, ends: Sequence[int]) -> str:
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


def plural(number: int, thing: str) -> str:
    return f"{number} {thing}{'s' * (number != 1)}"


def needs_explaining(rules: Rules) -> bool:
    """Whether a round's points may be more than a plain sum of the losers' pips."""
    return bool(
        SCORINGS[rules.scoring].about
        or rules.blocked_by == "hand"
        or rules.all_pips
        or rules.capicua
    )


def ending_text(result: RoundResult, rules: Rules) -> str | None:
    """The sum of a round that lies finished on the table, if it `needs_explaining`."""
    if not needs_explaining(rules):
        return None
    if result.winner is None or result.reckoning is None or result.reckoning.in_play:
        return None
    if result.hands[result.winner] and not result.blocked:  # forfeited
        return None
    labels = [f"seat {seat}" for seat in range(rules.players)]
    return f"seat {result.winner} scores {arithmetic(result, rules, labels, 'its own', '-')}"


def arithmetic(
    result: RoundResult,
    rules: Rules,
    labels: Sequence[str],
    winners: str,
    minus: str = "\N{MINUS SIGN}",
) -> str:
    """Such as "12 (Nova) = 12, rounded to 10 points", for a round that was won on the hands."""
    reckoning, equals = result.reckoning, "="
    assert reckoning is not None
    pips = [sum(map(sum, hand)) for hand in result.hands]
    added, own = ([s for s in range(rules.players) if reckoning.signs[s] == n] for n in (1, -1))
    text = " + ".join(f"{pips[seat]} ({labels[seat]})" for seat in added)
    if own:
        text += f" {minus} {sum(pips[seat] for seat in own)} ({winners})"
        if sum(pips[seat] for seat in own) > sum(pips[seat] for seat in added):
            equals = "is below zero, so"
    text += f" {equals} "
    if (for_pips := result.points - reckoning.bonus) != reckoning.subtotal:
        text += f"{reckoning.subtotal}, {SCORINGS[rules.scoring].outcome} "
    if reckoning.bonus:
        text += f"{for_pips}, plus {reckoning.bonus} for the capicua = "
    return text + plural(result.points, "point")
