from dominoes_agents import load
from dominoes_agents.runners.rollouts import roll_out


def test_rollouts_are_played_against_the_opponent_of_the_match():
    """Better positions alone would make about half of this gap, which is about 13 points."""
    learned = load("learned")
    points = {
        name: roll_out(learned, name, 0, 20_000, 20_000).points.mean()
        for name in ("casual", "learned")
    }
    assert points["casual"] > points["learned"] + 9
