"""Work out the move scorer's inputs from observations."""

from typing import Any, NamedTuple

import numpy as np

from dominoes_agents.networks.move_scorer.inputs import (
    NO_ROOM,
    describe_observations,
    feature_count,
)
from dominoes_env.checks.errors import InputError
from dominoes_env.engine.features import input_names
from dominoes_env.engine.tiles import MAX_PLAYS
from dominoes_env.jit.dtypes import Array
from dominoes_env.layout import Layout
from dominoes_env.rules import DEFAULT_RULES, Rules, RulesSpec, empty_table, has_shape

_USUAL_PLAYS = 6


class MoveFeatures(NamedTuple):
    """These arrays list the choices of a batch of turns in order. A turn has about three.

    For each choice, `turns` has its row of the batch, `actions` its id, and `features` its inputs.
    """

    turns: Array  # (moves,) the row of the batch that each belongs to
    actions: Array  # (moves,)
    features: Array  # (moves, features)


def feature_names(rules: "RulesSpec" = DEFAULT_RULES) -> tuple[str, ...]:
    """Return the name of each column of `move_features` under `rules`, such as `play.pips`."""
    rules = Rules.resolve(rules)
    return input_names(rules.players, has_shape(rules))


def room_for(turns: int) -> tuple[int, int]:
    """Return two numbers of rows for the choices of `turns`: usually enough, and always enough."""
    return _USUAL_PLAYS * turns + MAX_PLAYS, MAX_PLAYS * (turns + 1)


def move_features(
    observations: Any, masks: Any, rules: "RulesSpec" = DEFAULT_RULES
) -> MoveFeatures:
    """Return the move scorer's inputs for each real choice under `rules`, as `MoveFeatures`.

    `observations` and `masks` are in the plain encoding, with a row for each turn; other shapes
    are an `InputError`. A tile that fits two equal ends is one choice, on the left. A turn with
    one legal action gets just that action, with features of zero.
    """
    rules = Rules.resolve(rules)
    observations, masks = np.ascontiguousarray(observations, np.float32), np.asarray(masks) != 0
    wanted = [(*observations.shape[:1], width) for width in (Layout(rules).size, rules.num_actions)]
    if [observations.shape, masks.shape] != wanted:
        raise InputError(
            f"Under {rules.name} rules, a batch of observations and masks has the shapes "
            f"(N, {wanted[0][-1]}) and (N, {wanted[1][-1]}), not {observations.shape} and "
            f'{masks.shape}. It must be in the encoding "plain", since "moves" holds the features '
            "already."
        )
    tables, width = empty_table(rules).reshape(1), feature_count(rules)
    for room in room_for(len(observations)):
        actions = np.full((len(observations), MAX_PLAYS), -1, np.int16)
        features = np.empty((room, width), np.float32)
        rows = describe_observations(tables, observations, masks, actions, features)
        if rows != NO_ROOM:
            break
    where = np.flatnonzero(actions >= 0)
    ids = actions.ravel()[where].astype(np.int64)
    return MoveFeatures(where // MAX_PLAYS, ids, features[:rows])
