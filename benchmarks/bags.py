"""Writes recordings with `rosbags` and `mcap`, for the benchmarks and the tests."""

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from mcap.writer import CompressionType, Writer
from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_typestore

Message = tuple[str, float, str, dict[str, Any]]
"""Its topic, the second at which it came, its type and those of its fields that are not zero or empty."""
Packed = tuple[str, int, str, bytes]
"""With its time in nanoseconds, and its bytes."""

START = 1_700_000_000 * 10**9
IMU, JOINTS, IMAGE = "sensor_msgs/msg/Imu", "sensor_msgs/msg/JointState", "sensor_msgs/msg/Image"
JOINT_NAMES = ["shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3"]


@cache
def standard_types(*, ros1: bool = False) -> Any:
    return get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.LATEST)


def built(types: Any, name: str, given: dict[str, Any]) -> Any:
    """A message of `rosbags`, from nested dicts and lists."""
    fields = {field: _value(types, kind[0], kind[1], given.get(field)) for field, kind in types.fielddefs[name][1]}
    return types.types[name](**fields)


def _value(types: Any, kind: Nodetype, detail: Any, given: Any) -> Any:
    if kind == Nodetype.NAME:
        return built(types, detail, given or {})
    if kind == Nodetype.BASE:
        return given if given is not None else "" if detail[0] == "string" else 0
    element, length = detail
    cells = given if given is not None else [None] * length * (kind == Nodetype.ARRAY)
    if element[0] == Nodetype.NAME or element[1][0] == "string":
        return [_value(types, element[0], element[1], cell) for cell in cells]
    numbers = cells if given is not None else [0] * len(cells)
    return np.asarray(numbers, {"byte": "uint8", "char": "uint8"}.get(element[1][0], element[1][0]))


def serialised(messages: Iterable[Message], types: Any, *, ros1: bool = False) -> Iterator[Packed]:
    serialise = types.serialize_ros1 if ros1 else types.serialize_cdr
    for topic, second, name, fields in messages:
        yield topic, START + round(second * 1e9), name, bytes(serialise(built(types, name, fields), name))


def write_mcap(
    path: Path, messages: Iterable[Message], compression: str = "zstd", *, ros1: bool = False, **options: Any
) -> Path:
    packed = serialised(messages, standard_types(ros1=ros1), ros1=ros1)
    return write_packed_mcap(path, packed, compression, ros1=ros1, **options)


def write_packed_mcap(
    path: Path, messages: Iterable[Packed], compression: str = "zstd", *, ros1: bool = False, **options: Any
) -> Path:
    types = standard_types(ros1=ros1)
    with path.open("wb") as file:
        writer = Writer(file, compression=CompressionType[compression.upper()], **options)
        writer.start("ros1" if ros1 else "ros2")
        channels = {}
        for topic, time, name, payload in messages:
            if topic not in channels:
                definition = types.generate_msgdef(name, ros_version=1 if ros1 else 2)[0].encode()
                schema = writer.register_schema(name, "ros1msg" if ros1 else "ros2msg", definition)
                channels[topic] = writer.register_channel(topic, "ros1" if ros1 else "cdr", schema)
            writer.add_message(channels[topic], time, payload, time)
        writer.finish()
    return path


def write_ros1(path: Path, messages: Iterable[Message], compression: str | None = None) -> Path:
    writer = rosbag1.Writer(path)
    writer.chunk_threshold = 1 << 14
    if compression:
        writer.set_compression(writer.CompressionFormat[compression.upper()])
    _write(writer, messages, standard_types(ros1=True), ros1=True)
    return path


def write_ros2(
    folder: Path, messages: Iterable[Message], storage: str = "sqlite3", mode: str | None = None, types: Any = None
) -> Path:
    """`mode` is what is compressed: each `file` or each `message`."""
    writer = rosbag2.Writer(folder, version=9, storage_plugin=rosbag2.StoragePlugin[storage.upper()])
    if mode:
        writer.set_compression(rosbag2.CompressionMode[mode.upper()], rosbag2.CompressionFormat.ZSTD)
    _write(writer, messages, types or standard_types(), ros1=False)
    return folder


def _write(writer: Any, messages: Iterable[Message], types: Any, *, ros1: bool) -> None:
    connections = {}
    with writer:
        for topic, time, name, payload in serialised(messages, types, ros1=ros1):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, name, typestore=types)
            writer.write(connections[topic], time, payload)


def robot(seconds: float, seed: int = 0, slow: tuple[float, float] = (0, 0)) -> list[Message]:
    """An arm's joints at 100 Hz and its IMU at 200 Hz, which falls to 120 Hz in the stretch `slow`."""
    generator = np.random.default_rng(seed)
    steady = np.arange(0, seconds, 1 / 200)
    imu = np.concatenate([steady[(steady < slow[0]) | (steady >= slow[1])], np.arange(*slow, 1 / 120)])
    phases = generator.uniform(0, 2 * np.pi, len(JOINT_NAMES))
    messages: list[Message] = []
    for second in imu + generator.uniform(0, 5e-4, len(imu)):
        turn, (x, y, z), (a, b, c) = 0.3 * np.sin(second / 2), *generator.normal(0, 0.02, (2, 3))
        fields = {
            "header": {"frame_id": "imu_link"},
            "orientation": {"z": np.sin(turn / 2), "w": np.cos(turn / 2)},
            "angular_velocity": {"x": x, "y": y, "z": z + 0.15 * np.cos(second / 2)},
            "linear_acceleration": {"x": a, "y": b, "z": c + 9.81},
        }
        messages.append(("/imu", second, IMU, fields))
    for second in steady[::2] + generator.uniform(0, 5e-4, len(steady[::2])):
        waves = [np.sin(second + phases), np.cos(second + phases), -2 * np.sin(second + phases)]
        position, velocity, effort = waves + generator.normal(0, 0.01, (3, len(JOINT_NAMES)))
        state = {"name": JOINT_NAMES, "position": position, "velocity": velocity, "effort": effort}
        messages.append(("/joint_states", second, JOINTS, state))
    return sorted(messages, key=lambda message: message[1])
