"""Every script in `examples`, and the Python in the README and the docs."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from dominoes_training import evaluate

ROOT = Path(__file__).parents[2]
PAGES = [
    "README.md",
    "CHANGELOG.md",
    *sorted(f"docs/{each.name}" for each in ROOT.glob("docs/*.md")),
]
RUNS = [
    ("aec_loop.py", [], "player_0 ends with reward 1.0"),
    ("own_bot.py", [], r"against casual: [567]\d\.\d%"),
    # Over these 20,000 rounds, no learning gives about 31%, and this seed 50%.
    ("torch_loop.py", ["--updates", "40"], r"21 to 40: (4[7-9]|[5-9]\d)\.\d% of rounds"),
    ("self_play_ppo.py", ["--updates", "1", "--matches", "20"], r"it wins \d.*against Master"),
    ("openspiel_cfr.py", ["--iterations", "3"], r"(?s)after 1: .*after 3: a best response wins"),
    ("openspiel_ismcts.py", ["--rounds", "2", "--simulations", "8"], "points a round over 2"),
    ("own_sb3.py", ["--steps", "4096"], r"mine\.safetensors': 1}: \d+\.\d% against Master"),
    ("tianshou_dqn.py", ["--steps", "300", "--rounds", "30"], "of 30 rounds against Master"),
    ("mirror_descent.py", ["--rules", "tiny", "--steps", "50000"], r"wins 0\.[0-6]\d points"),
    ("text_agent.py", ["--matches", "6"], r"of 6 matches.* [1-9]\d? of its \d{3} answers"),
    ("minari_dataset.py", ["--matches", "3"], r"learned-v0: \d\d+ steps, [1-3] of 3 matches won"),
    ("torchrl_wrapper.py", [], r"(?s)(?=.*reward 1\.0).*reward -0\.5"),
]
NAMES = [*(run[0] for run in RUNS), "maskable_ppo.py"]  # test_sb3_user.py runs the last


def test_no_example_is_left_out():
    assert set(NAMES) == {path.name for path in ROOT.glob("examples/*.py")}


@pytest.mark.parametrize("name", NAMES)
def test_the_example_uses_public_names_only(name):
    source = (ROOT / "examples" / name).read_text()
    assert set(re.findall(r"dominoes_\w+\.(\w+)\b(?= import|  #)", source)) <= {"openspiel"}
    assert not re.search(r"\._[a-z]", source)


@pytest.mark.parametrize(("name", "arguments", "expected"), RUNS, ids=[run[0] for run in RUNS])
@pytest.mark.slow
def test_the_example_runs(name, arguments, expected, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    monkeypatch.setattr(sys, "argv", [name, *arguments])
    runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
    assert re.search(expected, capsys.readouterr().out)


def test_minaris_data_set_has_each_steps_probabilities_and_replays(tmp_path, monkeypatch):
    import minari

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    monkeypatch.setattr(sys, "argv", ["minari_dataset.py", "--matches", "1"])
    runpy.run_path(str(ROOT / "examples/minari_dataset.py"), run_name="__main__")
    [episode] = dataset = minari.load_dataset("dominoes/learned-v0")
    chances, masks = (episode.infos[key][:-1] for key in ("probabilities", "action_mask"))
    assert (chances * masks).sum(1) == pytest.approx(1)
    assert chances[range(len(chances)), episode.actions].min() > 0
    env = dataset.recover_environment()
    seen = [env.reset(seed=0)[0], *(env.step(action)[0] for action in episode.actions)]
    assert (episode.observations == seen).all()


needs_node = pytest.mark.skipif(
    not (shutil.which("node") or os.environ.get("CI")), reason="Node.js is not installed"
)


@needs_node
def test_the_javascript_bot_plays_like_the_same_bot_in_python(monkeypatch):
    monkeypatch.chdir(ROOT / "examples")
    in_python = runpy.run_path("own_bot.py")["Heaviest"]
    agents = "exec:node heaviest_bot.js", in_python  # In one call, each would get its own deals.
    [theirs], [ours] = (evaluate(agent, matches=20).results for agent in agents)
    assert replace(theirs, agent="Heaviest") == ours


@needs_node
@pytest.mark.slow
def test_the_javascript_game_plays_a_round_with_serve(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    printed = subprocess.check_output(["node", ROOT / "examples/own_game.js", "master"], text=True)
    assert re.fullmatch(
        r"(seat 0: .*\n(seat 1: .*\n)?)+(The round is blocked|Seat . is out)\.\n", printed
    )


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES)
def test_the_pages_links_lead_somewhere(page):
    page = ROOT / page
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        if "://" not in file:
            target = page.parent / file if file else page
            assert target.exists(), file
            assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES)
def test_the_pages_code_runs(page, tmp_path, monkeypatch):
    text = (ROOT / page).read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        # Cut training short.
        short = re.sub(r"\d_000_000\b|(?<=learn\()\d+_000\b|\d+_000(?= //)", "2000", code)
        exec(short, names)
