"""The scoreboard's peers see the game as it is, and what they work out reaches their moves."""

import random

import pytest

from dominoes_env import PASS, Game, Rules
from dominoes_training import evaluate, exploitability


def choices_in(rules, seed):
    """The views of a first round that have more than one legal move, with the game."""
    game, rng = Game(rules, seed=seed), random.Random(seed)
    while game.round == 0:
        if len(game.legal_actions()) > 1:
            yield game.view(game.turn), game
        game.step(rng.choice(game.legal_actions()))


def test_openspiels_round_offers_only_real_choices_and_pays_the_rounds_points():
    from benchmarks.peers.spiel_round import Duel, Round

    for seed in range(30):
        game = Game("classic-duel", seed=seed)
        state, result = Round(Duel(game.rules), game.copy()), None
        while not state.is_terminal():
            tiles = {(action // 2, state.view.ends[action % 2]) for action in state.legal_actions()}
            assert len(tiles) == len(state.legal_actions()) > 1
            state = state.child(state.legal_actions()[0])
        while result is None:
            result = game.step(game.legal_actions()[0])
        assert state.returns() == [
            result.points * (1 if result.winner == s else -1) for s in (0, 1)
        ]


def test_ismcts_finds_the_best_move_where_nothing_is_hidden():
    from benchmarks.peers.openspiel_ismcts import Searcher
    from benchmarks.peers.spiel_round import Duel, Round

    def worth(state, seat):
        if state.is_terminal():
            return state.player_return(seat)
        best = max if state.current_player() == seat else min
        return best(worth(state.child(action), seat) for action in state.legal_actions())

    rules, mattered = Rules.preset("block-2p", max_pip=3, hand_size=5), 0
    for view, game in (each for seed in range(20) for each in choices_in(rules, seed)):
        if len(view.hand) <= 3 and view.ends[0] != view.ends[1]:
            state = Round(Duel(rules), game.copy())
            values = {a: worth(state.child(a), view.seat) for a in view.legal_actions}
            assert values[Searcher().act(view)] == max(values.values())
            mattered += len(set(values.values())) > 1
    assert mattered >= 5


def test_the_dominoes_package_is_shown_the_position_and_its_passes():
    from benchmarks.peers.dominoes_package import Searcher, their_game

    passes = 0
    for view, game in (each for seed in range(10) for each in choices_in("partners", seed)):
        theirs = their_game(view)
        assert tuple(map(tuple, theirs.board.board)) == view.line
        for seat, numbers in enumerate(theirs.missing_values()):
            assert bool(numbers) == ((seat, PASS) in view.history)
            assert not numbers & {half for tile in game.hands[seat] for half in tile}
            passes += bool(numbers)
        assert Searcher(start_move=16, sample_size=2).act(view) in view.legal_actions
    assert passes


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module", "steps"),
    [("maskable_ppo", 30_000), ("tianshou_dqn", 30_000), ("openspiel_mccfr", 60_000)],
)
def test_a_learner_learns(module, steps):
    from importlib import import_module

    train = import_module(f"benchmarks.peers.{module}").train
    agents = [train("tiny", 0, each) for each in (1024, steps)]
    before, after = evaluate(agents, "master", rules="tiny", matches=2000).results
    assert after.ci95[0] > before.ci95[1]


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["MaskablePPO", "PPO", "DQN"])
def test_a_stock_learner_stays_within_its_steps_and_beats_casual(algorithm):
    from benchmarks.peers.sb3_moves import train

    model = train("classic-duel", 0, 60_000, algorithm)
    assert 50_000 < model.num_timesteps <= 60_000
    assert evaluate(model, "casual", matches=200).results[0].win_rate > 0.65


@pytest.mark.slow
@pytest.mark.parametrize(
    ("key", "sooner"), [("nfsp", {"min_buffer_size_to_learn": 128}), ("deep-cfr", {})]
)
def test_a_method_of_openspiel_becomes_harder_to_exploit(key, sooner):
    from benchmarks.equilibrium import METHODS, Softmax

    networks = METHODS[key].train("tiny", 0, [1, 12_000], **sooner)
    before, after = (exploitability(Softmax(each, "moves"), rules="tiny") for each in networks)
    assert after.points < 0.8 * before.points
