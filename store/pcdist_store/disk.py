"""The disk of the files, or of Redis. A Redis that flushes every write exits when one fails, so we look first."""

import resource
import shutil
from contextlib import suppress
from pathlib import Path

from pcdist.client.errors import StoreFull
from pcdist_store.settings import MEBIBYTE

_FULL_BYTES = 3 * MEBIBYTE
"""With less, the next chunk of a blob may not fit."""
_MARGIN_SHARE, _LARGEST_MARGIN = 0.1, 256 * MEBIBYTE


class Disk:
    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def free(self) -> int:
        """The bytes that Redis can still append, also under `ulimit -f`."""
        free = shutil.disk_usage(self._directory).free
        if (largest_file := resource.getrlimit(resource.RLIMIT_FSIZE)[0]) != resource.RLIM_INFINITY:
            for file in self._directory.glob("appendonlydir/*.incr.aof"):
                with suppress(FileNotFoundError):
                    free = min(free, largest_file - file.stat().st_size)
        return free

    def margin(self) -> float:
        """What uploads leave for jobs."""
        return min(_MARGIN_SHARE * shutil.disk_usage(self._directory).total, _LARGEST_MARGIN)

    def shortage(self, needed: float = 0) -> StoreFull | None:
        """The error to raise, unless `needed` bytes are free beyond the least that Redis can run with."""
        if (free := self.free()) >= (needed := needed + _FULL_BYTES):
            return None
        return StoreFull(
            f"The disk that holds {self._directory} is too full: {free / MEBIBYTE:,.1f} MiB are free, and "
            f"{needed / MEBIBYTE:,.1f} MiB are needed. Free some space there, and the service goes on."
        )
