"""A random round through TorchRL's PettingZoo wrapper."""

from torchrl.envs import PettingZooWrapper

import dominoes_env

env = PettingZooWrapper(
    dominoes_env.env("draw-3p", episode="round"), use_mask=True, categorical_actions=True, seed=0
)
rollout = env.rollout(max_steps=300)

print(f"{len(rollout)} steps")
for agent in env.possible_agents:
    print(f"{agent} ends with reward {rollout['next', agent, 'reward'].sum():.1f}")
