"""`pcdist backup` and `pcdist restore`: their files, and their way to a Redis that may not be running."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import IO

from redis import RedisError

from pcdist.errors import InvalidFile, InvalidInput, PcdistError
from pcdist_app.serve.private_redis import answers, start_redis
from pcdist_app.serve.supervisor import Supervisor
from pcdist_app.settings import Settings
from pcdist_store import directory
from pcdist_store.backup import restore_backup, write_backup
from pcdist_store.store import Store
from pcdist_worker.logs import configure_logs

_STANDARD = Path("-")
_PATIENCE_SECONDS = 600


def back_up(settings: Settings, path: Path) -> None:
    """An earlier file is replaced only by a whole one. Only its owner can read it."""
    if not (settings.redis_url or (settings.data_dir / "format").exists()):
        raise InvalidInput(f"{settings.data_dir} is no data directory. Give --data-dir, or set PCDIST_REDIS_URL.")
    with _output(path) as file, _store(settings) as store:
        write_backup(store, file)


def restore_from(settings: Settings, path: Path) -> None:
    with _input(path) as file:
        if file.read(5) == b"REDIS":
            raise InvalidFile(
                "This is a snapshot of Redis's own. Copy it into a new data directory as appendonly.aof, "
                "beside the folder `files`, and serve that with a Redis that is no older than its writer."
            )
        with _store(settings) as store:
            restore_backup(store, file)


@contextmanager
def _output(path: Path) -> Iterator[IO[bytes]]:
    """A draft, which takes the place of a file once it is whole, or else a pipe or a device."""
    if path == _STANDARD or (path.exists() and not path.is_file()):
        with _opened(path, "wb", sys.stdout.buffer) as stream:
            yield stream
        return
    draft = path.resolve().with_name(f"{path.name}.partial")
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as private:
            yield private
            private.flush()
            os.fsync(private)
        draft.replace(path.resolve())
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _input(path: Path) -> Iterator[IO[bytes]]:
    """A backup is read twice, so a pipe is copied first."""
    with _opened(path, "rb", sys.stdin.buffer) as stream, tempfile.TemporaryFile() as copy:
        if not stream.seekable():
            shutil.copyfileobj(stream, copy)
            copy.seek(0)
        yield stream if stream.seekable() else copy


def _opened(path: Path, mode: str, standard: IO[bytes]) -> AbstractContextManager[IO[bytes]]:
    return nullcontext(standard) if path == _STANDARD else path.open(mode)


@contextmanager
def _store(settings: Settings) -> Iterator[Store]:
    configure_logs("WARNING")
    supervisor = Supervisor()
    try:
        if not settings.redis_url:
            url = directory.redis_url(settings.data_dir)
            url = url if answers(url) else start_redis(supervisor, settings)
            settings = settings.model_copy(update={"redis_url": url, "redis_dir": settings.data_dir})
        yield Store(settings, patience_seconds=60, socket_timeout=_PATIENCE_SECONDS)
    except RedisError as error:
        raise PcdistError(f"Redis failed: {error}") from None
    finally:
        supervisor.stop()
