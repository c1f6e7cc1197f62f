"""Evaluation by duplicate play: win rates, ratings, sequential tests and match records."""

from dominoes_env.records import MatchRecord, RoundRecord, read_records
from dominoes_training.arena.comparison import Comparison, compare
from dominoes_training.arena.contest import Options
from dominoes_training.arena.evaluation import Evaluation, GroupResult, evaluate
from dominoes_training.arena.output.plots import plot
from dominoes_training.arena.output.terminal import tabulate
from dominoes_training.arena.playback import Move, replay
from dominoes_training.arena.report import Interrupted, Report
from dominoes_training.arena.round_robin import Tournament, tournament
from dominoes_training.arena.statistics.ratings import Rating
from dominoes_training.arena.statistics.tally import Rate, Result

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
