"""The move-scoring network's inputs, worked out from observations."""

from typing import NamedTuple

import numpy as np

from dominoes_agents.compiled.network.features import MAX_PLAYS, describe_observations
from dominoes_agents.compiled.network.forward import MAX_HIDDEN_LAYERS as MAX_HIDDEN_LAYERS
from dominoes_agents.compiled.network.forward import MAX_WIDTH as MAX_WIDTH
from dominoes_agents.compiled.network.inputs import feature_count as feature_count
from dominoes_env import Rules
from dominoes_env.engine.dtypes import Array
from dominoes_env.rules import empty_table

_USUAL_PLAYS = 6  # room for this many a turn is nearly always enough


class MoveFeatures(NamedTuple):
    """The choices of a batch of turns, one after another. A turn has about three."""

    turns: Array  # (moves,) the row of the batch that each belongs to
    actions: Array  # (moves,)
    features: Array  # (moves, features)


def describe_moves(rules: Rules, observations: Array, masks: Array) -> MoveFeatures:
    """A turn with one legal action gets just that, with features of zero."""
    tables, width = empty_table(rules).reshape(1), feature_count(rules.players)
    for room in (_USUAL_PLAYS, MAX_PLAYS):
        actions = np.full((len(observations), MAX_PLAYS), -1, np.int8)
        features = np.empty((room * len(observations) + MAX_PLAYS, width), np.float32)
        rows = describe_observations(tables, observations, masks, actions, features)
        if rows >= 0:
            break
    where = np.flatnonzero(actions >= 0)
    return MoveFeatures(
        where // MAX_PLAYS, actions.ravel()[where].astype(np.int64), features[:rows]
    )
