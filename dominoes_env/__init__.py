"""This package has the rules, one game, and the environments in which you play every seat."""

import pettingzoo

from dominoes_env.actions import action_name, decode_play, play_action
from dominoes_env.checks.errors import (
    IllegalActionWarning,
    IllegalMove,
    InputError,
    MalformedAction,
    RulesWarning,
)
from dominoes_env.deal import Deal
from dominoes_env.engine.tiles import DRAW, PASS
from dominoes_env.envs.aec import DominoesEnv, env
from dominoes_env.envs.batch import BatchStep, GameBatch, batch
from dominoes_env.game import Game, View
from dominoes_env.layout import Layout
from dominoes_env.positions.view import RoundResult
from dominoes_env.rules import PRESETS, Rules
from dominoes_env.views import Views

__all__ = [
    "DRAW",
    "PASS",
    "PRESETS",
    "BatchStep",
    "Deal",
    "DominoesEnv",
    "Game",
    "GameBatch",
    "IllegalActionWarning",
    "IllegalMove",
    "InputError",
    "Layout",
    "MalformedAction",
    "RoundResult",
    "Rules",
    "RulesWarning",
    "View",
    "Views",
    "action_name",
    "batch",
    "decode_play",
    "env",
    "play_action",
]

pettingzoo.register("aec", "dominoes/Dominoes-v0", entry_point="dominoes_env:env")
