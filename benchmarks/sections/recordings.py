"""Reading recordings: many small messages, and a bag that is mostly pictures."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from rosbags.highlevel import AnyReader

import pcdist
from benchmarks.bags import IMAGE, IMU, Packed, robot, serialised, standard_types, write_packed_mcap
from benchmarks.page import Figures, Part, duration, paragraph, target
from benchmarks.timing import isolated, median_seconds, timed

TITLE = "Reading recordings"
NEEDS_SHARED = False

LOOP_SECONDS, MESSAGES_A_SECOND = 10, 300
PICTURE_BYTES, PICTURES_A_SECOND = 640 * 480 * 3, 30


def looped(seconds: int, *, pictures: bool = False) -> Iterator[Packed]:
    """The same ten seconds again and again, since serialising is slow."""
    messages = robot(LOOP_SECONDS)
    if pictures:
        picture = {"data": np.random.default_rng(0).integers(256, size=PICTURE_BYTES, dtype=np.uint8)}
        messages += [("/camera", at, IMAGE, picture) for at in np.arange(0, LOOP_SECONDS, 1 / PICTURES_A_SECOND)]
    loop = sorted(serialised(messages, standard_types()), key=lambda message: message[1])
    for start in range(0, seconds, LOOP_SECONDS):
        yield from ((topic, time + start * 10**9, name, payload) for topic, time, name, payload in loop)


def with_rosbags(path: Path) -> dict[str, list[Any]]:
    """The same readings in a list for each topic, with nothing yet made of them."""
    lists = defaultdict(list)
    with AnyReader([path]) as reader:
        for connection, time, payload in reader.messages():
            message: Any = reader.deserialize(payload, connection.msgtype)
            if connection.msgtype == IMU:
                q, w, a = message.orientation, message.angular_velocity, message.linear_acceleration
                row: Any = (time, q.x, q.y, q.z, q.w, w.x, w.y, w.z, a.x, a.y, a.z)
            else:
                row = (time, message.name, message.position, message.velocity, message.effort)
            lists[connection.topic].append(row)
    return lists


def measure(quick: bool) -> Figures:
    seconds, filmed, runs = (10, 10, 1) if quick else (300, 80, 3)
    with TemporaryDirectory() as folder:
        short, long = (write_packed_mcap(Path(folder, f"{n}.mcap"), looped(n * seconds), "none") for n in (1, 10))
        _read(short, seconds)
        figures: Figures = {
            "messages": seconds * MESSAGES_A_SECOND,
            "ours": median_seconds(lambda: _read(short, seconds), runs),
            "rosbags": median_seconds(lambda: with_rosbags(short), runs),
            "tenfold": median_seconds(lambda: _read(long, 10 * seconds), runs),
        }
        for name, checksums in (("pictures", False), ("checked", True)):
            path = Path(folder, "pictures.mcap")
            write_packed_mcap(path, looped(filmed, pictures=True), "none", enable_crcs=checksums)
            figures[name] = isolated(_pictures, path, short, filmed)
    return figures


def _read(path: Path, seconds: int) -> None:
    counts = {topic.name: topic.messages for topic in pcdist.load_table(path).topics}
    if counts["/imu"] + counts["/joint_states"] != seconds * MESSAGES_A_SECOND:
        raise AssertionError(f"Read as {counts}.")


def _pictures(path: Path, small: Path, seconds: int) -> Figures:
    """Both read from the operating system's cache, which is the harder comparison."""

    def read_bytes() -> None:
        with path.open("rb") as file:
            while file.read(1 << 20):
                pass

    pcdist.load_table(small)
    read_bytes()
    return {"bytes": path.stat().st_size, "reading": timed(read_bytes)[1], "ours": timed(_read, path, seconds)[1]}


def render(figures: Figures) -> Part:
    speed, growth = figures["rosbags"] / figures["ours"], figures["tenfold"] / figures["ours"]
    pictures, checked = figures["pictures"], figures["checked"]
    share, megabytes = pictures["reading"] / pictures["ours"], max(pictures["megabytes"], checked["megabytes"])
    text = f"""An MCAP file of {figures["messages"]:,} IMU and joint messages becomes a table in
        {duration(figures["ours"])}; `rosbags` takes {duration(figures["rosbags"])} to put them into lists. A bag
        of {pictures["bytes"] / 1e9:.1f} GB, mostly pictures, takes {duration(pictures["ours"])}, or
        {duration(checked["ours"])} if it has checksums to verify."""
    targets = [
        target("Messages into a table", "10 times as fast as `rosbags`", f"{speed:.1f} times", speed >= 10),
        target("Ten times the messages", "at most 12 times the time", f"{growth:.1f} times", growth <= 12),
        target("Memory for a bag of pictures", "under 500 MB", f"{megabytes:.0f} MB", megabytes < 500),
        target("Speed for a bag of pictures", "half that of reading it", f"{share:.2f} of it", share >= 0.5),
    ]
    return Part([paragraph(text)], targets)
