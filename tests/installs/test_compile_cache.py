"""The cache of compiled code, on a copy of the engine."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import dominoes_env

USE = "from dominoes_env.probe import doubles; print(doubles())"
PROBE = """
from dominoes_env.engine.kernel import kernel
from dominoes_env.engine.tiles import DOUBLES, pips_in

@kernel
def doubles():
    return pips_in(DOUBLES)
"""


@pytest.fixture
def package(tmp_path):
    package, skip = tmp_path / "dominoes_env", shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(dominoes_env.__file__).parent / "engine", package / "engine", ignore=skip)
    (package / "__init__.py").touch()
    (package / "probe.py").write_text(PROBE)
    return package


def run(package, **variables):
    env = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"} | variables
    command = [sys.executable, "-B", "-c", USE]
    done = subprocess.run(command, cwd=package.parent, env=env, capture_output=True, text=True)
    return done.stdout.strip() or done.stderr, "Compiling" in done.stderr


def test_a_change_in_another_file_is_never_served_stale(package):
    assert run(package) == ("90", True)
    assert run(package) == ("90", False)
    tiles = package / "engine/tiles.py"
    tiles.write_text(tiles.read_text().replace("PIPS = LOW + HIGH", "PIPS = LOW + 0"))
    assert run(package) == ("45", True)


def test_so_is_a_change_in_a_subfolder_of_another_package(package):
    inner = package.parent / "dominoes_agents/compiled/search"
    inner.mkdir(parents=True)
    for folder in (inner, *inner.parents[:2]):
        (folder / "__init__.py").touch()
    (inner / "middle.py").write_text("from dominoes_agents.compiled.search.far import DOUBLES\n")
    far = "from dominoes_agents.compiled.search.middle import DOUBLES\n@kernel"
    (package / "probe.py").write_text(PROBE.replace("@kernel", far))
    for doubles, pips in [(0b100, "2"), (0b010, "1")]:
        (inner / "far.py").write_text(f"DOUBLES = {doubles}\n")
        assert run(package) == (pips, True)


def test_it_runs_where_nothing_is_writable(package):
    # A file in each cache folder's place stops even root.
    for blocked in (package / "__pycache__", package / "engine/__pycache__", package / "home"):
        blocked.touch()
    nowhere = {"HOME": str(package / "home"), "XDG_CACHE_HOME": str(package / "home")}
    assert run(package, **nowhere) == run(package, **nowhere) == ("90", True)
