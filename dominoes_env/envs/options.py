"""Check and apply the options that every environment takes."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from dominoes_env.checks.errors import InputError, brief
from dominoes_env.checks.values import flag, pick
from dominoes_env.deal import NO_DECKS, as_decks
from dominoes_env.engine.episode import EPISODE
from dominoes_env.game import Game, draw_game
from dominoes_env.jit.dtypes import Array
from dominoes_env.rules import Rules, empty_table

RENDER_MODES = ["ansi", "human", "rgb_array"]
RENDER_METADATA = {"render_modes": RENDER_MODES, "render_fps": 2}


def new_episodes(
    rules: Rules, episode: str = "match", reward: str = "win", skip_forced: bool = False
) -> Array:
    """Return an array of one `Episode` record that holds an environment's options."""
    episodes = np.zeros(1, EPISODE)
    episodes["whole_match"] = pick("episode", episode, ["match", "round"]) == "match"
    episodes["pay_points"] = pick("reward", reward, ["win", "points"]) == "points"
    episodes["skip_forced"] = flag("skip_forced", skip_forced)
    episodes["state"]["table"] = empty_table(rules)
    return episodes


def reset_option(options: Mapping[str, Any] | None, key: str) -> Any:
    """Return one option of `reset`. PettingZoo and Gymnasium require ignoring unknown ones."""
    if not isinstance(options, Mapping | None):
        raise InputError(f"The options of reset must be a dict, not {brief(options)}.")
    return (options or {}).get(key)


def given_decks(options: Mapping[str, Any] | None, rules: Rules) -> Array:
    deals = reset_option(options, "deals")
    return NO_DECKS if deals is None else as_decks(deals, rules)


def as_render_mode(mode: str | None) -> str | None:
    return None if mode is None else pick("render_mode", mode, RENDER_MODES)


def render(game: Game, mode: str | None) -> str | Array | None:
    if mode == "rgb_array":
        return draw_game(game)
    if mode == "ansi":
        return str(game)
    if mode == "human":
        print(game, end="\n\n")
    else:
        warnings.warn(f"Nothing to render: set render_mode to one of {RENDER_MODES}.", stacklevel=3)
    return None
