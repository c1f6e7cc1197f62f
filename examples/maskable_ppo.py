"""Stock MaskablePPO with evaluation during training.

python maskable_ppo.py                                   # batched, against Master
python maskable_ppo.py --subprocesses --opponent RUN     # SubprocVecEnv, against a checkpoint
"""

import argparse
from functools import partial

import gymnasium
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3.common.vec_env import SubprocVecEnv, VecEnv

from dominoes_training import evaluate, make_vec_env

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--opponent", default="master")
    parser.add_argument("--subprocesses", action="store_true")
    args = parser.parse_args()
    torch.set_num_threads(1)

    options = {"opponents": args.opponent, "skip_forced": True}
    rounds = options | {"episode": "round", "reward": "points"}
    env: VecEnv
    if args.subprocesses:
        env = SubprocVecEnv([partial(gymnasium.make, "dominoes_agents:Dominoes-v0", **rounds)] * 2)
    else:
        env = make_vec_env(n_envs=64, **rounds)

    # Plain EvalCallback ignores masks, and would forfeit every episode.
    callback = MaskableEvalCallback(
        make_vec_env(n_envs=50, seed=1, **options),
        n_eval_episodes=200,
        eval_freq=args.steps // env.num_envs // 4,
        best_model_save_path="stock-ppo",
    )
    model = MaskablePPO("MlpPolicy", env, n_steps=2048 // env.num_envs, batch_size=512, seed=0)
    model.learn(args.steps, callback)
    env.close()

    [result] = evaluate("stock-ppo/best_model.zip", args.opponent, matches=1000).results
    print(f"The best model wins {result.win_rate:.1%}")
