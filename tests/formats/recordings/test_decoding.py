"""Our decoder of ROS messages against that of `rosbags`, on random definitions and on damaged messages."""

import numpy as np
import pytest
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from benchmarks.bags import built
from pcdist.formats.limits import DEFAULT_LIMITS
from pcdist.formats.recordings.batches import Payloads
from pcdist.formats.recordings.definitions import layouts
from pcdist.formats.recordings.ros_messages import Effort, decode_ros
from pcdist.formats.recordings.values import Arrays, Texts

SIMPLE = ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "float32", "float64"]


def random_types(generator):
    """Four of them, of which each may hold the earlier ones. A field is its type and its brackets."""
    types = {}
    for number in range(4):
        kinds = [*SIMPLE, "string", "string", "string", *list(types) * 4]
        shapes = generator.choice(["", "", "[]", "[]", "[3]", "[<=5]"], generator.integers(1, 5))
        types[f"fuzz/T{number}"] = {f"f{at}": (generator.choice(kinds), shape) for at, shape in enumerate(shapes)}
    return types


def random_value(generator, types, kind, shape=""):
    if shape:
        return [
            random_value(generator, types, kind) for _ in range(3 if shape == "[3]" else generator.integers(5))
        ]
    if kind in types:
        return {name: random_value(generator, types, *field) for name, field in types[kind].items()}
    if kind == "string":
        return "größe-123"[: generator.integers(10)]
    return (
        np.array(generator.integers(2) if kind == "bool" else generator.integers(-99, 99) * 1001)
        .astype(kind)
        .item()
    )


def as_objects(values):
    if isinstance(values, dict):
        return [dict(zip(values, row, strict=True)) for row in zip(*map(as_objects, values.values()), strict=True)]
    if isinstance(values, Arrays):
        elements = iter(as_objects(values.elements))
        return [[next(elements) for _ in range(length)] for length in values.lengths]
    return [values.labels[code] for code in values.codes] if isinstance(values, Texts) else values.tolist()


def case(seed, encoding):
    """Messages, their bytes as `rosbags` writes them, and our decoder."""
    generator, store = np.random.default_rng(seed), get_typestore(Stores.EMPTY)
    types = random_types(generator)
    texts = {
        name: "".join(f"{kind}{shape} {field}\n" for field, (kind, shape) in fields.items())
        for name, fields in types.items()
    }
    definition = texts.pop("fuzz/T3") + "".join(f"{'=' * 80}\nMSG: {name}\n{text}" for name, text in texts.items())
    store.register(get_types_from_msg(definition, name := "fuzz/msg/T3"))
    messages = [random_value(generator, types, "fuzz/T3") for _ in range(8)]
    if encoding == "ros1":
        payloads = [store.serialize_ros1(built(store, name, each), name) for each in messages]
    else:
        payloads = [store.serialize_cdr(built(store, name, each), name) for each in messages]
    found = layouts(name, definition, {}, DEFAULT_LIMITS, is_ros1=encoding == "ros1")
    return (
        messages,
        list(map(bytes, payloads)),
        lambda own: decode_ros(Payloads.of(own), found, Effort(), is_cdr=encoding != "ros1"),
    )


@pytest.mark.parametrize("encoding", ["ros1", "cdr"])
def test_random_messages_are_decoded_and_damaged_ones_spoil_no_other(encoding):
    for seed in range(40):
        messages, payloads, decode = case(seed, encoding)
        assert as_objects(decode(payloads).values) == messages, seed
        generator, mixed = np.random.default_rng(seed), []
        for payload in payloads:
            damaged = bytearray(payload)
            damaged[generator.integers(len(payload))] = generator.choice([1, 127, 255])
            cut, noise = payload[: generator.integers(len(payload))], generator.bytes(generator.integers(60))
            mixed += [payload, cut, bytes(damaged), payload[:4] + noise]
        values, fits = decode(mixed)
        assert fits[::4].all() and not fits[1::4].any(), seed
        decoded = dict(zip(np.flatnonzero(fits), as_objects(values), strict=True))
        assert [decoded[number] for number in range(0, len(mixed), 4)] == messages, seed


def test_big_endian_and_empty_messages():
    definition = f"Empty nothing\nint16 a\nfloat64[] b\n{'=' * 80}\nMSG: fuzz/Empty\n"
    big = bytes.fromhex("00000000 0000fffe 00000001 3ff8000000000000")
    little = bytes.fromhex("00010000 0000feff 01000000 000000000000f83f")
    found = layouts("fuzz/T", definition, {}, DEFAULT_LIMITS, is_ros1=False)
    values = decode_ros(Payloads.of([big, little]), found, Effort(), is_cdr=True).values
    assert [(each["a"], each["b"]) for each in as_objects(values)] == [(-2, [1.5])] * 2
    found = layouts("fuzz/T", definition, {}, DEFAULT_LIMITS, is_ros1=True)
    assert decode_ros(Payloads.of([b"\xfe\xff" + bytes(4)]), found, Effort(), is_cdr=False).values[
        "a"
    ].tolist() == [-2]
