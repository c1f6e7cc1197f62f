"""PPO by self-play on `small`, with an entropy bonus. The policy is saved as ONNX and measured."""

import argparse
import json

import numpy as np
import torch
from torch import nn

import dominoes_env
from dominoes_training import exploitability

RULES = dominoes_env.Rules.resolve("small")
UPDATES, GAMES, STEPS, BATCH, ENTROPY = 300, 1024, 8, 1024, 0.02


def perceptron(inputs, outputs):
    layers = nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU()
    return nn.Sequential(*layers, nn.Linear(128, outputs))


def policy(actor, observations, masks):
    return torch.distributions.Categorical(logits=actor(observations).masked_fill(masks == 0, -1e9))


@torch.no_grad()
def collect(games, actor):
    """Turns of whole rounds, each with the points that its seat went on to win in the round."""
    turns, ends = [], []
    for _ in range(STEPS):
        views = games.views()
        observations, masks = torch.from_numpy(views.observations), torch.from_numpy(views.masks)
        inputs = torch.cat([observations, torch.from_numpy(games.hidden()).float()], 1)
        actions = (moves := policy(actor, observations, masks)).sample()
        step = games.step(actions.numpy())
        turns.append([observations, masks, inputs, actions, moves.log_prob(actions)])
        ends.append((views.seats, step.rewards * RULES.target_score / 10, step.terminated))
    points = np.full((GAMES, 2), np.nan)  # until a round's end has been seen
    for turn, (seats, rewards, ended) in zip(turns[::-1], ends[::-1], strict=True):
        points = np.where(ended[:, None], rewards, points)
        turn.append(torch.from_numpy(points[np.arange(GAMES), seats]).float())
    columns = [torch.cat(column) for column in zip(*turns, strict=True)]
    return [column[~columns[-1].isnan()] for column in columns]


def loss(actor, critic, entropy, observations, masks, inputs, actions, old_log_chances, points):
    moves, errors = policy(actor, observations, masks), points - critic(inputs)[:, 0]
    ratios, advantages = (moves.log_prob(actions) - old_log_chances).exp(), errors.detach()
    gain = torch.minimum(ratios * advantages, ratios.clamp(0.8, 1.2) * advantages)
    return errors.square().mean() - gain.mean() - entropy * moves.entropy().mean()


def export(actor, path):
    example, any_batch = torch.zeros(2, actor[0].in_features), [{0: torch.export.Dim("N")}]
    program = torch.onnx.export(
        actor.eval(),
        (example,),
        input_names=["observation"],
        dynamic_shapes=any_batch,
        verbose=False,
    )
    program.model.metadata_props["dominoes-rules"] = json.dumps(RULES.to_dict())
    program.save(path)


def train(seed, updates=UPDATES, entropy=ENTROPY):
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    games = dominoes_env.batch(GAMES, RULES, episode="round", reward="points", skip_forced=True)
    games.reset(seed=seed)
    actor = perceptron(games.layout.size, RULES.num_actions)
    critic = perceptron(games.layout.size + games.hidden().shape[1], 1)  # it sees the hands
    optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()])
    for update in range(updates):
        optimizer.param_groups[0]["lr"] = 3e-3 * (1 - update / updates)
        columns = collect(games, actor)
        for rows in torch.randperm(len(columns[0])).split(BATCH):
            optimizer.zero_grad()
            loss(actor, critic, entropy, *(column[rows] for column in columns)).backward()
            optimizer.step()
    return actor


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--updates", type=int, default=UPDATES)
    parser.add_argument("--entropy", type=float, default=ENTROPY)
    parser.add_argument("--hands", type=int, help="measure on so many hands, and not exactly")
    parser.add_argument("--out", default="small.onnx")
    args = parser.parse_args()

    export(train(args.seed, args.updates, args.entropy), args.out)
    found = exploitability(args.out, sample=True, hands=args.hands)
    print(f"A best response wins {found.points:.2f} points a round from {args.out}.")
