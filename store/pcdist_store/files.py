"""The places that `PCDIST_FILES_URL` can name: a folder, or a bucket of an object store.

Both raise `OSError`: `FileNotFoundError` for what is absent, and `ConnectionError` for what may pass.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

if TYPE_CHECKING:
    from obstore.store import S3Store

_ENDPOINT_VARIABLES = ("AWS_ENDPOINT", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3")


def checked_files_url(url: str) -> str:
    """A bucket's URL, or a folder's absolute path."""
    if url.startswith("s3://"):
        if not re.fullmatch(r"s3://[\w.-]+(/[^/?#]+)*/?", url):
            raise ValueError("it must be s3://BUCKET or s3://BUCKET/PREFIX. Credentials go into AWS_* variables")
        for name in _ENDPOINT_VARIABLES:
            # obstore would panic at the first request.
            if name in os.environ and not re.fullmatch(r"https?://[^\s/]+\S*", os.environ[name]):
                raise ValueError(f"{name} must be an address that begins with http:// or https://")
        return url.rstrip("/")
    if url.startswith("file:///"):
        url = unquote(url.removeprefix("file://"))
    elif "://" in url:
        raise ValueError("it must be a folder's path, or s3://BUCKET/PREFIX")
    return str(Path(url).expanduser().absolute())


class Folder:
    """obstore's own store for folders does not flush to disk, and hides the drafts that a kill leaves."""

    def __init__(self, path: str) -> None:
        self.path = Path(path)

    def make_folder(self, name: str) -> None:
        (self.path / name).mkdir(mode=0o700, parents=True)
        _flush(self.path)

    def write(self, name: str, data: bytes) -> None:
        """Once this returns, the file outlasts a power cut."""
        (file := self.path / name).write_bytes(data)
        _flush(file)
        _flush(file.parent)

    def read(self, name: str) -> bytes:
        return (self.path / name).read_bytes()

    def delete(self, name: str) -> None:
        (self.path / name).unlink(missing_ok=True)

    def names(self, folder: str) -> list[str]:
        return [f"{folder}/{file.name}" for file in (self.path / folder).iterdir()]


class Bucket:
    """obstore's threads do not survive a fork, so a process that has used a bucket must not fork."""

    def __init__(self, url: str, patience_seconds: float) -> None:
        self._url, self._patience = url, timedelta(seconds=patience_seconds)
        self._store: S3Store | None = None

    def make_folder(self, name: str) -> None:
        """A bucket has none."""

    def write(self, name: str, data: bytes) -> None:
        with self._using() as store:
            # The parts of an upload that is killed would stay, unseen by any list.
            store.put(name, data, use_multipart=False)

    def read(self, name: str) -> bytes:
        with self._using() as store:
            return bytes(store.get(name).bytes())

    def delete(self, name: str) -> None:
        with self._using() as store:
            store.delete(name)

    def names(self, folder: str) -> list[str]:
        with self._using() as store:
            return [entry["path"] for entry in store.list(folder).collect()]

    @contextmanager
    def _using(self) -> Iterator["S3Store"]:
        from obstore import exceptions
        from obstore.store import S3Store

        try:
            self._store = self._store or S3Store.from_url(
                self._url,
                # Plain HTTP is used only where the endpoint says so. A large file may take minutes.
                client_options={"allow_http": True, "timeout": "10min", "read_timeout": "1min"},
                retry_config={"retry_timeout": self._patience, "max_retries": 1000},
            )
            yield self._store
        except FileNotFoundError as error:
            raise FileNotFoundError(_reason(error)) from None
        except (exceptions.PermissionDeniedError, exceptions.UnauthenticatedError) as error:
            raise PermissionError(_reason(error)) from None
        except exceptions.BaseError as error:
            raise ConnectionError(_reason(error)) from None


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _reason(error: Exception) -> str:
    """The server's own words, or else obstore's without the dump that follows them."""
    said = re.search(r"<Message>(.*?)</Message>", str(error))
    return said[1] if said else str(error).splitlines()[0]
