"""Passes of counterfactual regret minimisation over one seat's sequences.

A seat's *plan* is two arrays: for each sequence the one before it, and for each decision its number
of plays. The first sequences are the hands at the roots. The rest follow decision by decision, each
later than the one before it.
"""

from typing import TypeAlias

import numpy as np

from dominoes_env.jit.dtypes import Array
from dominoes_env.jit.intrinsics import natural
from dominoes_env.jit.kernel import kernel

Plan: TypeAlias = tuple[Array, Array]
Matrix: TypeAlias = tuple[Array, Array, Array]
"""The endings, by seat 0's sequence: where each one's start; seat 1's sequence; seat 0's lead."""


@kernel
def sort_endings(sequences: Array, leads: Array, matrix: Matrix) -> None:
    """Fill a matrix, whose starts come as zeros, from the endings in any order."""
    starts, columns, points = matrix
    for e in range(len(leads)):
        starts[natural(sequences[0, e])] += 1
    for row in range(1, len(starts)):
        starts[row] += starts[row - 1]
    for e in range(len(leads) - 1, -1, -1):
        row = natural(sequences[0, e])
        starts[row] = at = natural(starts[row] - 1)
        columns[at], points[at] = sequences[1, e], leads[e]


@kernel
def descend(
    plan: Plan, above: Array, roots: Array, chances: Array, reach: Array, sums: Array, weight: float
) -> None:
    """The chance that the seat plays each sequence, from those of the sequences `above` the roots.

    It is also added to `sums`, times `weight`.
    """
    parents = plan[0]
    for s in range(len(roots)):
        reach[s] = above[natural(roots[s])]
    for s in range(len(roots), len(parents)):
        reach[natural(s)] = reach[natural(parents[natural(s)])] * chances[natural(s)]
    for s in range(len(parents) if weight else 0):
        sums[s] += np.float32(weight) * reach[s]


@kernel
def multiply(matrix: Matrix, seat: int, reach: Array, values: Array) -> None:
    """What the endings of each of the seat's sequences give it, against the rival's `reach`."""
    starts, columns, points = matrix
    if seat == 0:
        for row in range(len(values)):
            total = np.float32(0)
            for e in range(starts[row], starts[row + 1]):
                total += reach[natural(columns[natural(e)])] * np.float32(points[natural(e)])
            values[row] = total
        return
    values[:] = 0
    for row in range(len(starts) - 1):
        chance = reach[row]
        if chance > 0:  # most are zero
            for e in range(starts[row], starts[row + 1]):
                values[natural(columns[natural(e)])] -= chance * np.float32(points[natural(e)])


@kernel
def learn(plan: Plan, chances: Array, regrets: Array, values: Array, keep: float) -> None:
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
def back_up(plan: Plan, chances: Array, values: Array, best: bool) -> None:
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
def average(plan: Plan, sums: Array, latest: Array, share: float, chances: Array) -> None:
    """Chances in proportion to `sums` plus a `share` of the `latest` chances."""
    counts, stop = plan[1], len(chances)
    for d in range(len(counts) - 1, -1, -1):
        start, total = stop - counts[d], 0.0
        for s in range(start, stop):
            total += sums[natural(s)] + share * latest[natural(s)]
        for s in range(start, stop):
            chances[natural(s)] = (sums[natural(s)] + share * latest[natural(s)]) / total
        stop = start
