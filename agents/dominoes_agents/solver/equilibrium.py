"""Solve the round that follows one opening, by counterfactual regret minimisation (CFR).

The tree of public moves is walked once, into a sparse matrix of what each pair of sequences scores.
An iteration is then a few passes over flat arrays. The seats learn in turn, by predictive
discounted CFR+ (Xu and others, 2024), and the solution is the average of their play.

The tree is cut into a trunk and parts below it, each small enough for the processor's cache.
Threads share out the parts, and their results are added in one order, so any number give the same.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from dominoes_agents import stopping
from dominoes_agents.solver.public_tree import (
    ANY_TILE,
    NEVER,
    Batch,
    Buffers,
    Opening,
    estimated_size,
)
from dominoes_agents.solver.solution import Strategy
from dominoes_env import Rules
from dominoes_env.jit.dtypes import Array
from dominoes_env.jit.intrinsics import natural
from dominoes_env.jit.kernel import kernel

_PART_ENDINGS = 400_000
_SHARED_PARTS, _FEWEST_ENDINGS = 12, 25_000  # A small tree is cut finer, for threads to share.
_NODES_IN_A_PART = 4  # Several nodes at the top of each part even out the parts' sizes.
_ALPHA, _GAMMA = 2.3, 5  # Regrets fade like 1 - t ** -alpha, and iteration t weighs t ** gamma.
# The average has learnt nothing about positions that it hardly reaches. The latest play is mixed in
# with this share, and so decides there.
_LATEST_SHARE = 1e-8
_SEATS = range(2)
T = TypeVar("T")
Plan: TypeAlias = tuple[Array, Array]
"""A seat's plan has the parent of each sequence, and the number of plays of each decision. The
first sequences are the hands at the roots. The rest follow by decision, after their parents."""
Matrix: TypeAlias = tuple[Array, Array, Array, Array]
"""A matrix holds the endings, with a row for each of seat 0's sequences that has any. Its arrays
are those sequences, the rows' lengths, and for each ending seat 1's sequence and seat 0's lead.
Rows are sorted by length, so that the processor predicts where each loop ends."""


class ThreadMap:
    """Run a function on this thread and on up to `helpers` idle threads of an executor."""

    def __init__(self, executor: Executor | None = None, helpers: int = 0) -> None:
        self._executor, self._helpers, self.buffers = executor, helpers, Buffers()

    def map(self, work: Callable[[int], T], indices: range) -> list[T]:
        """Return `work` of each index. `Executor.map` would take a third longer, in futures."""
        found: dict[int, T] = {}
        waiting = iter(indices)

        def drain() -> None:
            for index in waiting:
                stopping.check()
                found[index] = work(index)

        helpers = range(min(self._helpers, len(indices) - 1))
        futures = [self._executor.submit(drain) for _ in helpers] if self._executor else []
        drain()
        for future in futures:
            if not future.cancel():  # One that has not begun is no longer needed.
                future.result()
        return [found[index] for index in indices]


class _Part(NamedTuple):
    """A part of the tree, or its trunk. Each list has an entry for each seat."""

    roots: list[Array]  # for each hand at the part's top, its sequence in the trunk
    plans: list[Plan]
    keys: list[Array]  # of the decisions
    matrix: Matrix
    real_choices: int


class _Builder:
    """Build one part from all that lies below some nodes, or the trunk from the first levels."""

    def __init__(self, nodes: Array, hands: Array, buffers: Buffers) -> None:
        self._nodes, self._hands, self._roots = _own_sequences(nodes, hands)
        self._buffers, self._sequences, self._real_choices = buffers, list(map(len, self._roots)), 0
        self._decisions: list[list[Array]] = []
        self._endings: list[list[Array]] = []

    def trunk(self, width: int) -> tuple[_Part, Array, Array]:
        """Return the part above the first level with `width` nodes, and those nodes and hands."""
        nodes, hands, depth = self._nodes, self._hands, 0
        while not depth or 0 < len(nodes) < width:
            nodes, hands = self._take(nodes, hands, depth, whole=True).children()
            depth += 1
        return self._part(), nodes, hands

    def whole(self) -> _Part:
        self._walk(self._nodes, self._hands, 0)
        return self._part()

    def _walk(self, nodes: Array, hands: Array, depth: int) -> None:
        while len(nodes):
            batch = self._take(nodes, hands, depth, whole=False)
            self._walk(*batch.children(), depth + 1)
            nodes = nodes[len(batch.nodes) :]

    def _take(self, nodes: Array, hands: Array, depth: int, *, whole: bool) -> Batch:
        batch = Batch(nodes, hands, self._sequences, NEVER, self._buffers, depth, whole=whole)
        self._sequences = batch.sequences
        self._real_choices += batch.real_choices
        self._decisions.append(
            [each[name].copy() for each in batch.decisions for name in ("parent", "plays", "key")]
        )
        (firsts, seconds), leads = batch.endings()
        self._endings.append([firsts.copy(), seconds.copy(), leads.copy()])
        return batch

    def _part(self) -> _Part:
        columns = list(map(np.concatenate, zip(*self._decisions, strict=True)))
        plans = [
            (np.append(np.zeros_like(roots), parents.repeat(plays)), plays.astype(np.uint8))
            for roots, parents, plays in zip(self._roots, columns[::3], columns[1::3], strict=True)
        ]
        matrix = _matrix(*map(np.concatenate, zip(*self._endings, strict=True)))
        return _Part(self._roots, plans, columns[2::3], matrix, self._real_choices)


def _matrix(firsts: Array, seconds: Array, leads: Array) -> Matrix:
    lengths = np.bincount(firsts)
    rows = np.flatnonzero(lengths)
    rows = rows[lengths[rows].argsort(kind="stable")]
    places = np.empty_like(lengths)
    places[rows] = lengths[rows].cumsum() - lengths[rows]
    # The endings take most of the memory, and nearly always fit the narrow types.
    columns = np.empty(len(leads), np.uint16 if seconds.max(initial=0) < 2**16 else np.int32)
    points = np.empty(len(leads), np.int8 if np.abs(leads).max(initial=0) < 2**7 else np.int16)
    matrix = rows.astype(np.int32), lengths[rows].astype(np.int32), columns, points
    _sort_endings((firsts, seconds), leads, places, matrix)
    return matrix


def _own_sequences(nodes: Array, hands: Array) -> tuple[Array, Array, list[Array]]:
    """Copy nodes and hands with new sequences, and also return each seat's former sequences."""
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
    """The state of CFR for one opening, which can be sent to another worker without its tree.

    The lists have an array for each part and seat, with an entry for each sequence.
    """

    chances: list[list[Array]]
    regrets: list[list[Array]]
    sums: list[list[Array]]
    iterations: int = 0


class AveragePlay(NamedTuple):
    """The average play so far. Its points are means over the deals that have the opening."""

    strategy: Strategy
    value: float  # for the opener
    exploitability: float
    iterations: int
    real_choices: int


class Tree:
    """The round after `opening`, held as a matrix in parts, which `threads` share out.

    While it is being made, `built` is called with the share of the parts that are ready.
    """

    def __init__(
        self, rules: Rules, opening: Opening, threads: ThreadMap, built: Callable[[float], object]
    ) -> None:
        self.threads, self._deals = threads, opening.deals(rules)
        endings = self._deals * estimated_size(rules, opening.tile == ANY_TILE).endings
        count = int(max(endings / _PART_ENDINGS, min(endings / _FEWEST_ENDINGS, _SHARED_PARTS)))
        # A trunk needs buffers of its own, as its last level is read while the parts are built.
        root = opening.root(rules, [opening.hands(rules, seat) for seat in _SEATS])
        top = _Builder(*root, threads.buffers if count < 2 else Buffers())
        if count < 2:
            self._parts, count = [top.whole()], 0
        else:
            trunk, nodes, hands = top.trunk(count * _NODES_IN_A_PART)
            self._parts, count = [trunk], min(count, len(nodes))

        def build(i: int) -> _Part:
            built(i / count)
            return _Builder(nodes[i::count], hands, threads.buffers).whole()

        self._parts += threads.map(build, range(count))
        self._below = [
            np.concatenate([np.empty(0, np.intp), *(part.roots[seat] for part in self._parts[1:])])
            for seat in _SEATS
        ]

    def start(self) -> Learning:
        """Return the first state, in which every play is equally likely and has no regret."""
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
        """Return the seat's points against the rival's `chances`.

        The rival's chance of playing each sequence is added to `sums`, times `weight`. `finish`
        gets each part's index, plan and values from the endings, and backs those up. With
        `count_deals`, every ending is worth a point.
        """
        rival, sums = 1 - seat, sums or chances

        def values_in(i: int, above: Array) -> tuple[Array, Array]:
            (roots, plans, _, matrix, _), own = self._parts[i], chances[i]
            reach = self.threads.buffers(("reach", i == 0), np.float32, len(own[rival]))
            values = self.threads.buffers(("values", i == 0), np.float32, len(own[seat]))
            _descend(plans[rival], above, roots[rival], own[rival], reach, sums[i][rival], weight)
            if count_deals:
                matrix = *matrix[:3], np.full_like(matrix[3], -1 if seat else 1)
            _multiply(matrix, seat, reach, values)
            return reach, values

        def below_trunk(i: int) -> Array:
            part, values = self._parts[i], values_in(i, reach)[1]
            finish(i, part.plans[seat], values)
            return values[: len(part.roots[seat])].copy()

        trunk = self._parts[0]
        reach, values = values_in(0, np.ones(len(trunk.roots[rival]), np.float32))
        if found := self.threads.map(below_trunk, range(1, len(self._parts))):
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
                _learn(plan, chances[i][seat], regrets[i][seat], values, keep)

            self._pass(seat, chances, learn, sums=learning.sums, weight=weight)
        learning.iterations += 1

    def _average(self, learning: Learning) -> list[list[Array]]:
        share = _LATEST_SHARE * (learning.iterations + 1.0) ** (_GAMMA + 1) / (_GAMMA + 1)

        def of_part(i: int) -> list[Array]:
            plans, sums, latest = self._parts[i].plans, learning.sums[i], learning.chances[i]
            found = [np.empty_like(each) for each in sums]
            for seat in _SEATS:
                _average(plans[seat], sums[seat], latest[seat], share, found[seat])
            return found

        return self.threads.map(of_part, range(len(self._parts)))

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
            _back_up(plan, chances[i][seat], values, best)
            keep(i, values)

        return self._pass(seat, chances, finish, count_deals=count_deals)

    def exploitability(self, learning: Learning) -> float:
        """Return what a best response wins from the average play, as the mean of both seats."""
        chances = self._average(learning)
        return sum(self._points(seat, chances) for seat in _SEATS) / 2

    def outcome(self, learning: Learning) -> AveragePlay:
        """Return the average play, with what each play is worth if the best ones follow it."""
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
                pieces.append(Strategy(part.keys[seat], part.plans[seat][1], own, worth))
        value = self._points(0, chances, best=False)
        choices = sum(part.real_choices for part in self._parts)
        return AveragePlay(Strategy.joined(pieces), value, won / 2, learning.iterations, choices)


@kernel
def _sort_endings(
    sequences: tuple[Array, Array], leads: Array, places: Array, matrix: Matrix
) -> None:
    """Move endings into their rows. `places` has the next free place in each row."""
    columns, points = matrix[2], matrix[3]
    for e in range(len(leads)):
        row = natural(sequences[0][e])
        at = natural(places[row])
        columns[at], points[at], places[row] = sequences[1][e], leads[e], at + 1


@kernel
def _descend(
    plan: Plan, above: Array, roots: Array, chances: Array, reach: Array, sums: Array, weight: float
) -> None:
    """Write the chance that the seat plays each sequence, and add it to `sums`, times `weight`.

    `above` has those chances for the trunk, in which `roots` are the sequences that lead here.
    """
    parents = plan[0]
    for s in range(len(roots)):
        reach[s] = above[natural(roots[s])]
    for s in range(len(roots), len(parents)):
        reach[natural(s)] = reach[natural(parents[natural(s)])] * chances[natural(s)]
    for s in range(len(parents) if weight else 0):
        sums[s] += np.float32(weight) * reach[s]


@kernel
def _multiply(matrix: Matrix, seat: int, reach: Array, values: Array) -> None:
    """Write what each of the seat's sequences wins in its endings, against the rival's `reach`."""
    (rows, lengths, columns, points), start = matrix, 0
    values[:] = 0
    for r in range(len(rows)):
        row, stop = natural(rows[r]), start + lengths[r]
        if seat == 0:
            total = np.float32(0)
            for e in range(start, stop):
                total += reach[natural(columns[natural(e)])] * np.float32(points[natural(e)])
            values[row] = total
        elif reach[row] > 0:  # most are zero
            chance = reach[row]
            for e in range(start, stop):
                values[natural(columns[natural(e)])] -= chance * np.float32(points[natural(e)])
        start = stop


@kernel
def _learn(plan: Plan, chances: Array, regrets: Array, values: Array, keep: float) -> None:
    """Back up the `values` of playing by `chances`, add to the regrets, and set new chances."""
    (parents, counts), stop, zero = plan, len(values), np.float32(0)
    for d in range(len(counts) - 1, -1, -1):
        start = stop - counts[d]
        mean = total = zero
        for s in range(start, stop):
            mean += chances[natural(s)] * values[natural(s)]
        values[natural(parents[natural(start)])] += mean
        for i in range(start, stop):
            s = natural(i)
            gain = values[s] - mean
            regrets[s] = max(regrets[s] * np.float32(keep) + gain, zero)
            chances[s] = max(regrets[s] + gain, zero)
            total += chances[s]
        for i in range(start, stop):
            s = natural(i)
            chances[s] = chances[s] / total if total else np.float32(1 / counts[d])
        stop = start


@kernel
def _back_up(plan: Plan, chances: Array, values: Array, best: bool) -> None:
    """Add to each sequence's value what follows it: by the `best` plays, else by `chances`."""
    (parents, counts), stop = plan, len(values)
    for d in range(len(counts) - 1, -1, -1):
        start = stop - counts[d]
        mean, most = np.float32(0), values[natural(start)]
        for s in range(start, stop):
            mean += chances[natural(s)] * values[natural(s)]
            most = max(most, values[natural(s)])
        values[natural(parents[natural(start)])] += most if best else mean
        stop = start


@kernel
def _average(plan: Plan, sums: Array, latest: Array, share: float, chances: Array) -> None:
    """Write `chances` in proportion to `sums` plus a `share` of the `latest` chances."""
    counts, stop = plan[1], len(chances)
    for d in range(len(counts) - 1, -1, -1):
        start, total = stop - counts[d], 0.0
        for s in range(start, stop):
            total += sums[natural(s)] + share * latest[natural(s)]
        for s in range(start, stop):
            chances[natural(s)] = (sums[natural(s)] + share * latest[natural(s)]) / total
        stop = start
