"""Compiled code does not check its indices, so a stray one could pass every other test."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
CHECKS = ["test_against_reference", "test_baseline_bots", "test_fives", "test_house_rules"]


@pytest.mark.slow
def test_the_engine_and_the_bots_stay_inside_their_arrays(tmp_path):
    # An empty cache, so that no code compiled without the checks is loaded.
    variables = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    files = [HERE / f"{name}.py" for name in CHECKS]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-qx", "-p", "no:cacheprovider", *files],
        cwd=HERE.parents[1],
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr[-5000:]
    assert any(path.is_file() for path in tmp_path.rglob("*")), "nothing was compiled afresh"
