import errno
import json
import os
import shutil
import signal
import subprocess
import sys

import filelock
import gymnasium
import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from dominoes_agents import load
from dominoes_agents.bots.builtin import NetworkBot
from dominoes_agents.networks.checkpoint import checksum, read_checkpoint, run_checkpoints
from dominoes_agents.networks.kind import Weights
from dominoes_agents.networks.shipped import WEIGHTS
from dominoes_agents.play.rollouts import PairedRollouts
from dominoes_env import InputError, Layout, Rules
from dominoes_env.views import all_sights
from dominoes_training import arena, exploit, make_vec_env, train
from dominoes_training.benchmarking import attacks
from dominoes_training.trainer.methods.ppo import QuickPPO
from dominoes_training.trainer.monitor import Monitor
from dominoes_training.trainer.policy import MoveScoringPolicy
from dominoes_training.trainer.pool import AgentObjects, OpponentPool
from tests.arena.bots import Batched
from tests.playing import choices

SMALL = {
    "steps": 3072,
    "checkpoints": 3,
    "selection.matches": 50,
    "opponents": {"master": 1, "self": 1, "past": 1},
}
METHODS = {
    "ppo": SMALL | {"ppo": {"n_envs": 32, "n_steps": 16, "batch_size": 128}},
    "rollouts": SMALL | {"method": "rollouts", "rollouts.batch_size": 64},
}
PPO, ROLLOUTS = METHODS.values()


def weights(path):
    return [each.read_bytes() for _, each in run_checkpoints(path)]


def contents(path):
    return {each: each.read_bytes() for each in path.rglob("*") if each.is_file()}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.slow
def test_a_short_run_beats_master_and_fills_its_folder(tmp_path, method):
    overrides = {"method": method, "steps": 2e5, "checkpoints": 2}
    overrides |= {"ppo.n_steps": 8} if method == "ppo" else {}
    run = train(out=tmp_path, overrides=overrides | {"selection.matches": 500})
    assert arena.evaluate(tmp_path, matches=2000).results[0].ci95[0] > 0.6
    assert run.best.win_rate == max(each.win_rate for each in run.history)
    copies = run.checkpoint, dict(run_checkpoints(tmp_path))[run.best.steps]
    assert len({checksum(read_checkpoint(each).weights.tensors()) for each in copies}) == 1
    about = json.loads((tmp_path / "run.json").read_text())
    assert (about["seed"], about["best"]) == (0, run.best.steps)
    assert about["versions"]["torch"] == torch.__version__
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert {"rollout/win_rate", "train/loss"} <= set(events.Tags()["scalars"])
    logged = [event.value for event in events.Scalars("selection/win_rate")]
    assert logged == pytest.approx([each.win_rate for each in run.history])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rules", ["draw-3p", "partners", Rules(max_pip=9, hand_size=20)])
def test_one_seed_gives_the_same_weights_twice(tmp_path, method, rules):
    for name, seed in [("a", 1), ("b", 1), ("c", 2)]:
        train(out=tmp_path / name, overrides=METHODS[method] | {"rules": rules, "seed": seed})
    assert weights(tmp_path / "a") == weights(tmp_path / "b") != weights(tmp_path / "c")


@pytest.mark.parametrize("method", METHODS)
def test_a_run_resumed_after_ctrl_c_equals_an_unbroken_one(tmp_path, method, monkeypatch):
    overrides, report = METHODS[method], Monitor.report
    train(out=tmp_path / "whole", overrides=overrides)

    def interrupt(self, steps, *counts):
        if steps > 2048:
            raise KeyboardInterrupt
        report(self, steps, *counts)

    with monkeypatch.context() as patch:
        patch.setattr(Monitor, "report", interrupt)
        with pytest.raises(KeyboardInterrupt, match="--resume"):
            train(out=tmp_path / "broken", overrides=overrides)
    assert len(weights(tmp_path / "broken")) == 2
    train(out=tmp_path / "broken", resume=True)
    assert weights(tmp_path / "broken") == weights(tmp_path / "whole")


KILLED_WHILE_WRITING = """
import itertools, os, pathlib, signal
from dominoes_training.cli import main

replace, saves = pathlib.Path.replace, itertools.count(1)
def dying(partial, path):
    if path.name == "resume.safetensors" and next(saves) == 2:
        os.kill(os.getpid(), signal.SIGKILL)
    replace(partial, path)
pathlib.Path.replace = dying
main()
"""


@pytest.mark.slow
def test_a_run_resumed_after_kill_9_equals_an_unbroken_one(tmp_path):
    train(out=tmp_path / "whole", overrides=PPO)
    command = [sys.executable, "-c", KILLED_WHILE_WRITING, "train", tmp_path / "whole/config.toml"]
    assert subprocess.run([*command, "--out", tmp_path / "killed"]).returncode == -signal.SIGKILL
    assert len(weights(tmp_path / "killed")) == 2
    assert list(tmp_path.glob("killed/.resume*.partial"))
    train(out=tmp_path / "killed", resume=True)
    assert weights(tmp_path / "killed") == weights(tmp_path / "whole")


@pytest.mark.parametrize("writes", range(7, 12))  # each file of the second checkpoint in turn
def test_a_full_disk_leaves_the_last_good_checkpoint(tmp_path, monkeypatch, writes):
    overrides, left = ROLLOUTS, iter(range(writes))

    def fsync(descriptor):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(InputError, match=r"No space left on device.*intact.*--resume"):
            train(out=tmp_path / "full", overrides=overrides)
    assert read_checkpoint(tmp_path / "full/best.safetensors").steps in (1024, 2048)
    assert not list(tmp_path.rglob("*.partial"))
    resumed = train(out=tmp_path / "full", resume=True)
    whole = train(out=tmp_path / "whole", overrides=overrides)
    assert resumed.checkpoint.read_bytes() == whole.checkpoint.read_bytes()


def test_a_run_is_never_overwritten_or_quietly_changed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = train(overrides=PPO)
    before = contents(first.path)
    with pytest.raises(InputError, match="never overwritten"):
        train(out=first.path, overrides=PPO)
    with pytest.raises(InputError, match="other settings for seed"):
        train(out=first.path, overrides={"seed": 1}, resume=True)
    with pytest.raises(InputError, match="already taken 3,072 steps"):
        train(out=first.path, overrides={"steps": 5}, resume=True)
    with filelock.FileLock(first.path / ".lock"), pytest.raises(InputError, match="another"):
        train(out=first.path, resume=True)
    assert train(overrides=PPO).path.name == "classic-duel-2"
    longer = train(overrides={"steps": 4096}, resume=True)
    assert (longer.path.name, longer.history[-1].steps) == ("classic-duel-2", 4096)
    assert contents(first.path) == before


def test_a_callback_hears_of_each_checkpoint_and_may_stop_the_run(tmp_path):
    heard = []
    whole = train(out=tmp_path / "whole", overrides=PPO, callback=heard.append)
    assert [(each.steps, each.path) for each in heard] == run_checkpoints(whole.path)
    assert [each.steps for each in heard if each.is_best][-1] == whole.best.steps
    short = train(out=tmp_path / "short", overrides=PPO, callback=lambda each: each.steps < 2000)
    assert (len(short.history), short.checkpoint.exists()) == (2, True)
    assert weights(train(out=short.path, resume=True).path) == weights(whole.path)


def test_any_agent_object_is_an_opponent_and_a_resume_asks_for_it_again(tmp_path):
    guest = Batched()
    given = {"opponents": {guest: 1, load("smart", "block-2p"): 1}, "selection.against": guest}
    train(out=tmp_path, overrides=PPO | {"rules": "block-2p"} | given, callback=lambda _: False)
    assert guest.sizes
    with pytest.raises(InputError, match="<last>, an object"):
        train(out=tmp_path, resume=True)
    assert len(train(out=tmp_path, resume=True, overrides=given).history) == 3


def test_a_run_whose_checkpoints_were_pruned_resumes(tmp_path):
    train(out=tmp_path, overrides=PPO)
    shutil.rmtree(tmp_path / "checkpoints")
    run = train(out=tmp_path, overrides={"steps": 3584}, resume=True)
    assert read_checkpoint(run.checkpoint).steps == run.best.steps


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"opponents": "mastr"}, "Did you mean 'master'"),
        ({"opponents": "search", "method": "rollouts"}, 'Use method = "ppo"'),
        ({"start_from": "master"}, "not a checkpoint"),
        ({"start_from": "learned", "hidden": [16]}, r"hidden = \[64, 32\]"),
        ({"ppo": {"n_envs": 2**20, "n_steps": 2**16}}, "GiB"),
        ({"opponents": 3}, "not a name, a path"),
    ],
)
def test_a_refused_run_leaves_no_folder(tmp_path, overrides, message):
    with pytest.raises(InputError, match=message):
        train(out=tmp_path / "run", overrides=overrides)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("method", METHODS)
def test_start_from_takes_up_a_checkpoints_weights(tmp_path, method):
    still = {f"{method}.learning_rate": 0, "start_from": "learned"}
    train(out=tmp_path, overrides=METHODS[method] | still)
    ours, theirs = load(tmp_path).weights, load("learned:1").weights
    assert checksum(ours.tensors()) == checksum(theirs.tensors())


def test_the_pool_shares_out_its_weights_and_partners_the_learner(tmp_path):
    run = train(out=tmp_path, overrides=ROLLOUTS | {"rules": "partners"})
    pool = OpponentPool(
        {"smart": 1, "self": 2, "past": 6}, Rules.preset("partners"), AgentObjects({})
    )
    present = load("master")
    pool.load_past(tmp_path, [each.steps for each in run.history])
    lineups = pool.opponents(present, Rules.preset("partners"))
    assert all(partner is present and left is right for left, partner, right in lineups)
    assert list(lineups.values()) == [1, 2, 2, 2, 2]
    assert len({left.digest for left, _, _ in list(lineups)[2:]}) == 3


def test_the_torch_policy_equals_its_exported_bot():
    rules, views = Rules.preset("draw-3p"), choices("draw-3p", 0)
    spaces = Layout(rules).space(), gymnasium.spaces.Discrete(58)
    policy = MoveScoringPolicy(*spaces, lambda _: 0.0, net_arch=[40, 9])
    policy.scorer[-1].weight.data *= 100
    bot = NetworkBot("bot", rules, policy.weights())
    vectors = np.array([view.observation() for view in views])
    masks = np.array([view.action_mask() for view in views])
    greedy, _ = policy.predict(vectors, action_masks=masks, deterministic=True)
    assert greedy.tolist() == [bot.act(view) for view in views]
    actions, _, logged = policy(torch.tensor(vectors), action_masks=masks)
    again = policy.evaluate_actions(torch.tensor(vectors), actions, torch.tensor(masks))[1]
    chances = [bot.probabilities(view)[int(a)] for view, a in zip(views, actions, strict=True)]
    assert logged.exp().tolist() == again.exp().tolist() == pytest.approx(chances, abs=1e-4)


@pytest.mark.slow
def test_exploit_finds_more_against_master_than_against_learned():
    master, learned = (
        exploit(name, steps=60_000, matches=2000, attacks="train")
        for name in ("master", "learned:1")
    )
    assert master.ci95[0] > 0.6 > 0.5 > learned.ci95[1]


@pytest.mark.slow
def test_exploit_leads_with_its_strongest_attack(monkeypatch):
    monkeypatch.setattr(attacks, "QUICK_SHARE", 1)
    monkeypatch.setattr(attacks, "QUICK_BUDGET", 30)
    found = exploit("learned", rules="block-2p", steps=8, matches=60)
    search, trained = found.attacks
    assert (found.method, found.win_rate, trained.method) == ("search", search.win_rate, "rollouts")
    with pytest.raises(InputError, match="Did you mean 'search'"):
        exploit("learned", attacks=["serch"])


READER = ROLLOUTS | {"network": 2, "hidden": [16]}


@pytest.mark.parametrize(
    ("network", "rules"),
    [(2, "classic-duel"), ("planner", "fives-3p"), (2, Rules(max_pip=9, hand_size=20))],
)
def test_a_reader_is_the_same_on_any_threads_and_after_a_stop(
    tmp_path, network, rules, monkeypatch
):
    overrides = READER | {"network": network, "rules": rules, "steps": 1536, "selection.matches": 4}
    train(out=tmp_path / "whole", overrides=overrides)
    train(out=tmp_path / "parts", overrides=overrides, callback=lambda saved: False)
    train(out=tmp_path / "parts", resume=True)
    assert weights(tmp_path / "parts") == weights(tmp_path / "whole")
    monkeypatch.setattr(torch, "set_num_threads", lambda count: None)  # they round differently
    train(out=tmp_path / "three", overrides=overrides | {"threads": 3})
    assert weights(tmp_path / "three") == weights(tmp_path / "whole")


def test_torch_keeps_its_number_of_threads(tmp_path):
    before = torch.get_num_threads()
    gymnasium.make_vec("dominoes_agents:Dominoes-v0", 8, threads=before + 1).reset()
    train(out=tmp_path, overrides=PPO | {"threads": before + 1})
    assert torch.get_num_threads() == before


@pytest.mark.slow
def test_a_short_run_of_the_hand_reader_beats_master_and_learns_to_read(tmp_path):
    overrides = {"steps": 1e5, "checkpoints": 1, "hidden": [32], "rollouts.batch_size": 256}
    train("strong", out=tmp_path, overrides=overrides | {"selection.matches": 2})
    assert arena.evaluate(tmp_path, matches=1000).results[0].ci95[0] > 0.55
    trained = load(tmp_path)
    blind = NetworkBot(
        "blind",
        Rules(),
        Weights(
            "hand-reader",
            trained.weights.parts | {"reader": ((np.zeros((1, 39), "f4"), np.zeros(1, "f4")),)},
        ),
    )
    errors = [
        np.square(
            np.subtract(*PairedRollouts(bot, "master").explore(0, 4000, 4000).examples.T[-2:])
        ).mean()
        for bot in (trained, blind)
    ]
    assert errors[0] < 0.98 * errors[1]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"method": "ppo"}, 'network = "hand-reader" learns only with method = "rollouts"'),
        ({"network": 4}, "network"),
        ({"start_from": "learned:1"}, 'needs network = "move-scorer"'),
        ({"start_from": "learned"}, r"needs hidden = \[128, 32\]"),
    ],
)
def test_settings_that_do_not_suit_the_hand_reader_are_refused(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        train(out=tmp_path / "run", overrides=READER | changes)


def test_quick_ppo_gathers_what_the_stock_buffer_would_hold(monkeypatch):
    env = make_vec_env(8, episode="round", reward="points", skip_forced=True, seed=0)
    model = QuickPPO(MoveScoringPolicy, env, n_steps=16, batch_size=32, gamma=0.9, gae_lambda=0.7)
    stock, step, policy = model.rollout_buffer, env.step, model.policy
    starts = [np.ones(8)]

    def noting(actions):
        seen, masks = torch.as_tensor(model._last_obs), env.action_masks()
        values, log_chances, _ = policy.evaluate_actions(seen, torch.as_tensor(actions), masks)
        result = step(actions)
        noted = seen.numpy(), actions, result[1], starts[-1], values, log_chances
        stock.add(*noted, action_masks=masks)
        starts.append(result[2])
        return result

    monkeypatch.setattr(env, "step", noting)
    env.sights = lambda: all_sights(env.envs.views())
    monkeypatch.setattr(model, "train", lambda: None)
    model.learn(1)
    with torch.no_grad():
        last = policy.predict_values(torch.as_tensor(model._last_obs))
    stock.compute_returns_and_advantage(last, starts[-1])
    assert model.rollout_buffer.returns == pytest.approx(stock.returns.ravel(), abs=1e-5)
    batches = list(model.rollout_buffer.get(48))
    assert [len(batch.actions) for batch in batches] == [48, 48, 32]
    for batch in batches:
        values, log_chances, _ = policy.evaluate_actions(batch.observations, batch.actions)
        assert torch.allclose(values[:, 0], batch.old_values, atol=1e-5)
        assert torch.allclose(log_chances, batch.old_log_prob, atol=1e-5)


def test_a_run_may_start_from_a_checkpoint_of_another_set_but_not_of_other_seats(tmp_path):
    still = {"steps": 1, "rollouts.learning_rate": 0, "selection.matches": 2}
    still["start_from"] = WEIGHTS / "learned-2/partners.safetensors"
    train("strong", out=tmp_path / "a", overrides=still | {"rules": "cuban"})
    ours, theirs = load(tmp_path / "a", "cuban").weights, load("learned", "partners").weights
    assert checksum(ours.tensors()) == checksum(theirs.tensors())
    with pytest.raises(InputError, match="trained on partners rules"):
        train("strong", out=tmp_path / "b", overrides=still | {"rules": "draw-3p"})


def test_exploit_takes_the_rules_that_an_agent_was_loaded_for():
    found = exploit(load("smart", "block-2p"), matches=2, attacks="search")
    assert found.rules.name == "block-2p"
