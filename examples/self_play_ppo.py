"""PPO by self-play on every seat, with a recurrent policy and a critic that sees the hands."""

import argparse
import time

import numpy as np
import torch
from torch import nn

import dominoes_env
from dominoes_agents import feature_names, move_features
from dominoes_training import evaluate

RULES = dominoes_env.Rules.preset("classic-duel")
UPDATES, GAMES, STEPS, BATCH, MEMORY = 200, 256, 32, 1024, 32
ACTIONS, SEATS = RULES.num_actions, RULES.players


def perceptron(inputs, outputs):
    layers = nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, outputs)
    return nn.Sequential(*layers)


def tokens(views):
    """Each action of the round with who took it, counted from the viewer. 0 is padding."""
    who = (views.history_seats - views.seats[:, None]) % SEATS
    return np.where(views.history < 0, 0, 1 + who * ACTIONS + views.history)


class Player(nn.Module):
    """A GRU reads the round so far, and each move is scored from its features and that memory."""

    name, rules = "self-play", RULES

    def __init__(self):
        super().__init__()
        self.embed, self.gru = nn.Embedding(1 + SEATS * ACTIONS, 16), nn.GRU(16, MEMORY)
        self.score = perceptron(len(feature_names(RULES)) + MEMORY, 1)

    def forward(self, observations, masks, history):
        lengths = (history > 0).sum(1)
        states, _ = self.gru(self.embed(torch.from_numpy(history[:, : lengths.max() + 1].T)))
        memory = states[np.maximum(lengths - 1, 0), np.arange(len(history))]
        turns, actions, features = map(torch.from_numpy, move_features(observations, masks, RULES))
        scores = self.score(torch.cat([features, memory[turns]], 1))[:, 0]
        logits = torch.full(masks.shape, -1e9).index_put((turns, actions), scores)
        return torch.distributions.Categorical(logits=logits, validate_args=False)

    @torch.no_grad()
    def act_batch(self, views):
        return self(views.observations, views.masks, tokens(views)).logits.argmax(1).numpy()


def values(critic, inputs, seats):
    """What the round is worth to each seat. The critic counts seats from the one on turn."""
    relative = (torch.arange(SEATS) - torch.from_numpy(seats)[:, None]) % SEATS
    return critic(torch.from_numpy(inputs)).gather(1, relative)


@torch.no_grad()
def collect(games, player, critic):
    """`STEPS` turns of every game, with advantages by GAE, cut off at each round's end."""
    rows, outcomes = [], []
    for _ in range(STEPS + 1):
        views = games.views()
        seen = views.observations, views.masks, tokens(views)
        inputs = np.hstack([views.observations, games.hidden()])
        value = values(critic, inputs, views.seats).numpy()
        if len(rows) < STEPS:
            policy = player(*seen)
            actions = policy.sample()
            step = games.step(actions.numpy())
            rows.append([*seen, inputs, views.seats, actions, policy.log_prob(actions)])
            outcomes.append((value, 5 * step.rewards, ~step.round_ended[:, None]))
    target = value
    for row, (before, rewards, goes_on) in zip(rows[::-1], outcomes[::-1], strict=True):
        target, value = rewards + goes_on * (0.2 * value + 0.8 * target), before
        row += [target, (target - before)[np.arange(GAMES), row[4]]]
    return [np.concatenate(column) for column in zip(*rows, strict=True)]


def loss(player, critic, observations, masks, history, inputs, seats, *numbers):
    actions, old_log_chances, targets, advantages = map(torch.from_numpy, numbers)
    policy = player(observations, masks, history)
    ratios = (policy.log_prob(actions) - old_log_chances).exp()
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    gain = torch.minimum(ratios * advantages, ratios.clamp(0.8, 1.2) * advantages)
    error = (values(critic, inputs, seats) - targets).square()
    return error.mean() - gain.mean() - 0.01 * policy.entropy().mean()


def train(seed, updates=UPDATES):
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    games = dominoes_env.batch(GAMES, RULES, reward="points", skip_forced=True)
    games.reset(seed=seed)
    player, critic = Player(), perceptron(games.layout.size + games.hidden().shape[1], SEATS)
    optimizer = torch.optim.Adam([*player.parameters(), *critic.parameters()])
    for update in range(updates):
        optimizer.param_groups[0]["lr"] = 3e-3 * (1 - update / updates)
        columns = collect(games, player, critic)
        for rows in torch.randperm(GAMES * STEPS).view(-1, BATCH).numpy():
            optimizer.zero_grad()
            loss(player, critic, *(column[rows] for column in columns)).backward()
            optimizer.step()
        print(f"update {update + 1} of {updates}", end="\r", flush=True)
    return player


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--updates", type=int, default=UPDATES)
    parser.add_argument("--matches", type=int, default=4000)
    args, began = parser.parse_args(), time.monotonic()

    player = train(args.seed, args.updates)
    [result] = evaluate(player, "master", matches=args.matches, fresh_deals=True).results
    low, high = result.ci95
    print(
        f"After {time.monotonic() - began:.0f} s it wins {result.win_rate:.1%} "
        f"({low:.1%} to {high:.1%}) against Master."
    )
