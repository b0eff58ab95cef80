"""make installs the lock files without resolving anything, so they must keep up with pyproject.toml."""

import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
WANTED = {"run": PROJECT["dependencies"], "pm": EXTRAS["pm"], "dev": EXTRAS["test"] + EXTRAS["lint"]}


def pins(lock):
    lines = (ROOT / "requirements" / f"{lock}.txt").read_text().splitlines()
    return [line.split()[0].split("==") for line in lines]


@pytest.mark.parametrize("lock", WANTED)
def test_every_dependency_is_pinned(lock):
    versions = dict(pins("run") + pins(lock))
    for wanted in map(Requirement, WANTED[lock]):
        version = versions.get(canonicalize_name(wanted.name))
        assert version and version in wanted.specifier, f"{wanted} is not pinned. Run `make lock`."


def test_the_light_client_has_the_bounds_of_the_whole():
    _, *light = (ROOT / "requirements" / "client.txt").read_text().splitlines()
    assert light and set(light) < set(PROJECT["dependencies"])
