"""These names have moved."""

from dominoes_training.arena.plots import draw_groups as draw_groups
from dominoes_training.output import plain_label as plain_label
