"""Recordings that are written byte by byte."""

import math
import struct

from mcap.writer import Writer

ATTITUDE = "attitude:uint64_t timestamp;float[4] q;float[2] thrust;bool armed;uint8_t[7] _padding0;"


def write_raw(folder, payloads, encoding, name="", definition=b""):
    """An MCAP file with these messages on /raw, one a second."""
    with (folder / "raw.mcap").open("wb") as file:
        writer = Writer(file)
        writer.start()
        channel = writer.register_channel("/raw", encoding, writer.register_schema(name, "", definition))
        for second, payload in enumerate(payloads):
            writer.add_message(channel, second * 10**9, payload, 0)
        writer.finish()
    return folder / "raw.mcap"


def ulog(steps, formats=(ATTITUDE,)):
    """Two instances of `attitude` at 10 Hz, and a dropout."""
    records = [("B", bytes(40)), *(("F", each.encode()) for each in formats)]
    records += [("A", struct.pack("<BH", instance, instance) + b"attitude") for instance in range(2)]
    records.append(("O", struct.pack("<H", 30)))
    for step in range(steps):
        q = math.cos(step / 4), 0, 0, math.sin(step / 4)
        for instance in range(2):
            fields = instance, 10**6 + step * 10**5, *q, 0.5, step + 100 * instance, True
            records.append(("D", struct.pack("<HQ6f?", *fields)))
    body = b"".join(struct.pack("<HB", len(data), ord(kind)) + data for kind, data in records)
    return b"ULog\x01\x12\x35\x01" + struct.pack("<Q", 10**6) + body
