"""The real choices of a recorded match, and what each gave up against the best move."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from dominoes_env import DRAW, View, action_name, decode_play
from dominoes_env.positions.view import real_choices
from dominoes_env.records import MatchRecord
from dominoes_training.analysis.advice import Advice, advice_on

_CLEAR_LEAD = 0.1  # as a share of the target score


class Dilemma(NamedTuple):
    """A turn with more than one real choice. Only the mover's view of it is kept."""

    match: int
    player: str
    view: View
    action: int


@dataclass(frozen=True)
class JudgedMove:
    """A real choice of a match, and the chance of winning that it gave up."""

    match: int  # counted from 1, as in `--match`
    round: int  # how many rounds came before
    move: int  # how many actions of that round came before
    seat: int
    player: str
    action: int
    name: str
    best: int  # `action` itself, if that was the best
    best_name: str
    win_chance: float  # of the mover's side, after `action`
    loss: float
    loss_stderr: float
    label: str | None
    kinds: tuple[str, ...]


def dilemmas(record: MatchRecord, match: int = 1, seat: int | None = None) -> Iterator[Dilemma]:
    """The real choices of one `seat` or of all, in order. `match` is the record's number."""
    for before, action, _, _ in record.turns():
        view = before.view(before.turn)
        if seat in (None, view.seat) and len(real_choices(view)) > 1:
            yield Dilemma(match, record.players[view.seat], view, action)


def judge(dilemma: Dilemma, budget: int, seed: int = 0) -> tuple[JudgedMove, Advice]:
    """The verdict on the move, and the advice that it rests on, with that `budget` and `seed`."""
    match, player, view, action = dilemma
    advice = advice_on(view, budget, seed)
    played = advice.candidate(action)
    best = advice.moves[0].action if played.loss else action
    judged = JudgedMove(
        match=match,
        round=view.round,
        move=len(view.history),
        seat=view.seat,
        player=player,
        action=action,
        name=action_name(action),
        best=best,
        best_name=action_name(best),
        win_chance=played.win_chance,
        loss=played.loss,
        loss_stderr=played.loss_stderr,
        label=played.label,
        kinds=tuple(kinds_of(view)),
    )
    return judged, advice


def kinds_of(view: View) -> Iterator[str]:
    """The kinds of position, by which losses are summed up. A position is of several at once."""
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
