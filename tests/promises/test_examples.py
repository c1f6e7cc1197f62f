"""Every script in `examples`, and the Python in the README and the docs."""

import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from dominoes_agents.networks.shipped import WEIGHTS

ROOT = Path(__file__).parents[2]
CHECKPOINT = WEIGHTS / "learned-1/classic-duel.safetensors"
RUNS = [
    ("aec_loop.py", [], "player_0 ends with reward 1.0"),
    ("own_bot.py", [], r"against casual: [567]\d\.\d%"),
    ("maskable_ppo.py", ["--steps", "4096"], r"(?s)Success rate.*best model wins \d"),
    # Over these 20,000 rounds, no learning gives 50% give or take 0.4, and any seed about 57%.
    ("torch_loop.py", ["--updates", "40"], r"21 to 40: (5[2-9]|[6-9]\d)\.\d% of rounds"),
    ("self_play_ppo.py", ["--updates", "1", "--matches", "20"], r"it wins \d.*against Master"),
    ("openspiel_cfr.py", ["--iterations", "3"], r"(?s)after 1: .*after 3: a best response wins"),
    ("openspiel_ismcts.py", ["--rounds", "2", "--simulations", "8"], "points a round over 2"),
    ("own_sb3.py", ["--steps", "4096"], r"mine\.safetensors': 1}: \d+\.\d% against Master"),
    ("tianshou_dqn.py", ["--steps", "300", "--rounds", "30"], "of 30 rounds, and forfeits none"),
    ("torchrl_wrapper.py", [], r"(?s)(?=.*reward 1\.0).*reward -0\.5"),
]


def test_no_example_is_left_out():
    assert {name for name, _, _ in RUNS} == {path.name for path in ROOT.glob("examples/*.py")}


@pytest.mark.parametrize("name", [run[0] for run in RUNS])
def test_the_example_uses_public_names_only(name):
    source = (ROOT / "examples" / name).read_text()
    assert set(re.findall(r"dominoes_\w+\.(\w+)\b(?= import|  #)", source)) <= {"openspiel"}
    assert not re.search(r"\._[a-z]", source)


@pytest.mark.parametrize(("name", "arguments", "expected"), RUNS, ids=[run[0] for run in RUNS])
def test_the_example_runs(name, arguments, expected, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [name, *arguments])
    runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
    assert re.search(expected, capsys.readouterr().out)


@pytest.mark.slow
def test_stock_ppo_under_subprocesses_against_a_checkpoint(tmp_path):
    script = [sys.executable, ROOT / "examples/maskable_ppo.py", "--steps", "2048"]
    command = [*script, "--subprocesses", "--opponent", CHECKPOINT]
    assert "best model wins" in subprocess.check_output(command, cwd=tmp_path, text=True)


@pytest.mark.parametrize("page", ["README.md", *(f"docs/{p.name}" for p in ROOT.glob("docs/*.md"))])
def test_the_pages_code_runs_and_its_links_lead_somewhere(page, tmp_path, monkeypatch):
    text = (ROOT / page).read_text(encoding="utf-8")
    for link in re.findall(r"\]\(([^)#]+)", text):
        assert "://" in link or (ROOT / page).parent.joinpath(link).exists(), link
    monkeypatch.chdir(tmp_path)
    Path("runs/classic-duel").mkdir(parents=True)  # as `make train` leaves it
    shutil.copy(CHECKPOINT, "runs/classic-duel/best.safetensors")
    names = {}
    for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(re.sub(r"\d_000_000\b", "2000", code), names)  # training, cut short
