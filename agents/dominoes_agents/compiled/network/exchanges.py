"""With two seats: each reply of the rival to a play, and the best that the mover then has.

A duel is often decided by shutting the rival out, so that it must draw the whole boneyard.
"""

from dominoes_agents.compiled.network.features import put
from dominoes_agents.compiled.network.forecast import TILE_WITH
from dominoes_agents.compiled.network.holders import Holders, chance_of_none
from dominoes_agents.compiled.network.second_inputs import OfDuel, OfExchange
from dominoes_env.engine.bits import has, lowest, size, without, without_lowest
from dominoes_env.engine.dtypes import Array, Number, TileSet
from dominoes_env.engine.intrinsics import natural
from dominoes_env.engine.kernel import inline, outline
from dominoes_env.engine.state import Table
from dominoes_env.engine.table import drawable
from dominoes_env.engine.tiles import PIPS, pips_in, suit

_MANY = 6  # tiles that fit, beyond which more make no difference


@inline
def _follow_up(
    rest: TileSet, hidden: TileSet, one: Number, other: Number, void: Array
) -> tuple[int, float]:
    """Over the plays on `one`: the fewest out tiles that then fit, and the likeliest void."""
    tiles, fewest, likeliest = rest & suit(one), _MANY, 0.0
    while tiles:
        made, tiles = natural(PIPS[natural(lowest(tiles))] - one), without_lowest(tiles)
        fewest = min(fewest, size(hidden & (suit(made) | suit(other))))
        likeliest = max(likeliest, void[made] * (1.0 if made == other else void[natural(other)]))
    return fewest, likeliest


@inline
def _best_follow_up(
    rest: TileSet, hidden: TileSet, one: Number, other: Number, void: Array
) -> tuple[int, float]:
    here, there = (
        _follow_up(rest, hidden, one, other, void),
        _follow_up(rest, hidden, other, one, void),
    )
    return min(here[0], there[0]), max(here[1], there[1])


@outline
def describe_exchanges(
    table: Table,
    rest: TileSet,
    hidden: TileSet,
    ends: tuple[Number, Number],
    holders: Holders,
    out: Array,
    suits: Array,
) -> None:
    """Write `OfDuel` to `out`, and to each row of `suits` the replies that make its number."""
    chances, void, held = holders.chance[1], holders.void[1], size(hidden) - table.boneyard_size
    matching = hidden & (suit(ends[0]) | suit(ends[1]))
    stuck = chance_of_none(holders, 1, held, matching)
    in_hand, tiles = 0.0, matching
    while tiles:
        in_hand, tiles = in_hand + chances[natural(lowest(tiles))], without_lowest(tiles)
    per_held = (1 - stuck) / max(in_hand, 1e-9)
    per_drawn = stuck * (drawable(table) > 0) / max(size(matching), 1)
    passes = stuck if not drawable(table) or not matching else 0.0
    fewest, likeliest = _best_follow_up(rest, hidden, ends[0], ends[1], void)
    shuts, narrows, blocks = passes * (fewest == 0), passes * (fewest <= 1), passes * likeliest
    own_stuck = own_shut = 0.0
    alone = 0  # the mover's tiles with a number that is nowhere out
    for number in range(table.numbers):
        alone |= rest & suit(number) if hidden & suit(number) == 0 else 0
        at = 0
        for end in range(2):
            tile, kept = natural(TILE_WITH[natural(ends[end]), number]), ends[1 - end]
            chance, fewest, likeliest, fitting = 0.0, _MANY, 0.0, 0
            if has(hidden, tile):
                chance = chances[tile] * per_held + per_drawn
                chance *= 0.5 if number == kept or ends[0] == ends[1] else 1.0  # it fits both ends
                left, fitting = without(hidden, tile), suit(number) | suit(kept)
                fewest, likeliest = _best_follow_up(rest, left, number, kept, void)
                own_shut += chance * ((rest | left) & fitting == 0)
                own_stuck += chance * (rest & fitting == 0)
                shuts, narrows = shuts + chance * (fewest == 0), narrows + chance * (fewest <= 1)
                blocks += chance * likeliest
            exchange = OfExchange(
                chance=chance * 5,
                own_fitting=min(size(rest & fitting), 3) * 0.7,
                narrowest=(_MANY - fewest) * 0.4,
                shuts_out=2.0 * (fewest == 0),
                best_block=likeliest * 2,
            )
            at = put(suits[number], natural(at), exchange)
    duel = OfDuel(
        rival_passes=passes * 2,
        shuts_out=shuts * 4,
        nearly_shuts_out=narrows * 3,
        best_block=blocks * 3,
        own_stuck=own_stuck * 4,
        own_shut_out=own_shut * 5,
        safe_entries=size(alone) * 0.5,
        pips_out_ahead=min((pips_in(hidden) - pips_in(rest)) * 0.025, 2.0),
        rival_goes_out=(1 - stuck) * (held == 1) * 3,
    )
    put(out, 0, duel)
