"""The data directory of a private Redis: its lock, its version, its socket and its files."""

import fcntl
import hashlib
import os
import re
import stat
import time
from pathlib import Path

from redis.connection import parse_url

from pcdist.errors import PcdistError
from pcdist_store import codec

SOCKET = "redis.sock"
LOCK_WAIT_SECONDS = 2


def lock(directory: Path) -> int:
    """Make the directory ours, until every process that has the returned file descriptor has ended."""
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    file = os.open(directory / "lock", os.O_WRONLY | os.O_CREAT, 0o600)
    # The Redis of a service that was just killed holds the lock for a moment longer.
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while True:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() > deadline:
                raise PcdistError(f"Another pcdist is using {directory}. Stop it, or give --data-dir.") from None
            time.sleep(0.05)
        else:
            _check_format(directory / "format")
            return file


def redis_url(directory: Path) -> str:
    """A socket's path holds only about 100 bytes, so an awkward directory is reached through a short link."""
    directory = directory.resolve()
    if not re.fullmatch(r"[\w./-]{1,80}", str(directory), re.ASCII):
        directory = _short_link(directory)
    return f"unix://{directory / SOCKET}"


def default_files(redis_url: str) -> str | None:
    """The folder beside a private Redis, and None for any other Redis."""
    socket = Path(parse_url(redis_url).get("path", ""))
    private = socket.name == SOCKET and (socket.parent / "format").exists()
    return str(socket.parent.resolve() / "files") if private else None


def mark_upgraded(directory: Path) -> None:
    """From now on, earlier releases refuse the directory."""
    (directory / "format").write_text(f"{codec.FORMAT}\n")


def _check_format(file: Path) -> None:
    text = file.read_text(errors="replace").strip() if file.exists() else ""
    if not text:
        mark_upgraded(file.parent)
    elif not text.isdecimal():
        raise PcdistError(f"{file} should hold a number, so {file.parent} is no data directory of pcdist.")
    else:
        codec.check_format(int(text), f"The data directory {file.parent}")


def _short_link(directory: Path) -> Path:
    links = Path(f"/tmp/pcdist-{os.getuid()}")
    links.mkdir(mode=0o700, exist_ok=True)
    status = links.lstat()
    if status.st_uid != os.getuid() or not stat.S_ISDIR(status.st_mode) or status.st_mode & 0o077:
        raise PcdistError(f"{links} must be private to you. Remove it, or use a --data-dir with a short path.")
    link = links / hashlib.sha256(os.fsencode(directory)).hexdigest()[:16]
    if not link.is_symlink():
        link.symlink_to(directory)
    return link
