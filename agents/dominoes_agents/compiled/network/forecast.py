"""How the ends may look when the mover's turn comes round again.

It is a rough guess: each other seat plays a tile that it probably holds, heavy ones and doubles
first, and no tile is used up. Only two ends are followed.
"""

from typing import Annotated, Protocol

import numpy as np

from dominoes_agents.compiled.network.holders import Holders
from dominoes_env.engine.dtypes import Array, Number
from dominoes_env.engine.intrinsics import natural
from dominoes_env.engine.kernel import outline
from dominoes_env.engine.state import MAX_SEATS, Table
from dominoes_env.engine.tiles import MAX_NUMBERS, TILES

_NUMBERS = range(MAX_NUMBERS)
TILE_WITH = np.array([[TILES.index((min(a, b), max(a, b))) for a in _NUMBERS] for b in _NUMBERS])
_LIKING = np.array([[1 + (a + b) / 6 + 2 * (a == b) for a in _NUMBERS] for b in _NUMBERS])

PerEnds = Annotated[Array, "f4", (MAX_NUMBERS, MAX_NUMBERS)]
PerStepAndEnds = Annotated[Array, "f4", (MAX_SEATS, MAX_NUMBERS, MAX_NUMBERS)]


class Forecast(Protocol):
    """Steps count seats from the mover."""

    rate: PerStepAndEnds  # how readily the seat turns the one number into the other
    stuck: PerStepAndEnds  # the chance that it cannot play on these ends
    per_rate: PerStepAndEnds  # what makes its rates on these ends into chances
    ends: PerEnds  # the chance of each pair, half of it either way round
    moved: PerEnds  # scratch
    stuck_in_turn: Annotated[Array, "f8", MAX_SEATS]


@outline
def prepare_forecast(table: Table, holders: Holders, forecast: Forecast) -> None:
    totals = holders.total
    for steps in range(1, table.players):
        rate, void = forecast.rate[steps], holders.void[steps]
        for a in range(table.numbers):
            total = 1e-9
            for b in range(table.numbers):
                rate[a, b] = holders.chance[steps, natural(TILE_WITH[a, b])] * _LIKING[a, b]
                total += rate[a, b]
            totals[a] = total
        for a in range(table.numbers):
            for b in range(a + 1):
                stuck = void[a] * (1.0 if a == b else void[b])
                per_rate = (1 - stuck) / (totals[a] + totals[b])
                forecast.stuck[steps, a, b] = forecast.stuck[steps, b, a] = stuck
                forecast.per_rate[steps, a, b] = forecast.per_rate[steps, b, a] = per_rate


@outline
def go_round(table: Table, made: Number, other: Number, forecast: Forecast) -> None:
    """Fill `ends` and `stuck_in_turn`, for a play that leaves `made` and `other`."""
    ends, moved = forecast.ends, forecast.moved
    ends.fill(0.0)
    ends[natural(made), natural(other)] += 0.5
    ends[natural(other), natural(made)] += 0.5
    for steps in range(1, table.players):
        rate, stuck = forecast.rate[steps], 0.0
        moved.fill(0.0)
        for a in range(table.numbers):
            for b in range(table.numbers):
                if ends[a, b]:
                    leaving = ends[a, b] * forecast.per_rate[steps, a, b]
                    for number in range(MAX_NUMBERS):
                        moved[a, number] += leaving * rate[b, number]
        for a in range(table.numbers):
            for b in range(table.numbers):
                staying = ends[a, b] * forecast.stuck[steps, a, b]
                ends[a, b], stuck = staying + moved[a, b] + moved[b, a], stuck + staying
        forecast.stuck_in_turn[steps] = stuck
