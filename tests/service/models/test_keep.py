"""What stays and what goes: `keep`, deletions, and the files that jobs bring."""

import json

import numpy as np
import pytest

from pcdist.client import InUse, NotFound, StoreFull
from tests.service.job_calls import robot_log
from tests.service.models.pushes import box, command, push
from tests.service.processes import eventually


def filed(client, model="arm"):
    return [each.version for each in client.history(model).items[::-1] if each.has_files]


def test_a_users_own_upload_outlasts_keep_and_the_model(local):
    client = local()
    before = client.upload_circuit(box("arm", 0), name="mine")
    versions = [client.push("arm", circuit=source) for source in (before, box("arm", 0.01), box("arm", 0.02))]
    after = client.upload_circuit(box("arm", 0.01), name="mine too")
    push(client, "arm", 0.03, promote=None, keep=0)
    assert filed(client) == [4]
    with pytest.raises(NotFound):
        client.circuit(versions[2].circuit)
    client.delete_model("arm")
    assert {each.id for each in client.circuits().items} == {before.id, after.id}


def test_failed_nights_do_not_push_out_the_version_to_roll_back_to(local):
    client = local()
    for at in (0, 0.01, 0.02, 0.7, 0.8, 0.9):
        push(client, "arm", at, keep=2)
    assert filed(client) == [2, 3, 5, 6]
    assert client.promote("arm", "previous").aliases == {"deployed": 2}


def test_without_an_alias_the_version_to_compare_with_stays(local):
    client = local()
    versions = [client.push("arm", box("arm", at), keep=1) for at in (0, 0.01, 0.7, 0.8, 0.02)]
    assert [each.check.baseline for each in versions[1:]] == [1, 2, 2, 2]
    assert filed(client) == [5]


def test_keep_makes_room_in_a_full_store(local, store):
    def pushed(seed, **options):
        return client.push("arm", {"x": np.random.default_rng(seed).random(120_000)}, against="none", **options)

    client = local()
    for seed in range(6):
        pushed(seed)
    store.redis.config_set("maxmemory", int(store.memory().used / 0.85))
    with pytest.raises(StoreFull):
        pushed(6)
    with pytest.raises(NotFound, match="no circuit"):
        pushed(6, keep=1, circuit="0" * 32)
    assert (filed(client), client.model("arm").keep) == ([1, 2, 3, 4, 5, 6], None)
    assert pushed(6, keep=3).has_files
    assert filed(client) == [5, 6, 7]


def test_the_files_of_cancelled_pushes_and_deleted_versions_go(local, store):
    client = local()
    client.push("arm", robot_log(0), promote="deployed")
    kept = client.usage()
    assert {each.kind for each in kept.files} == {"dataset", "digest"}
    client.cancel(client.push.start("arm", robot_log(1)))
    assert client.usage() == kept
    client.push("arm", robot_log(2), learner="nyga")
    assert store.circuits.count() == 3
    client.delete_version("arm", 2)
    assert client.usage() == kept
    client.delete_alias("arm", "deployed")
    client.delete_model("arm")
    assert client.usage().files == []
    assert not [key for key in store.redis.scan_iter() if key.startswith((b"model:", b"temporary", b"digest:"))]


@pytest.mark.slow
def test_the_circuits_of_a_comparison_of_tables_last_as_long_as_its_jobs(local, store):
    client = local(job_expiry_seconds=2)
    shown = client.compare(robot_log(0), robot_log(1))
    learned = client.compare(robot_log(0), robot_log(1), learner="nyga")
    eventually(lambda: store.circuits.count() == 2)
    assert {each.id for each in client.circuits().items} == {learned.p, learned.q} != {shown.p, shown.q}
    assert store.datasets.count() == 2
    again = client.compare(robot_log(0), robot_log(1))
    first_end = store.redis.zscore("temporary", f"circuit:{again.p}")
    assert client.compare(robot_log(0), robot_log(1)).cached
    assert store.redis.zscore("temporary", f"circuit:{again.p}") > first_end


def test_a_refused_deletion_names_what_is_in_the_way(local):
    client = local()
    (first, *_) = [push(client, "arm", 0) for _ in range(3)]
    client.promote("arm", 2, "trial")
    client.promote("arm", 2)
    with pytest.raises(InUse, match="arm@2 has the aliases deployed and trial"):
        client.delete_version("arm", "trial")
    with pytest.raises(InUse, match="arm has the aliases deployed and trial"):
        client.delete_model("arm")
    with pytest.raises(InUse, match="arm@1, arm@2 and arm@3 "):
        client.delete_circuit(first.circuit)


def test_the_command_configures_deletes_and_shows_the_room(local):
    client = local()
    own = client.upload_dataset(robot_log(0), name="mine")
    for at in range(5):
        push(client, "arm", at / 100)
    usage = json.loads(command("files", "list", "--json"))
    assert usage["models"]["arm"] + usage["unused_bytes"] == usage["bytes"]
    assert (usage["files"][0]["name"], usage["files"][0]["bytes"]) == ("mine", usage["unused_bytes"])
    assert "arm@5" in command("files", "list") and "arm@5" not in command("files", "list", "--unused")

    command("models", "configure", "arm", "--keep", 2, "--threshold", 0.5, "--drop", "a,b", "--kind", "x=integer")
    assert filed(client) == [3, 4, 5]
    model = json.loads(command("models", "configure", "arm", "--unset", "threshold", "--json"))
    assert [model[name] for name in ("keep", "threshold", "drop", "kinds")] == [
        2,
        None,
        ["a", "b"],
        {"x": "integer"},
    ]

    assert "has the alias deployed" in command("models", "delete", "arm@5", status=2)
    assert "arm@5" in command("files", "delete", client.version("arm").circuit, status=2)
    command("models", "delete", "arm@deployed", "--force")
    command("models", "delete", "arm", 4)
    assert "--yes" in command("files", "delete", "--unused", status=2) and client.dataset(own)
    command("files", "delete", "--unused", "--yes")
    assert [each.versions for each in client.usage().files] == [["arm@3"]]
    command("models", "delete", "arm")
    assert client.usage().bytes == client.models().total == 0
