"""Put rules, positions and the sum behind a round's points into words."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from dominoes_env.actions import END_NAMES, Tile, action_name, tile_name
from dominoes_env.engine.scoring import SCORINGS
from dominoes_env.positions.view import BareView, RoundResult, round_is_over
from dominoes_env.rules import Rules, plays_score

_WIDTH = 80
_OPENINGS = {
    "highest-double": "The highest double opens every {}round.",
    "winner": "A round's winner opens the next.",
    "rotate": "The seats take turns to open.",
}


def rules_text(rules: Rules) -> str:
    """Say in a few sentences what sets these rules apart, for someone who knows dominoes."""
    return " ".join(_sentences(rules))


def _sentences(rules: Rules) -> Iterator[str]:
    source = "" if rules.max_pip == 6 else f", from the double-{rules.max_pip} set"
    yield f"{plural(rules.hand_size, 'tile')} each{source}."
    if rules.teams:
        yield "Two against two, and partners share one score."
    if scoring := SCORINGS[rules.scoring].about:
        yield scoring
    if rules.spinner:
        yield "The first double opens four ways."
    if not rules.draw:
        yield "No drawing: when nothing fits, pass."
    elif rules.draw_limit:
        yield f"When nothing fits, draw at most {plural(rules.draw_limit, 'tile')}."
    else:
        yield "When nothing fits, draw until something does."
    if rules.draw and rules.reserve:
        yield f"The boneyard keeps its last {plural(rules.reserve, 'tile')}."
    if free := rules.first_opening == "any":
        yield "Any tile may open the first round."
    yield _OPENINGS[rules.opening].format("later " * free)
    if rules.teams and rules.blocked_by == "hand":
        yield "The lightest single hand wins a blocked round."
    if rules.all_pips:
        yield "The winners score their own pips too."
    if rules.capicua:
        yield f"Going out with a tile that shows both open numbers earns {rules.capicua} more."


def _details(rules: Rules) -> Iterator[str]:
    """Yield what `_sentences` takes for granted, for someone who has never played."""
    yield "On your turn you must play a tile that matches an open end, if you can."
    if rules.draw:
        yield "If you can neither play nor draw, you pass."
    if rules.spinner:
        yield (
            "The first double is the spinner: once both its long sides are covered, the ends up "
            "and down open too, and show its number."
        )
    if plays_score(rules):
        yield (
            "The sum of the ends is the count, and a play that scores earns the count at once. "
            "A tile at an end counts its free half, but a double at an end counts both halves, "
            "as does the first tile while it is alone. The pips won at the end of a round go to "
            "the nearest five, so 12 scores 10 and 13 scores 15."
        )
    if plays_score(rules) and rules.spinner:
        yield (
            "The spinner counts both halves until both its long sides are covered, and then "
            "nothing. Up and down count nothing until a tile lies there."
        )
    lightest = "side" if rules.teams and rules.blocked_by == "side" else "seat"
    less = " less the winners' own" if rules.blocked_score == "difference" else ""
    tie = "scores nothing" if rules.blocked_tie == "no-score" else "goes to fewer tiles"
    yield (
        "Whoever plays their last tile wins the round, and scores the pips that the rivals still "
        f"hold. If all pass in a row, the round is blocked: the {lightest} with the fewest pips "
        f"wins, and scores the rivals' pips{less}; a tie {tie}. The first to {rules.target_score} "
        f"points wins the match{', even in the middle of a round' * plays_score(rules)}."
    )


def seat_text(view: BareView) -> str:
    """Return the text of `View.describe`. Each move is written as `read_move` takes it."""
    rules, seat = view.rules, view.seat
    partner = f", and seat {(seat + 2) % 4} is your partner" if rules.teams else ""
    rows = [
        f"Dominoes for {rules.players} seats, with a double-{rules.max_pip} set. "
        f"{rules_text(rules)} {' '.join(_details(rules))}",
        "",
        f"You are seat {seat}{partner}. This is round {view.round + 1}.",
        f"Scores: {_by_seat(view.scores)}.",
        f"Tiles held: {_by_seat(view.hand_sizes)}; boneyard: {view.boneyard_size}.",
        f"Moves of this round: {', '.join(_moves(view)) or 'none'}.",
        *(
            re.sub(r"\s+", " ", row).capitalize().replace(" ", ": ", 1).replace(" -", " empty")
            + "."
            for row in ([*_table(view)[1:], _ends(view, view.ends)] if view.ends else [])
        ),
        f"Your hand: {', '.join(map(tile_name, view.hand)) or 'empty'}.",
    ]
    if view.legal_actions:
        last = f"Your legal moves: {', '.join(map(action_name, view.legal_actions))}."
    else:
        last = "The round is over." if round_is_over(view) else f"Seat {view.turn} is to move."
    return "\n".join([*rows, last])


def _by_seat(values: Sequence[int]) -> str:
    return ", ".join(f"seat {seat}: {value}" for seat, value in enumerate(values))


def _moves(view: BareView) -> Iterator[str]:
    for (seat, action), scored in zip(view.history, view.play_points, strict=True):
        yield f"seat {seat}: {action_name(action)}" + f" (scores {scored})" * bool(scored)


def table_text(
    view: BareView, hands: Sequence[Sequence[Tile]], winner: int | None, summed: str | None
) -> str:
    """Show the table and every hand, for an onlooker. `view` is that of the seat on turn."""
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
    """Show the table as one seat sees it."""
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
    """Return a row such as "ends  left 0, right 3, up 2, down 5; spinner 5-5; count 5"."""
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
    """Say whether a round's points may be more than a plain sum of the losers' pips."""
    house_rule = rules.blocked_by == "hand" or rules.all_pips or rules.capicua
    return bool(SCORINGS[rules.scoring].about or house_rule)


def ending_text(result: RoundResult, rules: Rules) -> str | None:
    """Return the sum behind a finished round's points, or None if it needs no explaining."""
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
    """Write a round's points from its hands, as in "12 (Nova) = 12, rounded to 10 points"."""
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
