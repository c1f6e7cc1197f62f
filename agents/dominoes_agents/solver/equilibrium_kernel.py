"""Run the passes of counterfactual regret minimisation over one seat's sequences.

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
Matrix: TypeAlias = tuple[Array, Array, Array, Array]
"""A matrix holds the endings, with a row for each of seat 0's sequences that has any. Its arrays
are those sequences, the rows' lengths, and for each ending seat 1's sequence and seat 0's lead.
Rows are sorted by length, so that the processor predicts where each loop ends."""


@kernel
def sort_endings(
    sequences: tuple[Array, Array], leads: Array, places: Array, matrix: Matrix
) -> None:
    """Move endings into their rows. `places` has the next free place in each row."""
    columns, points = matrix[2], matrix[3]
    for e in range(len(leads)):
        row = natural(sequences[0][e])
        at = natural(places[row])
        columns[at], points[at], places[row] = sequences[1][e], leads[e], at + 1


@kernel
def descend(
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
def multiply(matrix: Matrix, seat: int, reach: Array, values: Array) -> None:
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
    """Write `chances` in proportion to `sums` plus a `share` of the `latest` chances."""
    counts, stop = plan[1], len(chances)
    for d in range(len(counts) - 1, -1, -1):
        start, total = stop - counts[d], 0.0
        for s in range(start, stop):
            total += sums[natural(s)] + share * latest[natural(s)]
        for s in range(start, stop):
            chances[natural(s)] = (sums[natural(s)] + share * latest[natural(s)]) / total
        stop = start
