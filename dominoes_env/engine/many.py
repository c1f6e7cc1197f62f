"""Many games, for Python: each call takes an array of records and fills a row for each."""

from dominoes_env.engine.bits import has
from dominoes_env.engine.dtypes import Array, TileSet
from dominoes_env.engine.episode import begin_turns, take_turn
from dominoes_env.engine.intrinsics import natural
from dominoes_env.engine.kernel import inline, kernel
from dominoes_env.engine.observation import encode, mark_legal
from dominoes_env.engine.play import look
from dominoes_env.engine.table import action_at, next_to_act, seat_after, unseen

PADDING = -1


@kernel
def step_episodes(
    start: int,
    stop: int,
    episodes: Array,
    actions: Array,
    no_decks: Array,
    seats: Array,
    vectors: Array,
    masks: Array,
    rewards: Array,
    terminated: Array,
    round_ended: Array,
) -> None:
    """Take a legal action in each episode or, given no actions, begin each anew."""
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
        encode(table, table.turn, hand, vectors[i])
        mark_legal(table, table.turn, hand, masks[i])


@kernel
def take_sights(states: Array, rows: Array, seats: Array, sights: Array) -> None:
    for i in range(len(rows)):
        look(states[rows[i]], seats[i], sights[i])


@kernel
def write_history(tables: Array, of_seats: bool, out: Array) -> None:
    """Each round's actions, or the seats that took them, over rows that come padded."""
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
