"""What a play leads to: each reply of the next seat, the mover's answer, and the threat after that.

The next seat is supposed to score as much as it can, and among equals to prefer doubles and heavy
tiles. The reader says how likely it is to hold each tile. Any seats after it are left out.
Checkpoints depend on these very numbers.
"""

from typing import Annotated, NamedTuple, Protocol

from dominoes_agents.networks.forward import put
from dominoes_env.engine import Action, Seat, Shape, TileSet
from dominoes_env.engine.scoring import points_for_count, points_for_play
from dominoes_env.engine.shape import (
    ENDS,
    fitting_any,
    fitting_at,
    halves_at,
    is_open,
    number_at,
    shape_after,
    with_end,
)
from dominoes_env.engine.state import Table
from dominoes_env.engine.table import drawable, ends_after, seat_after, unseen
from dominoes_env.engine.tiles import (
    HIGH,
    LEFT,
    LOW,
    MAX_NUMBERS,
    MAX_TILES,
    PIPS,
    RIGHT,
    is_double,
    pips_in,
    play_id,
    tile_of,
)
from dominoes_env.jit.bits import lowest, only, size, without, without_lowest
from dominoes_env.jit.dtypes import Array
from dominoes_env.jit.intrinsics import natural
from dominoes_env.jit.kernel import inline, outline

_COUNTS = 2 * (ENDS - 1) * MAX_NUMBERS  # more than all ends but one can add up to
_CAUTION = 0.7  # what a point of threat weighs in an answer, against a point scored
_NEGLIGIBLE = 0.004  # the chance of a reply
_TINY = 1e-9


class OfLines(NamedTuple):
    """The inputs that the planner adds, in order. Each is a mean over the replies."""

    rival_stuck: float
    rival_draws: float
    reply_points: float
    reply_wins_match: float
    reply_goes_out: float  # times the pips that the mover is left with
    own_stuck: float
    own_draws: float
    answer_points: float
    answer_wins_match: float
    answer_goes_out: float
    answer_choices: float
    threat_after: float


LINE_INPUTS = len(OfLines._fields)


class Lines(Protocol):
    # By an end's number and the count of the other ends: the points of each tile that fits there,
    # times the chance that the next seat holds it, summed.
    threats: Annotated[Array, "f4", (MAX_NUMBERS, _COUNTS)]
    # The replies to one play, as the next seat likes them, best first: points, weight and tile.
    ranked: Annotated[Array, "i8", MAX_TILES]
    held: Annotated[Array, "f8", MAX_TILES]  # the chance that each is the best in its hand
    shapes: Annotated[Array, "i8", MAX_TILES]  # by tile: what its reply leaves


@outline
def weigh_threats(table: Table, hidden: TileSet, chances: Array, lines: Lines) -> None:
    """`chances` has, for each tile, the chance that the next seat holds it."""
    lines.threats.fill(0.0)
    while hidden:
        tile, hidden = natural(lowest(hidden)), without_lowest(hidden)
        low, high = natural(LOW[tile]), natural(HIGH[tile])
        chance = chances[tile] / (1 + is_double(tile))  # a double is added twice
        halves = 1 + is_double(tile)
        for count in range(2 * (ENDS - 1) * (table.numbers - 1) + 1):
            lines.threats[low, count] += chance * points_for_count(table, count + high * halves)
            lines.threats[high, count] += chance * points_for_count(table, count + low * halves)


@inline
def _threat(shape: Shape, lines: Lines) -> float:
    """A rough measure of what the next seat could score here: a tile counts on each end it fits."""
    count, threat = 0, 0.0
    for end in range(ENDS):
        count += number_at(shape, end) * halves_at(shape, end)
    for end in range(ENDS):
        others = count - number_at(shape, end) * halves_at(shape, end)
        threat += lines.threats[natural(number_at(shape, end)), natural(others)] * is_open(
            shape, end
        )
    return threat


@inline
def _best_play(
    table: Table, shape: Shape, tiles: TileSet, caution: float, lines: Lines
) -> tuple[int, Shape]:
    """What the best play of `tiles` scores, and the shape that it leaves. One of them must fit."""
    best, best_value = shape, -1e9
    for end in range(ENDS):
        fitting = tiles & fitting_at(shape, end)
        while fitting:
            after = shape_after(shape, play_id(lowest(fitting), end))
            value = points_for_play(table, after) - (caution and caution * _threat(after, lines))
            best, best_value = after if value > best_value else best, max(value, best_value)
            fitting = without_lowest(fitting)
    return points_for_play(table, best), best


@inline
def _draws(table: Table, shape: Shape, hidden: TileSet) -> float:
    """How many tiles a seat can expect to draw, if it has none for this shape."""
    until_one_fits = (size(hidden) + 1) / (size(hidden & fitting_any(shape)) + 1)
    return min(until_one_fits, drawable(table), table.draw_limit)


@inline
def _rank_replies(
    table: Table, shape: Shape, tiles: TileSet, held: int, chances: Array, lines: Lines
) -> float:
    """Fill in the replies that `tiles` give. Returns the chance that none of them is held."""
    replies = size(tiles)
    for filled in range(replies):
        tile, tiles = natural(lowest(tiles)), without_lowest(tiles)
        points, lines.shapes[tile] = _best_play(table, shape, only(tile), 0.0, lines)
        rank = points << 16 | (PIPS[tile] + 8 * is_double(tile)) << 8 | tile
        for i in range(filled):
            rank, lines.ranked[i] = min(rank, lines.ranked[i]), max(rank, lines.ranked[i])
        lines.ranked[filled] = rank
    none, others = 1.0, 1.0 * held  # without the better tiles, each of the others is likelier
    for i in range(replies):
        chance = chances[natural(lines.ranked[i] & 0xFF)]
        lines.held[i] = none * min(chance * held / max(others, _TINY), 1.0)
        none, others = none - lines.held[i], others - chance
    return none


@inline
def _shape_left(table: Table, action: Action) -> Shape:
    """Rules without a shape get one of their two ends."""
    if table.shape:
        return shape_after(table.shape, action)
    made, other = ends_after(table, action)
    return with_end(with_end(0, LEFT, made, 1, False), RIGHT, other, 1, False)


@outline
def describe_lines(
    table: Table,
    seat: Seat,
    hand: TileSet,
    action: Action,
    chances: Array,
    lines: Lines,
    out: Array,
) -> None:
    """Write the play's `OfLines` to `out`. They are all zero if it ends the round."""
    them, shape = seat_after(table, seat, 1), _shape_left(table, action)
    rest, hidden, held = without(hand, tile_of(action)), unseen(table, hand), table.sizes[them]
    needed = table.target_score - table.scores[seat] - points_for_play(table, shape)
    if not rest or needed <= 0:
        for column in range(LINE_INPUTS):
            out[column] = 0.0
        return
    fitting = hidden & fitting_any(shape)
    stuck = _rank_replies(table, shape, fitting, held, chances, lines)
    replies, draws = size(fitting), _draws(table, shape, hidden)
    drawn = stuck * min(draws * (replies + 1) / (size(hidden) + 1), 1.0) / max(replies, 1)
    reply_points = loses = goes_out = own_stuck = own_draws = 0.0
    answer_points = wins = answers = choices = threat = 0.0
    for i in range(replies + 1):  # the last is a pass
        chance, after = stuck - drawn * replies, shape
        if i < replies:
            tile, points = natural(lines.ranked[i] & 0xFF), lines.ranked[i] >> 16
            chance, after = lines.held[i] + drawn, lines.shapes[tile]
            reply_points += chance * points
            if table.scores[them] + points >= table.target_score:
                loses, chance = loses + chance, 0.0
            elif held == 1:
                goes_out, chance = goes_out + lines.held[i], drawn
        if not rest & fitting_any(after):
            own_stuck += chance
            own_draws += chance * _draws(table, after, hidden)
        elif chance > _NEGLIGIBLE:
            points, left = _best_play(table, after, rest, _CAUTION * (size(rest) > 1), lines)
            answer_points, wins = (
                answer_points + chance * points,
                wins + chance * (points >= needed),
            )
            answers += chance
            choices += chance * min(size(rest & fitting_any(after)), 4)
            threat += chance * _threat(left, lines) * (size(rest) > 1 and points < needed)
    values = OfLines(
        rival_stuck=stuck * 3,
        rival_draws=stuck * draws * 1.5,
        reply_points=reply_points * 0.3,
        reply_wins_match=loses * 4,
        reply_goes_out=goes_out * pips_in(rest) * 0.15,
        own_stuck=own_stuck * 4,
        own_draws=own_draws * 1.5,
        answer_points=answer_points * 0.3,
        answer_wins_match=wins * 4,
        answer_goes_out=answers * (size(rest) == 1) * 3,
        answer_choices=choices * 0.6,
        threat_after=threat * 0.25,
    )
    put(out, 0, values)
