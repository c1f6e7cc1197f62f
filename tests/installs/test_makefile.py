"""Making `.venv`, with stand-ins for Pythons that cannot."""

import shutil
import subprocess
import sys
from importlib.metadata import metadata
from pathlib import Path

import pytest
from packaging.specifiers import SpecifierSet

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
WITHOUT_VENV = f'[ "$1" = -m ] && {{ {sys.executable} "$@" --without-pip; exit 1; }}; exit 0'
PRETENDING = """#!{python}
import sys
sys.version_info = (3, {minor}, 0, "final", 0)
sys.exit("asked for a venv") if sys.argv[1] == "-m" else exec(sys.argv[2])
"""


def make(folder, *arguments):
    return subprocess.run(["make", *arguments], cwd=folder, capture_output=True, text=True)


@pytest.fixture
def checkout(tmp_path):
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    return tmp_path


@pytest.mark.parametrize(("script", "cause"), [(WITHOUT_VENV, "python3-venv"), ("exit 1", "3.11")])
def test_a_failed_attempt_says_why_and_does_not_spoil_the_next(checkout, script, cause):
    (python := checkout / "python").write_text(f"#!/bin/sh\n{script}\n")
    python.chmod(0o755)
    assert cause in make(checkout, "train", f"PYTHON={python}").stderr
    installing = "PIP=.venv/bin/python -m pip --version; :"  # and nothing is downloaded
    assert "pip " in make(checkout, ".venv/.table", f"PYTHON={sys.executable}", installing).stdout
    assert (checkout / ".venv/bin/pip").exists()


def pretend(python, minor):
    python.parent.mkdir(parents=True, exist_ok=True)
    python.write_text(PRETENDING.format(python=sys.executable, minor=minor))
    python.chmod(0o755)
    return python


@pytest.mark.parametrize("minor", [15, 16])
@pytest.mark.parametrize("where", ["python", ".venv/bin/python"])
def test_a_python_that_pettingzoo_refuses_is_named_in_one_line(checkout, where, minor):
    done = make(checkout, "train", f"PYTHON={pretend(checkout / where, minor)}")
    [said] = (line for line in done.stderr.splitlines() if not line.startswith("make"))
    assert said.startswith("PettingZoo refuses Python 3.15 and later.")
    assert done.returncode
    assert not (checkout / ".venv/.made").exists()


def test_the_newest_python_that_pettingzoo_takes_is_let_through(checkout):
    allowed = SpecifierSet(metadata("pettingzoo")["Requires-Python"])
    assert ("3.14" in allowed, "3.15" in allowed) == (True, False)
    python = pretend(checkout / "python", 14)
    assert "asked for a venv" in make(checkout, "train", f"PYTHON={python}").stderr


def test_the_download_shows_its_progress_and_torch_may_come_from_elsewhere(checkout):
    plan = make(checkout, "-n", "train", "TORCH_INDEX=somewhere").stdout
    assert "--quiet" not in plan
    assert plan.index("--index-url 'somewhere' torch") < plan.index("--editable")
    assert "--index-url" not in make(checkout, "-n", "train").stdout
