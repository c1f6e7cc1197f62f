"""List a seat's distinct moves, and write the observation of the moves encoding.

The vector has the first listed play's features, then each later play's difference from those, and
then flags for the number of moves. `sections` names the parts.
"""

import numpy as np

from dominoes_env.engine import Action, Seat, TileSet
from dominoes_env.engine.features import describe_play, input_names, survey
from dominoes_env.engine.scoring import points_for_play
from dominoes_env.engine.shape import shape_after
from dominoes_env.engine.state import MAX_SEATS, Table
from dominoes_env.engine.table import choices, fitting_after, is_empty, stuck_action
from dominoes_env.engine.tiles import (
    DRAW,
    LEFT,
    PASS,
    PIPS,
    any_play,
    is_double,
    play_id,
    suit,
    take_play,
    tile_of,
)
from dominoes_env.jit.bits import lowest, size, without
from dominoes_env.jit.dtypes import Array
from dominoes_env.jit.intrinsics import natural
from dominoes_env.jit.kernel import inline, kernel

DESCRIBED = 5  # Later moves have an action but no entries. Describing them taught learners no more.
LIMIT = 32.0  # The largest feature, `shape.mean_reply_out`, is at most 30 with a double-nine set.
# These features are the same for all plays of a turn, so only the first play has them.
_SHARED = {
    "opens_round", "mean_pips_out", "drawable", "nothing_drawable", "points_needed", "tiles",
    "nearly_empty", "one_tile", "two_tiles", "share_of_candidates",
}  # fmt: skip


def _varying(names: tuple[str, ...]) -> list[int]:
    return [i for i, name in enumerate(names) if name.rpartition(".")[2] not in _SHARED]


def sections(players: int, with_shape: bool) -> dict[str, list[str]]:
    """Return the vector's parts in order, each with a label for every entry."""
    names = input_names(players, with_shape)
    later = {f"move{i}": [names[at] for at in _varying(names)] for i in range(1, DESCRIBED)}
    return {"move0": list(names), **later, "more_than": [str(i + 1) for i in range(DESCRIBED)]}


# By the number of players: the features that vary, and how many do not. A shape only adds to the
# former, and the rows are padded to one length.
_NAMES = [input_names(players, True) for players in range(MAX_SEATS + 1)]
_VARYING = np.array([np.resize(_varying(names), len(_NAMES[-1])) for names in _NAMES], np.uint8)
_SHARED_COUNT = np.array([len(names) - len(_varying(names)) for names in _NAMES], np.int64)


@inline
def _rank(table: Table, hand: TileSet, action: Action) -> int:
    """Return a number that is higher for a play that is listed earlier. It has a byte per test."""
    tile, rank = tile_of(action), 0
    if table.plays_score:
        rank = points_for_play(table, shape_after(table.shape, action))
    rank = (rank << 8 | is_double(tile)) << 8 | PIPS[tile]
    rank = rank << 8 | size(without(hand, tile) & fitting_after(table, action))
    return rank << 8 | 255 - action  # type: ignore[no-any-return]


@kernel
def list_moves(table: Table, seat: Seat, hand: TileSet, listed: Array) -> int:
    """Write the action ids of the seat's distinct moves in their order, and count them.

    Once play is over a pass is listed, since samplers fail on an empty mask.
    """
    if seat != table.turn and not table.over:
        return 0
    plays, count = choices(table, hand), 0
    if table.over or not any_play(plays):
        listed[0] = PASS if table.over else stuck_action(table)
        return 1
    while any_play(plays):
        action, plays = take_play(plays)
        rank, at = _rank(table, hand, action), count
        while at and listed[natural(at - 1)] < rank:
            listed[natural(at)] = listed[natural(at - 1)]
            at -= 1
        listed[natural(at)] = rank
        count += 1
    for i in range(count):
        listed[i] = 255 - (listed[i] & 255)
    return count


@inline
def _stand_in(table: Table, hand: TileSet) -> Action:
    """Return a play that leaves the hand as it is, to get the shared features of any position."""
    return play_id(lowest(~hand if is_empty(table) else suit(table.ends[LEFT]) & ~hand), LEFT)


@kernel
def encode_moves(
    table: Table, seat: Seat, hand: TileSet, vector: Array, mask: Array, listed: Array
) -> int:
    """Fill `vector`, a zeroed `mask` and the start of `listed`. Return the number of moves."""
    count = list_moves(table, seat, hand, listed)
    for i in range(count):
        mask[i] = 1
    for i in range(len(vector)):
        vector[i] = 0.0
    flags, shared = len(vector) - DESCRIBED, _SHARED_COUNT[table.players]
    width, columns = (flags - shared) // DESCRIBED, _VARYING[table.players]
    plays = count > 0 and listed[0] > DRAW
    known, described = survey(table, seat, hand), min(count, DESCRIBED) if plays else 1
    # A kernel cannot allocate, so each play is described in the first one's place, that one last.
    for move in range(described - 1, -1, -1):
        describe_play(table, seat, known, listed[move] if plays else _stand_in(table, hand), vector)
        part = vector[shared + move * width :]
        for i in range(width if move else 0):
            part[i] = vector[columns[i]]
    for i in range(0 if plays else width):
        vector[columns[i]] = 0.0
    for move in range(1, described):
        part = vector[shared + move * width :]
        for i in range(width):
            part[i] -= vector[columns[i]]
    for i in range(DESCRIBED):
        vector[natural(flags + i)] = count > i + 1
    return count


@kernel
def list_sights(sights: Array, listed: Array) -> None:
    for i in range(len(sights)):
        list_moves(sights[i].table, sights[i].seat, sights[i].hand, listed[i])
