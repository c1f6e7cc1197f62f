"""Solving the round that follows one opening, by counterfactual regret minimisation (CFR).

The tree of public moves is walked once, into a sparse matrix of what each pair of sequences scores.
An iteration is then a few passes over flat arrays. The seats learn in turn, by predictive
discounted CFR+ (Xu and others, 2024), and the solution is the average of their play.

The tree is cut into a trunk and parts below it, each small enough for the processor's cache.
Threads share out the parts, and their results are added in one order, so any number give the same.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from dominoes_agents import stopping
from dominoes_agents.bots.solution import Choices
from dominoes_agents.loops import equilibrium_kernel as kernels
from dominoes_agents.loops.equilibrium_kernel import Matrix, Plan
from dominoes_agents.loops.public_tree import (
    ANY_TILE,
    NO_AGENT,
    Batch,
    Opening,
    Rooms,
    estimated_size,
)
from dominoes_env import Rules
from dominoes_env.jit.dtypes import Array

Map: TypeAlias = Callable[[Callable[[int], Any], range], Iterable[Any]]  # `map`, or an executor's

_PART_ENDINGS = 300_000
_NODES_IN_A_PART = 8  # at its top; several even out the parts' sizes
_ALPHA, _GAMMA = 2.3, 5  # regrets fade like 1 - t ** -alpha, and iteration t weighs t ** gamma
# Where the average hardly ever comes, and so has learnt nothing, the latest play takes over.
_LATEST_SHARE = 1e-8
_SEATS = range(2)
_NO_CHANCES = np.empty(0)


class _Part(NamedTuple):
    """Lists are by seat."""

    roots: list[Array]  # for each hand at the part's top, its sequence in the trunk
    plans: list[Plan]
    keys: list[Array]  # of the decisions
    matrix: Matrix
    real_choices: int


def _build(
    nodes: Array, hands: Array, rooms: Rooms, most_nodes: float
) -> tuple[_Part, Array, Array]:
    """Walk down level by level, until one has `most_nodes`. Also returns its nodes and hands."""
    nodes, hands, roots = _own_sequences(nodes, hands)
    sequences, real_choices = [len(each) for each in roots], 0
    parents = [[np.zeros(len(each), np.int32)] for each in roots]
    counts: list[list[Array]] = [[np.empty(0, np.uint8)] for _ in _SEATS]
    keys: list[list[Array]] = [[np.empty(0, np.int64)] for _ in _SEATS]
    pairs, leads = [np.empty((2, 0), np.int32)], [np.empty(0, np.int16)]

    def walk(nodes: Array, hands: Array, depth: int) -> tuple[Array, Array]:
        nonlocal sequences, real_choices
        while len(nodes):
            whole = most_nodes < np.inf
            batch = Batch(nodes, hands, sequences, NO_AGENT, rooms, depth, whole=whole)
            sequences, real_choices = batch.sequences, real_choices + batch.real_choices
            for seat, decisions in enumerate(batch.decisions):
                parents[seat].append(np.repeat(decisions["parent"], decisions["plays"]))
                counts[seat].append(decisions["plays"].astype(np.uint8))
                keys[seat].append(decisions["key"].copy())
            ended, points, _ = batch.endings()
            pairs.append(ended.copy())
            leads.append(points.copy())
            below = batch.children(_NO_CHANCES)
            if len(below[0]) < most_nodes:
                below = walk(*below, depth + 1)
            if whole:
                return below
            nodes = nodes[len(batch.nodes) :]
        return nodes, hands

    nodes, hands = walk(nodes, hands, 0)
    points = np.concatenate(leads)
    # The endings take most of the memory, and nearly always fit the narrow types.
    columns = np.empty(len(points), np.uint16 if sequences[1] <= 2**16 else np.int32)
    narrow = np.abs(points).max(initial=0) < 2**7
    matrix = (
        np.zeros(sequences[0] + 1, np.int32),
        columns,
        np.empty_like(points, np.int8 if narrow else None),
    )
    kernels.sort_endings(np.concatenate(pairs, axis=1), points, matrix)
    plans = [(np.concatenate(parents[seat]), np.concatenate(counts[seat])) for seat in _SEATS]
    part = _Part(roots, plans, [np.concatenate(each) for each in keys], matrix, real_choices)
    return part, nodes.copy(), hands.copy()


def _own_sequences(nodes: Array, hands: Array) -> tuple[Array, Array, list[Array]]:
    """Copies in which each hand has a new sequence, and for each seat the former ones."""
    spans = np.stack([nodes["start"].T, nodes["stop"].T], axis=2).tolist()
    lists = [[hands[start:stop] for start, stop in seat] for seat in spans]
    sizes = np.array([[len(each) for each in seat] for seat in lists])
    nodes, own = nodes.copy(), [np.concatenate(each) for each in lists]
    nodes["stop"] = sizes.cumsum().reshape(sizes.shape).T
    nodes["start"] = nodes["stop"] - sizes.T
    roots = [each["sequence"].copy() for each in own]
    for each in own:
        each["sequence"] = np.arange(len(each))
    return nodes, np.concatenate(own), roots


@dataclass
class Learning:
    """All that CFR has learnt of one opening. It does not need the tree, and can be sent away.

    The lists have an array for each part and seat, with an entry for each sequence.
    """

    chances: list[list[Array]]
    regrets: list[list[Array]]
    sums: list[list[Array]]
    iterations: int = 0


class Outcome(NamedTuple):
    """The average play so far. Points are a round's, over the deals that have the opening."""

    choices: Choices
    value: float  # for the opener
    exploitability: float
    iterations: int
    real_choices: int


class Tree:
    """The round after `opening`, as a matrix in parts. The attribute `map` works on those.

    `built` is told the share of the parts that are ready.
    """

    def __init__(
        self, rules: Rules, opening: Opening, map: Map, built: Callable[[float], object]
    ) -> None:
        self.map, self._deals, self._rooms = map, opening.deals(rules), Rooms()
        endings = self._deals * estimated_size(rules, opening.tile == ANY_TILE).endings
        count = int(endings / _PART_ENDINGS)
        most_nodes = count * _NODES_IN_A_PART if count > 1 else np.inf
        trunk, nodes, hands = _build(*opening.root(rules), Rooms(), most_nodes)
        self._parts, rooms, count = [trunk], Rooms(), min(count, len(nodes))
        for part in map(lambda i: _build(nodes[i::count], hands, rooms, np.inf)[0], range(count)):
            built(len(self._parts) / count)
            self._parts.append(part)
        self._below = [
            np.concatenate([np.empty(0, np.int32), *(part.roots[seat] for part in self._parts[1:])])
            for seat in _SEATS
        ]

    def start(self) -> Learning:
        """Every play equally likely, and no regrets."""
        learning = Learning(self._arrays(), self._arrays(), self._arrays())
        for part, chances in zip(self._parts, learning.chances, strict=True):
            for (_, counts), each in zip(part.plans, chances, strict=True):
                each[len(each) - counts.sum() :] = np.repeat(1 / counts, counts)
        return learning

    def _arrays(self) -> list[list[Array]]:
        return [[np.zeros(len(plan[0]), np.float32) for plan in p.plans] for p in self._parts]

    def _pass(
        self,
        seat: int,
        chances: Sequence[list[Array]],
        finish: Callable[[int, Plan, Array], object],
        *,
        sums: Sequence[list[Array]] | None = None,
        weight: float = 0.0,
        count_deals: bool = False,
    ) -> float:
        """The seat's points against the rival's `chances`, which are added to `sums` by `weight`.

        `finish` gets each part's index, plan and values from the endings, and backs those up.
        With `count_deals`, every ending is worth a point.
        """
        rival, sums = 1 - seat, sums or chances

        def values_in(i: int, above: Array) -> tuple[Array, Array]:
            (roots, plans, _, matrix, _), own = self._parts[i], chances[i]
            reach = self._rooms(("reach", i == 0), np.float32, len(own[rival]))
            values = self._rooms(("values", i == 0), np.float32, len(own[seat]))
            kernels.descend(
                plans[rival], above, roots[rival], own[rival], reach, sums[i][rival], weight
            )
            if count_deals:
                matrix = matrix[0], matrix[1], np.full_like(matrix[2], -1 if seat else 1)
            kernels.multiply(matrix, seat, reach, values)
            return reach, values

        def below_trunk(i: int) -> Array:
            part, values = self._parts[i], values_in(i, reach)[1]
            finish(i, part.plans[seat], values)
            return values[: len(part.roots[seat])].copy()

        trunk = self._parts[0]
        reach, values = values_in(0, np.ones(len(trunk.roots[rival]), np.float32))
        if found := list(self.map(below_trunk, range(1, len(self._parts)))):
            np.add.at(values, self._below[seat], np.concatenate(found))
        finish(0, trunk.plans[seat], values)
        return float(values[: len(trunk.roots[seat])].sum(dtype=np.float64)) / self._deals

    def iterate(self, learning: Learning) -> None:
        """Let each seat learn once."""
        stopping.check()
        done, chances, regrets = learning.iterations, learning.chances, learning.regrets
        keep, weight = done**_ALPHA / (done**_ALPHA + 1), (done + 1.0) ** _GAMMA
        for seat in _SEATS:

            def learn(i: int, plan: Plan, values: Array, seat: int = seat) -> None:
                kernels.learn(plan, chances[i][seat], regrets[i][seat], values, keep)

            self._pass(seat, chances, learn, sums=learning.sums, weight=weight)
        learning.iterations += 1

    def _average(self, learning: Learning) -> list[list[Array]]:
        share = _LATEST_SHARE * (learning.iterations + 1.0) ** (_GAMMA + 1) / (_GAMMA + 1)

        def of_part(i: int) -> list[Array]:
            plans, sums, latest = self._parts[i].plans, learning.sums[i], learning.chances[i]
            found = [np.empty_like(each) for each in sums]
            for seat in _SEATS:
                kernels.average(plans[seat], sums[seat], latest[seat], share, found[seat])
            return found

        return list(self.map(of_part, range(len(self._parts))))

    def _points(
        self,
        seat: int,
        chances: list[list[Array]],
        *,
        best: bool = True,
        keep: Callable[[int, Array], object] = lambda i, values: None,
        count_deals: bool = False,
    ) -> float:
        def finish(i: int, plan: Plan, values: Array) -> None:
            kernels.back_up(plan, chances[i][seat], values, best)
            keep(i, values)

        return self._pass(seat, chances, finish, count_deals=count_deals)

    def exploitability(self, learning: Learning) -> float:
        """What a best response wins from the average play, as the mean of both seats."""
        chances = self._average(learning)
        return sum(self._points(seat, chances) for seat in _SEATS) / 2

    def outcome(self, learning: Learning) -> Outcome:
        """The average play, with what each play is worth if the best ones follow it."""
        chances, points, won = self._average(learning), self._arrays(), 0.0
        for seat in _SEATS:

            def keep(i: int, values: Array, seat: int = seat) -> None:
                points[i][seat][:] = values

            def divide(i: int, deals: Array, seat: int = seat) -> None:
                np.divide(points[i][seat], deals, out=points[i][seat], where=deals > 0)

            won += self._points(seat, chances, keep=keep)
            self._points(seat, chances, keep=divide, count_deals=True)
        pieces = []
        for part, *arrays in zip(self._parts, chances, points, strict=True):
            for seat in _SEATS:
                own, worth = (each[seat][len(part.roots[seat]) :] for each in arrays)
                pieces.append(Choices(part.keys[seat], part.plans[seat][1], own, worth))
        value, real_choices = self._points(0, chances, best=False), sum(p[-1] for p in self._parts)
        return Outcome(Choices.joined(pieces), value, won / 2, learning.iterations, real_choices)
