import gzip
import io
import shutil
import subprocess

import pytest

from pcdist.errors import InvalidFile, InvalidInput
from pcdist_store import blobs
from pcdist_store.backup import restore_backup, write_backup
from pcdist_store.jobs import Submission
from tests.random_circuits import random_circuit
from tests.service.calls import endless_request, exact, job_when, start, upload_pair
from tests.service.processes import PCDIST, Serve, environment


@pytest.fixture
def filled(store, monkeypatch):
    """With objects, jobs, and keys of every type that the backup has never heard of."""
    monkeypatch.setattr(blobs, "CHUNK_BYTES", 64)
    store.check_format()
    for seed in (1, 2):
        store.circuits.put(store.circuits.kind.pack(random_circuit(seed)), "night")
    store.jobs.create(Submission("count", "{}", "key"), [], cached_result="{}")
    store.jobs.create(Submission("count", "{}"), [store.circuits.key(random_circuit(1).id)])
    store.redis.zadd("new:scores", {f"member {number}": number / 7 for number in range(1500)})
    store.redis.hset(b"new:\xff", mapping=dict.fromkeys(range(1500), b"\x00"))
    store.redis.rpush("new:list", "b", "a", "b")
    return store


def contents(redis):
    read = {
        b"string": redis.get,
        b"hash": redis.hgetall,
        b"set": redis.smembers,
        b"list": lambda key: redis.lrange(key, 0, -1),
        b"zset": lambda key: redis.zrange(key, 0, -1, withscores=True),
    }
    return {key: (read[redis.type(key)](key), redis.pexpiretime(key)) for key in redis.scan_iter()}


def backup_of(store):
    write_backup(store, file := io.BytesIO())
    return file


def test_every_durable_key_comes_back_with_its_expiry(filled):
    before = contents(filled.redis)
    filled.cache.put("key", [1])
    file = backup_of(filled)
    with pytest.raises(InvalidInput, match="holds data"):
        restore_backup(filled, file)
    filled.redis.flushall()
    restore_backup(filled, file)
    assert contents(filled.redis) == before


def test_a_damaged_backup_restores_nothing(filled):
    whole = backup_of(filled).getvalue()
    filled.redis.flushall()
    flipped = whole[:-200] + bytes([whole[-200] ^ 1]) + whole[-199:]
    for damaged in (b"", whole[:-1], whole[: len(whole) // 2], flipped, b"x,y\n", gzip.compress(b"x,y\n")):
        with pytest.raises(InvalidFile, match="damaged"):
            restore_backup(filled, io.BytesIO(damaged))
    assert filled.redis.keys() == []


def test_a_deletion_during_a_backup_leaves_no_half_object(filled, monkeypatch):
    read, doomed = blobs.read, random_circuit(2).id

    def read_after_a_deletion(*arguments):
        if filled.circuits.has(doomed):
            filled.circuits.delete(doomed)
        return read(*arguments)

    monkeypatch.setattr(blobs, "read", read_after_a_deletion)
    file, after = backup_of(filled), contents(filled.redis)
    filled.redis.flushall()
    restore_backup(filled, file)
    assert contents(filled.redis) == after


def command(*arguments, **options):
    done = subprocess.run([*PCDIST, *arguments], env=environment(), capture_output=True, **options)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout


@pytest.mark.slow
def test_a_running_service_is_restored_from_its_backup_and_from_a_snapshot_of_redis(tmp_path):
    with Serve(tmp_path / "first") as service:
        http = service.ready().http
        done, running = exact(http, upload_pair(http)), start(http, endless_request(http))
        slices = job_when(http, running, lambda job: job["slices"] > 1)["slices"]
        command("backup", tmp_path / "backup", "--data-dir", service.data)
        subprocess.run(["redis-cli", "-s", "redis.sock", "--rdb", tmp_path / "rdb"], cwd=service.data, check=True)
    assert (tmp_path / "backup").stat().st_mode & 0o777 == 0o600
    command("restore", tmp_path / "backup", "--data-dir", tmp_path / "stopped")
    piped = command("backup", "-", "--data-dir", tmp_path / "stopped")
    command("restore", "-", "--data-dir", tmp_path / "ours" / "data", input=piped)
    (tmp_path / "snapshot" / "data").mkdir(parents=True)
    shutil.copy(tmp_path / "rdb", tmp_path / "snapshot" / "data" / "appendonly.aof")
    shutil.copytree(service.data / "files", tmp_path / "snapshot" / "data" / "files")
    for name in ("ours", "snapshot"):
        with Serve(tmp_path / name) as service:
            restored = service.http.get(f"/v1/jobs/{running}").json()["slices"]
            assert service.http.get(f"/v1/jobs/{done['id']}").json() == done
            assert job_when(service.http, running, lambda job, at=restored: job["slices"] > at >= slices)
