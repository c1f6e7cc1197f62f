"""Train a stock MaskablePPO, then measure what Stable-Baselines3 saved, just as it lies."""

import argparse

import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from dominoes_training import benchmark, evaluate

ENV, N_ENVS, RUN = "dominoes_agents:Dominoes-v1", 8, "stock-ppo"

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int, default=200_000)
    parser.add_argument("--matches", type=int, default=1000)
    args = parser.parse_args()
    torch.set_num_threads(1)

    env = VecNormalize(make_vec_env(ENV, N_ENVS, seed=0))
    # Whole matches tell two checkpoints apart better than single rounds do.
    matches = make_vec_env(ENV, N_ENVS, seed=100, env_kwargs={"episode": "match", "reward": "win"})
    trial = VecNormalize(matches, training=False, norm_reward=False)

    # Both callbacks save at the same steps, so the best model finds its VecNormalize statistics
    # among those of the checkpoints. Plain EvalCallback would ignore the masks.
    every = args.steps // N_ENVS // 4
    callbacks = [
        CheckpointCallback(every, RUN, save_vecnormalize=True),
        MaskableEvalCallback(
            trial, n_eval_episodes=args.matches, eval_freq=every, best_model_save_path=RUN
        ),
    ]
    MaskablePPO("MlpPolicy", env, n_steps=256, batch_size=256, seed=0).learn(args.steps, callbacks)

    for result in evaluate(RUN, "master", matches=args.matches, checkpoints=True).results:
        print(f"After {result.steps:,} steps it wins {result.win_rate:.1%} against Master.")
    score = benchmark("duel-v1", RUN, matches=args.matches).score
    print(f"The best model scores {score:.1%} on duel-v1.")
    print(f"Draw its curve with: dominoes-rl evaluate {RUN} --checkpoints --plot curve.png")
    print(f"Play against it with: dominoes-rl play {RUN}")
