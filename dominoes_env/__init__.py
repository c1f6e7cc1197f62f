"""Dominoes: the rules, one game, and the PettingZoo environment."""

import pettingzoo

from dominoes_env.actions import action_name, decode_play, play_action
from dominoes_env.deal import Deal
from dominoes_env.engine.tiles import DRAW, PASS
from dominoes_env.envs.aec import DominoesEnv, env
from dominoes_env.errors import (
    IllegalActionWarning,
    IllegalMove,
    InputError,
    MalformedAction,
    RulesWarning,
)
from dominoes_env.game import Game, RoundResult
from dominoes_env.layout import Layout
from dominoes_env.rules import PRESETS, Rules
from dominoes_env.view import View

__all__ = [
    "DRAW",
    "PASS",
    "PRESETS",
    "Deal",
    "DominoesEnv",
    "Game",
    "IllegalActionWarning",
    "IllegalMove",
    "InputError",
    "Layout",
    "MalformedAction",
    "RoundResult",
    "Rules",
    "RulesWarning",
    "View",
    "action_name",
    "decode_play",
    "env",
    "play_action",
]

pettingzoo.register("aec", "dominoes/Dominoes-v0", entry_point="dominoes_env:env")
