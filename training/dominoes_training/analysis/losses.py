"""Judged moves, summed up by seat, by agent and by kind of position."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from dominoes_training.analysis.judging import JudgedMove
from dominoes_training.arena.statistics.across_runs import half_width

WORST = 5


@dataclass(frozen=True)
class SeatLoss:
    seat: int
    choices: int
    mean_loss: float  # for each real choice; 0 if there was none
    worst: tuple[JudgedMove, ...]  # only those with a label


@dataclass(frozen=True)
class KindLoss:
    kind: str
    choices: int
    mean_loss: float
    ci95: tuple[float, float] | None  # across matches, so one match gives none


@dataclass(frozen=True)
class AgentLoss:
    """All seats and matches of the players of one name."""

    agent: str
    choices: int
    mean_loss: float
    ci95: tuple[float, float] | None
    kinds: tuple[KindLoss, ...]  # the greatest mean loss first


def seat_loss(seat: int, moves: Sequence[JudgedMove]) -> SeatLoss:
    own = [move for move in moves if move.seat == seat]
    worst = sorted((move for move in own if move.label), key=lambda move: -move.loss)
    return SeatLoss(seat, len(own), _mean(own), tuple(worst[:WORST]))


def agent_losses(moves: Sequence[JudgedMove]) -> tuple[AgentLoss, ...]:
    """The least mean loss first."""
    by_agent: dict[str, list[JudgedMove]] = {}
    for move in moves:
        by_agent.setdefault(move.player, []).append(move)
    found = (
        AgentLoss(name, len(own), _mean(own), _interval(own), _kind_losses(own))
        for name, own in by_agent.items()
    )
    return tuple(sorted(found, key=lambda each: each.mean_loss))


def _kind_losses(moves: Sequence[JudgedMove]) -> tuple[KindLoss, ...]:
    by_kind: dict[str, list[JudgedMove]] = {}
    for move in moves:
        for kind in move.kinds:
            by_kind.setdefault(kind, []).append(move)
    found = (KindLoss(kind, len(own), _mean(own), _interval(own)) for kind, own in by_kind.items())
    return tuple(sorted(found, key=lambda each: -each.mean_loss))


def _mean(moves: Sequence[JudgedMove]) -> float:
    return fmean(move.loss for move in moves) if moves else 0.0


def _interval(moves: Sequence[JudgedMove]) -> tuple[float, float] | None:
    """The moves of a match share its scores, and so its stakes: the match is the sampled unit."""
    mean, excess = _mean(moves), {move.match: 0.0 for move in moves}
    for move in moves:
        excess[move.match] += move.loss - mean
    if len(excess) < 2:
        return None
    reach = half_width(list(excess.values())) * len(excess) / len(moves)
    return max(mean - reach, 0.0), min(mean + reach, 1.0)
