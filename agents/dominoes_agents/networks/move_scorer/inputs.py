"""Count the move scorer's inputs, and work them out from observations in compiled code."""

from dominoes_env.engine.features import describe_plays, input_names
from dominoes_env.engine.observation import decode
from dominoes_env.engine.tiles import DRAW, MAX_PLAYS, PASS
from dominoes_env.jit.dtypes import Array
from dominoes_env.jit.kernel import kernel
from dominoes_env.rules import Rules, has_shape

VERSION = 1
WITH_SHAPE = 2  # the version for rules with a shape, which adds inputs after those of the first
NO_ROOM = -1  # what a kernel returns if its array of features is too short


def feature_count(rules: Rules) -> int:
    return len(input_names(rules.players, has_shape(rules)))


def feature_version(rules: Rules) -> int:
    return WITH_SHAPE if has_shape(rules) else VERSION


@kernel
def describe_observations(
    tables: Array, vectors: Array, masks: Array, actions: Array, features: Array
) -> int:
    """Run `describe_plays` on a batch of observations, and put their rows together in `features`.

    `actions` (batch, `MAX_PLAYS`) comes filled with -1 and gets each row's ids. A row whose mask
    allows one action, or no play, gets just that action, with features of zero. Returns the
    number of feature rows, or `NO_ROOM` if `features` is too short.
    """
    table, total = tables[0], 0
    for i in range(len(vectors)):
        if total + MAX_PLAYS > len(features):
            return NO_ROOM
        allowed, last = 0, PASS
        for action in range(masks.shape[1]):
            allowed += masks[i, action]
            last = action if masks[i, action] else last
        plays = 0
        if allowed > 1:
            plays = describe_plays(
                table, 0, decode(vectors[i], table), actions[i], features[total:]
            )
        if not plays:
            plays, actions[i, 0] = 1, last if allowed == 1 else DRAW
            for column in range(features.shape[1]):
                features[total, column] = 0.0
        total += plays
    return total
