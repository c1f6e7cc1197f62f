"""Evaluation by duplicate play: win rates, ratings, sequential tests and match records."""

from dominoes_env.records import MatchRecord, RoundRecord, read_records
from dominoes_training.arena.comparison import Comparison, compare
from dominoes_training.arena.contest import Options
from dominoes_training.arena.evaluation import Evaluation, GroupResult, evaluate
from dominoes_training.arena.playback import Move, replay
from dominoes_training.arena.plots import plot
from dominoes_training.arena.report import Report
from dominoes_training.arena.round_robin import Rating, Tournament, tournament
from dominoes_training.arena.tables import tabulate
from dominoes_training.arena.tally import Rate, Result
from dominoes_training.workers import Interrupted

__all__ = [
    "Comparison",
    "Evaluation",
    "GroupResult",
    "Interrupted",
    "MatchRecord",
    "Move",
    "Options",
    "Rate",
    "Rating",
    "Report",
    "Result",
    "RoundRecord",
    "Tournament",
    "compare",
    "evaluate",
    "plot",
    "read_records",
    "replay",
    "tabulate",
    "tournament",
]
