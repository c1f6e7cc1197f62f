"""Find a position in a solution, which holds only one of each set of mirror images."""

from dominoes_env.engine import TileSet
from dominoes_env.engine.state import Table
from dominoes_env.engine.table import (
    action_at,
    announce,
    as_choice,
    choices,
    clear,
    on_turn,
    playable,
)
from dominoes_env.engine.tiles import (
    PASS,
    Plays,
    any_play,
    count_plays,
    end_of,
    first_play,
    play_id,
    take_play,
    tile_of,
)
from dominoes_env.jit.dtypes import Array
from dominoes_env.jit.intrinsics import copy_record
from dominoes_env.jit.kernel import inline, kernel
from dominoes_env.jit.streams import Key, derive


@inline
def round_key(required_opening: bool, follower_leads: bool) -> Key:
    """Return a round's first key. Hashing each move and then the hand into it keys a decision."""
    return 2 * required_opening + follower_leads


@inline
def distinct_plays(table: Table, tiles: TileSet, mirrors: bool) -> Plays:
    """Return the plays of these tiles that can differ in points, with or without mirror images."""
    left, right, up, down = playable(table, tiles) if mirrors else choices(table, tiles)
    if table.sizes[on_turn(table)] == 1 and not table.plays_score:  # it goes out either way
        return left, right & ~left, up & ~(left | right), down & ~(left | right | up)
    return left, right, up, down


@inline
def _replay(table: Table, twin: Table, ends: Array, leader_matters: bool) -> Key:
    """Make `twin` the mirror image that has each tile on the first of the ends that were alike.

    Return its key, and write in `ends` the real end for each of the twin's.
    """
    key = round_key(table.best_opens, leader_matters and table.leader != table.opener)
    copy_record(twin, table)
    clear(twin, table.opener, table.best_opens)
    for end in range(len(ends)):
        ends[end] = end
    for turn in range(table.length):
        action = action_at(table, turn)
        if action != PASS:
            end = 0
            while ends[end] != end_of(action):
                end += 1
            action = as_choice(twin, play_id(tile_of(action), end))
            ends[end], ends[end_of(action)] = ends[end_of(action)], ends[end]
        announce(twin, action)
        key = derive(key, action)
    return key


@inline
def _search(keys: Array, key: Key) -> int:
    """Return the last place in sorted `keys` that has no higher one, or 0."""
    place, span = 0, len(keys)
    while span > 1:
        place += span // 2 if keys[place + span // 2] <= key else 0
        span -= span // 2
    return place


@kernel
def look_up(
    sights: Array,
    leader_matters: bool,
    stored: tuple[Array, Array, Array, Array],
    scratch: tuple[Array, Array],
    chances: Array,
    points: Array,
) -> int:
    """Fill in each sight's row of `chances` and `points`, by action id.

    `stored` has the sorted keys, where each one's plays start, and those plays' chances and points.
    Return the index of a sight that is not there, else -1.
    """
    (keys, starts, their_chances, their_points), twin, ends = stored, scratch[0][0], scratch[1]
    for s in range(len(sights)):
        table, hand = sights[s].table, sights[s].hand
        plays = distinct_plays(table, hand, False)
        if count_plays(plays) < 2:
            chances[s, first_play(plays) if any_play(plays) else PASS] = 1
            continue
        key = derive(_replay(table, twin, ends, leader_matters), hand)
        place, plays = _search(keys, key), distinct_plays(twin, hand, False)
        if not len(keys) or keys[place] != key:
            return s
        if starts[place + 1] - starts[place] != count_plays(plays):
            return s
        for at in range(starts[place], starts[place + 1]):
            action, plays = take_play(plays)
            action = as_choice(table, play_id(tile_of(action), ends[end_of(action)]))
            chances[s, action], points[s, action] = their_chances[at], their_points[at]
    return -1


@kernel
def reorder(
    order: Array, old_starts: Array, old: tuple[Array, Array], new: tuple[Array, Array]
) -> None:
    """Copy the runs of two arrays that begin at `old_starts`, in this order."""
    at = 0
    for run in order:
        for place in range(old_starts[run], old_starts[run + 1]):
            new[0][at], new[1][at] = old[0][place], old[1][place]
            at += 1
