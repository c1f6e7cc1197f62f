"""The cache of compiled code, on a copy of the engine."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import dominoes_env

pytestmark = pytest.mark.slow
USE = "from dominoes_env.probe import doubles; print(doubles())"
PROBE = """
from dominoes_env.jit.kernel import kernel
from dominoes_env.engine.tiles import DOUBLES, pips_in

@kernel
def doubles():
    return pips_in(DOUBLES)
"""


@pytest.fixture
def package(tmp_path):
    package, skip = tmp_path / "dominoes_env", shutil.ignore_patterns("__pycache__")
    for folder in ("checks", "jit", "engine"):
        shutil.copytree(Path(dominoes_env.__file__).parent / folder, package / folder, ignore=skip)
    (package / "__init__.py").touch()
    (package / "probe.py").write_text(PROBE)
    return package


def run(package, before="", **variables):
    env = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    env |= {"XDG_CACHE_HOME": str(package.parent / "user")} | variables
    command = [sys.executable, "-B", "-c", before + USE]
    done = subprocess.run(command, cwd=package.parent, env=env, capture_output=True, text=True)
    return done.stdout.strip() or done.stderr, "Compiling" in done.stderr


def test_a_change_in_another_file_is_never_served_stale(package):
    assert run(package) == ("90", True)
    assert run(package) == ("90", False)
    tiles = package / "engine/tiles.py"
    tiles.write_text(tiles.read_text().replace("PIPS = LOW + HIGH", "PIPS = LOW + 0"))
    assert run(package) == ("45", True)


def test_so_is_a_change_in_a_subfolder_of_another_package(package):
    inner = package.parent / "dominoes_agents/networks/inner"
    inner.mkdir(parents=True)
    for folder in (inner, *inner.parents[:2]):
        (folder / "__init__.py").touch()
    (inner / "middle.py").write_text("from dominoes_agents.networks.inner.far import DOUBLES\n")
    far = "from dominoes_agents.networks.inner.middle import DOUBLES\n@kernel"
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


def cached(folder):
    return [path for path in folder.rglob("*.nb?") if path.is_file()]


def flipped(data):
    return data[: len(data) // 2] + bytes([data[len(data) // 2] ^ 1]) + data[len(data) // 2 + 1 :]


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-9], flipped])
def test_a_damaged_file_is_a_miss_and_is_replaced(package, damage):
    run(package)
    for path in cached(package):
        path.write_bytes(damage(path.read_bytes()))
    assert [run(package), run(package)] == [("90", True), ("90", False)]


def test_a_file_that_can_be_neither_read_nor_replaced_is_a_miss(package):
    run(package)
    for path in cached(package):
        path.unlink()
        path.mkdir()
    assert run(package) == ("90", True)


def test_a_full_disk_stops_nothing_and_leaves_nothing(package):
    tiny = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)); "
    assert run(package, tiny) == ("90", True)
    assert not list((package / "__pycache__").iterdir())


def test_a_warm_cache_is_read_in_an_install_that_is_read_only(package):
    """Root may write anywhere, so the system's refusal is played by a hook."""
    read_only = (
        "import os, sys\n"
        "def refuse(event, args):\n"
        "    if event == 'open' and args[2] & (os.O_WRONLY | os.O_RDWR):\n"
        "        raise OSError(30, 'Read-only file system')\n"
        "sys.addaudithook(refuse)\n"
    )
    run(package)
    assert run(package, read_only) == ("90", False)


def test_two_kinds_of_processor_never_get_each_others_code(package, tmp_path):
    """Each fills a cold cache, as if at once, and the last to write a name wins."""
    generic = {"NUMBA_CPU_NAME": "generic"}
    run(package, NUMBA_CACHE_DIR=str(tmp_path / "one"))
    run(package, NUMBA_CACHE_DIR=str(tmp_path / "other"), **generic)
    [one], [other] = cached(tmp_path / "one"), cached(tmp_path / "other")
    assert one.name != other.name
    one.write_bytes(other.read_bytes())
    assert run(package, NUMBA_CACHE_DIR=str(tmp_path / "one")) == ("90", True)


def test_a_build_of_python_with_other_abi_flags_gets_code_of_its_own(package):
    run(package)
    assert run(package, "import numba, sys; sys.abiflags = 't'; ") == ("90", True)


def test_running_without_the_compiler_is_refused_by_name():
    command = [sys.executable, "-m", "dominoes_training", "evaluate", "smart"]
    env = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "NUMBA_DISABLE_JIT" in done.stderr
