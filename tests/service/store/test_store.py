from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

from pcdist import Variable
from pcdist.client.errors import NotFound
from pcdist.table.table import Table
from pcdist_store import blobs, codec
from pcdist_store.store import Store
from tests.random_circuits import random_circuit
from tests.service.processes import eventually


def test_the_codec_keeps_what_a_checkpoint_holds():
    plain = {"none": None, "large": -(2**100), "floats": [0.1, float("inf")], "labels": [True, 1, 1.5, "1"]}
    arrays = [np.arange(6).reshape(2, 3).T, np.zeros((0, 4)), np.array([True]), np.array([1j])]
    decoded = codec.decode(codec.encode({**plain, "arrays": arrays, "scalar": np.int64(3)}))
    for before, after in zip(arrays, decoded.pop("arrays"), strict=True):
        np.testing.assert_array_equal(before, after, strict=True)
        assert after.flags.writeable
    assert repr(decoded) == repr({**plain, "scalar": 3})
    with pytest.raises(TypeError):
        codec.encode(np.array([object()]))


def test_newer_data_is_refused(store):
    with pytest.raises(codec.NewerFormat, match="Upgrade"):
        codec.decode(b"\x02" + codec.encode(1)[1:])
    store.check_format()
    store.redis.incr("pcdist:format")
    with pytest.raises(codec.NewerFormat, match="Upgrade"):
        store.check_format()


def test_objects_come_back_from_their_chunks_and_never_expire(store, make_settings, monkeypatch):
    monkeypatch.setattr(blobs, "CHUNK_BYTES", 16)
    circuit = random_circuit(5, gaussians=True)
    table = Table(
        (Variable("x", "continuous"), Variable("ok", "symbolic", (True, False))), np.eye(9, 2), ("note",)
    )
    for shelf, value in ((store.circuits, circuit), (store.datasets, table)):
        assert [shelf.put(shelf.kind.pack(value))[1] for _ in range(2)] == [True, False]
        loaded = Store(make_settings()).shelves[shelf.kind.name].load(value.id)
        assert (loaded.id, loaded.warnings) == (value.id, value.warnings)
    assert {store.redis.ttl(key) for key in store.redis.scan_iter()} == {-1}
    store.circuits.delete(circuit.id)
    store.datasets.delete(table.id)
    assert sorted(store.redis.keys()) == [b"contents:place", b"pcdist:format"]


def test_an_upload_that_breaks_off_is_invisible_and_expires(store, monkeypatch):
    monkeypatch.setattr(blobs, "CHUNK_BYTES", 16)
    circuit = random_circuit(5)
    staged = blobs.stage(store.redis, store.circuits.kind.pack(circuit).data)
    assert store.redis.keys() == [staged.key.encode()]
    assert store.redis.ttl(staged.key) > 0
    with pytest.raises(NotFound):
        store.circuits.load(circuit.id)


def test_the_cache_stays_within_its_bound(make_settings):
    cache, random = Store(make_settings(cache_bytes=10_000)).cache, np.random.default_rng(0)
    for key in "abcdefghh":
        cache.put(key, random.bytes(2000))
    cache.put("huge", random.bytes(9900))
    assert [key for key in [*"abcdefgh", "huge"] if cache.get(key)] == [*"efgh"]
    assert 8000 < cache.size() <= 10_000


def test_concurrent_callers_compute_once_under_a_lock_that_is_renewed(store, make_settings):
    calls = []

    def compute():
        ends_at = partial(store.redis.pexpiretime, "cache:lock:key")
        calls.append(first := ends_at())
        return eventually(lambda: ends_at() > first + 100) and [1]

    caches = [Store(make_settings(lease_seconds=3)).cache for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda cache: cache.get_or_compute("key", compute), caches))
    assert sorted(answers) == [([1], False)] + [([1], True)] * 3
    assert len(calls) == 1
