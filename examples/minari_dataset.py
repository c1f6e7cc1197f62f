"""A Minari data set of `learned` against Master, with its probabilities at every step."""

import argparse

import gymnasium
import minari

import dominoes_agents


class WithProbabilities(gymnasium.Wrapper):
    """Adds the agent's policy for the observation beside it, which is zeros once play is over."""

    def __init__(self, env, agent):
        super().__init__(env)
        self.agent = agent

    @property
    def spec(self):
        """Leave this wrapper out, so that `recover_environment` works in any program."""
        return self.env.spec

    def reset(self, **options):
        observation, info = self.env.reset(**options)
        return observation, self.added_to(info)

    def step(self, action):
        *outcome, info = self.env.step(action)
        return *outcome, self.added_to(info)

    def added_to(self, info):
        view = self.unwrapped.view()
        if not view.legal_actions:
            return info | {"probabilities": 0.0 * info["action_mask"]}
        return info | {"probabilities": self.agent.probabilities_batch([view])[0]}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--matches", type=int, default=100)
    parser.add_argument("--id", default="dominoes/learned-v0")
    args = parser.parse_args()

    agent = dominoes_agents.load("learned", sample=True)  # so it plays by those probabilities
    game = gymnasium.make("dominoes_agents:Dominoes-v0", opponents="master", skip_forced=True)
    env = minari.DataCollector(WithProbabilities(game, agent), record_infos=True)
    for seed in range(args.matches):
        env.reset(seed=seed)
        while not env.step(agent.act(env.unwrapped.view()))[2]:
            pass
    dataset = env.create_dataset(
        args.id,
        algorithm_name=f"learned, sampled (sha256 {agent.digest})",
        description="Matches of classic-duel against Master, without the forced turns.",
    )
    won = sum(episode.infos["is_success"][-1] for episode in dataset.iterate_episodes())
    print(f"{args.id}: {dataset.total_steps} steps, {won} of {dataset.total_episodes} matches won")
