"""Define `Deal`, and convert it to and from the engine's deck of tile indices."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from dominoes_env.actions import Tile, as_tile, tile_index, tile_names
from dominoes_env.checks.errors import InputError, brief
from dominoes_env.engine.tiles import MAX_TILES, TILES
from dominoes_env.jit.dtypes import Array
from dominoes_env.rules import Rules

NO_DECKS = np.empty((0, MAX_TILES), np.int8)


@dataclass(frozen=True, init=False)
class Deal:
    """A deal fixes a round's tiles in advance. A tile is a pair of numbers in either order.

    `hands` has the tiles of each seat, and `boneyard` all others in the order in which they are
    drawn. An invalid or repeated tile is an `InputError`.
    """

    hands: tuple[tuple[Tile, ...], ...]
    boneyard: tuple[Tile, ...]

    def __init__(
        self, hands: Iterable[Iterable[Sequence[int]]], boneyard: Iterable[Sequence[int]] = ()
    ) -> None:
        try:
            object.__setattr__(self, "hands", tuple(tuple(map(as_tile, hand)) for hand in hands))
            object.__setattr__(self, "boneyard", tuple(map(as_tile, boneyard)))
        except TypeError:
            raise InputError(
                "A deal takes a list of tiles for each hand, and one for the boneyard."
            ) from None
        _refuse("repeats", [tile for tile, times in Counter(_in_order(self)).items() if times > 1])


def _in_order(deal: Deal) -> list[Tile]:
    return [tile for tiles in (*deal.hands, deal.boneyard) for tile in tiles]


def _refuse(fault: str, tiles: Iterable[Tile]) -> None:
    if names := tile_names(sorted(tiles)):
        raise InputError(f"The deal {fault} {names}.")


def as_decks(deals: Iterable[Deal], rules: Rules) -> Array:
    """Check `deals` against `rules`, and return a row of tile indices for each."""
    if not isinstance(deals, Iterable):
        raise InputError(f"deals must be a list of Deal objects, not {brief(deals)}.")
    given = list(deals)
    decks = np.zeros((len(given), MAX_TILES), np.int8)
    for deck, deal in zip(decks, given, strict=True):
        if not isinstance(deal, Deal):
            raise InputError(f"deals must be a list of Deal objects, but holds {brief(deal)}.")
        sizes = [len(hand) for hand in deal.hands]
        if sizes != [rules.hand_size] * rules.players:
            raise InputError(
                f"The rules deal {rules.players} hands of {rules.hand_size} tiles, "
                f"but the deal has {len(sizes)} hands, of sizes {sizes}."
            )
        tiles = _in_order(deal)
        _refuse(f"goes beyond max_pip {rules.max_pip} with", set(tiles) - set(rules.tiles))
        _refuse("is missing", set(rules.tiles) - set(tiles))
        deck[: len(tiles)] = [tile_index(tile) for tile in tiles]
    return decks


def from_deck(deck: Array, rules: Rules) -> Deal:
    tiles = [TILES[index] for index in deck[: len(rules.tiles)].tolist()]
    size = rules.hand_size
    hands = [tiles[seat * size : (seat + 1) * size] for seat in range(rules.players)]
    return Deal(hands, tiles[rules.players * size :])
