"""Sample moves from the move scorer's policy, with the data that PPO needs to learn from them."""

from typing import NamedTuple

import numpy as np

from dominoes_agents.bots.seats import Packed, unpacked
from dominoes_agents.networks.forward import sample_index, score_plays, softmax
from dominoes_agents.networks.move_scorer.inputs import NO_ROOM, feature_count
from dominoes_agents.networks.move_scorer.observations import room_for
from dominoes_env.engine.tiles import MAX_PLAYS, PASS
from dominoes_env.jit.dtypes import Array
from dominoes_env.jit.intrinsics import natural
from dominoes_env.jit.kernel import kernel
from dominoes_env.jit.streams import Key, derive
from dominoes_env.rules import Rules


class Sampled(NamedTuple):
    actions: Array  # (choices,) turn after turn
    features: Array  # (choices, features)
    counts: Array  # (turns,) how many choices each turn had
    means: Array  # (turns, features) the mean over each turn's choices
    taken: Array  # (turns,) the action sampled
    log_chances: Array  # (turns,) the log-probability of that action


@kernel
def _sample_each(sights: Array, key: Key, packed: Packed, sampled: Sampled) -> int:
    """Sample a move for each sight, and return the number of choices in all, or `NO_ROOM`."""
    actions, features, counts, means, taken, log_chances = sampled
    (kinds, weights, scratch), row = unpacked(packed), 0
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
        pick = sample_index(scratch.scores[:], plays, derive(key, i))
        counts[i], taken[i] = plays, scratch.actions[pick]
        log_chances[i], share = np.log(scratch.scores[pick]), np.float32(1 / plays)
        for play in range(plays):
            actions[row] = scratch.actions[play]
            for column in range(features.shape[1]):
                features[natural(row), column] = scratch.features[play, column]
                means[i, column] += scratch.features[play, column] * share
            row += 1
    return row


def sample_moves(packed: Packed, rules: Rules, sights: Array, key: int) -> Sampled:
    """Sample moves of the one bot in `packed`. Each sight has a real choice, or is finished."""
    turns, width = len(sights), feature_count(rules)
    for room in room_for(turns):
        sampled = Sampled(
            np.empty(room, np.int64),
            np.empty((room, width), np.float32),
            np.empty(turns, np.int64),
            np.zeros((turns, width), np.float32),
            np.empty(turns, np.int64),
            np.empty(turns, np.float32),
        )
        rows = _sample_each(sights, key, packed, sampled)
        if rows != NO_ROOM:
            break
    return sampled._replace(actions=sampled.actions[:rows], features=sampled.features[:rows])
