"""A program that measures agents from outside: any network, any language, any partner.

It imports nothing of the tests and nothing internal, and works in the current folder. Add to it;
never change what it has.
"""

import dominoes_env
from dominoes_agents import load
from dominoes_training import evaluate


class Even:
    skip_forced = True

    def probabilities_batch(self, views):
        return views.masks / views.masks.sum(1, keepdims=True)


def policies_in_batches():
    games = dominoes_env.batch(8)
    games.reset(seed=0)
    for spec, has_policy in [("learned", True), ("master", False), (Even(), True)]:
        agent = load(spec)
        assert (agent.has_policy, agent.skip_forced) == (has_policy, True)
        assert agent.probabilities_batch(views=games.views()).shape == (8, 58)
    assert evaluate(Even(), matches=4, sample=True).results[0].matches == 4


PARTS = [policies_in_batches]

if __name__ == "__main__":
    for part in PARTS:
        part()
        print(part.__name__, "works")
