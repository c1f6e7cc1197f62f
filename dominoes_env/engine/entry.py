"""Python calls the engine through these kernels, which take arrays of records.

Each `atomic_kernel` works on one game, in an array of one. A `record` is the bytes of a `Sight`.
"""

from collections.abc import Callable

from dominoes_env.engine import Action, End, Number, Seat, TileSet
from dominoes_env.engine.episode import begin_turns, take_turn
from dominoes_env.engine.observation import encode, mark_legal, write_observation
from dominoes_env.engine.play import look, new_match, next_round, play
from dominoes_env.engine.scoring import most_for_round, points_for_play
from dominoes_env.engine.shape import ARMS_OPEN, SPINNER_TO_COME, count_of, number_at, shape_after
from dominoes_env.engine.state import NO_END, NOBODY, SIGHT, Sight, Table
from dominoes_env.engine.table import (
    action_at,
    announce,
    as_choice,
    clear,
    first_shape,
    is_blocked,
    is_legal,
    next_to_act,
    opens_with_best,
    playable,
    seat_after,
    stuck_action,
    unseen,
)
from dominoes_env.engine.tiles import (
    DOWN,
    DRAW,
    FIRST_ARM_ACTION,
    HIGH,
    LEFT,
    LOW,
    MAX_NUMBERS,
    MAX_TILES,
    PIPS,
    RIGHT,
    UP,
    any_play,
    count_plays,
    end_of,
    is_double,
    take_play,
    tile_of,
)
from dominoes_env.jit.bits import has, lowest, size, without_lowest
from dominoes_env.jit.dtypes import Array
from dominoes_env.jit.intrinsics import (
    Object,
    call_at,
    failed,
    give_item,
    give_list_item,
    item_of,
    natural,
    new_bytes,
    new_int,
    new_list,
    new_tuple,
    record_reader,
)
from dominoes_env.jit.kernel import atomic_kernel, inline, kernel, outline
from dominoes_env.jit.streams import Key

REFUSED = -1
ROUND_OVER = -2
PADDING = -1
# Kernels return these shared tuples for tiles and (seat, action) pairs. The last entry is None.
PAIRS = (
    *((a, b) for b in range(FIRST_ARM_ACTION + 2 * MAX_TILES) for a in range(MAX_NUMBERS)),
    None,
)
_SIGHT_BYTES = SIGHT.itemsize
_sight_in: Callable[[Object], Sight] = record_reader(SIGHT)


@atomic_kernel
def start(states: Array, key: Key, decks: Array) -> None:
    new_match(states[0], key)
    next_round(states[0], decks)


@atomic_kernel
def deal_next(states: Array, decks: Array) -> None:
    next_round(states[0], decks)


@atomic_kernel
def step(states: Array, action: Action) -> int:
    """Take an action. Return the seat then on turn, `ROUND_OVER`, or `REFUSED` if illegal."""
    state = states[0]
    table = state.table
    if table.over or not is_legal(table, state.hands[table.turn], action):
        return REFUSED
    play(state, action)
    return ROUND_OVER if table.over else table.turn


@atomic_kernel
def begin_sight(sights: Array, opener: Seat, after_win: bool) -> None:
    table = sights[0].table
    clear(table, opener, opens_with_best(table, after_win))


@atomic_kernel
def begin_state(states: Array, opener: Seat) -> None:
    """Start a match's first round without dealing. The caller fills in the hands."""
    new_match(states[0], 0)
    states[0].table.round = 0
    clear(states[0].table, opener, opens_with_best(states[0].table, False))


@atomic_kernel
def announce_in_sight(sights: Array, action: Action) -> None:
    """Apply an action's public effects. The round may end, but it is not scored."""
    table = sights[0].table
    seat = table.turn
    announce(table, action)
    table.blocked = is_blocked(table)
    table.over = table.blocked or not table.sizes[seat]


@atomic_kernel
def action_when_stuck(sights: Array) -> Action:
    return stuck_action(sights[0].table)


@atomic_kernel
def choice_for(sights: Array, action: Action) -> Action:
    return as_choice(sights[0].table, action) if action > DRAW else action


@atomic_kernel
def arms_and_count(sights: Array) -> tuple[Number, Number, int]:
    """Return the numbers open up and down, or `NO_END`, and the count of the ends."""
    shape = sights[0].table.shape
    if shape & ARMS_OPEN:
        return number_at(shape, UP), number_at(shape, DOWN), count_of(shape)
    return NO_END, NO_END, count_of(shape)


@atomic_kernel
def reset_one(episodes: Array, decks: Array) -> Seat:
    """Begin an episode and return the seat on turn."""
    begin_turns(episodes[0], decks)
    turn: Seat = episodes[0].state.table.turn
    return turn


@atomic_kernel
def step_one(episodes: Array, action: Action, decks: Array) -> tuple[Seat, bool]:
    """Return the next seat (`NOBODY` if `action` is illegal), and whether rewards are due."""
    episode = episodes[0]
    table = episode.state.table
    if table.over or not is_legal(table, episode.state.hands[table.turn], action):
        return NOBODY, False
    _, due = take_turn(episode, action, decks)
    return table.turn, due


@atomic_kernel
def observe_one(episodes: Array, seat: Seat, vector: Array, mask: Array) -> None:
    state = episodes[0].state
    encode(state.table, seat, state.hands[seat], vector)
    mark_legal(state.table, seat, state.hands[seat], mask)


@atomic_kernel
def observe_one_with(
    episodes: Array, seat: Seat, vector: Array, mask: Array, encoder: int, listed: Array
) -> None:
    """Act as `observe_one` for another encoding. That one is quicker for its fewer arguments."""
    state = episodes[0].state
    call_at(encoder, (state.table, seat, state.hands[seat], vector, mask, listed))


@atomic_kernel
def sight_record(states: Array, seat: Seat) -> Object:
    record = new_bytes(0, _SIGHT_BYTES)
    if not failed():
        look(states[0], seat, _sight_in(record))
    return record


@inline
def _legal(table: Table, seat: Seat, hand: TileSet, as_list: bool) -> Object:
    plays, action = playable(table, hand), stuck_action(table)
    count = 0 if table.over or seat != table.turn else max(count_plays(plays), 1)
    actions = new_list(count) if as_list else new_tuple(count)
    for i in range(0 if failed() else count):
        if any_play(plays):
            action, plays = take_play(plays)
        if as_list:
            give_list_item(actions, i, new_int(action))
        else:
            give_item(actions, i, new_int(action))
    return actions


@atomic_kernel
def actions_in_state(states: Array) -> Object:
    table = states[0].table
    return _legal(table, table.turn, states[0].hands[table.turn], True)


@atomic_kernel
def actions_in_record(record: Object) -> Object:
    sight = _sight_in(record)
    return _legal(sight.table, sight.seat, sight.hand, False)


@inline
def _pair(pairs: Object, first: int, second: int) -> Object:
    return item_of(pairs, MAX_NUMBERS * second + first)


@outline
def _tiles(rest: TileSet, pairs: Object) -> Object:
    tiles = new_tuple(size(rest))
    for i in range(0 if failed() else size(rest)):
        give_item(tiles, i, _pair(pairs, LOW[lowest(rest)], HIGH[lowest(rest)]))
        rest = without_lowest(rest)
    return tiles


@outline
def _history(table: Table, pairs: Object) -> Object:
    history, seat = new_tuple(table.length), table.opener
    for turn in range(0 if failed() else table.length):
        action = action_at(table, turn)
        give_item(history, turn, _pair(pairs, seat, action))
        seat = next_to_act(table, seat, action)
    return history


@outline
def _follow_end(table: Table, end: End, inner: Number, out: Object, at: int, pairs: Object) -> int:
    """Count the tiles on an end. Unless `inner` is `NO_END`, also write them to `out`."""
    count = 0
    for turn in range(1, table.length):
        action = action_at(table, turn)
        if action > DRAW and end_of(action) == end:
            if inner != NO_END and not failed():
                outer = PIPS[tile_of(action)] - inner
                if end == LEFT:
                    give_item(out, at - count, _pair(pairs, outer, inner))
                else:
                    give_item(out, at + count, _pair(pairs, inner, outer))
                inner = outer
            count += 1
    return count


@outline
def _laid(table: Table, pairs: Object) -> tuple[Object, tuple[Object, Object], Object, Object]:
    """Return a view's `line`, `arms`, `spinner` and `play_points`."""
    points, shape, spinner = new_tuple(table.length), first_shape(table), NO_END
    for turn in range(0 if failed() else table.length):
        action, scored = action_at(table, turn), 0
        if shape and action > DRAW:
            if shape & SPINNER_TO_COME and is_double(tile_of(action)):
                spinner = LOW[tile_of(action)]
            shape = shape_after(shape, action)
            scored = points_for_play(table, shape)
        give_item(points, turn, new_int(scored))
    left = _follow_end(table, LEFT, NO_END, pairs, 0, pairs)
    line = new_tuple(left + (table.length > 0) + _follow_end(table, RIGHT, NO_END, pairs, 0, pairs))
    if table.length and not failed():
        first = tile_of(action_at(table, 0))
        give_item(line, left, _pair(pairs, LOW[first], HIGH[first]))
        _follow_end(table, LEFT, LOW[first], line, left - 1, pairs)
        _follow_end(table, RIGHT, HIGH[first], line, left + 1, pairs)
    if spinner == NO_END:
        return line, (new_tuple(0), new_tuple(0)), item_of(pairs, -1), points
    up = new_tuple(_follow_end(table, UP, NO_END, pairs, 0, pairs))
    down = new_tuple(_follow_end(table, DOWN, NO_END, pairs, 0, pairs))
    _follow_end(table, UP, spinner, up, 0, pairs)
    _follow_end(table, DOWN, spinner, down, 0, pairs)
    return line, (up, down), _pair(pairs, spinner, spinner), points


@atomic_kernel
def hand_in_record(record: Object, pairs: Object) -> Object:
    return _tiles(_sight_in(record).hand, pairs)


@atomic_kernel
def history_in_record(record: Object, pairs: Object) -> Object:
    return _history(_sight_in(record).table, pairs)


@atomic_kernel
def laid_in_record(record: Object, pairs: Object) -> Object:
    return _laid(_sight_in(record).table, pairs)


@atomic_kernel
def round_summary(states: Array, pairs: Object) -> Object:
    """Return the fields of a `RoundResult`."""
    state = states[0]
    table, end, hands = state.table, state.reckoning, new_tuple(state.table.players)
    for seat in range(0 if failed() else table.players):
        give_item(hands, seat, _tiles(state.hands[seat], pairs))
    signs = end.signs[0], end.signs[1], end.signs[2], end.signs[3]
    return (
        (table.round_winner, table.points, table.blocked, table.opener),
        (hands, _history(table, pairs), _laid(table, pairs)),
        (signs, end.level, end.in_play, end.fewest, end.subtotal, end.bonus),
    )


@kernel
def step_episodes(
    start: int,
    stop: int,
    episodes: Array,
    actions: Array,
    no_decks: Array,
    encoder: int,
    listed: Array,
    seats: Array,
    vectors: Array,
    masks: Array,
    rewards: Array,
    terminated: Array,
    round_ended: Array,
) -> None:
    """Take a legal action in each episode. If `actions` is empty, reset each instead."""
    for i in range(natural(start), stop):
        episode = episodes[i]
        table = episode.state.table
        due = False
        if len(actions):
            round_ended[i], due = take_turn(episode, actions[i], no_decks)
        if due:
            terminated[i] = episode.done
            for seat in range(table.players):
                rewards[i, seat], episode.rewards[seat] = episode.rewards[seat], 0.0
        if episode.done or not len(actions):
            begin_turns(episode, no_decks)
        seats[i], hand = table.turn, episode.state.hands[table.turn]
        write_observation(encoder, table, table.turn, hand, vectors[i], masks[i], listed[i])


@kernel
def take_sights(states: Array, rows: Array, seats: Array, sights: Array) -> None:
    for i in range(len(rows)):
        look(states[rows[i]], seats[i], sights[i])


@kernel
def write_history(tables: Array, of_seats: bool, out: Array) -> None:
    """Write each round's actions, or the seats that took them, into padded rows."""
    for i in range(len(tables)):
        table, row = tables[i], out[i]
        seat = table.opener
        for turn in range(table.length):
            action = action_at(table, turn)
            row[turn] = seat if of_seats else action
            seat = next_to_act(table, seat, action)


@inline
def _write_set(tiles: TileSet, out: Array) -> None:
    for tile in range(len(out)):
        out[tile] = has(tiles, tile)


@kernel
def write_hidden(states: Array, seats: Array, out: Array) -> None:
    """Fill `out` (games, players, tiles) with the hands after each seat's, then the boneyard."""
    for i in range(len(states)):
        state = states[i]
        table, held = state.table, state.hands[seats[i]]
        for steps in range(1, table.players):
            hand = state.hands[seat_after(table, seats[i], steps)]
            _write_set(hand, out[i, steps - 1])
            held |= hand
        _write_set(unseen(table, held), out[i, table.players - 1])


@kernel
def observe_sights(
    sights: Array, encoder: int, listed: Array, vectors: Array, masks: Array
) -> None:
    for i in range(len(sights)):
        table, seat, hand = sights[i].table, sights[i].seat, sights[i].hand
        write_observation(encoder, table, seat, hand, vectors[i], masks[i], listed)


@kernel
def mark_sights(sights: Array, masks: Array) -> None:
    for i in range(len(sights)):
        sight = sights[i]
        mark_legal(sight.table, sight.seat, sight.hand, masks[i])


@atomic_kernel
def most_in_a_round(tables: Array) -> int:
    """Return the most that a side can score in a match's first round, plays included."""
    return most_for_round(tables[0]) + tables[0].plays_score * tables[0].target_score  # type: ignore[no-any-return]
