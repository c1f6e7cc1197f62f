"""Convert between tiles, action ids and their names."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from dominoes_env.checks.errors import InputError, MalformedAction, brief
from dominoes_env.checks.values import whole
from dominoes_env.engine.tiles import (
    DOWN,
    DRAW,
    FIRST_ARM_ACTION,
    LEFT,
    MAX_NUMBERS,
    MAX_TILES,
    OUTRANKING,
    PASS,
    TILES,
    play_id,
)

Tile: TypeAlias = tuple[int, int]
END_NAMES = ("left", "right", "up", "down")
MAX_ACTIONS = FIRST_ARM_ACTION + 2 * MAX_TILES
PLAYS = {play_id(i, end): (tile, end) for i, tile in enumerate(TILES) for end in range(DOWN + 1)}


def as_tile(halves: Any) -> Tile:
    """Check a pair of numbers in either order, and return it as `(low, high)`."""
    try:
        low, high = sorted(whole("A half", half, 0, MAX_NUMBERS - 1) for half in halves)
    except (TypeError, ValueError):
        raise InputError(
            f"A tile is a pair of numbers from 0 to {MAX_NUMBERS - 1}, not {brief(halves)}."
        ) from None
    return low, high


def tile_name(tile: Tile) -> str:
    return f"{tile[0]}-{tile[1]}"


def tile_names(tiles: Iterable[Tile]) -> str:
    return ", ".join(map(tile_name, tiles))


def tile_index(tile: Tile) -> int:
    return tile[1] * (tile[1] + 1) // 2 + tile[0]


def tiles_in(members: int) -> tuple[Tile, ...]:
    """Return the tiles in one of the engine's bit sets, in the order of their indices."""
    return tuple(TILES[index] for index in range(members.bit_length()) if members >> index & 1)


def outranking(tiles: Iterable[Tile]) -> int:
    """Return the bit set of the tiles that would open a round before all of `tiles`."""
    return int(np.bitwise_and.reduce(OUTRANKING[[tile_index(tile) for tile in tiles]]))


def as_action(action: Any, num_actions: int) -> int:
    """Return `action` as a Python int, after checking that it is an integer in range."""
    if type(action) is int and 0 <= action < num_actions:
        return action
    if isinstance(action, np.ndarray) and action.ndim == 0:
        action = action[()]
    if isinstance(action, bool) or not isinstance(action, int | np.integer):
        raise MalformedAction(
            f"An action is an integer id, not the {type(action).__name__} {brief(action)}."
        )
    if not 0 <= action < num_actions:
        raise MalformedAction(
            f"Action out of range: ids run from 0 to {num_actions - 1}, not {brief(int(action))}."
        )
    return int(action)


def play_action(tile: Sequence[int], end: int) -> int:
    """Return the id that plays `tile` on the left (`end` 0), right (1), up (2) or down (3).

    `tile` is a pair of numbers in either order. A bad tile or end is an `InputError`.
    """
    return play_id(tile_index(as_tile(tile)), whole("end", end, LEFT, DOWN))


def decode_play(action: int) -> tuple[Tile, int]:
    """Return the tile that `action` plays, as `(low, high)`, and its end, from 0 to 3.

    A pass, a draw or anything that is not an action id is an `InputError`.
    """
    if (action := as_action(action, MAX_ACTIONS)) <= DRAW:
        raise InputError(f"Action {action} is a {action_name(action)}, which plays no tile.")
    return PLAYS[action]


def action_name(action: int) -> str:
    """Return `action` in words: "pass", "draw", or a play such as "3-5 left".

    Anything that is not an action id is a `MalformedAction`.
    """
    action = as_action(action, MAX_ACTIONS)
    if action in (PASS, DRAW):
        return "pass" if action == PASS else "draw"
    tile, end = decode_play(action)
    return f"{tile_name(tile)} {END_NAMES[end]}"
