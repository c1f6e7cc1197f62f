"""Text playthroughs that pin action ids, the observation, seeded deals and the bots' choices.

A difference here breaks users' results. `python -m tests.promises.test_playthroughs` rewrites them.
"""

from pathlib import Path

import numpy as np
import pytest

import dominoes_agents
import dominoes_env
from dominoes_env import PRESETS, action_name
from dominoes_training import arena

FOLDER = Path(__file__).parents[1] / "data/playthroughs"
BOTS = ("master", "smart", "casual")


def sparse(values):
    return " ".join(f"{i}" + f"={values[i]:.3f}" * int(values[i] != 1) for i in values.nonzero()[0])


def playthrough(preset):
    env = dominoes_env.env(preset, reward="points", render_mode="ansi")
    bots = [dominoes_agents.load(name, seed=1) for name in BOTS]
    slices = env.layout.slices
    lines = [f"{env.layout.id}: " + " ".join(f"{n}={s.start}:{s.stop}" for n, s in slices.items())]
    env.reset(seed=1)
    while (view := env.view(env.agent_selection)).round < 3 and view.legal_actions:
        if not view.history:
            lines += ["", env.render(), f"rewards {np.round(list(env.rewards.values()), 3)}"]
        if len(view.history) == 12:
            vector = env.last()[0]["observation"]
            lines += [f"    {name}: {sparse(vector[s])}".rstrip() for name, s in slices.items()]
        chosen = [bot.act(view) for bot in bots]
        action = chosen[view.seat % len(bots)]
        lines.append(f"seat {view.seat} {view.legal_actions} {chosen}: {action_name(action)}")
        env.step(action)
    env.reset()
    lines += ["", "the next episode:", env.render()]
    envs = dominoes_agents.DominoesVectorEnv(2, preset, opponents="casual")
    envs.reset(seed=1)
    lines += ["", "a batch:", *(repr(envs.view(i)) for i in range(2))]
    [result] = arena.evaluate("smart", "casual", rules=preset, matches=120, seed=1).results
    return "\n".join([*lines, "", f"arena: {list(result.group_wins)}, {result.rounds} rounds", ""])


@pytest.mark.parametrize("preset", PRESETS)
def test_the_playthrough_is_unchanged(preset):
    assert playthrough(preset) == (FOLDER / f"{preset}.txt").read_text()


if __name__ == "__main__":
    for name in PRESETS:
        (FOLDER / f"{name}.txt").write_text(playthrough(name))
