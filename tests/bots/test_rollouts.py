from dominoes_agents import load
from dominoes_agents.play.rollouts import PairedRollouts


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
