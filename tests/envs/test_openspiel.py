import copy
import pickle
import random

import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms import generate_playthrough
from open_spiel.python.observation import make_observation

import dominoes_env.openspiel  # noqa: F401
from dominoes_env import DRAW, PRESETS, IllegalMove, InputError, Rules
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


def deals(state, chance=1.0):
    if not state.is_chance_node():
        yield (state.view(0).hand, state.view(1).hand), chance
    for tile, own in state.chance_outcomes() if state.is_chance_node() else ():
        yield from deals(state.child(tile), chance * own)


def test_without_order_each_deal_comes_once_and_all_are_equally_likely():
    game = pyspiel.load_game("dominoes_env(rules=block-2p,max_pip=2,hand_size=2,unordered=true)")
    hands, chances = zip(*deals(game.new_initial_state()), strict=True)
    assert len(hands) == len(set(hands)) == 15 * 6
    assert chances == pytest.approx([1 / 90] * 90)
    with pytest.raises(InputError, match=r"cannot give tile 1, only one of \[4, 5\]"):
        game.new_initial_state().child(3).child(1)


def test_without_order_there_are_still_draws_and_resampling():
    game = pyspiel.load_game("dominoes_env(rules=draw-3p,unordered=true)")
    pyspiel.random_sim_test(game, num_sims=1, serialize=True, verbose=False)
    sampler = random.Random(0).random
    for state in filter(lambda state: state.is_player_node(), states(game, 0)):
        twin = state.resample_from_infostate(1, sampler)
        assert twin.information_state_string(1) == state.information_state_string(1)


@pytest.mark.parametrize("folder", ["plain", "size=5", "a,b", "run (2)"])
def test_what_is_stored_does_not_need_the_rules_file(tmp_path, folder):
    path = tmp_path / folder / "rules.toml"
    path.parent.mkdir()
    path.write_text('preset = "block-2p"\nhand_size = 5\nspinner = true\n')
    game = pyspiel.load_game("dominoes_env", {"rules": str(path), "max_pip": 5})
    state = next(each for each in states(game, 0) if each.is_player_node())
    name, pickled = str(game), pickle.dumps((game, state))
    serialized = pyspiel.serialize_game_and_state(game, state)
    path.write_text('preset = "draw-3p"\n')
    expected = Rules.preset("block-2p", hand_size=5, spinner=True, max_pip=5)
    assert pyspiel.load_game(name).rules == copy.deepcopy(game).rules == expected
    for loaded, twin in pickle.loads(pickled), pyspiel.deserialize_game_and_state(serialized):
        assert (loaded.rules, twin.get_game().rules) == (expected, expected)
        assert twin.view(0) == state.view(0)


def test_rules_can_be_written_out_in_the_name():
    game = pyspiel.load_game("dominoes_env(rules=preset:block-2p;spinner:true;hand_size:5)")
    assert game.rules == Rules.preset("block-2p", spinner=True, hand_size=5)
    with pytest.raises(InputError, match="Did you mean 'spinner'"):
        pyspiel.load_game("dominoes_env(rules=spiner:true)")


def test_openspiels_playthrough_and_observers_work():
    text = generate_playthrough.playthrough("dominoes_env(rules=tiny)", None, seed=1)
    assert "IsTerminal() = True" in text
    game = pyspiel.load_game("dominoes_env(rules=tiny)")
    hidden = pyspiel.IIGObservationType(public_info=False, perfect_recall=False)
    assert make_observation(game, hidden) is None
    with pytest.raises(InputError, match="no parameters"):
        make_observation(game, params={"name": "mine"})
