"""Kinds of position, by which losses are summed up. A position is of several kinds at once."""

from collections import Counter
from collections.abc import Iterator

from dominoes_env import DRAW, View, decode_play
from dominoes_env.view import real_choices

_CLEAR_LEAD = 0.1  # as a share of the target score


def kinds_of(view: View) -> Iterator[str]:
    """Those of a position in which the seat has a choice of plays."""
    rules = view.rules
    rivals = [seat for seat in range(rules.players) if (seat - view.seat) % rules.sides]
    plays = Counter(decode_play(action)[0] for action in real_choices(view))
    lead = view.scores[view.seat] - max(view.scores[seat] for seat in rivals)

    if not view.line:
        yield "opening a round"
    elif min(view.hand_sizes) <= 2:
        yield "late in a round"
    elif len(view.line) <= 2 * rules.players:
        yield "early in a round"
    else:
        yield "middle of a round"
    if abs(lead) < _CLEAR_LEAD * rules.target_score:
        yield "scores close"
    else:
        yield "ahead" if lead > 0 else "behind"
    if any(low == high for low, high in plays):
        yield "a double can be played"
    if max(plays.values()) > 1:
        yield "a tile fits different ends"
    if any(seat in rivals and action <= DRAW for seat, action in view.history):
        yield "a rival has drawn or passed"
