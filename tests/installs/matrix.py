"""`make test-installs`: real installs of the last commit, from its git URL. Too slow for CI.

It needs python3.11 to python3.14 on the PATH.
"""

import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from tests.installs.using import use

ROOT = Path(__file__).parents[2]
URL = ROOT.as_uri().replace("file://", "git+file://localhost")  # older pips want the host
EXTRAS = ("train", "table", "cluster", "openspiel", "onnx")


def install(python, venv, *requirements):
    """Without constraints.txt, whose pins would hide both ends of the declared ranges."""
    subprocess.run([python, "-m", "venv", venv], check=True)
    pip = [venv / "bin/pip", "install", "-q", "--no-compile"]
    subprocess.run([*pip, *requirements], check=True)


def plain(version, folder):
    install(f"python{version}", folder / "venv", URL)
    use(folder / "venv", folder / "work", extras=False)


def lowest(folder):
    """Every extra at the lowest versions declared, with the tests of all but the browser page."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    optional = project["optional-dependencies"]
    declared = project["dependencies"] + [each for extra in EXTRAS for each in optional[extra]]
    package = f"dominoes-env[{','.join(EXTRAS)}] @ {URL}"
    pins = [each.replace(">=", "==") for each in declared]
    tools = ["pytest", "pytest-timeout", "hypothesis", "httpx", "scipy", "playwright"]
    tools.append("onnxscript")  # for torch's exporter
    install("python3.11", folder / "venv", package, *pins, *tools)
    use(folder / "venv", folder / "work", extras=True)
    shutil.copy(ROOT / "pyproject.toml", folder)  # for pytest's settings
    for name in ("tests", "configs", "docs", "examples"):  # away from the checkout's own packages
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    tests = ["envs", "bots", "trainer", "arena", "web/test_table_server.py"]
    pytest = [folder / "venv/bin/pytest", "-q", *(f"tests/{each}" for each in tests)]
    subprocess.run(pytest, cwd=folder, check=True)


if __name__ == "__main__":
    for case in sys.argv[1:] or ["3.11", "3.12", "3.13", "3.14", "lowest"]:
        with tempfile.TemporaryDirectory() as scratch:
            if case == "lowest":
                lowest(Path(scratch))
            else:
                plain(case, Path(scratch))
        print(f"{case}: passed", flush=True)
