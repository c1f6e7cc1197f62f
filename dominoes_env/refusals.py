"""Why a move is not legal, in words."""

from dominoes_env.actions import END_NAMES, action_name, decode_play, tile_name
from dominoes_env.engine.tiles import DRAW, LEFT, PASS, RIGHT
from dominoes_env.errors import IllegalMove
from dominoes_env.view import View


def why_no_draw(view: View) -> str:
    rules = view.rules
    if not rules.draw:
        return "these rules have no drawing"
    if not view.boneyard_size:
        return "the boneyard is empty"
    if view.boneyard_size <= rules.reserve:
        return f"the boneyard is down to its reserve of {rules.reserve}"
    return f"the draw_limit is {rules.draw_limit} in a turn"


def refusal(view: View, action: int) -> IllegalMove:
    """The error that says why the seat on turn cannot take `action`."""
    legal = view.legal_actions
    if not legal:
        return IllegalMove("The match is over, so no action is legal.")
    if action in (PASS, DRAW):
        if legal[0] > DRAW:
            reason = "a tile can be played, so one must be"
        elif action == PASS:
            reason = "it must draw while the boneyard has tiles"
        else:
            reason = why_no_draw(view)
    else:
        tile, end = decode_play(action)
        if tile not in view.hand:
            reason = f"{tile_name(tile)} is not in its hand"
        elif end >= len(view.ends or (LEFT, RIGHT)):
            reason = f"the {END_NAMES[end]} end opens only when both sides of a spinner are covered"
        elif view.ends is not None:
            reason = f"{tile_name(tile)} does not match the {END_NAMES[end]} end, {view.ends[end]}"
        elif end == LEFT or action - 1 not in legal:
            reason = f"the round must open with {tile_name(decode_play(legal[0])[0])}"
        else:
            reason = "a round's first tile is played on the left"
    return IllegalMove(
        f"Seat {view.seat} cannot take action {action} ({action_name(action)}): {reason}. "
        f"Legal: {', '.join(f'{other} ({action_name(other)})' for other in legal)}."
    )
