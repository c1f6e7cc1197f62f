"""The libraries' own checks, with warnings as errors."""

import gymnasium
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, render_test, seed_test
from stable_baselines3.common.env_checker import check_env as sb3_check_env

import dominoes_env
from dominoes_env import PRESETS

# Gymnasium's and SB3's checks take masked-out actions.
pytestmark = pytest.mark.filterwarnings("error", "ignore::dominoes_env.IllegalActionWarning")
OPTIONS = [{}, {"episode": "round", "reward": "points", "skip_forced": True}]
OPTIONS += [options | {"encoding": "moves"} for options in OPTIONS]


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("preset", PRESETS)
def test_pettingzoo(preset, options):
    def make(**more):
        return dominoes_env.env(preset, **options, **more)

    api_test(make(), num_cycles=150)
    seed_test(make, num_cycles=50)
    if not options:  # it does not reset after a short episode
        render_test(make)


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("preset", PRESETS)
def test_gymnasium_and_sb3(preset, options):
    env = gymnasium.make("dominoes_agents:Dominoes-v0", rules=preset, **options)
    check_env(env)
    sb3_check_env(env)


def test_version_1_has_the_defaults_for_a_stock_learner_and_version_0_is_not_out_of_date():
    env = gymnasium.make("dominoes_agents:Dominoes-v1")
    check_env(env)
    sb3_check_env(env)
    defaults = OPTIONS[-1] | {"on_illegal": "random"}
    assert (env.spec.id, env.spec.kwargs) == ("Dominoes-v1", defaults)
    assert gymnasium.make_vec("Dominoes-v1", 2).single_observation_space == env.observation_space
    assert gymnasium.make("Dominoes-v0").layout.encoding == "plain"  # a warning would be an error


def test_the_registry_passes_options_on():
    env = pettingzoo.make("aec", "dominoes/Dominoes-v0", rules="draw-3p")
    assert env.possible_agents == ["player_0", "player_1", "player_2"]
