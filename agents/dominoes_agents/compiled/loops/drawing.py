"""A network's moves for many turns, drawn from its policy, with what learning needs of each."""

from typing import TypeAlias

import numpy as np

from dominoes_agents.compiled.bots import draw_index
from dominoes_agents.compiled.network.features import MAX_PLAYS, NO_ROOM
from dominoes_agents.compiled.network.forward import score_plays, softmax
from dominoes_env.engine.dtypes import Array, Key
from dominoes_env.engine.intrinsics import natural
from dominoes_env.engine.kernel import kernel
from dominoes_env.engine.streams import derive
from dominoes_env.engine.tiles import PASS

Notes: TypeAlias = tuple[Array, ...]
"""The fields of `Drawn`, in runners/drawing.py."""


@kernel
def draw_each(
    sights: Array, key: Key, kinds: Array, weights: Array, scratches: Array, notes: Notes
) -> int:
    """Each sight has a real choice, or is of a finished game. Returns how many choices in all."""
    actions, features, counts, means, taken, log_chances = notes
    scratch, row = scratches[0], 0
    for i in range(len(sights)):
        if row + MAX_PLAYS > len(features):
            return NO_ROOM
        sight = sights[i]
        if sight.table.over:
            plays, scratch.actions[0], scratch.scores[0] = 1, PASS, 0.0
            for column in range(features.shape[1]):
                scratch.features[0, column] = 0.0
        else:
            network = kinds[0].network
            plays = score_plays(network, weights, sight.table, sight.seat, sight.hand, scratch)
        softmax(scratch.scores[:], plays)
        drawn = draw_index(scratch.scores[:], plays, derive(key, i))
        counts[i], taken[i] = plays, scratch.actions[drawn]
        log_chances[i], share = np.log(scratch.scores[drawn]), np.float32(1 / plays)
        for play in range(plays):
            actions[row] = scratch.actions[play]
            for column in range(features.shape[1]):
                features[natural(row), column] = scratch.features[play, column]
                means[i, column] += scratch.features[play, column] * share
            row += 1
    return row
