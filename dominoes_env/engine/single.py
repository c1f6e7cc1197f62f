"""One game, for Python: each call takes an array of one state and does a whole job."""

from dominoes_env.engine.dtypes import Action, Array, Key, Seat
from dominoes_env.engine.kernel import atomic_kernel
from dominoes_env.engine.play import look, new_match, next_round, play
from dominoes_env.engine.plays import any_play, take_play
from dominoes_env.engine.table import announce, clear, is_blocked, is_legal, playable, stuck_action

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
def take_sight(states: Array, seat: Seat, sights: Array) -> None:
    look(states[0], seat, sights[0])


@atomic_kernel
def list_actions(sights: Array, out: Array) -> int:
    """Write the seat's legal actions in ascending order, and return how many."""
    sight = sights[0]
    if sight.table.over or sight.seat != sight.table.turn:
        return 0
    plays = playable(sight.table, sight.hand)
    out[0] = stuck_action(sight.table)
    count = 0
    while any_play(plays):
        out[count], plays = take_play(plays)
        count += 1
    return max(count, 1)


@atomic_kernel
def begin_sight(sights: Array, opener: Seat, best_opens: bool) -> None:
    clear(sights[0].table, opener, best_opens)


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
