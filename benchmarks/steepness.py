"""Fits `STEEPNESS` in networks/shipped.py to matches of `learned` against itself."""

import sys

import numpy as np

import dominoes_env
from dominoes_agents import load
from dominoes_agents.chances import match_chance
from dominoes_env.jit.kernel import kernel

MATCHES = 2000


@kernel
def surprise(tables, winners, steepness):
    total = 0.0
    for i in range(len(tables)):
        total -= np.log(match_chance(tables[i], winners[i], steepness))
    return total


def fit(preset: str) -> float:
    """The steepness under which the scores after each round foretell the winner best."""
    games, bot = dominoes_env.batch(MATCHES, preset, skip_forced=True), load("learned", preset)
    games.reset(seed=0)
    playing, winners, rows, tables = np.ones(MATCHES, bool), np.zeros(MATCHES, int), [], []
    while playing.any():
        step = games.step(bot.act_batch(games.views()))
        ended = playing & step.terminated
        winners[ended] = step.rewards[ended].argmax(1)
        playing &= ~ended
        rows.append(np.flatnonzero(playing & step.round_ended))
        tables.append(games._episodes["state"]["table"][rows[-1]])
    found = np.concatenate(tables), winners[np.concatenate(rows)]
    return min(np.arange(0.5, 8, 0.05), key=lambda steepness: surprise(*found, steepness))


if __name__ == "__main__":
    for name in sys.argv[1:] or dominoes_env.PRESETS:
        print(f'"{name}": {fit(name):.2f},', flush=True)
