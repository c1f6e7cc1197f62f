"""Expand and score one level of the tree of public moves, in a two-seat round without draws.

A node is a table, with a list for each seat of the hands that it may hold there. The lists shrink
with every play and pass. A *decision* is a node and one hand that has several plays, and each of
those plays is a *sequence*: a number for all that the seat was dealt and chose up to there. An
*ending* is a node where the round is over, with one hand for each seat.

Playing a tile on either of two ends that are alike gives *mirror images*. They are told apart only
while both seats hold at least `mirrors_from` tiles.
"""

from typing import Annotated, Protocol, TypeAlias

from dominoes_env.engine import Action, Seat, TileSet
from dominoes_env.engine.play import next_round, play
from dominoes_env.engine.scoring import end_round, score_play
from dominoes_env.engine.shape import ENDS
from dominoes_env.engine.state import State, Table
from dominoes_env.engine.table import (
    announce,
    as_choice,
    choices,
    is_blocked,
    is_legal,
    on_turn,
    playable,
    unseen,
)
from dominoes_env.engine.tiles import (
    CHOOSE,
    PASS,
    Plays,
    any_play,
    count_plays,
    play_id,
    several_plays,
    take_play,
    tile_of,
    tiles_of,
)
from dominoes_env.jit.bits import only, size
from dominoes_env.jit.dtypes import Array, dtype_of
from dominoes_env.jit.intrinsics import copy_record, natural
from dominoes_env.jit.kernel import inline, kernel, splice
from dominoes_env.jit.streams import Key, below, derive

Pair = Annotated[Array, "i8", 2]
BySeat: TypeAlias = tuple[Array, Array]
NO_DECISION = BOTH_SEATS = -1


class PublicNode(Protocol):
    start: Pair  # where each seat's list begins in the array of hands
    stop: Pair
    key: Key  # a hash of the moves
    state: State  # without hands


class Hand(Protocol):
    tiles: TileSet  # the tiles that it still holds
    sequence: Annotated[int, "i4"]  # the last sequence that it played
    next: Annotated[int, "i4"]  # the sequence of its next play here, or `NO_DECISION`


class HandOnTurn(Protocol):
    tiles: TileSet
    key: Key  # a hash of the moves and the hand
    node: Annotated[int, "i4"]
    parent: Annotated[int, "i4"]  # the sequence that leads here
    first: Annotated[int, "i4"]  # its first sequence; the rest follow in the order of action ids
    plays: Annotated[int, "i4"]


class Level(Protocol):
    """The counts that `survey` makes of a batch of nodes. A pair has an entry for each seat."""

    sequences: Pair  # the next free number; the caller sets it first
    decisions: Pair
    real_choices: int
    nodes: int  # how many the batch has
    endings: int  # this and the next two are upper bounds
    children: int
    their_hands: int


NODE, HAND, DECISION, LEVEL = map(dtype_of, (PublicNode, Hand, HandOnTurn, Level))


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
def _among(plays: Plays, tiles: TileSet) -> Plays:
    return plays[0] & tiles, plays[1] & tiles, plays[2] & tiles, plays[3] & tiles


@inline
def _tells_mirrors(table: Table, mirrors_from: int) -> bool:
    return min(table.sizes[0], table.sizes[1]) >= mirrors_from  # type: ignore[no-any-return]


@inline
def _held(hands: Array) -> TileSet:
    """Return the tiles that are in any of these hands."""
    tiles = 0
    for h in range(len(hands)):
        tiles |= hands[h].tiles
    return tiles


@splice
def _hands_of(node: PublicNode, seat: Seat, hands: Array) -> Array:
    return hands[natural(node.start[natural(seat)]) : natural(node.stop[natural(seat)])]


@inline
def _possible(table: Table, seat: Seat) -> TileSet:
    """Return the tiles that the seat may hold. Any subset of the right size may be its hand."""
    return unseen(table, 0) & ~table.lacks[natural(seat)]  # type: ignore[no-any-return]


@kernel
def survey(
    nodes: Array, hands: Array, enough: int, mirrors_from: int, decisions: Array, levels: Array
) -> None:
    """Take nodes until they have `enough` hands, and list their decisions in a row per seat."""
    level, seen = levels[0], 0
    while level.nodes < len(nodes) and seen < enough:
        node = nodes[level.nodes]
        table, seat = node.state.table, on_turn(node.state.table)
        own, others = _hands_of(node, seat, hands), len(_hands_of(node, 1 - seat, hands))
        level.nodes, seen = level.nodes + 1, seen + len(own) + others
        if table.over:
            level.endings += len(own) * others
            continue
        held = _held(own)
        offered = distinct_plays(table, held, _tells_mirrors(table, mirrors_from))
        real, ways = choices(table, held), count_plays(offered) + 1
        level.children += ways
        level.their_hands += ways * (len(own) + others)
        count, sequence = level.decisions[seat], level.sequences[seat]
        for h in range(len(own)):
            hand, decision = own[h], decisions[seat, natural(count)]
            plays = count_plays(_among(offered, hand.tiles))
            decides = plays > 1
            # The entry is written even if it is no decision, as a branch would be mispredicted.
            decision.tiles, decision.key = hand.tiles, derive(node.key, hand.tiles)
            decision.node, decision.parent = level.nodes - 1, hand.sequence
            decision.first, decision.plays = sequence, plays
            hand.next = sequence if decides else NO_DECISION
            count, sequence = count + decides, sequence + plays * decides
            level.real_choices += several_plays(_among(real, hand.tiles))
        level.decisions[seat], level.sequences[seat] = count, sequence


@kernel
def write_sights(nodes: Array, decisions: Array, sights: Array) -> None:
    """Write what the seat on turn sees at each decision."""
    for d in range(len(decisions)):
        table, sight = nodes[decisions[d].node].state.table, sights[d]
        sight.seat, sight.hand = table.turn, decisions[d].tiles
        copy_record(sight.table, table)


@kernel
def take_chances(
    nodes: Array, decisions: Array, given: Array, mirrors_from: int, reach: Array
) -> None:
    """Write the agent's chance of playing each sequence, from its `given` chances by action id.

    A play gets the chances of its mirror images too, where those are left out.
    """
    for d in range(len(decisions)):
        decision = decisions[d]
        table = nodes[decision.node].state.table
        mirrors = _tells_mirrors(table, mirrors_from)
        plays = distinct_plays(table, decision.tiles, mirrors)
        for sequence in range(decision.first, decision.first + decision.plays):
            action, plays = take_play(plays)
            chance = given[d, action]
            for end in range(0 if mirrors else ENDS):
                other = play_id(tile_of(action), end)
                if other > action and is_legal(table, decision.tiles, other):
                    chance += given[d, other] * (as_choice(table, other) == action)
            reach[sequence] = reach[decision.parent] * chance


@inline
def _announce(table: Table, action: Action) -> None:
    """Do the part of the engine's `play` that is the same for all hands."""
    seat = on_turn(table)
    announce(table, action)
    won = table.plays_score and action != PASS and score_play(table, seat)
    table.over = won or table.sizes[seat] == 0 or is_blocked(table)


@kernel
def branch(
    nodes: Array, hands: Array, mirrors_from: int, children: Array, their_hands: Array
) -> int:
    """Make a child for each action that some hand takes, and return how many. Call `survey` first.

    A hand is dropped where it would leave too few tiles for the rival. Each is written before it
    is known to stay, as a branch would be mispredicted, so `their_hands` needs one to spare.
    """
    kept = stop = 0
    for n in range(len(nodes)):
        node = nodes[n]
        table, seat = node.state.table, on_turn(node.state.table)
        if table.over:
            continue
        own, others = _hands_of(node, seat, hands), _hands_of(node, 1 - seat, hands)
        offered = distinct_plays(table, _held(own), _tells_mirrors(table, mirrors_from))
        rest, more, rival_holds = offered, True, table.sizes[1 - seat]
        while more:
            action, tile, more = PASS, 0, any_play(rest)
            if more:
                action, rest = take_play(rest)
                tile = only(tile_of(action))
            # A hand takes this action if it has just `tile` among the `telling` ones.
            telling = tile if more else tiles_of(offered)
            start, rival_may = stop, _possible(table, 1 - seat) & ~tile
            for h in range(len(own)):
                hand, after = own[h], their_hands[natural(stop)]
                tiles, choice = hand.tiles, hand.next
                takes, decides = tiles & telling == tile, choice != NO_DECISION
                after.tiles, after.sequence = tiles & ~tile, choice if decides else hand.sequence
                hand.next = choice + (takes & decides)
                stop += takes & (size(rival_may & ~tiles) >= rival_holds)
            if stop == start:
                continue
            child, middle = children[kept], stop
            copy_record(child.state, node.state)
            _announce(child.state.table, action)
            own_may, holds = _possible(child.state.table, seat), child.state.table.sizes[seat]
            for h in range(len(others)):
                tiles, after = others[h].tiles, their_hands[natural(stop)]
                after.tiles, after.sequence = tiles, others[h].sequence
                stop += (tiles & tile == 0) & (size(own_may & ~tiles) >= holds)
            child.start[seat], child.stop[seat] = start, middle
            child.start[1 - seat], child.stop[1 - seat] = middle, stop
            child.key = derive(node.key, action)
            kept += 1
    return kept


@inline
def _is_reached(hands: Array, reach: Array) -> bool:
    h = 0
    while h < len(hands) and reach[natural(hands[h].sequence)] == 0:
        h += 1
    return h < len(hands)


@kernel
def prune(nodes: Array, hands: Array, reach: BySeat, responder: Seat) -> None:
    """Drop the hands that matter to no best response in the seat `responder`, or in `BOTH_SEATS`.

    A hand matters if the agent would play so with it, or if it responds to such a hand.
    """
    for n in range(len(nodes)):
        node = nodes[n]
        for seat in range(2):
            rivals = _hands_of(node, 1 - seat, hands)
            if responder == 1 - seat or not _is_reached(rivals, reach[1 - seat]):
                stop = node.start[seat]
                for h in range(node.start[seat], node.stop[seat]):
                    tiles, sequence = hands[h].tiles, hands[h].sequence
                    hands[stop].tiles, hands[stop].sequence = tiles, sequence
                    stop += reach[seat][natural(sequence)] > 0
                node.stop[seat] = stop
        node.state.table.over |= node.stop[0] == node.start[0] or node.stop[1] == node.start[1]


@inline
def _lead(state: State, first: TileSet, second: TileSet) -> int:
    """Return seat 0's lead if the round is scored with these hands. The table stays as it was."""
    table = state.table
    before = table.scores[0], table.scores[1], table.winner, table.leader
    state.hands[0], state.hands[1] = first, second
    end_round(state, 1 - table.turn)
    lead: int = table.scores[0] - table.scores[1]
    table.scores[0], table.scores[1], table.winner, table.leader = before
    return lead


@kernel
def list_endings(nodes: Array, hands: Array, sequences: BySeat, leads: Array) -> int:
    """Score each node where the round is over, with each two hands that share no tile.

    Write the two hands' `sequences` and seat 0's lead for each ending, and return their number.
    """
    count = 0
    for n in range(len(nodes)):
        node = nodes[n]
        if not node.state.table.over:
            continue
        firsts, seconds = _hands_of(node, 0, hands), _hands_of(node, 1, hands)
        for f in range(len(firsts)):
            for s in range(len(seconds)):
                first, second, at = firsts[f], seconds[s], natural(count)
                if not first.tiles & second.tiles:
                    sequences[0][at], sequences[1][at] = first.sequence, second.sequence
                    leads[at] = _lead(node.state, first.tiles, second.tiles)
                    count += 1
    return count


@kernel
def credit(sequences: BySeat, leads: Array, reach: BySeat, values: BySeat) -> float:
    """Add what each ending is worth to both seats' sequences, each against the other's `reach`.

    Return seat 0's lead from these endings if both seats play by `reach`.
    """
    total = 0.0
    for e in range(len(leads)):
        first, second = natural(sequences[0][e]), natural(sequences[1][e])
        values[0][first] += leads[e] * reach[1][second]
        values[1][second] -= leads[e] * reach[0][first]
        total += leads[e] * reach[0][first] * reach[1][second]
    return total


@kernel
def credit_best(decisions: Array, values: Array) -> None:
    """Add each decision's best value to the sequence that leads to it."""
    for d in range(len(decisions)):
        decision = decisions[d]
        best = values[decision.first]
        for sequence in range(decision.first + 1, decision.first + decision.plays):
            best = max(best, values[sequence])
        values[decision.parent] += best


@kernel
def probe(states: Array, no_decks: Array, sums: Array) -> None:
    """Play a random round in each new match, and add up estimates of the tree's size.

    A line of play stands for as many as the product of the numbers of choices along it (Knuth,
    1975). `sums` gets a deal's endings, its share of the decisions, and the endings if seat 1's
    moves are given.
    """
    for s in range(len(states)):
        state = states[s]
        table, lines, own_lines = state.table, 1.0, 1.0
        next_round(state, no_decks)
        while not table.over:
            seat, action = on_turn(table), PASS
            plays = distinct_plays(table, state.hands[seat], False)
            ways = count_plays(plays)
            if ways > 1:
                hidden = size(_possible(table, 1 - seat) & ~state.hands[seat])
                sums[1] += lines / CHOOSE[table.sizes[1 - seat], hidden]
                lines, own_lines = lines * ways, own_lines * (1 if seat else ways)
            for _ in range(min(ways, 1 + below(derive(~state.key, table.length), ways))):
                action, plays = take_play(plays)
            play(state, action)
        sums[0] += lines
        sums[2] += own_lines
