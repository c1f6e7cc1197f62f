"""These names have moved."""

from dominoes_training.arena.contest import AgentSpecs as AgentSpecs
from dominoes_training.arena.contest import as_list as as_list
from dominoes_training.output import printable as printable
