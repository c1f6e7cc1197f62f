"""What is timed. A step is one action by one seat; a decision is one step of a learner."""

import random
import shlex
import sys
from pathlib import Path
from typing import Any

import dominoes
import gymnasium
import numpy as np
import open_spiel.python.games  # noqa: F401  (registers the game)
import pyspiel
from pettingzoo.classic.tictactoe.tictactoe import raw_env as tic_tac_toe

import dominoes_env
from benchmarks.playout import play_randomly
from benchmarks.timing import Workload
from dominoes_env.deal import NO_DECKS
from dominoes_env.engine.state import STATE
from dominoes_env.rules import empty_table
from dominoes_training import arena

ENV_ID = "dominoes_agents:Dominoes-v0"


def random_matches(preset: str = "classic-4p") -> Workload:
    """Passes are counted, as steps, for this and for `dominoes_rounds` alike."""
    states = np.zeros(1, STATE)
    states["table"] = empty_table(dominoes_env.PRESETS[preset])
    return lambda: play_randomly(states, random.getrandbits(63), 20_000, NO_DECKS)


def dominoes_rounds() -> int:
    steps = 0
    for _ in range(800):
        game = dominoes.Game.new()
        while game.result is None:
            game.make_move(*random.choice(game.valid_moves))
        steps += len(game.moves)
    return steps


def batched(size: int, decisions: int, threads: int = 1, encoding: str = "plain") -> Workload:
    """Replays random actions recorded beforehand, so that choosing them is not timed."""
    options = {"opponents": "master", "skip_forced": True, "encoding": encoding}
    envs = gymnasium.make_vec(ENV_ID, size, threads=threads, **options)
    rng, actions, real = np.random.default_rng(0), [], 0
    info = envs.reset(seed=0)[1]
    for _ in range(decisions // size):
        masks = info["action_mask"]
        real += int((masks.sum(1) > 1).sum())  # the step that resets an episode is no decision
        actions.append((masks * (1 + rng.random(masks.shape, np.float32))).argmax(1))
        info = envs.step(actions[-1])[4]

    def work() -> int:
        envs.reset(seed=0)
        for each in actions:
            envs.step(each)
        return real

    return work


def every_seat(
    size: int, steps: int, *, looking: bool = False, rules: str = "classic-duel", threads: int = 1
) -> Workload:
    """Like `batched`. With `looking`, it asks for `history()` and `hidden()` at every step."""
    games, rng, actions = (
        dominoes_env.batch(size, rules, threads=threads),
        np.random.default_rng(0),
        [],
    )
    masks = games.reset(seed=0).action_mask
    for _ in range(steps // size):
        actions.append((masks * (1 + rng.random(masks.shape, np.float32))).argmax(1))
        masks = games.step(actions[-1]).action_mask

    def work() -> int:
        games.reset(seed=0)
        for each in actions:
            games.step(each)
            if looking:
                games.history()
                games.hidden()
        return size * len(actions)

    return work


class FirstLegal:
    def act_batch(self, views: dominoes_env.Views) -> Any:
        return views.masks.argmax(1)


def onnx_network(path: Path) -> Path:
    """Two hidden layers of width 128, untrained."""
    import torch
    from torch import nn

    torch.manual_seed(0)
    width, actions = dominoes_env.Layout().size, dominoes_env.Rules().num_actions
    hidden = nn.Linear(width, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU()
    torch.onnx.export(
        nn.Sequential(*hidden, nn.Linear(128, actions)).eval(),
        (torch.zeros(2, width),),
        path,
        dynamic_shapes=[{0: torch.export.Dim("N")}],
        verbose=False,
    )
    return path


_FIRST_LEGAL_PROGRAM = """
import json, sys
for question in map(json.loads, sys.stdin):
    print(json.dumps({"id": question["id"], "action": question["legal"][0]["action"]}), flush=True)
"""


def program_questions(matches: int) -> Workload:
    """A whole evaluation of a program, its start included. A question is one real choice."""

    class Counting(FirstLegal):
        skip_forced, asked = True, 0

        def act_batch(self, views: dominoes_env.Views) -> Any:
            self.asked += len(views)
            return super().act_batch(views)

    [expected] = arena.evaluate(counting := Counting(), matches=matches).results
    spec = "exec:" + shlex.join([sys.executable, "-c", _FIRST_LEGAL_PROGRAM])

    def work() -> int:
        [result] = arena.evaluate(spec, matches=matches).results
        assert result.rounds == expected.rounds  # so it was asked the same questions
        return counting.asked

    return work


def arrays_only(size: int) -> Workload:
    """Allocating and filling the observations and masks of `batched`, and nothing else."""
    width, actions = dominoes_env.Layout().size, dominoes_env.Rules().num_actions

    def work() -> int:
        for _ in range(2000):
            np.empty((size, width), np.float32).fill(1)
            np.empty((size, actions), np.int8).fill(1)
        return 2000 * size

    return work


def open_spiel_rounds() -> Workload:
    """Dealt from one shuffle, which is quicker than asking for each chance node's outcomes."""
    game = pyspiel.load_game("python_block_dominoes")

    def work() -> int:
        steps = 0
        for _ in range(120):
            state = game.new_initial_state()
            for tile in random.sample(range(28), 14):
                state.apply_action(tile)
            while not state.is_terminal():
                state.observation_tensor()
                state.apply_action(random.choice(state.legal_actions()))
                steps += 1
        return steps

    return work


def aec_loop(env: Any) -> Workload:
    def work() -> int:
        steps = 0
        while steps < 10_000:
            env.reset()
            for _ in env.agent_iter():
                observation, _, terminated, truncated, _ = env.last()
                if terminated or truncated:
                    env.step(None)
                else:
                    env.step(int(random.choice(observation["action_mask"].nonzero()[0])))
                    steps += 1
        return steps

    return work


def aec_loops() -> tuple[Workload, Workload]:
    return aec_loop(dominoes_env.env()), aec_loop(tic_tac_toe())


def evaluation(agent: Any, matches: int, workers: int = 1) -> Workload:
    return lambda: arena.evaluate(agent, matches=matches, workers=workers).results[0].matches


def one_game(*, viewing: bool = False) -> Workload:
    """Whole matches, each dealt anew, with each round's winner and points read.

    With `viewing`, the seat also reads what a bot would.
    """

    def work() -> int:
        steps = 0
        while steps < 20_000:
            game = dominoes_env.Game("classic-duel", seed=random.getrandbits(32))
            while game.winner is None:
                if viewing:
                    view = game.view(game.turn)
                    _ = view.hand, view.ends, view.history
                    result = game.step(random.choice(view.legal_actions))
                else:
                    result = game.step(random.choice(game.legal_actions()))
                if result is not None:
                    _ = result.winner, result.points
                steps += 1
        return steps

    return work


def crazy_eights() -> Workload:
    """Its deals and draws go through the same two calls as its moves, so they count as steps."""
    game = pyspiel.load_game("crazy_eights")

    def work() -> int:
        steps = 0
        while steps < 20_000:
            state = game.new_initial_state()
            while not state.is_terminal():
                state.apply_action(random.choice(state.legal_actions()))
                steps += 1
        return steps

    return work


def connect_four(size: int, steps: int) -> Workload:
    """Like `every_seat`: recorded actions, and a finished game starts anew in the same step."""
    import jax
    import pgx
    from pgx.experimental import auto_reset

    env, rng, actions = pgx.make("connect_four"), np.random.default_rng(0), []
    begin, step = jax.jit(jax.vmap(env.init)), jax.jit(jax.vmap(auto_reset(env.step, env.init)))
    keys = jax.random.split(jax.random.PRNGKey(0), size)
    state = begin(keys)
    for _ in range(steps // size):
        masks = np.asarray(state.legal_action_mask)
        actions.append(jax.numpy.asarray((masks * (1 + rng.random(masks.shape))).argmax(1)))
        state = step(state, actions[-1], keys)

    def work() -> int:
        state = begin(keys)
        for each in actions:
            state = step(state, each, keys)
            state.observation.block_until_ready()
        return size * len(actions)

    return work
