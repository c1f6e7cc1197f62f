import subprocess
import sys
import sysconfig
import venv
import zipfile

import pytest

from tests.installs.using import use


@pytest.mark.slow
def test_a_wheel_built_from_the_sdist_trains_evaluates_and_serves(tmp_path, request):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path]
    subprocess.run([*build, request.config.rootpath], check=True, capture_output=True)
    [wheel] = tmp_path.glob("*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    packages = {name.split("/")[0] for name in names if ".dist-info/" not in name}
    assert packages == {"dominoes_env", "dominoes_agents", "dominoes_training"}
    assert all(f"{package}/py.typed" in names for package in packages)

    venv.create(tmp_path / "venv")
    pip = [sys.executable, "-m", "pip", "--python", tmp_path / "venv/bin/python"]
    subprocess.run([*pip, "install", "-q", "--no-deps", "--no-index", wheel], check=True)
    # The dependencies are borrowed, after the wheel and without the editable install's paths.
    [site] = tmp_path.glob("venv/lib/*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    use(tmp_path / "venv", tmp_path / "work", extras=True)
