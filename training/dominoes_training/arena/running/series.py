"""These names have moved."""

from dominoes_training.arena.series import Job as Job
from dominoes_training.arena.series import Series as Series
from dominoes_training.arena.series import play as play
