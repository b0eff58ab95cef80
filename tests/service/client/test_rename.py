"""`rename` gives what the same files give under p's names, through the library, the client and the command."""

import json
import re

import numpy as np
import polars as pl
import pytest

import pcdist
from tests.cli.test_commands import answer

NAMES = {"spd": "speed", "Episode_": "episode"}


def circuit(speed, width):
    builder = pcdist.CircuitBuilder([pcdist.Variable(name, "continuous") for name in (speed, "force")])
    return builder.build(builder.product([builder.uniform(speed, 0, width), builder.uniform("force", 0, 1)]))


@pytest.fixture
def files(tmp_path):
    generator = np.random.default_rng(0)
    for name, speed, width in ("p", "speed", 1), ("q", "spd", 2):
        pcdist.save(circuit(speed, width), tmp_path / f"{name}.json")
        rows = pl.DataFrame({speed: width * generator.random(300), "force": generator.random(300)})
        rows.write_csv(tmp_path / f"{name}.csv")
        episodes = pl.Series("episode" if name == "p" else "Episode_", np.arange(300) // 10)
        rows.with_columns(episodes).write_csv(tmp_path / f"{name}_episodes.csv")
    return tmp_path


@pytest.mark.parametrize(("p", "q"), [("json", "json"), ("csv", "csv"), ("json", "csv"), ("csv", "json")])
def test_the_mapping_that_the_error_offers_works(files, p, q):
    p, q = files / f"p.{p}", files / f"q.{q}"
    with pytest.raises(pcdist.InvalidInput) as error:
        pcdist.compare(p, q)
    names = json.loads(re.search(r"`rename` to (\{.*\})", str(error.value))[1])
    found = pcdist.compare(p, q, rename=names)
    assert found.lower <= 1 <= found.upper and found.lower > 0.5
    assert (found.rename, found.q == circuit("spd", 2).id) == (
        (names, True) if q.suffix == ".json" else (None, False)
    )


def test_a_renamed_group_keeps_its_rows_together(files, client):
    paths, options = (files / "p_episodes.csv", files / "q_episodes.csv"), {"rename": NAMES, "group": "episode"}
    with pytest.raises(pcdist.InvalidInput, match="set `rename` to"):
        pcdist.drift(*paths)
    for ask in pcdist.drift, pcdist.compare, client.drift, client.compare:
        found = ask(*paths, **options)
        assert (found.units, found.causes[0].variables[0]) == ((30, 30), "speed")


@pytest.mark.parametrize("remote", [False, True])
@pytest.mark.parametrize(("q", "more"), [("q.json", ["--samples", 2000]), ("q.json", []), ("q.csv", [])])
def test_the_command_explains_and_samples_under_the_new_names(files, client, http, remote, q, more):
    url = ["--url", str(http.base_url)] if remote else []
    found = answer("compare", files / "p.json", files / q, "--rename", "spd=speed", "--explain", *more, *url)
    assert found["l1"] == pytest.approx(1, abs=0.3)
    assert found["explanation"]["variables"][0]["variable"] == "speed"
