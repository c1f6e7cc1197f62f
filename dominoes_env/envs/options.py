"""The options that every environment takes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dominoes_env.deal import NO_DECKS, as_decks
from dominoes_env.engine.dtypes import Array
from dominoes_env.engine.episode import EPISODE
from dominoes_env.errors import InputError, brief
from dominoes_env.inputs import flag, pick
from dominoes_env.rules import Rules, empty_table


def new_episodes(
    rules: Rules, episode: str = "match", reward: str = "win", skip_forced: bool = False
) -> Array:
    """The engine's record of an environment's options, in an array of one."""
    episodes = np.zeros(1, EPISODE)
    episodes["whole_match"] = pick("episode", episode, ["match", "round"]) == "match"
    episodes["pay_points"] = pick("reward", reward, ["win", "points"]) == "points"
    episodes["skip_forced"] = flag("skip_forced", skip_forced)
    episodes["state"]["table"] = empty_table(rules)
    return episodes


def reset_option(options: Mapping[str, Any] | None, key: str) -> Any:
    """One of the options of `reset`. Unknown ones are ignored, as both libraries require."""
    if not isinstance(options, Mapping | None):
        raise InputError(f"The options of reset must be a dict, not {brief(options)}.")
    return (options or {}).get(key)


def given_decks(options: Mapping[str, Any] | None, rules: Rules) -> Array:
    deals = reset_option(options, "deals")
    return NO_DECKS if deals is None else as_decks(deals, rules)
