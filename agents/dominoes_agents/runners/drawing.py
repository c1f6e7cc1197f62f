"""Moves drawn from the first network's policy, for learning on that policy."""

from typing import NamedTuple

import numpy as np

from dominoes_agents.bots.builtin import NetworkBot
from dominoes_agents.bots.features import feature_count, room_for
from dominoes_agents.compiled.loops.drawing import draw_each
from dominoes_agents.compiled.network.features import NO_ROOM
from dominoes_env import Views
from dominoes_env.engine.dtypes import Array
from dominoes_env.views import all_sights


class Drawn(NamedTuple):
    actions: Array  # (choices,) turn after turn
    features: Array  # (choices, features)
    counts: Array  # (turns,) how many choices each turn had
    means: Array  # (turns, features) over those
    taken: Array  # (turns,) the action drawn
    log_chances: Array  # (turns,) of drawing it


def draw_moves(bot: NetworkBot, views: Views, key: int) -> Drawn:
    """`views` are those of an environment that skips forced moves."""
    turns, width = len(views), feature_count(bot.rules)
    for room in room_for(turns):
        notes = (
            np.empty(room, np.int64),
            np.empty((room, width), np.float32),
            np.empty(turns, np.int64),
            np.zeros((turns, width), np.float32),
            np.empty(turns, np.int64),
            np.empty(turns, np.float32),
        )
        rows = draw_each(all_sights(views), key, *bot.arguments(), notes)
        if rows != NO_ROOM:
            break
    return Drawn(notes[0][:rows], notes[1][:rows], *notes[2:])
