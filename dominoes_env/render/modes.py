"""The environments' `render_mode`."""

import warnings

from dominoes_env.engine.dtypes import Array
from dominoes_env.game import Game
from dominoes_env.inputs import pick

RENDER_MODES = ["ansi", "human", "rgb_array"]
RENDER_FPS = 2


def as_render_mode(mode: str | None) -> str | None:
    return None if mode is None else pick("render_mode", mode, RENDER_MODES)


def render(game: Game, mode: str | None) -> str | Array | None:
    if mode == "rgb_array":
        from dominoes_env.render.picture import draw_game

        return draw_game(game)
    if mode == "ansi":
        return str(game)
    if mode == "human":
        print(game, end="\n\n")
    else:
        warnings.warn(f"Nothing to render: set render_mode to one of {RENDER_MODES}.", stacklevel=3)
    return None
