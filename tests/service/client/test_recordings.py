"""Recordings that go to a service."""

import numpy as np
import pytest

import pcdist
from benchmarks.bags import IMAGE, robot, write_mcap, write_ros2
from pcdist.client import sources

MESSAGES = robot(1)


def test_the_client_sends_only_the_table(client, tmp_path):
    picture = {"data": np.random.default_rng(0).integers(256, size=10**6)}
    bag = write_ros2(tmp_path / "bag", [*MESSAGES, ("/camera", 1, IMAGE, picture)])
    (sent,) = sources.table_files(bag, {})
    assert len(sent.content) < 10**5
    stored = client.upload_dataset(bag, rate=50, drop=["/imu.orientation"])
    assert (stored.id, stored.name) == (pcdist.load_table(bag, rate=50, drop=["/imu.orientation"]).id, "bag")


def test_the_service_reads_what_the_light_client_sends(client, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "find_spec", lambda name: None)
    parts = [write_mcap(tmp_path / f"bag_{at}.mcap", MESSAGES[150 * at :][:150]) for at in range(2)]
    assert [file.content for file in sources.table_files(tmp_path, {})] == [part.read_bytes() for part in parts]
    for source in (tmp_path, parts[0]):
        assert client.upload_dataset(source, topics=["/imu"]).id == pcdist.load_table(source, topics=["/imu"]).id


def test_two_recordings_are_compared(client, tmp_path):
    p, q = (write_mcap(tmp_path / f"{seed}.mcap", robot(1, seed)) for seed in range(2))
    assert client.compare(p, q, rate=50, seed=0).p_value == pcdist.compare(p, q, rate=50, seed=0).p_value


@pytest.mark.parametrize("is_light", [False, True])
def test_the_first_recording_sets_the_rate_of_the_others(client, http, tmp_path, monkeypatch, is_light):
    if is_light:
        monkeypatch.setattr(sources, "find_spec", lambda name: None)
    p, q = write_mcap(tmp_path / "p.mcap", MESSAGES), write_mcap(tmp_path / "q.mcap", MESSAGES[::3])
    stored = client.upload_dataset(p)
    paced = pcdist.load_table(q, rate=stored.row_rate).id
    assert paced != pcdist.load_table(q).id
    for first in (p, stored):
        assert client.compare.start(first, q).files["q"].id == paced
        assert client.drift.start(first, q).files["q"].id == paced
        assert client.check.start([first], q).files["run"].id == paced
    job = http.post("/v1/check", data={"baseline": stored.id}, files={"run": q.read_bytes()}).json()
    assert job["files"]["run"]["id"] == paced


def test_an_upload_cannot_name_a_folder_of_the_service(http, tmp_path):
    content = write_mcap(tmp_path / "a.mcap", MESSAGES).read_bytes()
    response = http.post("/v1/datasets", params={"definitions": str(tmp_path)}, content=content)
    assert response.status_code == 422 and "not for an upload" in response.text
