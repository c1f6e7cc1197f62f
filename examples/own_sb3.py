"""Your own Stable-Baselines3 script, with the move-scoring policy and a curriculum."""

import argparse

import torch
from sb3_contrib import MaskablePPO

from dominoes_training import MoveScoringPolicy, evaluate, make_vec_env, save_checkpoint

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=200_000, help="for each of the three stages")
steps = parser.parse_args().steps
torch.set_num_threads(1)

env = make_vec_env(256, episode="round", reward="points", skip_forced=True)
model = MaskablePPO(
    MoveScoringPolicy, env, 3e-3, n_steps=16, batch_size=512, n_epochs=1, gae_lambda=0.8, seed=0
)
for opponents in ["casual", "smart", {"master": 3, "mine.safetensors": 1}]:
    env.set_opponents(opponents)
    model.learn(steps, reset_num_timesteps=False)
    save_checkpoint(model, "mine.safetensors")  # plays at compiled speed, without torch
    [result] = evaluate("mine.safetensors", "master", matches=2000).results
    print(f"after training against {opponents}: {result.win_rate:.1%} against Master")
