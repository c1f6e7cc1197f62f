"""These names have moved."""

from dominoes_training.arena.intervals import Z95 as Z95
from dominoes_training.arena.intervals import critical_t as critical_t
from dominoes_training.arena.intervals import half_width as half_width
from dominoes_training.arena.intervals import mean_and_interval as mean_and_interval
