"""These names have moved."""

from dominoes_training.arena.tables import across_runs as across_runs
from dominoes_training.output import new_table as new_table
from dominoes_training.output import percent as percent
