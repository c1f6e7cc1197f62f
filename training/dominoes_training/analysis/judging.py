"""The real choices of a recorded match, and what each gave up against the best move."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from dominoes_env import View, action_name
from dominoes_env.records import MatchRecord
from dominoes_env.view import real_choices
from dominoes_training.analysis.advice import Advice, advise
from dominoes_training.analysis.kinds import kinds_of


class Dilemma(NamedTuple):
    """A turn with more than one real choice. Only the mover's view of it is kept."""

    match: int
    player: str
    view: View
    action: int


@dataclass(frozen=True)
class JudgedMove:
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
    """Those of one seat, or of all."""
    for before, action, _, _ in record.turns():
        view = before.view(before.turn)
        if seat in (None, view.seat) and len(real_choices(view)) > 1:
            yield Dilemma(match, record.players[view.seat], view, action)


def judge(dilemma: Dilemma, budget: int, seed: int = 0) -> tuple[JudgedMove, Advice]:
    """The verdict on the move, and the advice that it rests on."""
    match, player, view, action = dilemma
    advice = advise(view, budget=budget, seed=seed)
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
