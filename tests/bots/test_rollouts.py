import pytest

from dominoes_agents import load
from dominoes_agents.play.rollouts import PairedRollouts
from dominoes_training import train
from tests.playing import choices


def test_rollouts_are_played_against_the_opponent_of_the_match():
    """Better positions alone would make about half of this gap, which is about 13 points."""
    learned = load("learned:1")
    points = {
        name: PairedRollouts(learned, name).explore(0, 20_000, 20_000).points.mean()
        for name in ("casual", "learned:1")
    }
    assert points["casual"] > points["learned:1"] + 9


def counted(spec):
    """Return how many choices were tried in 2,000 turns, and how many count as simulated."""
    rollouts = PairedRollouts(load(spec, "block-2p"), "master")
    tried = rollouts.explore(0, 2000, 2000).counts.sum()
    [(turns, simulated, _, _)] = rollouts.tallies
    assert turns == 2000
    return tried, simulated


def test_a_hand_reader_simulates_the_choices_that_it_does_not_take():
    tried, simulated = counted("learned:2")
    assert simulated == tried - 2000


def test_the_choices_inside_a_move_scorers_playouts_count_too():
    """A seat has about four real choices in a round, so on average two follow any of them."""
    tried, simulated = counted("learned:1")
    assert 2 * tried < simulated < 4 * tried


def test_a_learner_that_samples_expects_less_than_a_greedy_one():
    """The first turn is the same for both, and only the value at the end of a playout differs."""
    gaps = []
    for key in range(100):
        greedy, soft = (
            PairedRollouts(load("learned", sample=sample), "master").explore(key, 1, 1).points
            for sample in (False, True)
        )
        gaps.append(greedy.mean() - soft.mean())
    assert 0.02 < sum(gaps) / len(gaps) < 1


@pytest.mark.parametrize("network", ["move-scorer", "hand-reader"])
def test_a_lower_temperature_gives_a_sharper_policy(tmp_path, network):
    views, sureness = choices("small", 0, rounds=10), []
    settings = {"steps": 8000, "hidden": [16], "rollouts.batch_size": 64, "selection.matches": 2}
    for temperature in (0.3, 10):
        changes = settings | {"network": network, "rollouts.temperature": temperature}
        run = train("equilibrium", out=tmp_path / str(temperature), overrides=changes)
        sureness.append(load(run.path, "small").probabilities_batch(views).max(1).mean())
    assert sureness[0] > sureness[1] + 0.15
