"""Magnetic mirror descent (arXiv 2206.05825) by self-play on a solved game, saved as ONNX.

It is PPO with two more terms. An entropy bonus, which fades, pulls the policy towards the uniform
one (the magnet), and a KL penalty keeps it near the last policy. Without the fading and the
penalty, it is plain self-play PPO.
"""

import argparse
import copy
import json

import numpy as np
import torch
from torch import nn

import dominoes_env
from dominoes_training import exploitability

GAMES, TURNS, BATCH, LAMBDA = 1000, 5, 500, 0.8


def perceptron(inputs, outputs):
    layers = nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, 64), nn.ReLU()
    return nn.Sequential(*layers, nn.Linear(64, outputs))


def log_policy(actor, observations, masks):
    return actor(observations).masked_fill(masks == 0, -1e9).log_softmax(1)


@torch.no_grad()
def collect(games, step, actor, critic):
    """Play some turns of every game. Return the last step, and the turns as columns."""
    turns, outcomes = [], []
    for _ in range(TURNS):
        seen, masks, seats = *map(torch.from_numpy, (step.observation, step.action_mask)), step.seat
        policy = log_policy(actor, seen, masks)
        actions = torch.multinomial(policy.exp(), 1)
        step = games.step(actions[:, 0].numpy())
        points = step.rewards[np.arange(GAMES), seats] * games.rules.target_score / 10
        # What the next seat on turn stands to win, this seat wins too, or loses if it is the rival.
        sign = np.where(step.seat == seats, 1, -1) * ~step.terminated
        turns.append([seen, masks, actions, policy, critic(seen)[:, 0]])
        outcomes.append((torch.tensor(points).float(), torch.tensor(sign)))
    later = critic(torch.from_numpy(step.observation))[:, 0]
    for turn, (points, sign) in zip(turns[::-1], outcomes[::-1], strict=True):
        turn.append(returns := points + sign * later)
        later = LAMBDA * returns + (1 - LAMBDA) * turn[-2]
    return step, [torch.cat(column) for column in zip(*turns, strict=True)]


def loss(actor, critic, magnet, closeness, seen, masks, actions, old_policy, values, returns):
    policy, advantages = log_policy(actor, seen, masks), returns - values
    ratios = (policy - old_policy).gather(1, actions)[:, 0].exp()
    gain = torch.minimum(ratios * advantages, ratios.clamp(0.8, 1.2) * advantages)
    penalty = (policy.exp() * (magnet * policy + closeness * (policy - old_policy))).sum(1)
    return (penalty - gain + (returns - critic(seen)[:, 0]).square()).mean()


def train(rules, seed, stops, encoding="moves", rate=3e-3, magnet=(0.05, 0.005), closeness=0.5):
    """Yield the actor after each number of steps in `stops`. `magnet` is the first and the last."""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    options = {"episode": "round", "reward": "points", "skip_forced": True, "encoding": encoding}
    games = dominoes_env.batch(GAMES, rules, **options)
    step, layout, steps = games.reset(seed=seed), games.layout, 0
    actor, critic = perceptron(layout.size, step.action_mask.shape[1]), perceptron(layout.size, 1)
    optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()])
    for stop in stops:
        while steps < stop:
            optimizer.param_groups[0]["lr"] = rate * (1 - steps / stops[-1])
            strength = np.interp(steps, (0, stops[-1]), magnet)
            step, columns = collect(games, step, actor, critic)
            for rows in torch.randperm(GAMES * TURNS).split(BATCH):
                optimizer.zero_grad()
                loss(actor, critic, strength, closeness, *(c[rows] for c in columns)).backward()
                optimizer.step()
            steps += GAMES * TURNS
        yield copy.deepcopy(actor)


def export(actor, rules, encoding, path):
    """Save a network that gives logits, with the rules and the encoding that it is for."""
    rules = dominoes_env.Rules.resolve(rules)
    example = torch.zeros(2, dominoes_env.Layout(rules, encoding=encoding).size)
    any_batch = [{0: torch.export.Dim("N")}]
    program = torch.onnx.export(actor.eval(), (example,), dynamic_shapes=any_batch, verbose=False)
    program.model.metadata_props["dominoes-rules"] = json.dumps(rules.to_dict())
    program.model.metadata_props["dominoes-encoding"] = encoding
    program.save(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rules", default="small")
    parser.add_argument("--encoding", default="moves")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=2_000_000)
    parser.add_argument("--out", default="mirror_descent.onnx")
    args = parser.parse_args()

    [trained] = train(args.rules, args.seed, [args.steps], args.encoding)
    export(trained, args.rules, args.encoding, args.out)
    found = exploitability(args.out, sample=True)
    print(f"A best response wins {found.points:.2f} points a round from {args.out}.")
