"""A position as the page draws it. This is the only place where tiles are put into a reply."""

from collections.abc import Mapping
from typing import Any

from dominoes_env import DRAW, PASS, Rules, decode_play
from dominoes_env.actions import END_NAMES
from dominoes_training.web.match import HUMAN, LiveMatch, Position
from dominoes_training.web.summary import summarise

Json = dict[str, Any]


def frame(match: LiveMatch, position: Position, *, open_hands: bool) -> Json:
    """What the person's seat sees, with every hand if `open_hands` or the round has ended."""
    game, result, rules = position.game, position.result, position.game.rules
    view = game.view(HUMAN)
    table = result or view  # the view is of the moment before a round's last move
    shown = result.hands if result else game.hands if open_hands else None
    hands = dict(enumerate(shown)) if shown else {HUMAN: view.hand}
    moves = [
        {"seat": seat, **move(action), "points": points}
        for (seat, action), points in zip(table.history, table.play_points, strict=True)
    ]
    plays = [played for played in moves if played["kind"] == "play"]
    final = match.over and position.number == match.latest
    return {
        "position": position.number,
        "latest": match.latest,
        "over": match.over,
        "cut": final and match.game.winner is None,  # a record that stops here, with no winner
        "setup": match.setup,
        "target": rules.target_score,
        "round": game.round + 1,
        "turn": None if result else view.turn,
        "boneyard": view.boneyard_size,
        "seats": [
            {
                "label": player.label,
                "detail": player.detail,
                "side": seat % rules.sides,
                "score": position.scores[seat],
                "size": len(hands[seat]) if seat in hands else view.hand_sizes[seat],
                "hand": hands.get(seat),
                "pips": sum(map(sum, hands[seat])) if result else None,
            }
            for seat, player in enumerate(match.players)
        ],
        "line": table.line,
        "arms": dict(zip(END_NAMES[2:], table.arms, strict=True)),
        "spinner": table.spinner,
        "ends": {} if result else dict(zip(END_NAMES, view.ends or (), strict=False)),
        "count": None if result else view.count,
        "first": sum(played["end"] == "left" for played in plays[1:]),  # the opening tile's index
        "crosswise": _crosswise(rules),
        "moves": moves,
        "legal": [] if result or open_hands else [move(action) for action in view.legal_actions],
        "result": summarise(match, position, result, final=final) if result else None,
    }


def _crosswise(rules: Rules) -> bool:
    """Only the classic game lays doubles flat, and only while it is all the same to the play."""
    return rules.opening != "highest-double" or rules.spinner or rules.scoring == "fives"


def move(action: int) -> Json:
    if action in (PASS, DRAW):
        return {"action": int(action), "kind": "pass" if action == PASS else "draw"}
    tile, end = decode_play(action)
    return {"action": int(action), "kind": "play", "tile": tile, "end": END_NAMES[end]}


def ranked(values: Mapping[int, float]) -> list[Json]:
    """Moves with a number each, the highest first."""
    order = sorted(values, key=lambda action: (-values[action], action))
    return [{**move(action), "value": float(values[action])} for action in order]
