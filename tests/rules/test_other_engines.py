"""Agreement with OpenSpiel and with `dominoes`, in the games where their rules are ours.

None of them draws tiles, and all of them skip passes.
"""

import random

import dominoes
import open_spiel.python.games  # noqa: F401 (registers the Python games)
import pyspiel

from dominoes_env import PASS, PRESETS, Game, Rules, decode_play
from tests.strategies import deal_from

ROUNDS = 150
SPIEL_TILES = [(low, high) for low in range(7) for high in range(low, 7)]
SPIEL_MOVES = [(tile, pip) for tile in SPIEL_TILES for pip in [None, *sorted(set(tile))]]


def shuffled(rules, rng):
    return deal_from(rules, rng.sample(rules.tiles, len(rules.tiles)))


def step_past_passes(game, action):
    result = game.step(action)
    while result is None and game.legal_actions() == [PASS]:
        result = game.step(PASS)
    return result


def opened_freely_by_seat_0(rules, deal):
    """A game at the start of `deal`, as in OpenSpiel. Only a second round can start like that."""
    for seed in range(100):
        rng = random.Random(seed)
        game = Game(rules, deals=[shuffled(rules, rng), deal])
        result = None
        while result is None:
            result = game.step(rng.choice(game.legal_actions()))
        if game.turn == 0 and result.winner is not None:
            return game
    raise AssertionError("no first round left seat 0 to open")


def play_beside_spiel(name, game, dealt, rng):
    """Play one round in both, comparing every turn. Returns both results."""
    state = pyspiel.load_game(name).new_initial_state()
    for tile in dealt:
        state.apply_action(SPIEL_TILES.index(tile))
    result = None
    while result is None:
        assert state.current_player() == game.turn
        ends = game.view(game.turn).ends
        theirs = {}
        for action in game.legal_actions():
            tile, end = decode_play(action)
            move = SPIEL_MOVES.index((tile, None if ends is None else ends[end]))
            theirs[action] = len(SPIEL_MOVES) * game.turn + move
        assert sorted(set(theirs.values())) == state.legal_actions()
        action = rng.choice(game.legal_actions())
        state.apply_action(theirs[action])
        result = step_past_passes(game, action)
    assert state.is_terminal()
    assert [set(hand) for hand in result.hands] == [set(hand) for hand in state.hands]
    return result, state.returns()


def test_block_2p_is_openspiel_block_dominoes():
    rules, rng = PRESETS["block-2p"], random.Random(0)
    endings = set()
    for _ in range(2 * ROUNDS):
        deal = shuffled(rules, rng)
        game = opened_freely_by_seat_0(Rules.preset("block-2p", target_score=1000), deal)
        dealt = [tile for hand in deal.hands for tile in hand]
        result, returns = play_beside_spiel("python_block_dominoes", game, dealt, rng)
        assert returns == [result.points * (1 if result.winner == s else -1) for s in (0, 1)]
        endings.add((result.winner, result.blocked))
    assert endings == {(0, False), (1, False), (0, True), (1, True), (None, True)}


def test_partners_plays_as_openspiel_team_dominoes():
    """Its score ignores who went out, so only blocked rounds are scored alike."""
    rules, rng = Rules.preset("partners", target_score=1000), random.Random(0)
    blocked = 0
    for _ in range(ROUNDS):
        deal = shuffled(rules, rng)
        game = opened_freely_by_seat_0(rules, deal)
        dealt = [tile for one_each in zip(*deal.hands, strict=True) for tile in one_each]
        result, returns = play_beside_spiel("python_team_dominoes", game, dealt, rng)
        if result.blocked:
            blocked += 1
            assert returns[result.winner or 0] == result.points
    assert blocked > 10


def play_beside_package(rules, rng):
    """Play a first round in both, comparing every turn. Returns both results."""
    deal = shuffled(rules, rng)
    game = Game(rules, deals=[deal])
    hands = [dominoes.Hand([dominoes.Domino(*tile) for tile in hand]) for hand in deal.hands]
    (opener,) = (seat for seat, hand in enumerate(deal.hands) if (6, 6) in hand)
    first = ((dominoes.Domino(6, 6), True),)
    other = dominoes.Game(dominoes.Board(), hands, [], opener, first, opener, None)
    result = None
    while result is None:
        assert other.turn == game.turn
        ends = game.view(game.turn).ends
        theirs = {(tuple(sorted(tile)), left) for tile, left in other.valid_moves}
        if ends is not None and ends[0] == ends[1]:  # it lists only the left of equal ends
            theirs |= {(tile, False) for tile, _ in theirs}
        plays = [decode_play(action) for action in game.legal_actions()]
        assert {(tile, end == 0) for tile, end in plays} == theirs
        action = rng.choice(game.legal_actions())
        tile, end = decode_play(action)
        other.make_move(dominoes.Domino(*tile), end == 0)
        result = step_past_passes(game, action)
    assert result.line == tuple((tile.first, tile.second) for tile in other.board.board)
    assert result.blocked != other.result.won
    return result, other.result


def test_classic_4p_plays_and_goes_out_as_the_dominoes_package():
    """Its blocked rounds are scored by teams, so only going out is scored alike."""
    rules, rng = PRESETS["classic-4p"], random.Random(0)
    went_out = 0
    for _ in range(ROUNDS):
        result, theirs = play_beside_package(rules, rng)
        if theirs.won:
            went_out += 1
            assert (result.winner, result.points) == (theirs.player, abs(theirs.points))
    assert ROUNDS / 2 < went_out < ROUNDS


def test_partners_with_all_pips_is_the_dominoes_package():
    """Its points are positive for seats 0 and 2, and negative for seats 1 and 3."""
    rules, rng = Rules.preset("partners", all_pips=True), random.Random(0)
    endings = set()
    for _ in range(2 * ROUNDS):
        result, theirs = play_beside_package(rules, rng)
        side = None if result.winner is None else result.winner % 2
        assert theirs.points == (-result.points if side == 1 else result.points)
        assert result.blocked or result.winner == theirs.player
        endings.add((side, result.blocked))
    assert endings == {(0, False), (1, False), (0, True), (1, True), (None, True)}
