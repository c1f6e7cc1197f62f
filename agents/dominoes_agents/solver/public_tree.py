"""The tree of public moves of a two-seat round without draws: its roots, its size, its levels.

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
from dominoes_agents.solver.solution_kernel import round_key
from dominoes_env import Rules
from dominoes_env.engine import Seat, TileId
from dominoes_env.engine.entry import begin_state
from dominoes_env.engine.state import STATE
from dominoes_env.engine.tiles import MAX_TILES, OUTRANKING
from dominoes_env.jit.dtypes import Array, repeat
from dominoes_env.jit.streams import derive_keys
from dominoes_env.rules import empty_table

NEVER = MAX_TILES  # as the tiles from which mirror images are told apart
ANY_TILE = -1
_ENOUGH_HANDS = 40_000  # in a batch of nodes
_PROBES = 2048


@cache
def subsets(items: int, size: int) -> Array:
    """Every way to take `size` of `items` things, as rows of indices."""
    return np.array(list(combinations(range(items), size)), np.int8).reshape(
        comb(items, size), size
    )


class Opening(NamedTuple):
    """How a round starts. A required opening is public, so each begins a game of its own."""

    tile: TileId  # the best one dealt, or `ANY_TILE` for a free lead
    opener: Seat = 0
    leader: Seat = 0

    def _others(self, rules: Rules) -> list[TileId]:
        """The tiles that may be dealt, besides a required one."""
        barred = 0 if self.tile == ANY_TILE else int(OUTRANKING[self.tile]) | 1 << self.tile
        return [tile for tile in range(len(rules.tiles)) if not barred >> tile & 1]

    def deals(self, rules: Rules) -> int:
        """How many ways there are to deal the two hands."""
        others, size = len(self._others(rules)), rules.hand_size
        own = size - (self.tile != ANY_TILE)
        return comb(others, own) * comb(max(others - own, 0), size)

    def root(self, rules: Rules) -> tuple[Array, Array]:
        """One node at scores of zero, and its hands. Each seat's are its first sequences."""
        required, others = self.tile != ANY_TILE, 1 << np.array(self._others(rules), np.int64)
        lists = [others[subsets(len(others), rules.hand_size)].sum(1)] * 2
        if required:
            rest = others[subsets(len(others), rules.hand_size - 1)].sum(1)
            lists[self.opener] = rest | 1 << self.tile
        nodes, hands = np.zeros(1, NODE), np.zeros(sum(map(len, lists)), HAND)
        hands["tiles"] = np.concatenate(lists)
        hands["sequence"] = np.concatenate([np.arange(len(each)) for each in lists])
        nodes["start"], nodes["stop"] = (0, len(lists[0])), (len(lists[0]), len(hands))
        nodes["key"] = round_key(required, self.leader != self.opener)
        table = nodes["state"]["table"]
        table[...] = empty_table(rules)
        begin_state(nodes["state"], self.opener)
        table["best_opens"], table["leader"] = required, self.leader
        return nodes, hands


def openings(rules: Rules, free_lead: bool, opener: Seat = 0, leader: Seat = 0) -> list[Opening]:
    """Those that some deal has, the commonest first."""
    tiles = [ANY_TILE] if free_lead else range(len(rules.tiles))
    found = (Opening(tile, opener, leader) for tile in tiles)
    return sorted((each for each in found if each.deals(rules)), key=lambda o: -o.deals(rules))


def opens_freely(rules: Rules) -> bool:
    """Whether a match's first round has a free lead."""
    return rules.first_opening == "any"


def first_openings(rules: Rules) -> list[Opening]:
    """Those of a match's first round, with each seat that may open it."""
    if opens_freely(rules):
        return openings(rules, True)
    return [each._replace(opener=seat) for each in openings(rules, False) for seat in range(2)]


def all_deals(rules: Rules) -> int:
    return Opening(ANY_TILE).deals(rules)


def unlike_a_duel(rules: Rules) -> str | None:
    """What keeps a round from having such a tree, in words that follow "this game"."""
    if rules.players > 2:
        return f"has {rules.players} seats"
    can_draw = rules.draw and len(rules.tiles) - 2 * rules.hand_size > rules.reserve
    return "has draws" if can_draw else None


class Size(NamedTuple):
    """Of a tree without mirror images, as estimated from random rounds."""

    endings: float  # for each deal
    decisions: float  # for each deal
    responses: float  # the endings of a deal in which one seat's moves are given


@cache
def estimated_size(rules: Rules, free_lead: bool) -> Size:
    """It takes a millisecond under any rules, and is the same each time."""
    start, sums = np.zeros(1, STATE), np.zeros(3)
    start["table"] = empty_table(rules)
    begin_state(start, 0)
    start["table"]["round"], start["table"]["free_first"] = -1, free_lead
    states = repeat(start, _PROBES)
    states["key"] = derive_keys(0, np.arange(_PROBES))
    kernels.probe(states, np.empty((0, MAX_TILES), np.int8), sums)
    return Size(*(sums / _PROBES).tolist())


class Rooms(threading.local):
    """A thread's arrays to use again and again, as fresh pages cost more than filling them."""

    def __init__(self) -> None:
        self._arrays: dict[object, Array] = {}

    def __call__(self, name: object, dtype: Any, size: int) -> Array:
        if name not in self._arrays or len(self._arrays[name]) < size:
            self._arrays[name] = np.empty(size + size // 4, dtype)
        return self._arrays[name][:size]


class Batch:
    """The first of some nodes of one depth, or with `whole` all of them, and their decisions.

    `sequences` has each seat's next free number: before the batch and, as an attribute, after it.
    Its arrays last until the next batch of that depth.
    """

    def __init__(
        self,
        nodes: Array,
        hands: Array,
        sequences: list[int],
        mirrors_from: int,
        rooms: Rooms,
        depth: int,
        *,
        whole: bool = False,
    ) -> None:
        stopping.check()
        levels, enough = np.zeros(1, LEVEL), len(hands) + 1 if whole else _ENOUGH_HANDS
        levels["sequences"] = sequences
        listed: Array = rooms(("decisions", depth), DECISION, 2 * len(hands) + 2).reshape(2, -1)
        kernels.survey(nodes, hands, enough, mirrors_from, listed, levels)
        found: Any = levels.tolist()[0]
        after, counts, self.real_choices, taken, *self._most = found
        self.nodes, self.sequences = nodes[:taken], after.tolist()
        self.decisions = [listed[seat, : counts[seat]] for seat in range(2)]
        self._hands, self._mirrors_from, self._rooms, self._depth = (
            hands,
            mirrors_from,
            rooms,
            depth,
        )

    def endings(self) -> tuple[BySeat, Array]:
        """Each ending's sequences, and seat 0's lead. They last until any batch is next asked."""
        most, rooms = self._most[0], self._rooms
        firsts, seconds = rooms("firsts", np.int32, most), rooms("seconds", np.int32, most)
        leads = rooms("leads", np.int16, most)
        count = kernels.list_endings(self.nodes, self._hands, (firsts, seconds), leads)
        return (firsts[:count], seconds[:count]), leads[:count]

    def children(self) -> tuple[Array, Array]:
        """The nodes that follow, and their hands."""
        children = self._rooms(("nodes", self._depth), NODE, self._most[1])
        hands = self._rooms(("hands", self._depth), HAND, self._most[2] + 1)
        kept = kernels.branch(self.nodes, self._hands, self._mirrors_from, children, hands)
        return children[:kept], hands[: children["stop"][kept - 1].max() if kept else 0]
