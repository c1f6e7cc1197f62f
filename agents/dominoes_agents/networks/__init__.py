"""Networks that score each play. A kind of network is a folder here, and a row of `NETWORKS`."""

from dominoes_agents.networks.hand_reader import HAND_READER
from dominoes_agents.networks.move_scorer import MOVE_SCORER
from dominoes_agents.networks.planner import PLANNER

# A config may name one by its place here, counting from 1, so a new row goes last.
NETWORKS = {kind.name: kind for kind in (MOVE_SCORER, HAND_READER, PLANNER)}
