"""Each play described by the position that it leaves: the move scorer's inputs.

No feature names a tile, so one set of weights serves every play. Everything here can be read off
the observation vector. Checkpoints depend on these very numbers: a change needs a new version
in `inputs.py`, with this one kept for the files that use it.
"""

import numpy as np

from dominoes_agents.networks.forward import MAX_PLAYS, NO_ROOM, put
from dominoes_agents.networks.move_scorer.inputs import (
    OfEvidence,
    OfHand,
    OfNumber,
    OfPlay,
    OfSeat,
    OfShape,
    OfThreat,
)
from dominoes_env.engine import Number, Seat, Shape, TileSet
from dominoes_env.engine.observation import decode
from dominoes_env.engine.scoring import most_points, points_for_play, points_step
from dominoes_env.engine.shape import (
    ARMS_OPEN,
    SPINNER_TO_COME,
    count_of,
    fitting_any,
    open_numbers,
    shape_after,
    spinner_at,
)
from dominoes_env.engine.state import NO_END, Table
from dominoes_env.engine.table import (
    choices,
    drawable,
    ends_after,
    facing,
    fitting_after,
    same_side,
    seat_after,
    unseen,
)
from dominoes_env.engine.tiles import (
    CHOOSE,
    DOUBLES,
    DRAW,
    HIGH,
    LEFT,
    MAX_NUMBERS,
    PASS,
    PIPS,
    RIGHT,
    SUIT,
    any_play,
    end_of,
    is_double,
    pips_in,
    take_play,
    tile_of,
)
from dominoes_env.jit.bits import highest, lowest, only_if, size, without, without_lowest
from dominoes_env.jit.dtypes import Array
from dominoes_env.jit.kernel import inline, kernel, outline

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
def _chance_of_none(candidates: TileSet, wanted: TileSet, held: int) -> float:
    """That `held` tiles, drawn uniformly from `candidates`, include none that is `wanted`."""
    return _WAYS[held, size(candidates & ~wanted)] / max(_WAYS[held, size(candidates)], 1.0)  # type: ignore[no-any-return]


@inline
def _read_seat(table: Table, seat: Seat, hidden: TileSet) -> tuple[TileSet, TileSet]:
    """The tiles that `seat` may hold, and those of them that it never had a chance to play."""
    void = faced = 0
    for number in range(table.numbers):
        void |= only_if(number, table.may_hold[seat, number] == 0)
        faced |= only_if(number, table.covered[seat, number] + table.declined[seat, number] > 0)
    candidates = hidden & ~table.lacks[seat] & ~_TOUCHING[void]
    return candidates, candidates & ~_TOUCHING[faced]


@inline
def _put_hand(
    out: Array, at: int, table: Table, rest: TileSet, hidden: TileSet, matching: TileSet
) -> int:
    """The hand that a play leaves."""
    numbers = longest = openings = lone = 0
    double_risk = 0.0
    for number in range(table.numbers):
        held, out_there = size(rest & SUIT[number]), size(hidden & SUIT[number])
        numbers |= only_if(number, held > 0)
        lone |= only_if(number, held == 1)
        longest = max(longest, held)
        openings += out_there * (held > 0)
        double_risk += (rest & SUIT[number] & DOUBLES != 0) * max(4 - out_there, 0)
    values = OfHand(
        tiles=size(rest) * 0.2,
        nearly_empty=1.0 * (size(rest) <= 1),
        doubles=size(rest & DOUBLES) * 0.7,
        double_risk=double_risk * 0.4,
        numbers=size(numbers) * 0.25,
        longest_suit=longest * 0.4,
        openings=openings * 0.1,
        lone_tiles=size(rest & ~_TOUCHING[numbers & ~lone]) * 0.5,
        pips_of_highest=PIPS[highest(rest | 1)] * 0.12,
        fitting=size(rest & matching) * 0.5,
        any_fitting=1.0 * (rest & matching != 0),
        fitting_out=size(hidden & matching) * 0.2,
        no_fitting_out=1.0 * (hidden & matching == 0),
        blocks_round=1.0 * ((hidden | rest) & matching == 0),
    )
    return put(out, at, values)


@inline
def _put_number(
    out: Array, at: int, table: Table, number: Number, rest: TileSet, hidden: TileSet
) -> int:
    mine, out_there = rest & SUIT[number], hidden & SUIT[number]
    values = OfNumber(
        value=number / table.numbers,
        held=size(mine) * 0.6,
        any_held=1.0 * (mine != 0),
        out=size(out_there) * 0.3,
        none_out=1.0 * (out_there == 0),
        double_held=1.0 * (mine & DOUBLES != 0),
        double_out=1.0 * (out_there & DOUBLES != 0),
    )
    return put(out, at, values)


@inline
def _safe_replies(table: Table, rest: TileSet, end: Number, other: Number) -> TileSet:
    """The tiles that, played on `end`, leave an end that `rest` can match."""
    if rest & SUIT[other]:
        return SUIT[end]  # type: ignore[no-any-return]
    safe = 0
    for number in range(table.numbers):
        tile = SUIT[number] & (DOUBLES if number == end else SUIT[end])
        safe |= tile if rest & SUIT[number] else 0
    return safe


@inline
def harmful_replies(table: Table, rest: TileSet, made: Number, other: Number) -> TileSet:
    harmful: TileSet = SUIT[made] & ~_safe_replies(table, rest, made, other)
    return harmful | SUIT[other] & ~_safe_replies(table, rest, other, made)  # type: ignore[no-any-return]


@inline
def _bound(table: Table, seat: Seat, number: Number) -> int:
    return min(table.may_hold[seat, number], table.sizes[seat], table.numbers)


@inline
def _put_evidence(
    out: Array,
    at: int,
    table: Table,
    seat: Seat,
    number: Number,
    candidates: TileSet,
    untested: TileSet,
) -> int:
    """What is known of another seat and one number."""
    suit = SUIT[number]
    values = OfEvidence(
        chance_of_void=_chance_of_none(candidates, suit, _bound(table, seat, number)),
        candidates=size(candidates & suit) * 0.3,
        untested=size(untested & suit) * 0.4,
        untested_double=1.0 * (untested & suit & DOUBLES != 0),
        covered=min(table.covered[seat, number], 3) * 0.8,
        declined=min(table.declined[seat, number], 3) * 0.8,
        played=size(table.played[seat] & suit) * 0.6,
    )
    return put(out, at, values)


@inline
def _needs(table: Table, seat: Seat) -> float:
    return min(max(table.target_score - table.scores[seat], 0), 150) * 0.015


@inline
def _scoring(table: Table, shape: Shape, tiles: TileSet) -> tuple[TileSet, int, int]:
    """Those of `tiles` that would score if played next, the most that one would, and their sum."""
    tiles = tiles & fitting_any(shape) if table.plays_score else 0
    scoring = most = total = 0
    while tiles:
        points = most_points(table, shape, lowest(tiles))
        scoring |= only_if(lowest(tiles), points > 0)
        most, total, tiles = max(most, points), total + points, without_lowest(tiles)
    return scoring, most, total


@inline
def _threat(
    table: Table, them: Seat, shape: Shape, scoring: TileSet, most: int, hidden: TileSet
) -> OfThreat:
    """The expected best is a sum, over the steps of a score, of the chance of reaching each."""
    candidates, held = _read_seat(table, them, hidden)[0], table.sizes[them]
    expected = winning = 0.0
    enough, needed = scoring, table.target_score - table.scores[them]
    step = points_step(table)
    for points in range(step, most + 1, step):
        chance = 1 - _chance_of_none(candidates, enough, held)
        expected += step * chance
        winning = max(winning, chance if points >= needed else 0.0)
        rest = enough
        while rest:
            if most_points(table, shape, lowest(rest)) == points:
                enough = without(enough, lowest(rest))
            rest = without_lowest(rest)
    return OfThreat(
        expected_best=expected * 0.15,
        chance_of_scoring=1 - _chance_of_none(candidates, scoring, held),
        chance_of_winning=winning,
    )


@outline
def _put_shape(
    out: Array, table: Table, seat: Seat, shape: Shape, rest: TileSet, hidden: TileSet
) -> None:
    points = points_for_play(table, shape)
    own, own_most, _ = _scoring(table, shape, rest)
    scoring, most, total = _scoring(table, shape, hidden)
    values = OfShape(
        points=points * 0.2,
        wins_match=1.0 * (table.scores[seat] + points >= table.target_score),
        count_of_ends=count_of(shape) * table.plays_score * 0.08,
        arms_open=1.0 * (shape & ARMS_OPEN != 0),
        spinner_to_come=1.0 * (shape & SPINNER_TO_COME != 0),
        spinner_uncovered=1.0 * (spinner_at(shape, LEFT) + spinner_at(shape, RIGHT)),
        open_numbers=size(open_numbers(shape)) * 0.4,
        best_own_reply=own_most * 0.1,
        own_scoring_tiles=size(own) * 0.7,
        best_reply_out=most * 0.1,
        mean_reply_out=total / max(size(hidden), 1) * 0.5,
    )
    at = put(out, 0, values)
    for steps in range(1, table.players):
        them = seat_after(table, seat, steps)
        at = put(out, at, _threat(table, them, shape, scoring, most, hidden))


@kernel
def describe_plays(table: Table, seat: Seat, hand: TileSet, actions: Array, out: Array) -> int:
    """Write the id of each of the seat's `choices`, and a row of features. Returns how many."""
    hidden, pips = unseen(table, hand), pips_in(hand)
    mean_pips = pips_in(hidden) / max(size(hidden), 1)
    to_draw = drawable(table)
    others = (
        _read_seat(table, seat_after(table, seat, 1), hidden),
        _read_seat(table, seat_after(table, seat, 2), hidden) if table.players > 2 else (0, 0),
        _read_seat(table, seat_after(table, seat, 3), hidden) if table.players > 3 else (0, 0),
    )
    plays, count = choices(table, hand), 0
    while any_play(plays):
        action, plays = take_play(plays)
        actions[count], row = action, out[count]
        count += 1
        tile, (made, other) = tile_of(action), ends_after(table, action)
        covered = facing(table, end_of(action))[0]
        opens = covered == NO_END
        covered = HIGH[tile] if opens else covered
        rest, matching = without(hand, tile), fitting_after(table, action)
        bridge = SUIT[made] & SUIT[other] if made != other else 0  # the tile that fits both ends
        values = OfPlay(
            pips=PIPS[tile] * 0.15,
            is_double=1.0 * is_double(tile),
            makes_ends_equal=1.0 * (made == other),
            opens_round=1.0 * opens,
            keeps_bridge=1.0 * (rest & bridge != 0),
            bridge_is_out=1.0 * (hidden & bridge != 0),
            pips_left=(pips - PIPS[tile]) * 0.04,
            mean_pips_out=mean_pips * 0.15,
            drawable=to_draw * 0.1,
            nothing_drawable=1.0 * (to_draw == 0),
            points_needed=_needs(table, seat),
            known_void_in_made=1.0 * (_bound(table, seat, made) == 0),
            known_void_in_other=1.0 * (_bound(table, seat, other) == 0),
        )
        at = put(row, 0, values)
        at = _put_hand(row, at, table, rest, hidden, matching)
        for number in (made, other, covered):
            at = _put_number(row, at, table, number, rest, hidden)
        harmful = harmful_replies(table, rest, made, other)
        for steps in range(1, table.players):
            them, (candidates, untested) = seat_after(table, seat, steps), others[steps - 1]
            held = table.sizes[them]
            at = _put_evidence(row, at, table, them, made, candidates, untested)
            at = _put_evidence(row, at, table, them, other, candidates, untested)
            could_match = max(_bound(table, them, made), _bound(table, them, other))
            stuck = _chance_of_none(candidates, matching, could_match)
            about_seat = OfSeat(
                chance_of_stuck=stuck,
                expected_draws=stuck
                * min(to_draw, table.draw_limit, 6)
                / (size(hidden & matching) + 1),
                chance_of_harmless=_chance_of_none(candidates, harmful, could_match),
                chance_of_void_in_covered=_chance_of_none(
                    candidates, SUIT[covered], _bound(table, them, covered)
                ),
                tiles=held * 0.2,
                one_tile=1.0 * (held == 1),
                two_tiles=1.0 * (held == 2),
                share_of_candidates=held / max(size(candidates), 1),
                pips_behind=min(max((held * mean_pips - pips + PIPS[tile]) * 0.06, -2.0), 2.0),
                points_needed=0.0 if same_side(table, them, seat) else _needs(table, them),
            )
            at = put(row, at, about_seat)
        if table.shape:
            _put_shape(row[at:], table, seat, shape_after(table.shape, action), rest, hidden)
    return count


@kernel
def describe_observations(
    tables: Array, vectors: Array, masks: Array, actions: Array, features: Array
) -> int:
    """`describe_plays` for a batch of observations, one after another in `features`.

    `actions` (batch, `MAX_PLAYS`) comes filled with -1 and gets each row's ids. A row whose mask
    allows one action, or no play, gets just that action, with features of zero. Returns the
    number of feature rows, or `NO_ROOM` if `features` is too short.
    """
    table, total = tables[0], 0
    for i in range(len(vectors)):
        if total + MAX_PLAYS > len(features):
            return NO_ROOM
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
