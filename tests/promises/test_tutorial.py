"""The tutorial's first script and its commands, in order and cut short."""

import re
import shlex
from pathlib import Path

import pytest

TUTORIAL = (Path(__file__).parents[2] / "docs/tutorial.md").read_text(encoding="utf-8")
SHORTER = {"train": "--steps 4096 --set ppo.n_envs=16 --set selection.matches=20"}


@pytest.mark.slow
def test_each_command_works_on_what_the_last_left(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = re.search(r"```python\n(.*?)```", TUTORIAL, re.DOTALL)[1]
    exec(script.replace("100_000", "2000").replace("10_000", "1000"), {})
    shown = []
    for line in re.findall(r"^dominoes-rl (.*)", TUTORIAL, re.M):
        more = SHORTER.get(line.split()[0], "--matches 20")
        status, out, error = command(*shlex.split(f"{line} {more}"))
        assert status == 0, error
        shown.append(out)
    curve, _, benchmarked, _ = shown
    assert re.search(r"^> +My first agent .* 2M +2,048", benchmarked, re.M)
    assert set(re.findall(r"checkpoints at ([\d,]+)", curve)) == {"1,000", "2,000"}
    left = {"checkpoints", "mine.zip", "curve.png", "first.json", "runs"}
    assert {path.name for path in tmp_path.iterdir()} == left
