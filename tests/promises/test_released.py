"""Programs and files of each release go on working as the project grows."""

import ast
import json
import shutil
import subprocess
import sys
from collections import Counter
from importlib import import_module
from pathlib import Path

import pytest

import dominoes_agents
import dominoes_env
import dominoes_training
from dominoes_agents.bots.seats import turn_number
from tests.promises import released_program
from tests.promises.test_docstrings import PACKAGES, public

DATA = Path(__file__).parents[1] / "data"
FOLDERS = [
    Path(each.__file__).parent for each in (dominoes_env, dominoes_agents, dominoes_training)
]
PROGRAMS = sorted(Path(__file__).parent.glob("*_program.py"))
LATER_PARTS = [
    pytest.param(part, id=f"{path.stem}-{part.__name__}")
    for path in PROGRAMS
    if path.stem != "released_program"
    for part in import_module(f"tests.promises.{path.stem}").PARTS
]
WITH_A_NEW_RULE = """
import sys
from dominoes_agents import load
from dominoes_env import Rules
from dominoes_training import arena

assert Rules().house_rule is False and Rules(house_rule=True).to_dict()["house_rule"]
load("learned")
list(arena.read_records(sys.argv[1]))
print(arena.evaluate("smart", matches=2).to_json())
"""


@pytest.mark.parametrize("part", released_program.PARTS)
def test_the_released_program_runs(part, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    part()


@pytest.mark.parametrize("part", LATER_PARTS)
@pytest.mark.slow
def test_the_later_programs_run(part, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    part()


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_a_program_imports_nothing_internal(path):
    imported = set()
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            imported |= {each.name for each in node.names}
        elif isinstance(node, ast.ImportFrom):
            imported |= {f"{node.module}.{each.name}" for each in node.names}
    names = (f"{package}.{name}" for package, name, _ in public())
    allowed = {*PACKAGES, *names, "dominoes_env.openspiel", "dominoes_training.cli.main"}
    assert {each for each in imported if each.startswith(("dominoes_", "tests"))} <= allowed


def test_a_new_field_of_rules_leaves_stored_files_and_results_as_they_were(tmp_path):
    dominoes_training.evaluate("smart", matches=2)  # so that the copy finds it compiled
    rules = shutil.copytree(FOLDERS[0], tmp_path / "dominoes_env") / "rules.py"
    method = "\n    def __post_init__"
    rules.write_text(rules.read_text().replace(method, f"    house_rule: bool = False\n{method}"))
    command = [sys.executable, "-c", WITH_A_NEW_RULE, DATA / "match-v1.jsonl"]
    report = json.loads(subprocess.check_output(command, cwd=tmp_path))
    assert list(report["rules"]) == released_program.FIELDS.split()


def test_casuals_random_numbers_keep_their_stride_whatever_a_history_can_hold():
    assert turn_number(3, 5) == 3 * 276 + 5


def test_no_name_is_given_to_two_classes():
    trees = [ast.parse(path.read_bytes()) for folder in FOLDERS for path in folder.rglob("*.py")]
    names = Counter(n.name for tree in trees for n in tree.body if isinstance(n, ast.ClassDef))
    assert [name for name, times in names.items() if times > 1 and name[0] != "_"] == []
