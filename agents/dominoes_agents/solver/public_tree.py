"""Build the tree of public moves of a two-seat round without draws, and estimate its size.

`public_tree_kernel.py` explains nodes, decisions and sequences.
"""

import threading
from functools import cache
from itertools import combinations
from math import comb
from typing import Any, NamedTuple

import numpy as np

from dominoes_agents import stopping
from dominoes_agents.solver import public_tree_kernel as kernels
from dominoes_agents.solver.public_tree_kernel import DECISION, HAND, LEVEL, NODE, BySeat
from dominoes_env import Rules
from dominoes_env.engine import Seat, TileId, TileSet
from dominoes_env.engine.entry import begin_state
from dominoes_env.engine.state import STATE
from dominoes_env.engine.tiles import MAX_TILES, OUTRANKING
from dominoes_env.jit.dtypes import Array, repeat
from dominoes_env.jit.streams import derive_keys
from dominoes_env.rules import empty_table

NEVER = MAX_TILES  # With this as `mirrors_from`, mirror images are never told apart.
ANY_TILE = -1
_ENOUGH_HANDS = 40_000  # A batch takes nodes until they have this many hands.
_PROBES = 2048  # random rounds from which the size is estimated


@cache
def _subsets(items: int, size: int) -> Array:
    """Return every way to take `size` of `items` things, as rows of indices."""
    return np.array(list(combinations(range(items), size)), np.int8).reshape(
        comb(items, size), size
    )


class Opening(NamedTuple):
    """One way to start a round. A required opening is public, so each has a tree of its own."""

    tile: TileId  # the best one dealt, or `ANY_TILE` for a free lead
    opener: Seat = 0
    leader: Seat = 0

    def _others(self, rules: Rules) -> list[TileId]:
        """Return the tiles that may be dealt, besides a required one."""
        barred = 0 if self.tile == ANY_TILE else int(OUTRANKING[self.tile]) | 1 << self.tile
        return [tile for tile in range(len(rules.tiles)) if not barred >> tile & 1]

    def deals(self, rules: Rules) -> int:
        """Return how many ways there are to deal the two hands."""
        others, size = len(self._others(rules)), rules.hand_size
        own = size - (self.tile != ANY_TILE)
        return comb(others, own) * comb(max(others - own, 0), size)

    def allows(self, seat: Seat, hand: TileSet) -> bool:
        """Say whether the seat may hold this hand in a round that opens so."""
        if self.tile == ANY_TILE:
            return True
        holds = bool(hand >> self.tile & 1)
        return holds == (seat == self.opener) and not hand & int(OUTRANKING[self.tile])

    def hands(self, rules: Rules, seat: Seat, taken: TileSet = 0) -> Array:
        """Return all hands that the seat may be dealt, given that the rival holds `taken`."""
        required = self.tile != ANY_TILE and seat == self.opener
        free = np.array([1 << t for t in self._others(rules) if not taken >> t & 1], np.int64)
        hands: Array = free[_subsets(len(free), rules.hand_size - required)].sum(1)
        return hands | 1 << self.tile if required else hands

    def root(self, rules: Rules, lists: list[Array]) -> tuple[Array, Array]:
        """Return the first node, at scores of zero, and its hands, from a list for each seat.

        A seat's hands are its first sequences.
        """
        required = self.tile != ANY_TILE
        nodes, hands = np.zeros(1, NODE), np.zeros(sum(map(len, lists)), HAND)
        hands["tiles"] = np.concatenate(lists)
        hands["sequence"] = np.concatenate([np.arange(len(each)) for each in lists])
        nodes["start"], nodes["stop"] = (0, len(lists[0])), (len(lists[0]), len(hands))
        nodes["key"] = kernels.round_key(required, self.leader != self.opener)
        table = nodes["state"]["table"]
        table[...] = empty_table(rules)
        begin_state(nodes["state"], self.opener)
        table["best_opens"], table["leader"] = required, self.leader
        return nodes, hands


def openings(rules: Rules, free_lead: bool, opener: Seat = 0, leader: Seat = 0) -> list[Opening]:
    """Return the openings that some deal has, with the commonest first."""
    tiles = [ANY_TILE] if free_lead else range(len(rules.tiles))
    found = (Opening(tile, opener, leader) for tile in tiles)
    return sorted((each for each in found if each.deals(rules)), key=lambda o: -o.deals(rules))


def opens_freely(rules: Rules) -> bool:
    """Say whether a match's first round has a free lead."""
    return rules.first_opening == "any"


def first_openings(rules: Rules) -> list[Opening]:
    """Return the openings of a match's first round, once for each seat that may open it."""
    if opens_freely(rules):
        return openings(rules, True)
    return [each._replace(opener=seat) for each in openings(rules, False) for seat in range(2)]


def all_deals(rules: Rules) -> int:
    return Opening(ANY_TILE).deals(rules)


def why_no_tree(rules: Rules) -> str | None:
    """Say why these rules have no such tree, in words that follow "this game", or return None."""
    if rules.players > 2:
        return f"has {rules.players} seats"
    can_draw = rules.draw and len(rules.tiles) - 2 * rules.hand_size > rules.reserve
    return "has draws" if can_draw else None


class Size(NamedTuple):
    """The size of a tree without mirror images, as estimated from random rounds."""

    endings: float  # for each deal
    decisions: float  # for each deal
    responses: float  # the endings of a deal in which one seat's moves are given


@cache
def estimated_size(rules: Rules, free_lead: bool) -> Size:
    """Estimate a tree's size. This takes a millisecond under any rules, and never varies."""
    start, sums = np.zeros(1, STATE), np.zeros(3)
    start["table"] = empty_table(rules)
    begin_state(start, 0)
    start["table"]["round"], start["table"]["free_first"] = -1, free_lead
    states = repeat(start, _PROBES)
    states["key"] = derive_keys(0, np.arange(_PROBES))
    kernels.probe(states, np.empty((0, MAX_TILES), np.int8), sums)
    return Size(*(sums / _PROBES).tolist())


class Buffers(threading.local):
    """Reuse each thread's arrays, since allocating them costs more than filling them."""

    def __init__(self) -> None:
        self._arrays: dict[object, Array] = {}

    def __call__(self, name: object, dtype: Any, size: int) -> Array:
        if name not in self._arrays or len(self._arrays[name]) < size:
            self._arrays[name] = np.empty(size + size // 4, dtype)
        return self._arrays[name][:size]


class Batch:
    """Take the first few nodes of one depth, or with `whole` all of them, and list their decisions.

    The argument `sequences` has each seat's next free number before the batch, and the attribute
    has it afterwards. The next batch of the same depth overwrites this one's arrays.
    """

    def __init__(
        self,
        nodes: Array,
        hands: Array,
        sequences: list[int],
        mirrors_from: int,
        buffers: Buffers,
        depth: int,
        *,
        whole: bool = False,
    ) -> None:
        stopping.check()
        levels, enough = np.zeros(1, LEVEL), len(hands) + 1 if whole else _ENOUGH_HANDS
        levels["sequences"] = sequences
        listed: Array = buffers(("decisions", depth), DECISION, 2 * len(hands) + 2).reshape(2, -1)
        kernels.survey(nodes, hands, enough, mirrors_from, listed, levels)
        found: Any = levels.tolist()[0]
        after, counts, self.real_choices, taken, *self._bounds = found
        self.nodes, self.sequences = nodes[:taken], after.tolist()
        self.decisions = [listed[seat, : counts[seat]] for seat in range(2)]
        self._hands, self._mirrors_from = hands, mirrors_from
        self._buffers, self._depth = buffers, depth

    def endings(self) -> tuple[BySeat, Array]:
        """Return each ending's sequences and seat 0's lead. Any batch's call overwrites them."""
        most, buffers = self._bounds[0], self._buffers
        firsts, seconds = buffers("firsts", np.int32, most), buffers("seconds", np.int32, most)
        leads = buffers("leads", np.int16, most)
        count = kernels.list_endings(self.nodes, self._hands, (firsts, seconds), leads)
        return (firsts[:count], seconds[:count]), leads[:count]

    def children(self) -> tuple[Array, Array]:
        """Return the nodes that follow, and their hands."""
        children = self._buffers(("nodes", self._depth), NODE, self._bounds[1])
        hands = self._buffers(("hands", self._depth), HAND, self._bounds[2] + 1)
        kept = kernels.branch(self.nodes, self._hands, self._mirrors_from, children, hands)
        return children[:kept], hands[: children["stop"][kept - 1].max() if kept else 0]
