"""Resuming beside damaged or changed files, devices that fail, and very many checkpoints."""

import json
import shutil
from types import SimpleNamespace

import pytest
import torch

from dominoes_agents.networks.checkpoint import checksum, periodic_path, read_checkpoint
from dominoes_agents.networks.shipped import WEIGHTS
from dominoes_env import InputError
from dominoes_training import arena, benchmark, train
from dominoes_training.trainer import folder
from dominoes_training.trainer.config import Config
from dominoes_training.trainer.loop import choose_device
from tests.trainer.test_train import ROLLOUTS, contents

QUICK = ROLLOUTS | {"steps": 768}


def spoil(path):
    data = path.read_bytes()
    path.write_bytes(data[:-7] + bytes([data[-7] ^ 1]) + data[-6:])


@pytest.mark.parametrize("damage", [spoil, lambda path: path.write_bytes(path.read_bytes()[:99])])
def test_either_copy_of_the_best_checkpoint_mends_the_other(tmp_path, damage):
    run = train(out=tmp_path, overrides=QUICK)
    copies = run.checkpoint, periodic_path(tmp_path, run.best.steps)
    sound = run.checkpoint.read_bytes()
    for copy in copies:
        damage(copy)
        train(out=tmp_path, resume=True)
        assert run.checkpoint.read_bytes() == sound
        assert len({checksum(read_checkpoint(each).weights.tensors()) for each in copies}) == 1
    for copy in copies:
        damage(copy)
    with pytest.warns(UserWarning, match="damaged or lost"), pytest.warns(match="past self"):
        assert len(train(out=tmp_path, resume=True, overrides={"steps": 1000}).history) == 4


def test_a_damaged_state_is_not_trained_on(tmp_path):
    train(out=tmp_path, overrides=QUICK)
    spoil(tmp_path / "resume.safetensors")
    with pytest.raises(InputError, match="checksum"):
        train(out=tmp_path, resume=True)


@pytest.mark.parametrize("key", ["opponents", "selection.against"])
def test_a_resume_notices_that_an_agents_file_has_changed(tmp_path, key):
    rival = shutil.copy(
        WEIGHTS / "learned-1/classic-duel.safetensors", tmp_path / "rival.safetensors"
    )
    run = train(out=tmp_path / "run", overrides=QUICK | {key: rival})
    train(out=run.path, resume=True)
    shutil.copy(run.checkpoint, rival)
    before = contents(run.path)
    with pytest.raises(InputError, match=r"rival\.safetensors has changed"):
        train(out=run.path, resume=True, overrides={"steps": 1024})
    assert contents(run.path) == before


def pretend_gpu(monkeypatch, fault=None):
    ones = torch.ones

    def on_the_cpu(*size, device=None, **options):
        if device == "cuda" and fault:
            raise RuntimeError(fault)
        return ones(*size, **options)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", on_the_cpu)


def test_a_gpu_that_is_visible_but_unusable(tmp_path, monkeypatch):
    pretend_gpu(monkeypatch, "CUDA error: no kernel image is available\nCompile with ...")
    with pytest.raises(InputError, match="no kernel image"):
        train(out=tmp_path, overrides=QUICK | {"device": "cuda"})
    with pytest.warns(UserWarning, match="CPU.*no kernel image"):
        assert choose_device("auto") == "cpu"
    assert Config().device == "cpu"


def test_auto_takes_a_working_gpu_but_a_resumed_run_keeps_its_device(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    train(out=tmp_path, overrides=QUICK | {"device": "auto"})
    with monkeypatch.context() as patch:
        pretend_gpu(patch)
        assert [choose_device("auto"), choose_device("auto", "cuda")] == ["cuda", "cuda"]
        assert [choose_device("cpu", "cuda"), choose_device("cuda", "cpu")] == ["cpu", "cuda"]
    gpu = SimpleNamespace(is_available=lambda: True)
    working = SimpleNamespace(**vars(torch) | {"cuda": gpu, "ones": lambda *_, **__: torch.ones(1)})
    monkeypatch.setattr("dominoes_training.trainer.loop.torch", working)
    train(out=tmp_path, resume=True, overrides={"steps": 1024})
    assert json.loads((tmp_path / "run.json").read_text())["device"] == "cpu"


@pytest.mark.parametrize("text", ["", "[]", '{"history": 3}', '{"history": [], "lineage": 3}'])
def test_a_damaged_summary_costs_no_steps_and_is_mended_by_a_resume(tmp_path, text):
    train(out=tmp_path, overrides=QUICK)
    [sound] = benchmark("duel-v1", tmp_path, matches=2).agents
    (tmp_path / "run.json").write_text(text)
    [damaged] = benchmark("duel-v1", tmp_path, matches=2).agents
    assert (damaged.steps, damaged.seconds) == (sound.steps, None)
    train(out=tmp_path, resume=True)
    assert benchmark("duel-v1", tmp_path, matches=2).agents == (sound,)


def test_the_bytes_written_grow_in_step_with_the_checkpoints(tmp_path, monkeypatch):
    written, learner = [], SimpleNamespace(module=torch.nn.Linear(1, 1))
    learner.optimizer = torch.optim.SGD(learner.module.parameters())
    monkeypatch.setattr(folder, "write_atomically", lambda path, data: written.append(len(data)))
    monkeypatch.setattr(folder, "version", str)
    monkeypatch.setattr(folder.Checkpoint, "to_bytes", lambda self: b"")
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    run, totals = folder.RunFolder(tmp_path, Config(), "cpu", {}), []
    for steps in range(1, 1201):
        checkpoint = folder.Checkpoint(None, None, steps)
        run.save(checkpoint, folder.Milestone(steps, 0.0, 0.5, (0.4, 0.6)), learner)
        totals.append(sum(written))
    assert totals[-1] < 2.5 * totals[599]


def test_evaluate_takes_as_many_checkpoints_as_a_run_may_have(tmp_path):
    run = train(out=tmp_path, overrides=QUICK | {"hidden": []})
    for steps in range(1000, 3001):
        periodic_path(tmp_path, steps).hardlink_to(run.checkpoint)

    def enough(played, planned):
        assert planned == 2004 * 5 * 2
        raise KeyboardInterrupt

    against = ["casual", "smart", "master", "learned", "search"]
    with pytest.raises(arena.Interrupted):
        arena.evaluate(tmp_path, against, matches=2, checkpoints=True, progress=enough)


def test_an_error_in_the_callback_is_not_blamed_on_the_folder(tmp_path):
    def offline(saved):
        raise ConnectionError("the tracker is down")

    with pytest.raises(ConnectionError, match="tracker"):
        train(out=tmp_path, overrides=QUICK, callback=offline)
    assert train(out=tmp_path, resume=True).history[-1].steps >= QUICK["steps"]


def test_the_checkpoint_of_a_search_lies_beside_the_config_and_may_not_change(tmp_path):
    bot, config = tmp_path / "bot.safetensors", tmp_path / "config.toml"
    shutil.copy(WEIGHTS / "learned-1/classic-duel.safetensors", bot)
    config.write_text('[selection]\nagainst = "search:1@bot.safetensors"')
    quick = QUICK | {"selection.matches": 2}
    run = train(config, out=tmp_path / "run", overrides=quick, callback=lambda saved: False)
    assert f"search:1@{bot}" in (run.path / "config.toml").read_text()
    shutil.copy(run.checkpoint, bot)
    with pytest.raises(InputError, match="has changed since"):
        train(out=run.path, resume=True)
