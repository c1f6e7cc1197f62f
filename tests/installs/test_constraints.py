"""The ranges in `pyproject.toml`, and the pins in `constraints.txt`."""

import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
DECLARED = [
    requirement
    for group in (PROJECT["dependencies"], *PROJECT["optional-dependencies"].values())
    for requirement in map(Requirement, group)
    if requirement.name != PROJECT["name"]
]
LINES = (ROOT / "constraints.txt").read_text().splitlines()
PINS = dict(line.split("==") for line in LINES if line and not line.startswith("#"))


def test_every_direct_dependency_has_a_pin_inside_its_range():
    assert set(PINS) == {each.name for each in DECLARED}
    assert [str(each) for each in DECLARED if PINS[each.name] not in each.specifier] == []


@pytest.mark.parametrize("name", ["llvmlite", "numba", "sb3-contrib", "stable-baselines3"])
def test_a_package_whose_private_parts_are_used_stops_at_the_tested_minor_version(name):
    [declared], tested = (each for each in DECLARED if each.name == name), Version(PINS[name])
    assert f"{tested.major}.{tested.minor}.99" in declared.specifier
    assert f"{tested.major}.{tested.minor + 1}" not in declared.specifier
