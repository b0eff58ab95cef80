"""Each format of recordings, as its own library writes it."""

import gzip
import json
import shutil
import sqlite3
import struct
from contextlib import closing

import h5py
import numpy as np
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from mcap.writer import Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

import pcdist
from benchmarks.bags import robot, write_mcap, write_ros1, write_ros2
from pcdist.errors import InvalidTable
from tests.recordings import ulog, write_raw
from tests.tables import columns

MESSAGES = robot(0.5)
WRITERS = {
    "plain.mcap": lambda path: write_mcap(path, MESSAGES, "none"),
    "lz4.mcap": lambda path: write_mcap(path, MESSAGES, "lz4", chunk_size=5000),
    "unchunked.mcap": lambda path: write_mcap(path, MESSAGES, use_chunking=False),
    "ros1.mcap": lambda path: write_mcap(path, MESSAGES, ros1=True),
    "unsorted.mcap": lambda path: write_mcap(path, MESSAGES[::-1]),
    "plain.bag": lambda path: write_ros1(path, MESSAGES),
    "bz2.bag": lambda path: write_ros1(path, MESSAGES, "bz2"),
    "lz4.bag": lambda path: write_ros1(path, MESSAGES, "lz4"),
    "sqlite": lambda path: write_ros2(path, MESSAGES),
    "sqlite_file": lambda path: write_ros2(path, MESSAGES, mode="file"),
    "sqlite_message": lambda path: write_ros2(path, MESSAGES, mode="message"),
    "mcap": lambda path: write_ros2(path, MESSAGES, "mcap"),
    "mcap_file": lambda path: write_ros2(path, MESSAGES, "mcap", "file"),
    "mcap_message": lambda path: write_ros2(path, MESSAGES, "mcap", "message"),
}


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    table = pcdist.load_table(write_mcap(tmp_path_factory.mktemp("bag") / "zstd.mcap", MESSAGES))
    assert {topic.name: topic.messages for topic in table.topics} == {"/imu": 100, "/joint_states": 50}
    written = {fields["position"][2] for topic, *_, fields in MESSAGES if topic == "/joint_states"}
    assert set(columns(table)["/joint_states.position[elbow]"]) <= written
    return table


@pytest.mark.parametrize("name", WRITERS)
def test_every_container_gives_the_same_table(tmp_path, expected, name):
    path = WRITERS[name](tmp_path / name)
    assert pcdist.load_table(path).id == expected.id
    file = next(each for each in path.iterdir() if each.suffix != ".yaml") if path.is_dir() else path
    assert pcdist.as_table(file.read_bytes()).id == expected.id
    assert pcdist.load_table(file).warnings == ()


def test_a_gzipped_recording(tmp_path, expected):
    assert pcdist.as_table(gzip.compress(write_ros1(tmp_path / "a.bag", MESSAGES).read_bytes())).id == expected.id


def test_a_split_bag_is_one_run_and_numbered_runs_are_several(tmp_path, expected):
    for number in range(11):
        write_mcap(tmp_path / f"bag_{number}.mcap", MESSAGES[15 * number :][:15])
    assert pcdist.load_table(tmp_path).id == expected.id
    (tmp_path / "runs").mkdir()
    for number, delay in enumerate((0, 0, 86_400)):
        write_mcap(tmp_path / f"runs/run_{number}.mcap", [(a, at + delay, b, c) for a, at, b, c in MESSAGES])
    assert pcdist.load_table(tmp_path / "runs").file_starts == (0, expected.rows, 2 * expected.rows)


def without_definitions(folder):
    with closing(sqlite3.connect(next(folder.glob("*.db3")))) as database:
        database.execute("DROP TABLE message_definitions")
    return folder


def test_standard_types_need_no_definition_in_any_release(tmp_path):
    for release in (Stores.ROS2_HUMBLE, Stores.ROS2_JAZZY):  # Range has gained a field between them.
        messages = [("/sonar", step, "sensor_msgs/msg/Range", {"range": step}) for step in range(5)]
        bag = write_ros2(tmp_path / release.value, messages, types=get_typestore(release))
        assert columns(pcdist.load_table(without_definitions(bag)))["/sonar.range"] == list(range(5))


def test_own_types_come_from_a_folder_of_definitions(tmp_path):
    text, types = (
        "# A motor\r\nuint8 ok=1\r\nstd_msgs/Header header\r\nfloat32 load 0.5\r\n",
        get_typestore(Stores.LATEST),
    )
    types.register(get_types_from_msg("std_msgs/Header header\nfloat32 load", "acme/msg/Motor"))
    motor = [("/motor", step / 10, "acme/msg/Motor", {"load": 2}) for step in range(5)]
    bag = without_definitions(write_ros2(tmp_path / "bag", motor + MESSAGES, types=types))
    table = pcdist.load_table(bag)
    assert {"/motor.rate", "/imu.angular_velocity.x"} <= table.variable_index.keys()
    assert "Topic /motor gives only its rate" in table.warnings[0] and "`definitions`" in table.warnings[0]
    (tmp_path / "src/acme/msg").mkdir(parents=True)
    (tmp_path / "src/acme/msg/Motor.msg").write_text(text, "utf-8-sig")
    assert set(columns(pcdist.load_table(bag, definitions=tmp_path / "src"))["/motor.load"]) == {2}
    with pytest.raises(InvalidTable, match="not for an upload"):
        pcdist.as_table((bag / "bag.db3").read_bytes(), definitions=str(tmp_path / "src"))


def test_messages_in_the_write_ahead_log_are_not_lost(tmp_path):
    bag = write_ros2(tmp_path / "bag", MESSAGES)
    with closing(sqlite3.connect(bag / "bag.db3")) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("INSERT INTO messages SELECT NULL, topic_id, timestamp + 500000000, data FROM messages")
        database.commit()
        crashed = shutil.copytree(bag, tmp_path / "crashed")
    before = {path: path.read_bytes() for path in crashed.iterdir()}
    assert pcdist.load_table(crashed).topics[0].messages == 200
    assert {path: path.read_bytes() for path in crashed.iterdir()} == before


def test_a_definition_in_idl(tmp_path):
    text = f"""{"=" * 80}\nIDL: acme/msg/Motor\n// generated\n#include "other.idl"
    module acme {{ module msg {{
        typedef double double__2[2];
        module Motor_Constants {{ const uint8 OK = 1 << 2; }};
        @verbatim (language="comment", text="A (\\"big\\") motor; see http://x" "\\n")
        struct Motor {{ @default (value=3) int16 gear; double__2 load; sequence<boolean> on; }};
    }}; }};"""
    payload = b"\0\1\0\0" + struct.pack("<h6x2dI?", -2, 0.5, 1.5, 1, True)
    found = columns(pcdist.load_table(write_raw(tmp_path, [payload], "cdr", "acme/msg/Motor", text.encode())))
    assert [found[f"/raw.{name}"] for name in ("gear", "load[1]", "on[0]")] == [[-2], [1.5], [True]]


def test_json_messages(tmp_path):
    messages = [
        {"timestamp": {"sec": 9, "nsec": 0}, "speed": 1, "rate": 3, "pose": {"x": 0.5}, "mode": "a", "ok": True},
        {"speed": 1.5, "pose": {"x": None}, "mode": "b", "ok": False},
        {"speed": 2, "extra": [1, 2]},
    ]
    payloads = [*(json.dumps(each).encode() for each in messages), b"{broken"]
    table = pcdist.load_table(write_raw(tmp_path, payloads, "json"))
    found = columns(table)
    assert found["/raw.speed"] == [1, 1.5, 2, 2] and found["/raw.pose.x"][:2] == [0.5, None]
    assert found["/raw.mode"][:2] == ["a", "b"] and found["/raw.ok"][:2] == [True, False]
    assert (found["/raw.extra[1]"][1:3], found["/raw.rate"][0], found["/raw.rate_field"][0]) == ([None, 2], 1, 3)
    assert "1 of its 4 messages do not fit" in table.warnings[0]


def test_numbers_in_protobuf(tmp_path):
    file = descriptor_pb2.FileDescriptorProto(name="motor.proto", package="acme", syntax="proto3")
    file.enum_type.add(name="Mode").value.extend(
        descriptor_pb2.EnumValueDescriptorProto(name=name, number=at) for at, name in enumerate(["IDLE", "RUN"])
    )
    motor, kinds = file.message_type.add(name="Motor"), descriptor_pb2.FieldDescriptorProto
    motor.field.add(name="load", number=1, type=kinds.TYPE_DOUBLE)
    motor.field.add(name="turns", number=2, type=kinds.TYPE_SINT64)
    motor.field.add(name="phases", number=3, type=kinds.TYPE_FLOAT, label=kinds.LABEL_REPEATED)
    motor.field.add(name="mode", number=4, type=kinds.TYPE_ENUM, type_name=".acme.Mode")
    motor.field.add(name="spare", number=5, type=kinds.TYPE_MESSAGE, type_name=".acme.Motor")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    Motor = message_factory.GetMessageClass(pool.FindMessageTypeByName("acme.Motor"))
    messages = [Motor(load=at / 2, turns=-at, phases=[1, at], mode=at % 2, spare={"load": 7}) for at in range(3)]
    definition = descriptor_pb2.FileDescriptorSet(file=[file]).SerializeToString()
    path = write_raw(
        tmp_path, [each.SerializeToString() for each in messages], "protobuf", "acme.Motor", definition
    )
    found = columns(pcdist.load_table(path))
    assert (found["/raw.load"], found["/raw.turns"]) == ([0, 0.5, 1], [0, -1, -2])
    assert (found["/raw.phases[1]"], found["/raw.mode"]) == ([0, 1, 2], ["IDLE", "RUN", "IDLE"])
    assert found["/raw.spare.load"] == [7] * 3


def test_a_topic_that_cannot_be_decoded_spoils_no_other(tmp_path):
    with (tmp_path / "a.mcap").open("wb") as file:
        writer = Writer(file)
        writer.start()
        channels = [writer.register_channel(name, name, 0) for name in ("json", "flatbuffer")]
        for step in range(10):
            writer.add_message(channels[step % 2], step // 2 * 10**9, b"[4]", 0)
        writer.finish()
    table = pcdist.load_table(tmp_path / "a.mcap")
    assert (columns(table)["/json.data[0]"], columns(table)["/flatbuffer.rate"]) == ([4] * 5, [1] * 5)
    assert table.warnings[0].startswith("Topic /flatbuffer gives only its rate: its encoding is 'flatbuffer'")


def test_ulog_with_instances_and_a_dropout():
    table = pcdist.as_table(ulog(10))
    found = columns(table)
    assert (found["/attitude.thrust[1]"], found["/attitude/1.thrust[1]"]) == (
        list(range(10)),
        list(range(100, 110)),
    )
    assert found["/attitude.q.yaw"] == pytest.approx(np.arange(10) / 2, abs=1e-6)
    assert (found["/attitude.armed"], found["/attitude.rate"]) == ([True] * 10, [10] * 10)
    assert table.warnings == ("The logger dropped out 1 time(s), for 0.03 s in all.",)


def test_an_aloha_episode_is_a_file(tmp_path):
    for number in range(2):
        with h5py.File(tmp_path / f"episode_{number}.hdf5", "w") as file:
            file["action"] = file["observations/qpos"] = np.arange(14 * 5.0).reshape(5, 14) + number
            file.create_dataset("observations/images/top", (5, 480, 640, 3), "uint8", chunks=(1, 480, 640, 3))
            file["observations/images/wrist"] = np.zeros((5, 9000), "uint8")
            file["compress_len"] = np.ones((2, 5))
    table = pcdist.load_table(tmp_path)
    assert columns(table)["observations/qpos[13]"] == [13, 27, 41, 55, 69, 14, 28, 42, 56, 70]
    assert (len(table.variables), table.file_starts, table.warnings) == (28, (0, 5), ())
    assert table.left_out["observations/images/top"] == table.left_out["observations/images/wrist"]
    assert len(pcdist.load_table(tmp_path, topics=["observations"]).variables) == 14


def test_robomimic_has_a_group_for_each_episode(tmp_path):
    with h5py.File(tmp_path / "demos.hdf5", "w") as file:
        for number, steps in ((10, 2), (2, 3)):
            demo = file.create_group(f"data/demo_{number}")
            demo.attrs["success"] = number == 2
            demo.create_dataset("actions", data=np.full((steps, 2), number / 2), compression="gzip")
            demo["obs/eef_quat"] = demo["next_obs/eef_quat"] = [[0, 0, 0, (-1.0) ** at] for at in range(steps)]
        file["data/demo_10/rewards"] = [0.5, 1]
        file["mask/train"] = [b"demo_2"]
    found = columns(pcdist.load_table(tmp_path / "demos.hdf5"))
    assert (found["episode"], found["actions[1]"]) == ([0, 0, 0, 1, 1], [1, 1, 1, 5, 5])
    assert (found["success"], found["rewards"]) == ([True] * 3 + [False] * 2, [None] * 3 + [0.5, 1])
    assert found["obs/eef_quat[3]"] == [1] * 5 and len(found) == 9


@pytest.mark.parametrize(
    ("content", "cure"),
    [
        (b"WPILOG\0\1\0\0\0\0", "WPILib.*AdvantageScope"),
        (b"\xa3\x95\x80\x80YFMT\0BBnNZ", "ArduPilot.*mavlogdump"),
        (b"FMT, 128, 89, FMT, BBnNZ, Type,Length,Name,Format,Columns\n", "ArduPilot"),
        (b"#ROSBAG V1.2\n", "rosbag fix"),
    ],
)
def test_other_logs_are_refused_by_name(content, cure):
    with pytest.raises(InvalidTable, match=cure):
        pcdist.as_table(content)
