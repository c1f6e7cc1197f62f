"""The networks that score each play. Each kind of network is a row of `NETWORKS`."""

from dominoes_agents.networks.hand_reader import HAND_READER
from dominoes_agents.networks.move_scorer import MOVE_SCORER
from dominoes_agents.networks.planner import PLANNER

# A config may name one by its place here, counting from 1, so a new row goes last.
NETWORKS = {kind.name: kind for kind in (MOVE_SCORER, HAND_READER, PLANNER)}
