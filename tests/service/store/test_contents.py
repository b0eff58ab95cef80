"""Contents in a folder, in a bucket and in Redis."""

import io
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest
from redis import Redis, RedisError

from pcdist.client.errors import DamagedContent, NotFound, Unavailable
from pcdist.errors import InvalidFile, InvalidInput
from pcdist_app.settings import read_settings
from pcdist_store import blobs
from pcdist_store.backup import restore_backup, write_backup
from pcdist_store.contents import UnusableStore
from pcdist_store.files import Bucket, Folder
from pcdist_store.store import Store
from tests.random_circuits import random_circuit

FIRST, SECOND = random_circuit(1), random_circuit(2)


@pytest.fixture
def folder(tmp_path):
    return str(tmp_path / "files")


@pytest.fixture(params=["folder", "bucket"])
def files_url(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=[None, "folder", "bucket"])
def any_url(request):
    return request.param and request.getfixturevalue(request.param)


@pytest.fixture
def open_store(make_settings):
    """Each is like a new process, which has nothing in its memory."""
    return lambda url, **options: Store(make_settings(files_url=url), **options)


def put(store, circuit):
    return store.circuits.put(store.circuits.kind.pack(circuit), "night")[1]


def files_of(store):
    return Bucket(store.contents.url, 1) if store.contents.url.startswith("s3") else Folder(store.contents.url)


def file_of(store, circuit):
    return store.redis.hget(store.circuits.key(circuit.id), "file").decode()


def stored_files(store):
    return {name for name in files_of(store).names(store.contents.place()) if not name.endswith("/mark")}


def let_leases_lapse(store):
    for key in store.redis.keys("contents:writing:*"):
        assert store.redis.ttl(key) > 0
        store.redis.delete(key)


def test_a_content_is_a_file_for_as_long_as_its_record_lasts(open_store, files_url):
    store = open_store(files_url)
    assert [put(store, each) for each in (FIRST, SECOND, FIRST)] == [True, True, False]
    assert stored_files(store) == {file_of(store, FIRST), file_of(store, SECOND)}
    assert not store.redis.keys("*:data")
    assert int(store.redis.hget(store.circuits.key(FIRST.id), "bytes")) == len(
        store.circuits.kind.pack(FIRST).data
    )
    store.circuits.delete(SECOND.id)
    store.circuits.delete(FIRST.id)
    put(store, FIRST)
    store.tidy()
    assert stored_files(store) == {file_of(store, FIRST)}
    assert open_store(files_url).circuits.load(FIRST.id).id == FIRST.id
    with pytest.raises(NotFound):
        store.circuits.load(SECOND.id)


@pytest.mark.parametrize("fault", ["is missing", "has been altered"])
def test_a_damaged_file_is_named_and_an_upload_mends_it(open_store, files_url, fault):
    put(store := open_store(files_url), FIRST)
    name = file_of(store, FIRST)
    if fault == "is missing":
        files_of(store).delete(name)
    else:
        files_of(store).write(name, store.circuits.kind.pack(SECOND).data)
    for use in (lambda: store.circuits.load(FIRST.id), lambda: write_backup(store, io.BytesIO())):
        with pytest.raises(DamagedContent, match=rf"{files_url}/{name} {fault}.*{FIRST.id} \(night\)"):
            use()
    assert not put(store, FIRST)
    store.tidy()
    assert store.circuits.load(FIRST.id).id == FIRST.id
    assert stored_files(store) == {file_of(store, FIRST)}


def test_an_altered_content_in_redis_is_named_too(store):
    put(store, FIRST)
    store.redis.rpush(f"circuit:{FIRST.id}:data", b"more")
    with pytest.raises(DamagedContent, match="in Redis has been altered"):
        store.circuits.load(FIRST.id)
    put(store, FIRST)
    assert store.circuits.load(FIRST.id).id == FIRST.id


class Killed(BaseException):
    pass


def dies_at(step, monkeypatch, work):
    """Whether `work` reaches that call to Redis or to the files. A write that is killed leaves half a file."""
    steps, write = count(), Folder.write

    def mortal(function):
        def call(*arguments, **options):
            if next(steps) < step:
                return function(*arguments, **options)
            if function is write:
                write(*arguments[:2], arguments[2][:9])
            raise Killed

        return call

    with monkeypatch.context() as patch, suppress(Killed):
        for owner, name in ((Redis, "execute_command"), (Folder, "write"), (Folder, "delete")):
            patch.setattr(owner, name, mortal(getattr(owner, name)))
        work()
        return False
    return True


@pytest.mark.parametrize("work", ["uploads", "migration", "restore"])
def test_a_kill_at_any_step_leaves_no_record_without_its_content(open_store, tmp_path, monkeypatch, work):
    old, backup = open_store(None), io.BytesIO()
    for step in count():
        url = str(tmp_path / str(step))
        old.redis.flushall()
        if work == "migration" or (work == "restore" and not step):
            put(old, FIRST), put(old, SECOND)
            write_backup(old, backup)
            old.redis.delete(*(["contents:place"] if work == "migration" else old.redis.keys()))

        def run(store):
            if work == "uploads":
                put(store, FIRST), put(store, SECOND)
                store.circuits.delete(FIRST.id)
                store.tidy()
                put(store, FIRST)
            elif work == "restore" and not store.circuits.count():
                restore_backup(store, backup)
            store.sweep()

        died = dies_at(step, monkeypatch, lambda: run(open_store(url)))  # noqa: B023
        store = open_store(url)
        found = [each.id for each in store.circuits.page(0, 9).items]
        assert [store.circuits.load(id).id for id in found] == found
        assert len(found) in {"uploads": (0, 1, 2), "migration": (2,), "restore": (0, 2)}[work]
        run(store)
        let_leases_lapse(store)
        store.tidy()
        assert stored_files(store) == {file_of(store, FIRST), file_of(store, SECOND)}
        assert not store.redis.keys("*:data") and not store.redis.exists("contents:loose")
        if not died:
            break
    assert step > 15


def test_a_file_that_is_being_written_is_kept_and_one_that_comes_too_late_gets_no_record(
    open_store, folder, monkeypatch
):
    store, write = open_store(folder), Folder.write
    store.contents.place()
    for circuit, frozen in ((FIRST, False), (SECOND, True)):

        def write_while_another_collects(*arguments, frozen=frozen):
            write(*arguments)
            if frozen:
                let_leases_lapse(store)
            store.sweep()
            store.tidy()

        monkeypatch.setattr(Folder, "write", write_while_another_collects)
        with suppress(RedisError):
            put(store, circuit)
    assert not store.circuits.has(SECOND.id)
    assert stored_files(store) == {file_of(store, FIRST)}


def test_a_sweep_takes_what_redis_has_forgotten_and_nothing_of_others(open_store, files_url):
    put(other := open_store(files_url), FIRST)
    theirs = file_of(other, FIRST)
    other.redis.flushall()
    put(store := open_store(files_url), SECOND)
    place = store.contents.place()
    for name in (f"circuit.{FIRST.id}.0123", "notes.txt"):
        files_of(store).write(f"{place}/{name}", b"x")
    for each in (store, other):
        each.sweep()
        each.tidy()
    assert stored_files(store) == {file_of(store, SECOND), f"{place}/notes.txt"}
    assert files_of(store).read(theirs)


def test_a_redis_past_its_limit_is_emptied_into_files(open_store, folder):
    put(old := open_store(None), FIRST)
    old.redis.config_set("maxmemory", 1)
    store = open_store(folder)
    store.contents.reopen_choice()
    store.sweep()
    assert stored_files(store) == {file_of(store, FIRST)}
    store.circuits.delete(FIRST.id)
    store.tidy()
    assert not stored_files(store)


def test_another_store_than_the_services_is_refused(open_store, files_url):
    with pytest.raises(Unavailable, match="has started"):
        open_store(files_url).contents.place(may_claim=False)
    put(store := open_store(None), FIRST)
    with store.announce_worker() as presence:
        presence.get_message(timeout=5)
        open_store(files_url).contents.reopen_choice()
        with pytest.raises(UnusableStore, match="keeps its contents in Redis"):
            put(open_store(files_url), SECOND)
    store.redis.delete("contents:place")
    put(open_store(files_url), SECOND)
    for wrong in (store, open_store(f"{files_url}-2")):
        for use in (lambda: put(wrong, random_circuit(3)), lambda: wrong.circuits.load(SECOND.id), wrong.sweep):  # noqa: B023
            with pytest.raises(UnusableStore, match="PCDIST_FILES_URL"):
                use()


def test_a_bucket_that_refuses_is_told_from_one_that_is_away(open_store, bucket, minio, monkeypatch):
    with pytest.raises(UnusableStore, match="bucket does not exist"):
        open_store("s3://no-such-bucket").contents.place()
    put(open_store(bucket), FIRST)
    with monkeypatch.context() as patch, pytest.raises(UnusableStore, match="signature"):
        patch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
        open_store(bucket).contents.place()
    store = open_store(bucket, patience_seconds=0.1)
    minio.stop()
    try:
        for use in (lambda: put(store, SECOND), lambda: store.circuits.load(FIRST.id)):
            with pytest.raises(Unavailable, match="Try again") as error:
                use()
            assert error.type is Unavailable
    finally:
        minio.start()
    assert [each.id for each in store.circuits.page(0, 9).items] == [store.circuits.load(FIRST.id).id]


def test_a_backup_takes_contents_from_any_store_to_any(open_store, any_url, tmp_path, monkeypatch):
    monkeypatch.setattr(blobs, "CHUNK_BYTES", 64)
    put(store := open_store(str(tmp_path / "first")), FIRST)
    details = store.circuits.details(FIRST.id)
    for url in (any_url, str(tmp_path / "last")):
        write_backup(store, backup := io.BytesIO())
        store.redis.flushall()
        restore_backup(store := open_store(url), backup)
        store.sweep()
        store.tidy()
        assert (store.circuits.load(FIRST.id).id, store.circuits.details(FIRST.id)) == (FIRST.id, details)
        assert {store.redis.ttl(key) for key in store.redis.scan_iter()} == {-1}
        assert bool(store.redis.keys("*:data")) == (url is None)


def test_a_backup_that_failed_on_its_way_is_not_restored(open_store, folder):
    put(store := open_store(folder), FIRST)
    Path(folder, file_of(store, FIRST)).unlink()
    with pytest.raises(DamagedContent):
        write_backup(store, backup := io.BytesIO())
    store.redis.flushall()
    with pytest.raises(InvalidFile, match="truncated"):
        restore_backup(store, backup)


@pytest.mark.parametrize(
    "url", ["gs://logs", "s3://", "s3://key:private@logs/", "s3://logs?key=private", "file://a"]
)
def test_a_bad_url_is_refused_at_the_start(url):
    with pytest.raises(InvalidInput, match="PCDIST_FILES_URL") as error:
        read_settings(files_url=url)
    assert "private" not in str(error.value)


def test_a_folder_is_a_path_or_a_file_url_and_an_endpoint_has_a_scheme(monkeypatch):
    assert read_settings(files_url="file:///srv/robot%20logs/").files_url == "/srv/robot logs"
    assert read_settings(files_url="~/logs").files_url == str(Path.home() / "logs")
    monkeypatch.setenv("AWS_ENDPOINT_URL", "127.0.0.1:9000")
    with pytest.raises(InvalidInput, match="AWS_ENDPOINT_URL"):
        read_settings(files_url="s3://logs")
