"""Describe each play by the position that it leaves, for the networks and the moves encoding.

The classes name the inputs in order, and the functions after them work out the values. Each is
scaled to a size of about one. "Out" tiles are those that the mover cannot see. No input names a
tile, so one set of weights serves every play, and all can be read off the observation vector.
Stored models depend on these very numbers, so a change needs a new version beside this one.
"""

from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np

from dominoes_env.engine import Action, Number, Seat, Shape, TileSet
from dominoes_env.engine.observation import put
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
    HIGH,
    LEFT,
    MAX_NUMBERS,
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

# What is worked out once for all plays of a turn: the hand, the tiles out, the hand's pips, the
# mean pips of the tiles out, how many can be drawn, and `_read_seat` of each other seat.
Survey: TypeAlias = tuple[TileSet, TileSet, int, float, int, tuple[tuple[TileSet, TileSet], ...]]

_WAYS = CHOOSE.astype(np.float64)
# For each set of numbers, the tiles that show one of them.
_TOUCHING = np.array(
    [
        np.bitwise_or.reduce([0, *(SUIT[n] for n in range(MAX_NUMBERS) if numbers >> n & 1)])
        for numbers in range(1 << MAX_NUMBERS)
    ],
    np.int64,
)


class OfPlay(NamedTuple):
    pips: float
    is_double: float
    makes_ends_equal: float
    opens_round: float
    keeps_bridge: float  # a bridge is the tile that fits both new ends
    bridge_is_out: float
    pips_left: float
    mean_pips_out: float
    drawable: float  # tiles in the boneyard, under rules with drawing
    nothing_drawable: float
    points_needed: float
    known_void_in_made: float  # the others know that the mover lacks this number
    known_void_in_other: float


class OfHand(NamedTuple):
    """These describe the hand that the play leaves."""

    tiles: float
    nearly_empty: float
    doubles: float
    double_risk: float  # grows as the tiles that its doubles could follow run out
    numbers: float
    longest_suit: float
    openings: float  # out tiles for each number that it holds, summed
    lone_tiles: float  # its tiles that share no number with another
    pips_of_highest: float
    fitting: float  # tiles that match a new end
    any_fitting: float
    fitting_out: float
    no_fitting_out: float
    blocks_round: float


class OfNumber(NamedTuple):
    """These are given for the end that the play makes, the other end, and the number covered."""

    value: float
    held: float
    any_held: float
    out: float
    none_out: float
    double_held: float
    double_out: float


class OfEvidence(NamedTuple):
    """These say what is known of another seat and a number, for the end made and the other end."""

    chance_of_void: float
    candidates: float  # tiles with the number that it may hold
    untested: float  # of those, the ones that it never had a chance to play
    untested_double: float
    covered: float
    declined: float
    played: float


class OfSeat(NamedTuple):
    """These describe another seat after the play."""

    chance_of_stuck: float
    expected_draws: float
    chance_of_harmless: float  # the chance that each of its replies leaves the mover a play
    chance_of_void_in_covered: float
    tiles: float
    one_tile: float
    two_tiles: float
    share_of_candidates: float
    pips_behind: float
    points_needed: float  # 0 for a partner


class OfShape(NamedTuple):
    """These describe all the ends after the play. Points are 0 unless plays score."""

    points: float
    wins_match: float
    count_of_ends: float
    arms_open: float
    spinner_to_come: float
    spinner_uncovered: float
    open_numbers: float
    best_own_reply: float  # the most that the mover could score if the ends stayed so
    own_scoring_tiles: float
    best_reply_out: float  # the most that any out tile would score
    mean_reply_out: float


class OfThreat(NamedTuple):
    """These say what another seat could score if it played next."""

    expected_best: float
    chance_of_scoring: float
    chance_of_winning: float


@cache
def input_names(players: int, with_shape: bool) -> tuple[str, ...]:
    """Return names such as `play.pips` or `seat+1.made.declined`. `seat+1` follows the mover."""
    groups = [("play", OfPlay._fields), ("hand", OfHand._fields)]
    groups += [(number, OfNumber._fields) for number in ("made", "other", "covered")]
    for steps in range(1, players):
        groups += [(f"seat+{steps}.{end}", OfEvidence._fields) for end in ("made", "other")]
        groups.append((f"seat+{steps}", OfSeat._fields))
    if with_shape:
        groups.append(("shape", OfShape._fields))
        groups += [(f"seat+{steps}.threat", OfThreat._fields) for steps in range(1, players)]
    return tuple(f"{group}.{name}" for group, names in groups for name in names)


@inline
def _chance_of_none(candidates: TileSet, wanted: TileSet, held: int) -> float:
    """Return the chance that `held` tiles, drawn from `candidates`, include none of `wanted`."""
    return _WAYS[held, size(candidates & ~wanted)] / max(_WAYS[held, size(candidates)], 1.0)  # type: ignore[no-any-return]


@inline
def _read_seat(table: Table, seat: Seat, hidden: TileSet) -> tuple[TileSet, TileSet]:
    """Return the tiles that `seat` may hold, and those of them that it never could have played."""
    void = faced = 0
    for number in range(table.numbers):
        void |= only_if(number, table.may_hold[seat, number] == 0)
        faced |= only_if(number, table.covered[seat, number] + table.declined[seat, number] > 0)
    candidates = hidden & ~table.lacks[seat] & ~_TOUCHING[void]
    return candidates, candidates & ~_TOUCHING[faced]


@inline
def _of_hand(table: Table, rest: TileSet, hidden: TileSet, matching: TileSet) -> OfHand:
    numbers = longest = openings = lone = 0
    double_risk = 0.0
    for number in range(table.numbers):
        held, out_there = size(rest & SUIT[number]), size(hidden & SUIT[number])
        numbers |= only_if(number, held > 0)
        lone |= only_if(number, held == 1)
        longest = max(longest, held)
        openings += out_there * (held > 0)
        double_risk += (rest & SUIT[number] & DOUBLES != 0) * max(4 - out_there, 0)
    return OfHand(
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


@inline
def _of_number(table: Table, number: Number, rest: TileSet, hidden: TileSet) -> OfNumber:
    mine, out_there = rest & SUIT[number], hidden & SUIT[number]
    return OfNumber(
        value=number / table.numbers,
        held=size(mine) * 0.6,
        any_held=1.0 * (mine != 0),
        out=size(out_there) * 0.3,
        none_out=1.0 * (out_there == 0),
        double_held=1.0 * (mine & DOUBLES != 0),
        double_out=1.0 * (out_there & DOUBLES != 0),
    )


@inline
def _safe_replies(table: Table, rest: TileSet, end: Number, other: Number) -> TileSet:
    """Return the tiles that, played on `end`, leave an end that `rest` can match."""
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
def _most_held(table: Table, seat: Seat, number: Number) -> int:
    return min(table.may_hold[seat, number], table.sizes[seat], table.numbers)


@inline
def _of_evidence(
    table: Table, seat: Seat, number: Number, candidates: TileSet, untested: TileSet
) -> OfEvidence:
    suit = SUIT[number]
    return OfEvidence(
        chance_of_void=_chance_of_none(candidates, suit, _most_held(table, seat, number)),
        candidates=size(candidates & suit) * 0.3,
        untested=size(untested & suit) * 0.4,
        untested_double=1.0 * (untested & suit & DOUBLES != 0),
        covered=min(table.covered[seat, number], 3) * 0.8,
        declined=min(table.declined[seat, number], 3) * 0.8,
        played=size(table.played[seat] & suit) * 0.6,
    )


@inline
def _points_needed(table: Table, seat: Seat) -> float:
    return min(max(table.target_score - table.scores[seat], 0), 150) * 0.015


@inline
def _scoring(table: Table, shape: Shape, tiles: TileSet) -> tuple[TileSet, int, int]:
    """Return those of `tiles` that would score if played next, their best score, and their sum."""
    tiles = tiles & fitting_any(shape) if table.plays_score else 0
    scoring = most = total = 0
    while tiles:
        points = most_points(table, shape, lowest(tiles))
        scoring |= only_if(lowest(tiles), points > 0)
        most, total, tiles = max(most, points), total + points, without_lowest(tiles)
    return scoring, most, total


@inline
def _of_threat(
    table: Table, them: Seat, shape: Shape, scoring: TileSet, most: int, hidden: TileSet
) -> OfThreat:
    """Describe what `them` could score. Its expected best sums the chance of each step."""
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
        at = put(out, at, _of_threat(table, them, shape, scoring, most, hidden))


@inline
def survey(table: Table, seat: Seat, hand: TileSet) -> Survey:
    hidden = unseen(table, hand)
    others = (
        _read_seat(table, seat_after(table, seat, 1), hidden),
        _read_seat(table, seat_after(table, seat, 2), hidden) if table.players > 2 else (0, 0),
        _read_seat(table, seat_after(table, seat, 3), hidden) if table.players > 3 else (0, 0),
    )
    mean_pips = pips_in(hidden) / max(size(hidden), 1)
    return hand, hidden, pips_in(hand), mean_pips, drawable(table), others


@inline
def describe_play(table: Table, seat: Seat, known: Survey, action: Action, row: Array) -> None:
    """Write the features of one play to the start of `row`."""
    hand, hidden, pips, mean_pips, to_draw, others = known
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
        points_needed=_points_needed(table, seat),
        known_void_in_made=1.0 * (_most_held(table, seat, made) == 0),
        known_void_in_other=1.0 * (_most_held(table, seat, other) == 0),
    )
    at = put(row, 0, values)
    at = put(row, at, _of_hand(table, rest, hidden, matching))
    for number in (made, other, covered):
        at = put(row, at, _of_number(table, number, rest, hidden))
    harmful = harmful_replies(table, rest, made, other)
    for steps in range(1, table.players):
        them, (candidates, untested) = seat_after(table, seat, steps), others[steps - 1]
        held = table.sizes[them]
        at = put(row, at, _of_evidence(table, them, made, candidates, untested))
        at = put(row, at, _of_evidence(table, them, other, candidates, untested))
        could_match = max(_most_held(table, them, made), _most_held(table, them, other))
        stuck = _chance_of_none(candidates, matching, could_match)
        about_seat = OfSeat(
            chance_of_stuck=stuck,
            expected_draws=stuck
            * min(to_draw, table.draw_limit, 6)
            / (size(hidden & matching) + 1),
            chance_of_harmless=_chance_of_none(candidates, harmful, could_match),
            chance_of_void_in_covered=_chance_of_none(
                candidates, SUIT[covered], _most_held(table, them, covered)
            ),
            tiles=held * 0.2,
            one_tile=1.0 * (held == 1),
            two_tiles=1.0 * (held == 2),
            share_of_candidates=held / max(size(candidates), 1),
            pips_behind=min(max((held * mean_pips - pips + PIPS[tile]) * 0.06, -2.0), 2.0),
            points_needed=0.0 if same_side(table, them, seat) else _points_needed(table, them),
        )
        at = put(row, at, about_seat)
    if table.shape:
        _put_shape(row[at:], table, seat, shape_after(table.shape, action), rest, hidden)


@kernel
def describe_plays(table: Table, seat: Seat, hand: TileSet, actions: Array, out: Array) -> int:
    """Write an action id and a row of features for each of the seat's choices, and count them."""
    known, plays, count = survey(table, seat, hand), choices(table, hand), 0
    while any_play(plays):
        action, plays = take_play(plays)
        actions[count] = action
        describe_play(table, seat, known, action, out[count])
        count += 1
    return count
