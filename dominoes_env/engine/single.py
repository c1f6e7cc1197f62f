"""One game, for Python: each call takes an array of one state and does a whole job."""

from dominoes_env.engine.dtypes import Action, Array, Key, Number, Seat
from dominoes_env.engine.kernel import atomic_kernel
from dominoes_env.engine.play import new_match, next_round, play
from dominoes_env.engine.shape import ARMS_OPEN, count_of, fives_points, number_at, shape_after
from dominoes_env.engine.state import NO_END
from dominoes_env.engine.table import (
    action_at,
    announce,
    as_choice,
    clear,
    first_shape,
    is_blocked,
    is_legal,
    opens_with_best,
    stuck_action,
)
from dominoes_env.engine.tiles import DOWN, DRAW, UP

REFUSED = -1
ROUND_OVER = -2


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
def begin_sight(sights: Array, opener: Seat, after_win: bool) -> None:
    table = sights[0].table
    clear(table, opener, opens_with_best(table, after_win))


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
