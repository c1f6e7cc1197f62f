"""Each play described by the position that it leaves: the input of the move-scoring network.

No feature names a tile, so one set of weights serves every play. Everything here can be read off
the observation vector. Checkpoints depend on these very numbers: a change needs a new `VERSION`,
with this one kept for the files that use it.
"""

import numpy as np

from dominoes_agents.compiled.scripted import CHOOSE
from dominoes_env.engine.bits import highest, size
from dominoes_env.engine.dtypes import Array
from dominoes_env.engine.kernel import inline, kernel
from dominoes_env.engine.observation import decode
from dominoes_env.engine.state import MAX_SEATS, NO_END, Table
from dominoes_env.engine.table import choices, ends_after, seat_after, side_of, take_play, unseen
from dominoes_env.engine.tiles import (
    DOUBLES,
    DRAW,
    HIGH,
    LOW,
    MAX_NUMBERS,
    PASS,
    PIPS,
    SUIT,
    end_of,
    pips_in,
    tile_of,
)

VERSION = 1
_OWN, _PER_OTHER_SEAT = 48, 24
MAX_PLAYS = 56  # any of 54 tiles may open; the network reads rows in pairs


def feature_count(players: int) -> int:
    return _OWN + (players - 1) * _PER_OTHER_SEAT


MAX_FEATURES = feature_count(MAX_SEATS)
_WAYS = CHOOSE.astype(np.float64)
# For each set of numbers, the tiles that show one of them.
_TOUCHING = np.array(
    [
        np.bitwise_or.reduce([0, *(SUIT[n] for n in range(MAX_NUMBERS) if numbers >> n & 1)])
        for numbers in range(1 << MAX_NUMBERS)
    ],
    np.int64,
)


@inline
def _put(out: Array, at: int, values: tuple[float, ...]) -> int:
    for i in range(len(values)):
        out[at + i] = values[i]
    return at + len(values)


@inline
def _chance_of_none(candidates: int, wanted: int, held: int) -> float:
    """That `held` tiles, drawn uniformly from `candidates`, include none that is `wanted`."""
    return _WAYS[held, size(candidates & ~wanted)] / max(_WAYS[held, size(candidates)], 1.0)  # type: ignore[no-any-return]


@inline
def _read_seat(table: Table, seat: int, hidden: int) -> tuple[int, int]:
    """The tiles that `seat` may hold, and those of them that it never had a chance to play."""
    void = faced = 0
    for number in range(table.numbers):
        void |= (table.may_hold[seat, number] == 0) << number
        faced |= (table.covered[seat, number] + table.declined[seat, number] > 0) << number
    candidates = hidden & ~table.lacks[seat] & ~_TOUCHING[void]
    return candidates, candidates & ~_TOUCHING[faced]


@inline
def _put_hand(out: Array, at: int, table: Table, rest: int, hidden: int, matching: int) -> int:
    """The hand that a play leaves."""
    numbers = longest = openings = lone = 0
    double_risk = 0.0
    for number in range(table.numbers):
        held, out_there = size(rest & SUIT[number]), size(hidden & SUIT[number])
        numbers |= (held > 0) << number
        lone |= (held == 1) << number
        longest = max(longest, held)
        openings += out_there * (held > 0)
        double_risk += (rest & SUIT[number] & DOUBLES != 0) * max(4 - out_there, 0)
    values = (
        size(rest) * 0.2,
        1.0 * (size(rest) <= 1),
        size(rest & DOUBLES) * 0.7,
        double_risk * 0.4,
        size(numbers) * 0.25,
        longest * 0.4,
        openings * 0.1,
        size(rest & ~_TOUCHING[numbers & ~lone]) * 0.5,  # tiles that share no number
        PIPS[highest(rest | 1)] * 0.12,
        size(rest & matching) * 0.5,
        1.0 * (rest & matching != 0),
        size(hidden & matching) * 0.2,
        1.0 * (hidden & matching == 0),
        1.0 * ((hidden | rest) & matching == 0),
    )
    return _put(out, at, values)


@inline
def _put_number(out: Array, at: int, table: Table, number: int, rest: int, hidden: int) -> int:
    mine, out_there = rest & SUIT[number], hidden & SUIT[number]
    values = (
        number / table.numbers,
        size(mine) * 0.6,
        1.0 * (mine != 0),
        size(out_there) * 0.3,
        1.0 * (out_there == 0),
        1.0 * (mine & DOUBLES != 0),
        1.0 * (out_there & DOUBLES != 0),
    )
    return _put(out, at, values)


@inline
def _safe_replies(table: Table, rest: int, end: int, other: int) -> int:
    """The tiles that, played on `end`, leave an end that `rest` can match."""
    if rest & SUIT[other]:
        return SUIT[end]  # type: ignore[no-any-return]
    safe = 0
    for number in range(table.numbers):
        tile = SUIT[number] & (DOUBLES if number == end else SUIT[end])
        safe |= tile if rest & SUIT[number] else 0
    return safe


@inline
def _bound(table: Table, seat: int, number: int) -> int:
    return min(table.may_hold[seat, number], table.sizes[seat], table.numbers)


@inline
def _put_evidence(
    out: Array, at: int, table: Table, seat: int, number: int, candidates: int, untested: int
) -> int:
    """What is known of another seat and one number."""
    suit = SUIT[number]
    values = (
        _chance_of_none(candidates, suit, _bound(table, seat, number)),
        size(candidates & suit) * 0.3,
        size(untested & suit) * 0.4,
        1.0 * (untested & suit & DOUBLES != 0),
        min(table.covered[seat, number], 3) * 0.8,
        min(table.declined[seat, number], 3) * 0.8,
        size(table.played[seat] & suit) * 0.6,
    )
    return _put(out, at, values)


@inline
def _needs(table: Table, seat: int) -> float:
    return min(max(table.target_score - table.scores[seat], 0), 150) * 0.015


@kernel
def describe_plays(table: Table, seat: int, hand: int, actions: Array, out: Array) -> int:
    """Write the id of each of the seat's `choices`, and a row of features. Returns how many."""
    hidden, pips = unseen(table, hand), pips_in(hand)
    mean_pips = pips_in(hidden) / max(size(hidden), 1)
    drawable = table.boneyard_size * table.draw
    others = (
        _read_seat(table, seat_after(table, seat, 1), hidden),
        _read_seat(table, seat_after(table, seat, 2), hidden) if table.players > 2 else (0, 0),
        _read_seat(table, seat_after(table, seat, 3), hidden) if table.players > 3 else (0, 0),
    )
    left, right = choices(table, hand)
    plays = 0
    while left | right:
        action, left, right = take_play(left, right)
        actions[plays], row = action, out[plays]
        plays += 1
        tile, (made, other) = tile_of(action), ends_after(table, action)
        covered = table.ends[end_of(action)]
        opens = covered == NO_END
        covered = HIGH[tile] if opens else covered
        rest, matching = hand & ~(1 << tile), SUIT[made] | SUIT[other]
        bridge = SUIT[made] & SUIT[other] if made != other else 0  # the tile that fits both ends
        values = (
            PIPS[tile] * 0.15,
            1.0 * (LOW[tile] == HIGH[tile]),
            1.0 * (made == other),
            1.0 * opens,
            1.0 * (rest & bridge != 0),
            1.0 * (hidden & bridge != 0),
            (pips - PIPS[tile]) * 0.04,
            mean_pips * 0.15,
            drawable * 0.1,
            1.0 * (drawable == 0),
            _needs(table, seat),
            1.0 * (_bound(table, seat, made) == 0),
            1.0 * (_bound(table, seat, other) == 0),
        )
        at = _put(row, 0, values)
        at = _put_hand(row, at, table, rest, hidden, matching)
        for number in (made, other, covered):
            at = _put_number(row, at, table, number, rest, hidden)
        harmful = SUIT[made] & ~_safe_replies(table, rest, made, other)
        harmful |= SUIT[other] & ~_safe_replies(table, rest, other, made)
        for steps in range(1, table.players):
            them, (candidates, untested) = seat_after(table, seat, steps), others[steps - 1]
            held = table.sizes[them]
            at = _put_evidence(row, at, table, them, made, candidates, untested)
            at = _put_evidence(row, at, table, them, other, candidates, untested)
            could_match = max(_bound(table, them, made), _bound(table, them, other))
            stuck = _chance_of_none(candidates, matching, could_match)
            about_seat = (
                stuck,
                stuck * min(drawable, 6) / (size(hidden & matching) + 1),  # tiles it must draw
                _chance_of_none(candidates, harmful, could_match),
                _chance_of_none(candidates, SUIT[covered], _bound(table, them, covered)),
                held * 0.2,
                1.0 * (held == 1),
                1.0 * (held == 2),
                held / max(size(candidates), 1),
                min(max((held * mean_pips - pips + PIPS[tile]) * 0.06, -2.0), 2.0),
                _needs(table, them) * (side_of(table, them) != side_of(table, seat)),
            )
            at = _put(row, at, about_seat)
    return plays


@kernel
def describe_observations(
    tables: Array, vectors: Array, masks: Array, actions: Array, features: Array
) -> int:
    """`describe_plays` for a batch of observations, one after another in `features`.

    `actions` (batch, `MAX_PLAYS`) comes filled with -1 and gets each row's ids. A row whose mask
    allows one action, or no play, gets just that action, with features of zero. Returns the
    number of feature rows, or -1 if `features` is too short.
    """
    table, total = tables[0], 0
    for i in range(len(vectors)):
        if total + MAX_PLAYS > len(features):
            return -1
        allowed, last = 0, PASS
        for action in range(masks.shape[1]):
            allowed += masks[i, action]
            last = action if masks[i, action] else last
        plays = 0
        if allowed > 1:
            plays = describe_plays(
                table, 0, decode(vectors[i], table), actions[i], features[total:]
            )
        if not plays:
            plays, actions[i, 0] = 1, last if allowed == 1 else DRAW
            for column in range(features.shape[1]):
                features[total, column] = 0.0
        total += plays
    return total
