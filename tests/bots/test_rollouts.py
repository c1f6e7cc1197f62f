from dominoes_agents import load
from dominoes_agents.runners.rollouts import roll_out


def test_rollouts_are_played_against_the_opponent_of_the_match():
    """Against a copy of itself, a round is worth nothing to the learner on average."""
    learned = load("learned")
    points = {
        name: roll_out(learned, name, 0, 20_000, 20_000).points.mean()
        for name in ("casual", "learned")
    }
    assert points["casual"] > points["learned"] + 4
