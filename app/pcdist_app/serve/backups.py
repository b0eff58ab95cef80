"""`pcdist backup` and `pcdist restore`: their files, and their way to a Redis that may not be running."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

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
    beside = None if path == _STANDARD else path.resolve().parent
    with _store(settings) as store, tempfile.TemporaryDirectory(dir=beside) as folder:
        with (draft := Path(folder, path.name)).open("w+b") as file:
            write_backup(store, file)
            file.seek(0)
            os.fsync(file)
            if not beside:
                shutil.copyfileobj(file, sys.stdout.buffer)
        if beside:
            draft.chmod(0o600)
            draft.replace(path.resolve())


def restore_from(settings: Settings, path: Path) -> None:
    with tempfile.TemporaryFile() if path == _STANDARD else path.open("rb") as file:
        if path == _STANDARD:
            shutil.copyfileobj(sys.stdin.buffer, file)
            file.seek(0)
        if file.read(5) == b"REDIS":
            raise InvalidFile(
                "This is a snapshot of Redis's own. Copy it into a new data directory as appendonly.aof, and "
                "serve that with a Redis that is no older than the one that wrote it."
            )
        with _store(settings) as store:
            restore_backup(store, file)


@contextmanager
def _store(settings: Settings) -> Iterator[Store]:
    configure_logs("WARNING")
    supervisor = Supervisor()
    try:
        if not settings.redis_url:
            url = directory.redis_url(settings.data_dir)
            url = url if answers(url) else start_redis(supervisor, settings)
            settings = settings.model_copy(update={"redis_url": url, "redis_dir": settings.data_dir})
        yield Store(settings, socket_timeout=_PATIENCE_SECONDS)
    except RedisError as error:
        raise PcdistError(f"Redis failed: {error}") from None
    finally:
        supervisor.stop()
