"""The deals that could have led to a view: whether there is one, and a sample of them."""

import numpy as np

from dominoes_env.checks.errors import InputError
from dominoes_env.checks.values import MAX_SEED, whole
from dominoes_env.engine import TileSet
from dominoes_env.engine.belief import BELIEF, CLUE, find_places, sample_states
from dominoes_env.engine.state import STATE
from dominoes_env.engine.tiles import MAX_TILES
from dominoes_env.jit.dtypes import Array
from dominoes_env.jit.streams import as_key, fresh_seed
from dominoes_env.positions.view import BareView, round_is_over, sights_of

MAX_SAMPLES = 100_000


def sample_deals(view: BareView, count: int, seed: int | None) -> Array:
    """The engine's states for `View.sample_games`."""
    count = whole("The number of games", count, 0, MAX_SAMPLES)
    seed = fresh_seed() if seed is None else whole("seed", seed, 0, MAX_SEED)
    sights, states = sights_of(view), np.zeros(count, STATE)
    if round_is_over(view):
        raise InputError("The round is over, so there is no game to play on from here.")
    if not sample_states(sights, _places(view, len(view.history)), as_key(seed), states):
        raise InputError(f"No deal of the tiles was found that leads to {view}.")
    return states


def crowded_tiles(view: BareView, trusted: int) -> TileSet:
    """Tiles that have fewer possible places than they need, or none if some deal fits.

    Only the first `trusted` actions count as evidence. This is bipartite matching: a tile takes a
    free place, or that of a tile which can move on in its turn.
    """
    possible = _places(view, trusted)["possible"][0, : len(view.rules.tiles)].tolist()
    holder: dict[int, int] = {}

    def settle(tile: int, tried: set[int]) -> bool:
        places = [place for place in range(len(possible)) if possible[tile] >> place & 1]
        for place in sorted(places, key=holder.__contains__):
            if place not in tried:
                tried.add(place)
                if place not in holder or settle(holder[place], tried):
                    holder[place] = tile
                    return True
        return False

    for tile in sorted(range(len(possible)), key=lambda tile: possible[tile].bit_count()):
        if not settle(tile, tried := set[int]()):
            return sum(1 << each for each in (tile, *(holder[place] for place in tried)))
    return 0


def _places(view: BareView, trusted: int) -> Array:
    beliefs = np.zeros(1, BELIEF)
    find_places(sights_of(view), beliefs, np.zeros(MAX_TILES, CLUE), trusted)
    return beliefs
