"""REINFORCE in plain PyTorch, against Master on the batched environment."""

import argparse

import gymnasium
import torch
from torch import nn

parser = argparse.ArgumentParser()
parser.add_argument("--updates", type=int, default=200)
updates = parser.parse_args().updates
torch.set_num_threads(1)
torch.manual_seed(0)

envs = gymnasium.make_vec("dominoes_agents:Dominoes-v1", num_envs=1024, opponents="master")
[entries], moves = envs.single_observation_space.shape, envs.single_action_space.n
policy = nn.Sequential(nn.Linear(entries, 64), nn.ReLU(), nn.Linear(64, moves))
optimizer = torch.optim.Adam(policy.parameters(), lr=1e-2)

envs.reset(seed=0)
won = []
for update in range(1, updates + 1):
    # One round in each environment. Those that end early begin another, which is left out.
    observations, info = envs.reset()
    playing = torch.ones(envs.num_envs, dtype=torch.bool)
    log_chances, returns = torch.zeros(envs.num_envs), torch.zeros(envs.num_envs)
    while playing.any():
        illegal = torch.from_numpy(info["action_mask"] == 0)
        logits = policy(torch.from_numpy(observations)).masked_fill(illegal, -1e9)
        choice = torch.distributions.Categorical(logits=logits, validate_args=False)
        actions = choice.sample()
        observations, rewards, terminated, _, info = envs.step(actions.numpy())
        log_chances = log_chances + choice.log_prob(actions) * playing
        returns += torch.from_numpy(rewards) * playing
        playing = playing & ~torch.from_numpy(terminated)

    optimizer.zero_grad()
    (-log_chances * (returns - returns.mean())).mean().backward()
    optimizer.step()
    won.append((returns > 0).float().mean())
    if update % 20 == 0:
        print(f"updates {update - 19} to {update}: {sum(won[-20:]) / 20:.1%} of rounds won")
