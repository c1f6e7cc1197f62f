"""A position as the page draws it. This is the only place where hands are put into a reply.

Such a position is a *frame*. These are the keys whose names do not explain them:

    line: The main line from left to right, with each tile as it lies.
    spinner: The spinner, or null.
    arms: The tiles `up` and `down`, from the spinner outwards, each with its inner half first.
    ends: The number on each open end. It is empty after the round.
    count: What the ends add up to in Fives. It is null after the round.
    moves: The round's moves, each with the `points` that it scored in play.
    cut: Whether a record stops at this position with no winner.
    borrowed: Whether the analyst was trained on other rules, the target score aside.
    unsaved: Why the match is not on disk, or null.
    absence: Why one of its bots cannot move, or null.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from dominoes_env import DRAW, PASS, RoundResult, Rules, View, decode_play
from dominoes_env.actions import END_NAMES
from dominoes_env.render.text import plural
from dominoes_env.rules import has_shape
from dominoes_training.advice.advice import Advice, Candidate
from dominoes_training.web.endings import summarise
from dominoes_training.web.games import borrows_weights
from dominoes_training.web.match import HUMAN, LiveMatch, Player, Position

Json = dict[str, Any]


def frame(match: LiveMatch, position: Position, *, open_hands: bool) -> Json:
    """What the person's seat sees, with every hand if `open_hands` or the round has ended."""
    game, result = position.game, position.result
    view = game.view(HUMAN)  # at a round's end, of the moment before its last move
    shown = seen_frame(view, match.players)
    hands = result.hands if result else game.hands if open_hands else ()
    for seat, hand, score in zip(shown["seats"], hands, position.scores, strict=False):
        pips = sum(map(sum, hand)) if result else None
        seat.update(score=score, size=len(hand), hand=hand, pips=pips)
    final = match.over and position.number == match.latest
    if result:
        shown |= _laid(result, view) | {"turn": None, "ends": {}, "count": None}
    return shown | {
        "position": position.number,
        "latest": match.latest,
        "over": match.over,
        "cut": final and match.game.winner is None,
        "setup": match.setup,
        "absence": next((player.absence for player in match.players if player.absence), None),
        "legal": [] if result or open_hands else shown["legal"],
        "result": summarise(match, position, result, final=final) if result else None,
    }


def outline(match: LiveMatch) -> Json:
    """As much of the newest frame as tells a match from the others in a list."""
    shown = frame(match, match.position(match.latest), open_hands=False)
    keys = ("setup", "absence", "over", "target", "round", "seats", "result")
    title = match.kept.title if match.kept else "Match"
    return {"title": title, "watch": not match.human, **{key: shown[key] for key in keys}}


def seen_frame(view: View, players: Sequence[Player]) -> Json:
    """What one seat sees. Seats are counted from that one, which the page draws nearest."""
    rules = view.rules
    seats = [(view.seat + step) % rules.players for step in range(rules.players)]
    return {
        "position": len(view.history),
        "target": rules.target_score,
        "round": view.round + 1,
        "turn": seats.index(view.turn),
        "boneyard": view.boneyard_size,
        "drawing": rules.draw,
        "no_draw": _no_draw(view),
        "seats": [
            {
                "label": players[seat].label,
                "detail": players[seat].detail,
                "side": seat % rules.sides,
                "score": view.scores[seat],
                "size": view.hand_sizes[seat],
                "hand": view.hand if seat == view.seat else None,
                "pips": None,
            }
            for seat in seats
        ],
        **_laid(view, view),
        "ends": dict(zip(END_NAMES, view.ends or (), strict=False)),
        "count": view.count,
        "borrowed": borrows_weights(rules),
        "crosswise": _crosswise(rules),
        "legal": [move(action) for action in view.legal_actions],
        "result": None,
    }


def _laid(table: View | RoundResult, view: View) -> Json:
    """The round's moves and the tiles that they laid, with seats counted from that of `view`."""
    moves = [
        {"seat": (seat - view.seat) % view.rules.players, **move(action), "points": points}
        for (seat, action), points in zip(table.history, table.play_points, strict=True)
    ]
    plays = [played for played in moves if played["kind"] == "play"]
    return {
        "line": table.line,
        "arms": dict(zip(END_NAMES[2:], table.arms, strict=True)),
        "spinner": table.spinner,
        "first": sum(played["end"] == "left" for played in plays[1:]),  # the opening tile's index
        "moves": moves,
    }


def _no_draw(view: View) -> str | None:
    """Why a seat that passes here does not draw, unless an empty boneyard makes that plain."""
    rules = view.rules
    if not view.boneyard_size:
        return None
    if not rules.draw:
        return "this game has no drawing"
    if view.boneyard_size <= rules.reserve:
        return f"the boneyard keeps its last {plural(rules.reserve, 'tile')}"
    return f"a turn allows only {plural(rules.draw_limit, 'draw')}" if rules.draw_limit else None


def _crosswise(rules: Rules) -> bool:
    """Only the classic game lays doubles flat, and only while it is all the same to the play."""
    return rules.opening != "highest-double" or has_shape(rules)


def move(action: int) -> Json:
    """An action with its kind and, for a play, its tile and end."""
    if action in (PASS, DRAW):
        return {"action": int(action), "kind": "pass" if action == PASS else "draw"}
    tile, end = decode_play(action)
    return {"action": int(action), "kind": "play", "tile": tile, "end": END_NAMES[end]}


def ranked(values: Mapping[int, float]) -> list[Json]:
    """Moves with a number each, the highest first."""
    order = sorted(values, key=lambda action: (-values[action], action))
    return [{**move(action), "value": float(values[action])} for action in order]


def weighed(candidate: Candidate, action: int) -> Json:
    """`action` with the analyst's figures for the candidate that it comes to."""
    figures = {key: getattr(candidate, key) for key in ("stderr", "loss", "loss_stderr", "label")}
    return move(action) | {"value": candidate.win_chance} | figures


def every_move(advice: Advice) -> list[Json]:
    """Each legal action with its figures, in the order of the advice. Mirror images share them."""
    actions = sorted(
        advice.view.legal_actions, key=lambda action: advice.moves.index(advice.candidate(action))
    )
    return [weighed(advice.candidate(action), action) for action in actions]
