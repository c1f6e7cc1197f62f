"""The planner, which is a hand reader whose scorer also looks two moves past each play.

It follows each reply of the next seat, the mover's answer, and the threat after that. This helps
where plays score, because the count after a reply is hard to learn from the ends alone.

It supposes that the next seat scores as much as it can, and among equals prefers doubles and heavy
tiles. The reader says how likely that seat is to hold each tile. Any seats after it are left out.
Checkpoints depend on these very numbers.
"""

from collections.abc import Sequence
from typing import Annotated, NamedTuple, Protocol

from dominoes_agents.networks.forward import Network, run_scorer
from dominoes_agents.networks.hand_reader import (
    HAND_READER,
    POINTS_IN_A_UNIT,
    ReaderScratch,
    describe,
    write_training_data,
)
from dominoes_env.engine import Action, Seat, Shape, TileSet
from dominoes_env.engine.observation import put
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
from dominoes_env.engine.state import State, Table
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
from dominoes_env.jit.dtypes import Array, dtype_of
from dominoes_env.jit.intrinsics import natural
from dominoes_env.jit.kernel import inline, kernel, outline
from dominoes_env.rules import Rules

_COUNTS = 2 * (ENDS - 1) * MAX_NUMBERS  # more than all ends but one can add up to
_CAUTION = 0.7  # in choosing an answer, a point of threat weighs this much of a point scored
_NEGLIGIBLE = 0.004  # a reply with a smaller chance is not answered
_TINY = 1e-9


class OfLines(NamedTuple):
    """The planner adds these inputs, in order. Each is a mean over the replies."""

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
    # For an end's number and the count of the other ends, this sums the points of the tiles that
    # fit there, each times the chance that the next seat holds it.
    threats: Annotated[Array, "f4", (MAX_NUMBERS, _COUNTS)]
    # These are the replies to one play, best first. Each packs its points, weight and tile.
    ranked: Annotated[Array, "i8", MAX_TILES]
    held: Annotated[Array, "f8", MAX_TILES]  # the chance that each is the best in its hand
    shapes: Annotated[Array, "i8", MAX_TILES]  # the shape after the reply with each tile


@outline
def weigh_threats(table: Table, hidden: TileSet, chances: Array, lines: Lines) -> None:
    """Fill `lines.threats` from `chances`, the chance that the next seat holds each tile."""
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
    """Estimate what the next seat could score here. A tile counts on each end that it fits."""
    count, threat = 0, 0.0
    for end in range(ENDS):
        count += number_at(shape, end) * halves_at(shape, end)
    for end in range(ENDS):
        number = number_at(shape, end)
        others = count - number * halves_at(shape, end)
        threat += lines.threats[natural(number), natural(others)] * is_open(shape, end)
    return threat


@inline
def _best_play(
    table: Table, shape: Shape, tiles: TileSet, caution: float, lines: Lines
) -> tuple[int, Shape]:
    """Return the points of the best play of `tiles`, and the shape after it. One tile must fit."""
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
    """Return how many tiles a seat can expect to draw, if it has none for this shape."""
    until_one_fits = (size(hidden) + 1) / (size(hidden & fitting_any(shape)) + 1)
    return min(until_one_fits, drawable(table), table.draw_limit)


@inline
def _rank_replies(
    table: Table, shape: Shape, tiles: TileSet, held: int, chances: Array, lines: Lines
) -> float:
    """Rank the replies that `tiles` give, and return the chance that none of them is held."""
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
    """Return the shape after `action`. For rules without a shape, make one from the two ends."""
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
            answer_points += chance * points
            wins += chance * (points >= needed)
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


class PlannerScratch(Protocol):
    reader: ReaderScratch
    lines: Lines


@kernel
def _forward(
    network: Network, weights: Array, table: Table, seat: Seat, hand: TileSet, own: PlannerScratch
) -> int:
    scratch, chances = own.reader.common, own.reader.holders.chance[1]
    plays, first = describe(network, weights, table, seat, hand, own.reader)
    weigh_threats(table, unseen(table, hand), chances, own.lines)
    for i in range(plays):
        out = scratch.features[i, first - LINE_INPUTS :]
        describe_lines(table, seat, hand, scratch.actions[i], chances, own.lines, out)
    run_scorer(network, weights, plays, POINTS_IN_A_UNIT, scratch)
    return plays


@kernel
def _write_training_data(
    state: State, own: PlannerScratch, plays: int, extras: Array, examples: Array
) -> int:
    return write_training_data(state, own.reader, plays, extras, examples)


def _columns(rules: Rules) -> tuple[int, int, int]:
    features, extras, examples = HAND_READER.columns(rules)
    return features + LINE_INPUTS, extras, examples


def _widths(rules: Rules, hidden: Sequence[int]) -> dict[str, list[int]]:
    widths = HAND_READER.widths(rules, hidden)
    widths["scorer"][0] += LINE_INPUTS
    return widths


PLANNER = HAND_READER._replace(
    name="planner",
    widths=_widths,
    columns=_columns,
    forward=_forward,
    scratch=dtype_of(PlannerScratch),
    writer=_write_training_data,
)
