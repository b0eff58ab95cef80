"""Recordings that are cut, damaged or hostile."""

import bz2
import re
import sqlite3
import struct
import tracemalloc
import zlib
from contextlib import closing, contextmanager

import h5py
import lz4.frame
import numpy as np
import pytest
import zstandard

import pcdist
from benchmarks.bags import robot, write_mcap, write_ros1, write_ros2
from pcdist.errors import InvalidInput, InvalidTable, LimitExceeded
from pcdist.formats.limits import Limits
from pcdist.formats.tables.reading import read_table
from tests.recordings import ulog, write_raw

MESSAGES = robot(0.6)
SEPARATOR = "=" * 80


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    with h5py.File(folder / "a.hdf5", "w") as file:
        file.create_dataset("data/demo_0/actions", data=np.arange(600.0).reshape(-1, 2), compression="gzip")
    paths = {
        "mcap": write_mcap(folder / "a.mcap", MESSAGES, "none", chunk_size=10_000, enable_crcs=False),
        "mcap, zstd": write_mcap(folder / "b.mcap", MESSAGES, chunk_size=10_000),
        "mcap, lz4": write_mcap(folder / "c.mcap", MESSAGES, "lz4", chunk_size=10_000),
        "mcap, no chunks": write_mcap(folder / "d.mcap", MESSAGES, use_chunking=False),
        "bag": write_ros1(folder / "a.bag", MESSAGES),
        "bag, bz2": write_ros1(folder / "b.bag", MESSAGES, "bz2"),
        "db3": write_ros2(folder / "a", MESSAGES) / "a.db3",
        "hdf5": folder / "a.hdf5",
    }
    return {name: path.read_bytes() for name, path in paths.items()} | {"ulog": ulog(90)}


CUTTABLE = ["mcap", "mcap, zstd", "mcap, lz4", "mcap, no chunks", "bag", "bag, bz2", "db3", "ulog"]


@contextmanager
def within_megabytes(most):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < most * 1e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", CUTTABLE)
def test_a_cut_file_gives_what_is_whole_and_says_so(files, name):
    whole, counts = pcdist.as_table(files[name], rate=100), []
    for share in (0.55, 0.75):
        table = pcdist.as_table(files[name][: int(share * len(files[name]))], rate=100)
        counts.append(sum(topic.messages for topic in table.topics))
        assert re.search(rf"cut off.* bytes.*Its {counts[-1]} whole messages were read, up to", table.warnings[-1])
        readings = [each for each in whole.variable_index if not each.endswith(".rate")]
        assert np.array_equal(table.select(readings).values[:-1], whole.select(readings).values[: table.rows - 1])
    assert 50 < counts[0] < counts[1] < len(MESSAGES)


@pytest.mark.parametrize("name", ["mcap", "mcap, zstd", "bag", "ulog"])
def test_zeros_after_a_cut_change_nothing(files, name):
    cut = files[name][: len(files[name]) // 2].rstrip(b"\0")
    counts = [pcdist.as_table(content).topics[0].messages for content in (cut, cut + bytes(20_000))]
    assert counts[0] == counts[1] > 20


def test_a_ros1_chunk_that_was_still_open_is_read(tmp_path):
    content = bytearray(write_ros1(tmp_path / "a.bag", MESSAGES[:20]).read_bytes())
    index = content.index(b"index_pos=") + 10
    content[index : index + 8] = bytes(8)
    header = content.index(b"op=\x05") - 8
    length = header + 4 + struct.unpack_from("<I", content, header)[0]
    end = length + 4 + struct.unpack_from("<I", content, length)[0]
    content[length : length + 4] = bytes(4)
    assert sum(topic.messages for topic in pcdist.as_table(bytes(content[:end]).rstrip(b"\0")).topics) == 19


def test_a_cut_hdf5_file_is_refused(files):
    with pytest.raises(InvalidTable, match="cut off"):
        pcdist.as_table(files["hdf5"][:-100])


@pytest.mark.parametrize("name", ["mcap, zstd", "mcap, lz4", "bag, bz2", "ulog", "db3"])
def test_damage_is_refused(files, name):
    middle = len(files[name]) // 8192 * 4096 if name == "db3" else len(files[name]) // 2
    with pytest.raises(InvalidTable, match="is damaged"):
        pcdist.as_table(files[name][:middle] + b"\xff" * 400 + files[name][middle + 400 :])


def test_a_checksum_catches_one_wrong_reading(tmp_path):
    content = write_mcap(tmp_path / "a.mcap", MESSAGES, "none").read_bytes()
    reading = struct.pack("<d", next(each for each in MESSAGES if each[0] == "/imu")[3]["angular_velocity"]["x"])
    with pytest.raises(InvalidTable, match="checksum"):
        pcdist.as_table(content.replace(reading, bytes(8)))


def fuzz(content, seed, rounds):
    """How many of the changed files were read, and how many refused. Nothing else may happen."""
    generator, outcomes = np.random.default_rng(seed), [0, 0]
    for _ in range(rounds):
        changed = bytearray(content)
        for _ in range(generator.integers(1, 6)):
            at = int(len(content) * generator.random() ** 2)
            changed[at : at + 1] = generator.choice([b"\xff", b"\x01", b"\x7f", b"9", generator.bytes(1)]) or b"\0"
        try:
            pcdist.as_table(
                bytes(changed[: generator.integers(len(content)) if generator.random() < 0.2 else None])
            )
            outcomes[0] += 1
        except InvalidInput:
            outcomes[1] += 1
    return outcomes


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rounds", [12, pytest.param(300, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", [*CUTTABLE, "hdf5"])
def test_random_damage_gives_a_table_or_a_refusal(files, name, rounds):
    assert sum(fuzz(files[name], rounds, rounds)) == rounds


def nested(levels, fields):
    parts = ["".join(f"T{level + 1} f{at}\n" for at in range(fields)) for level in range(levels)] + ["uint8 x\n"]
    return parts[0] + "".join(f"{SEPARATOR}\nMSG: a/T{at}\n{part}" for at, part in enumerate(parts[1:], start=1))


@pytest.mark.parametrize(
    ("definition", "reason"),
    [
        ("T0 again", "recursive"),
        (f"B[] b\n{SEPARATOR}\nMSG: a/B\nT0 back", "recursive"),
        ("float64[4000000000] all", "arrays in the definition"),
        (f"B[99999] b\n{SEPARATOR}\nMSG: a/B\nstring[99999] s", "arrays in the definition"),
        (nested(30, 9), "fields in"),
        (nested(100, 1), "levels of nesting"),
        ("uint8 x\n" * 100_000, "longer than"),
    ],
    ids=range(7),
)
def test_a_hostile_definition_is_refused(tmp_path, definition, reason):
    with pytest.raises(InvalidInput, match=f"Topic /raw: .*{reason}"):
        pcdist.load_table(write_raw(tmp_path, [b"\0\1\0\0" + bytes(20)], "cdr", "a/msg/T0", definition.encode()))


@pytest.mark.parametrize(
    "formats",
    [["attitude:attitude again;"], ["attitude:b[60000] x;", "b:c[60000] x;", "c:float[60000] x;"]],
)
def test_a_hostile_ulog_is_refused(formats):
    with pytest.raises(InvalidInput, match=r"recursive|arrays"):
        pcdist.as_table(ulog(1, formats))


def test_a_length_that_lies_costs_nothing(tmp_path):
    path = write_raw(tmp_path, [b"\0\1\0\0\xff\xff\xff\xff"], "cdr", "a/msg/T", b"string[] names")
    with within_megabytes(50):
        assert "1 of its 1 messages do not fit" in pcdist.load_table(path).warnings[0]


def test_no_code_in_a_definition_is_run(tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    definition = f"string A='''+{code}+'''\nfloat64 x # \"\"\"; {code}\n".encode()
    path = write_raw(tmp_path, [b"\0\1\0\0" + struct.pack("<d", 4)], "cdr", f"a/msg/T';{code}#", definition)
    pcdist.load_table(path)
    assert not (tmp_path / "ran").exists()


def chunked(compression, packed, claimed, times=1):
    body = struct.pack("<QQQII", 0, 0, claimed, 0, len(compression)) + compression
    body += struct.pack("<Q", len(packed)) + packed
    return b"\x89MCAP0\r\n" + (struct.pack("<BQ", 6, len(body)) + body) * times + b"\x89MCAP0\r\n"


@pytest.mark.parametrize("compression", ["zstd", "lz4", "bz2"])
def test_a_chunk_that_unpacks_without_end_is_refused(compression):
    pack = {"zstd": zstandard.compress, "lz4": lz4.frame.compress, "bz2": bz2.compress}[compression]
    packed = pack(bytes(1 << 22)) * (50 if compression == "lz4" else 2000)
    with within_megabytes(50):
        with pytest.raises(InvalidTable, match="that it claims"):
            pcdist.as_table(chunked(compression.encode(), packed, 1000))
        with pytest.raises(LimitExceeded, match="a chunk or a message of more than"):
            pcdist.as_table(chunked(compression.encode(), packed, 1 << 40))


def test_a_file_that_unpacks_without_end_is_refused():
    content = zstandard.compress(b"\x89MCAP0\r\n") + zstandard.compress(bytes(1 << 22)) * 2000
    with pytest.raises(LimitExceeded, match="unpacks to more than"):
        read_table(content, limits=Limits(max_bytes=1 << 20))


@pytest.mark.parametrize(
    "statement",
    [
        "CREATE VIEW messages AS WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n) "
        "SELECT 1 AS topic_id, i AS timestamp, x'00' AS data FROM n",
        "CREATE TABLE messages (topic_id, timestamp, data AS (zeroblob(200000000)))",
    ],
)
def test_nothing_in_a_database_is_evaluated(tmp_path, statement):
    bag = write_ros2(tmp_path / "bag", MESSAGES[:3])
    with closing(sqlite3.connect(bag / "bag.db3")) as database:
        database.executescript(f"DROP TABLE messages; {statement}")
    with pytest.raises(InvalidTable, match="a view or is computed"):
        pcdist.load_table(bag)


def virtual(file, other):
    layout = h5py.VirtualLayout((3,), "f8")
    layout[:] = h5py.VirtualSource(other, "secret", (3,))
    file.create_virtual_dataset("x", layout)


def packed_chunk(file, content, **options):
    file.create_dataset("x", (3,), "f8", chunks=(3,), **options).id.write_direct_chunk((0,), content)


@pytest.mark.parametrize(
    ("write", "reason"),
    [
        (lambda file, other: file.update({"a/b": h5py.ExternalLink(other, "secret")}), "external link"),
        (lambda file, other: file.create_dataset("x", (3,), "f8", external=[(other, 0, 24)]), "external storage"),
        (virtual, "virtual dataset"),
        (lambda file, _: packed_chunk(file, bytes(24), compression=32015, allow_unknown_filter=True), "plugin"),
        (lambda file, _: packed_chunk(file, zlib.compress(bytes(1 << 25), 1), compression="gzip"), "unpacks to"),
        (lambda file, _: file.create_dataset("actions", (10**12, 9), "f8", chunks=(9, 9)), "max_rows"),
    ],
)
def test_hdf5_opens_nothing_else_and_believes_no_size(tmp_path, write, reason):
    with h5py.File(tmp_path / "other.hdf5", "w") as other, h5py.File(tmp_path / "a.hdf5", "w") as file:
        other["secret"] = file["harmless"] = [1.0, 2, 3]
        write(file, str(tmp_path / "other.hdf5"))
    with pytest.raises(InvalidInput, match=reason):
        pcdist.load_table(tmp_path / "a.hdf5")


def test_a_huge_message_gives_only_its_rate(tmp_path):
    payload = b"\0\1\0\0" + struct.pack("<I", 2_000_000) + bytes(8_000_000)
    table = pcdist.load_table(write_raw(tmp_path, [payload], "cdr", "a/msg/T", b"string[] names"))
    assert list(table.variable_index) == ["time", "/raw.rate"] and "a message has more than" in table.warnings[0]


def test_a_chunk_larger_than_a_batch_gives_the_same_table(tmp_path, monkeypatch):
    path = write_mcap(tmp_path / "a.mcap", MESSAGES)
    whole = pcdist.load_table(path)
    monkeypatch.setattr("pcdist.formats.recordings.mcap_file.BATCH_BYTES", 30_000)
    assert pcdist.load_table(path).id == whole.id
