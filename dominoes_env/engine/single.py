"""One game, for Python: each call takes an array of one state and does a whole job."""

from dominoes_env.engine.dtypes import Action, Array, Key, Number, Seat, TileSet
from dominoes_env.engine.kernel import atomic_kernel, inline
from dominoes_env.engine.play import look, new_match, next_round, play
from dominoes_env.engine.plays import any_play, take_play
from dominoes_env.engine.shape import ARMS_OPEN, count_of, fives_points, number_at, shape_after
from dominoes_env.engine.state import NO_END, Table
from dominoes_env.engine.table import (
    action_at,
    announce,
    as_choice,
    clear,
    first_shape,
    is_blocked,
    is_legal,
    playable,
    stuck_action,
)
from dominoes_env.engine.tiles import DOWN, DRAW, UP

REFUSED = -1
ROUND_OVER = -2
ACTIONS_AT_ONCE = 7
_PADDING, _NO_ACTIONS = 0xFF, (1 << 8 * ACTIONS_AT_ONCE) - 1


@atomic_kernel
def start(states: Array, key: Key, decks: Array) -> None:
    new_match(states[0], key)
    next_round(states[0], decks)


@atomic_kernel
def deal_on(states: Array, decks: Array) -> None:
    next_round(states[0], decks)


@atomic_kernel
def step(states: Array, action: Action) -> int:
    """The seat then on turn, `ROUND_OVER`, or `REFUSED` with nothing changed."""
    state = states[0]
    table = state.table
    if table.over or not is_legal(table, state.hands[table.turn], action):
        return REFUSED
    play(state, action)
    return ROUND_OVER if table.over else table.turn


@atomic_kernel
def take_sight(states: Array, seat: Seat, sights: Array) -> None:
    look(states[0], seat, sights[0])


@inline
def _list_actions(table: Table, hand: TileSet, skipped: int) -> int:
    plays = playable(table, hand)
    if not any_play(plays):
        return _NO_ACTIONS ^ _PADDING ^ stuck_action(table)
    packed, count = _NO_ACTIONS, 0
    while any_play(plays) and count < skipped + ACTIONS_AT_ONCE:
        action, plays = take_play(plays)
        if count >= skipped:
            packed ^= (_PADDING ^ action) << 8 * (count - skipped)
        count += 1
    return packed


@atomic_kernel
def actions_in_state(states: Array, skipped: int) -> int:
    """The legal actions after the first `skipped`, as the bytes of an integer, padded with 255."""
    table = states[0].table
    return _NO_ACTIONS if table.over else _list_actions(table, states[0].hands[table.turn], skipped)


@atomic_kernel
def actions_in_sight(sights: Array, skipped: int) -> int:
    """The same, or none if the seat is not on turn."""
    sight = sights[0]
    waiting = sight.table.over or sight.seat != sight.table.turn
    return _NO_ACTIONS if waiting else _list_actions(sight.table, sight.hand, skipped)


@atomic_kernel
def begin_sight(sights: Array, opener: Seat, best_opens: bool) -> None:
    clear(sights[0].table, opener, best_opens)


@atomic_kernel
def begin_state(states: Array, opener: Seat) -> None:
    """Ready a match's first round for hands that the caller fills in."""
    new_match(states[0], 0)
    states[0].table.round = 0
    clear(states[0].table, opener, True)


@atomic_kernel
def announce_in_sight(sights: Array, action: Action) -> None:
    """Make an action public without any hand. The round may end, but is not scored."""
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
    """The numbers open up and down, or `NO_END`, and the count."""
    shape = sights[0].table.shape
    if shape & ARMS_OPEN:
        return number_at(shape, UP), number_at(shape, DOWN), count_of(shape)
    return NO_END, NO_END, count_of(shape)


@atomic_kernel
def write_play_points(sights: Array, out: Array) -> None:
    """What each action of a round of Fives scored."""
    table = sights[0].table
    shape = first_shape(table)
    for turn in range(table.length):
        if table.history[turn] > DRAW:
            shape = shape_after(shape, action_at(table, turn))
            out[turn] = fives_points(shape)
