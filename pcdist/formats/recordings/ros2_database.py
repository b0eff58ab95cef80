"""Reads the SQLite file of a ROS 2 bag. Nothing is written to it, and no view or expression in it is evaluated."""

import math
import shutil
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from pcdist.errors import InvalidTable
from pcdist.formats.recordings.recording import Channel, Recording
from pcdist.formats.recordings.unpacking import LARGEST_CHUNK, damaged

_TABLES = ("topics", "messages", "message_definitions")
_ALLOWED = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ)


def read_database(path: Path, recording: Recording) -> None:
    missing = _missing_bytes(path)
    try:
        with _address(path) as address, closing(sqlite3.connect(address, uri=True)) as database:
            database.text_factory = bytes
            database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, LARGEST_CHUNK)
            database.execute("PRAGMA trusted_schema = OFF")
            database.execute("PRAGMA cell_size_check = ON")
            # Despite its name, this only lets SQLite read on in a file that is shorter than its header says.
            database.execute(f"PRAGMA writable_schema = {bool(missing)}")
            tables = _plain_tables(database)
            size = math.prod(database.execute(f"PRAGMA page_{each}").fetchone()[0] for each in ("count", "size"))
            database.set_authorizer(
                lambda action, *_: sqlite3.SQLITE_OK if action in _ALLOWED else sqlite3.SQLITE_DENY
            )
            _read_messages(database, _channels(database, tables, recording), recording, size)
    except (sqlite3.Error, UnicodeError) as error:
        if not missing:
            raise damaged(f"SQLite says, {str(error)[:100]!r}") from None
    if missing:
        recording.loss = f"its last {missing:,} bytes are missing"


def _missing_bytes(path: Path) -> int:
    with path.open("rb") as file:
        page_size, pages = struct.unpack(">16xH10xI", file.read(32).ljust(32, b"\0"))
    return max(pages * (1 << 16 if page_size == 1 else page_size) - path.stat().st_size, 0)


@contextmanager
def _address(path: Path) -> Iterator[str]:
    """After a crash the last messages lie in a write-ahead log, which SQLite reads only where it may write."""
    log = path.with_name(f"{path.name}-wal")
    if not (log.is_file() and log.stat().st_size):
        yield f"{path.absolute().as_uri()}?mode=ro&immutable=1"
        return
    with TemporaryDirectory() as folder:
        for each in (path, log):
            shutil.copyfile(each, Path(folder, each.name))
        yield f"{Path(folder, path.name).as_uri()}?mode=ro"


def _plain_tables(database: sqlite3.Connection) -> set[str]:
    kinds = {name.decode().lower(): kind for _, name, kind, *_ in database.execute("PRAGMA table_list")}
    if not {"topics", "messages"} <= kinds.keys():
        raise InvalidTable("The file is an SQLite database, but no ROS 2 bag. Save the table as CSV or Parquet.")
    for name in kinds.keys() & _TABLES:
        if kinds[name] != b"table" or any(
            column[-1] for column in database.execute(f"PRAGMA table_xinfo({name})")
        ):
            raise InvalidTable(f"In this database, {name!r} is a view or is computed. That is no ROS 2 bag's way.")
    return set(kinds)


def _channels(database: sqlite3.Connection, tables: set[str], recording: Recording) -> dict[int, Channel]:
    definitions = {}
    if "message_definitions" in tables:
        definitions = dict(
            database.execute("SELECT topic_type, encoded_message_definition FROM message_definitions")
        )
    channels = {}
    for number, *texts in database.execute("SELECT id, name, type, serialization_format FROM topics"):
        definition = definitions.get(texts[1]) or b""
        if not isinstance(number, int) or not all(isinstance(each, bytes) for each in (*texts, definition)):
            raise damaged("its list of topics makes no sense")
        name, type, encoding = (text.decode() for text in texts)
        if channel := recording.channel(name, type, encoding, definition):
            channels[number] = channel
    return channels


def _read_messages(
    database: sqlite3.Connection, channels: dict[int, Channel], recording: Recording, room: int
) -> None:
    """Pictures are not even fetched."""
    decoded = ",".join(str(number) for number, channel in channels.items() if channel.is_decoded)
    data = f"CASE WHEN topic_id IN ({decoded}) THEN data ELSE x'' END"
    for number, time, payload in database.execute(f"SELECT topic_id, timestamp, {data} FROM messages NOT INDEXED"):
        if type(time) is not int or type(payload) is not bytes:
            raise sqlite3.DatabaseError("a message has no time or no content")
        if (room := room - len(payload) - 1) < 0:
            raise sqlite3.DatabaseError("its pages lead to more messages than it has room for")
        if channel := channels.get(number):
            recording.add(channel, max(time, 0), payload, 0, len(payload))
