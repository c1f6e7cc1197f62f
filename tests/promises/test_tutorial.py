"""The tutorial's commands, in order and cut short. Its Python runs with the other pages'."""

import re
import shlex
from pathlib import Path

TUTORIAL = Path(__file__).parents[2] / "docs/tutorial.md"
SHORTER = {"train": "--steps 4096 --set ppo.n_envs=16 --set selection.matches=20"}


def test_each_command_works_on_what_the_last_left(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shown = []
    for line in re.findall(r"^dominoes-rl (.*)", TUTORIAL.read_text(encoding="utf-8"), re.M):
        more = SHORTER.get(line.split()[0], "--matches 20")
        status, out, error = command(*shlex.split(f"{line} {more}"))
        assert status == 0, error
        shown.append(out)
    _, _, benchmarked, curve = shown
    assert re.search(r"^> +My first agent .* 2M +4,096 ", benchmarked, re.M)
    assert len(set(re.findall(r"runs/first at ([\d,]+)", curve))) == 8
    assert {path.name for path in tmp_path.iterdir()} == {"runs", "first.json", "curve.png"}
