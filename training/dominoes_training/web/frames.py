"""Turn a position into JSON for the page. This is the only place that puts hands into a reply.

Such a position is a *frame*. These are the keys whose names do not explain them:

    line: The main line from left to right, with each tile as it lies.
    spinner: The spinner, or null.
    arms: The tiles `up` and `down`, from the spinner outwards, each with its inner half first.
    ends: The number on each open end. It is empty after the round.
    count: What the ends add up to in Fives. It is null after the round.
    moves: The round's moves, each with the `points` that it scored in play.
    cut: Whether a record stops at this position with no winner.
    unsaved: Why the match is not on disk, or null.
    absence: Why one of its bots cannot move, or null.
"""

from collections.abc import Sequence
from typing import Any

from dominoes_env import DRAW, PASS, RoundResult, Rules, View, decode_play
from dominoes_env.actions import END_NAMES, tile_name
from dominoes_env.render.text import arithmetic, plural
from dominoes_env.rules import has_shape
from dominoes_training.advice.advice import Advice, Candidate
from dominoes_training.web.match import HUMAN, LiveMatch, Player, Position

Json = dict[str, Any]


def frame(match: LiveMatch, position: Position, *, open_hands: bool) -> Json:
    """Return what the person sees. Every hand is shown if `open_hands` or the round has ended."""
    game, result = position.game, position.result
    view = game.view(HUMAN)  # at a round's end, this is the view before its last move
    shown = seen_frame(view, match.players)
    hands = result.hands if result else game.hands if open_hands else ()
    for seat, hand, score in zip(shown["seats"], hands, position.scores, strict=False):
        pips = sum(map(sum, hand)) if result else None
        seat.update(score=score, size=len(hand), hand=hand, pips=pips)
    final = match.over and position.number == match.latest
    if result:
        shown |= _played_tiles(result, view) | {"turn": None, "ends": {}, "count": None}
    return shown | {
        "position": position.number,
        "latest": match.latest,
        "over": match.over,
        "cut": final and match.game.winner is None,
        "setup": match.setup,
        "absence": next((player.absence for player in match.players if player.absence), None),
        "legal": [] if result or open_hands else shown["legal"],
        "result": _summary(match, result, final=final) if result else None,
    }


def outline(match: LiveMatch) -> Json:
    """Return the parts of the newest frame that the list of matches shows."""
    shown = frame(match, match.position(match.latest), open_hands=False)
    keys = ("setup", "absence", "over", "target", "round", "seats", "result")
    title = match.kept.title if match.kept else "Match"
    return {"title": title, "watch": not match.human, **{key: shown[key] for key in keys}}


def seen_frame(view: View, players: Sequence[Player]) -> Json:
    """Return what one seat sees. Seats are counted from that seat, which the page draws nearest."""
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
        **_played_tiles(view, view),
        "ends": dict(zip(END_NAMES, view.ends or (), strict=False)),
        "count": view.count,
        "crosswise": _crosswise(rules),
        "legal": [move(action) for action in view.legal_actions],
        "result": None,
    }


def _played_tiles(table: View | RoundResult, view: View) -> Json:
    """Return the round's moves and the tiles on the table, with seats counted from the viewer."""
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
    """Say why a seat that passes here cannot draw. An empty boneyard needs no explanation."""
    rules = view.rules
    if not view.boneyard_size:
        return None
    if not rules.draw:
        return "this game has no drawing"
    if view.boneyard_size <= rules.reserve:
        return f"the boneyard keeps its last {plural(rules.reserve, 'tile')}"
    return f"a turn allows only {plural(rules.draw_limit, 'draw')}" if rules.draw_limit else None


def _crosswise(rules: Rules) -> bool:
    """Say whether doubles lie crosswise. They lie flat only where that cannot affect the play."""
    return rules.opening != "highest-double" or has_shape(rules)


def move(action: int) -> Json:
    """Describe an action by its id and kind and, for a play, its tile and end."""
    if action in (PASS, DRAW):
        return {"action": int(action), "kind": "pass" if action == PASS else "draw"}
    tile, end = decode_play(action)
    return {"action": int(action), "kind": "play", "tile": tile, "end": END_NAMES[end]}


def with_figures(candidate: Candidate, action: int) -> Json:
    """Describe `action` with the analyst's figures for its `candidate`."""
    figures = {key: getattr(candidate, key) for key in ("stderr", "loss", "loss_stderr", "label")}
    return move(action) | {"value": candidate.win_chance} | figures


def every_move(advice: Advice) -> list[Json]:
    """List each legal action with its figures, the best first. Equivalent plays share them."""
    actions = sorted(
        advice.view.legal_actions, key=lambda action: advice.moves.index(advice.candidate(action))
    )
    return [with_figures(advice.candidate(action), action) for action in actions]


def _summary(match: LiveMatch, result: RoundResult, *, final: bool) -> Json:
    """Say who won a round, why, and how many points. `final` marks the match's last position."""
    rules = match.game.rules
    labels = [player.label for player in match.players]
    reckoning = result.reckoning
    assert reckoning is not None

    if result.winner is None:
        return {
            "side": None,
            "points": 0,
            "match": False,
            "headline": "Nobody wins the round",
            "reason": f"Blocked, with a tie for the fewest pips ({reckoning.fewest}).",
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
    """Say why the seat called `winner` won a round that was played to its end."""
    reckoning = result.reckoning
    assert reckoning is not None
    fewest = reckoning.fewest
    if not result.blocked:
        scored = f" and scored {result.play_points[-1]}" if result.play_points[-1] else ""
        reason = f"Domino! {winner} played the last tile{scored}."
        if reckoning.bonus:
            reason += " It fitted both ends, which earns a bonus."
    elif reckoning.level:
        reason = (
            f"Blocked, with a tie for the fewest pips ({fewest}). "
            "Fewer tiles break the tie, and then the order of play from the latest winner."
        )
    elif rules.teams and rules.blocked_by == "hand":
        reason = f"Blocked. {winner} held the hand with the fewest pips ({fewest})."
    else:
        reason = f"Blocked. {winners} held the fewest pips ({fewest})."
    if rules.all_pips:
        reason += " Every hand counts, on the winning side too."
    return reason
