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
