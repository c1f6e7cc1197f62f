"""The real choices of a recorded match, and what each gave up against the best move."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from dominoes_env import DRAW, View, action_name, decode_play
from dominoes_env.positions.view import real_choices
from dominoes_env.records import MatchRecord
from dominoes_training.advice.advice import Advice, advice_on

_CLEAR_LEAD = 0.1  # as a share of the target score


class Dilemma(NamedTuple):
    """A real choice: the mover's `view` of it, and the `action` that `player` took in `match`."""

    match: int
    player: str
    view: View
    action: int


@dataclass(frozen=True)
class JudgedMove:
    """A real choice of a match, and the chance of winning that it gave up.

    Attributes:
        match: The number of the match, counted from 1.
        round: How many rounds came before. The printed tables count from 1 instead.
        move: How many actions of that round came before. The printed tables count from 1 here too.
        seat: The seat that moved.
        player: The name that the record gives that seat.
        action: The id of the move that was made.
        name: That move in words.
        best: The id of the best move, which is `action` itself if that lost nothing.
        best_name: The best move in words.
        win_chance: The chance that the mover's side wins the match after `action`.
        loss: How much higher that chance is after the best move.
        loss_stderr: The standard error of the loss.
        label: "inaccuracy", "mistake" or "blunder", or None if the loss is slight or may be luck.
        kinds: The kinds of position that this one belongs to, as `kinds_of` defines them.
    """

    match: int
    round: int
    move: int
    seat: int
    player: str
    action: int
    name: str
    best: int
    best_name: str
    win_chance: float
    loss: float
    loss_stderr: float
    label: str | None
    kinds: tuple[str, ...]


def dilemmas(record: MatchRecord, match: int = 1, seat: int | None = None) -> Iterator[Dilemma]:
    """The real choices in `record` of one `seat` or of all, in order.

    `match` is the number to give the record. An action in it that cannot be taken is an
    `InputError`.
    """
    for before, action, _, _ in record.turns():
        view = before.view(before.turn)
        if seat in (None, view.seat) and len(real_choices(view)) > 1:
            yield Dilemma(match, record.players[view.seat], view, action)


def judge(dilemma: Dilemma, budget: int, seed: int = 0) -> tuple[JudgedMove, Advice]:
    """The verdict on `dilemma`, and the advice that it rests on, with that `budget` and `seed`."""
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
    """The kinds of position that `view` belongs to, by which a review sums up losses.

    After its opening, a round is "late" once some seat holds at most two tiles. Until then it is
    "early" while the line has at most two tiles for each seat, and after that in its "middle". A
    seat is "ahead" or "behind" if the gap to its best rival is at least a tenth of the target.
    """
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
