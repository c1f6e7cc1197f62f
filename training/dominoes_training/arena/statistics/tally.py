"""These names have moved."""

from dominoes_training.arena.tally import Result as Result
from dominoes_training.arena.tally import Standing as Standing
