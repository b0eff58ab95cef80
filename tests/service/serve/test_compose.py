"""The entry points of docker-compose.yml, run outside Docker on stand-ins for the programs that they start."""

import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml

SERVICES = yaml.safe_load((Path(__file__).parents[3] / "docker-compose.yml").read_text())["services"]


@pytest.fixture
def enter(tmp_path):
    """Gives the keys that a service's program would get, and what was printed before."""
    for program in ("pcdist", "docker-entrypoint.sh"):
        (tmp_path / program).write_text('#!/bin/sh\nprintf %s "$PCDIST_API_KEYS"')
        (tmp_path / program).chmod(0o755)

    def run(service, *command, **given):
        def filled(text):
            return re.sub(r"\${(\w+):-(.*?)}", lambda match: given.get(match[1]) or match[2], text)

        variables = {name: filled(value) for name, value in SERVICES[service].get("environment", {}).items()}
        entry = [
            word.replace("$$", "$").replace("/secret", str(tmp_path)) for word in SERVICES[service]["entrypoint"]
        ]
        variables["PATH"] = f"{tmp_path}:{os.defpath}"
        done = subprocess.run([*entry, *command], env=variables, capture_output=True, text=True, check=True)
        return done.stdout, done.stderr

    run("redis")
    return run


def test_the_first_start_makes_a_key_that_lasts_and_a_link_shows_it(enter, tmp_path):
    key, printed = enter("api", "serve")
    assert re.fullmatch("[0-9a-f]{48}", key) and key != (tmp_path / "password").read_text()
    assert printed == f"Open http://127.0.0.1:8000/#key={key}\n"
    enter("redis")
    assert enter("api", "backup", "-") == enter("worker", "worker") == (key, "")
    assert enter("api", "serve", PCDIST_HOST="0.0.0.0", PCDIST_PORT="90")[1] == printed.replace(":8000", ":90")


def test_own_keys_replace_it_and_only_a_yes_turns_it_off(enter):
    assert enter("api", "serve", PCDIST_API_KEYS="ours") == ("ours", "")
    for word in ("true", "True", "1"):
        assert enter("api", "serve", PCDIST_ALLOW_UNAUTHENTICATED=word) == ("", "")
    for word in ("false", "0", "no"):
        assert enter("api", "serve", PCDIST_ALLOW_UNAUTHENTICATED=word)[0]
