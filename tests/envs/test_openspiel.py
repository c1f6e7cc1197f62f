import pickle
import random

import numpy as np
import pyspiel
import pytest

import dominoes_env.openspiel  # noqa: F401
from dominoes_env import DRAW, PRESETS, IllegalMove, InputError
from dominoes_env.deal import from_deck
from tests.playing import replayed


def states(game, seed):
    state, rng = game.new_initial_state(), random.Random(seed)
    while not state.is_terminal():
        yield state
        state = state.child(rng.choice(state.legal_actions()))
    yield state


@pytest.mark.parametrize("rules", [*PRESETS, "tiny", "draw-2p,max_pip=2,hand_size=2"])
def test_openspiels_own_checks_pass(rules):
    game = pyspiel.load_game(f"dominoes_env(rules={rules})")
    pyspiel.random_sim_test(game, num_sims=2, serialize=True, verbose=False)


@pytest.mark.parametrize("preset", ["classic-duel", "draw-3p", "partners"])
def test_it_is_a_matchs_first_round(preset):
    game, rules = pyspiel.load_game("dominoes_env", {"rules": preset}), PRESETS[preset]
    for seed in range(10):
        *_, state = states(game, seed)
        steps = [(each.player, each.action) for each in state.full_history()]
        given = [tile for player, tile in steps if player < 0]
        deck = np.array([*given, *sorted(set(range(28)) - set(given))])
        *moves, (_, last) = [step for step in steps if step[0] >= 0]
        result = replayed(rules, from_deck(deck, rules), moves).step(last)
        assert sum(state.returns()) == pytest.approx(0)
        assert max(state.returns()) == state.returns()[result.winner or 0] == result.points


def test_information_states_recall_everything_and_resampling_keeps_them():
    game, sampler = pyspiel.load_game("dominoes_env(rules=draw-3p)"), random.Random(0).random
    changed = 0
    for state in (state for seed in range(3) for state in states(game, seed)):
        for seat in range(3 * state.is_player_node()):
            twin = state.resample_from_infostate(seat, sampler)
            assert twin.information_state_string(seat) == state.information_state_string(seat)
            assert twin.information_state_tensor(seat) == state.information_state_tensor(seat)
            changed += twin.history() != state.history()
    assert changed > 100


def test_each_information_state_has_one_past_and_one_tensor():
    game = pyspiel.load_game("dominoes_env(rules=classic-duel,max_pip=3,hand_size=2)")
    pasts, tensors = {}, {}
    for seed in range(400):
        past = {0: (), 1: ()}
        for state in states(game, seed):
            if state.is_player_node():
                seat, key = state.current_player(), state.information_state_string()
                assert pasts.setdefault(key, past[seat]) == past[seat]
                assert tensors.setdefault(tuple(state.information_state_tensor()), key) == key
                past[seat] += (key,)
    assert len(tensors) == len(pasts)


def test_mistakes_are_named_and_states_pickle():
    with pytest.raises(InputError, match="Did you mean 'block-2p'"):
        pyspiel.load_game("dominoes_env(rules=blok-2p)")
    state = next(s for s in states(pyspiel.load_game("dominoes_env"), 0) if s.is_player_node())
    with pytest.raises(IllegalMove, match="a tile can be played"):
        state.apply_action(DRAW)
    assert pickle.loads(pickle.dumps(state)).view(0) == state.view(0)
    assert pickle.loads(pickle.dumps(state.get_game())).rules == PRESETS["classic-duel"]
