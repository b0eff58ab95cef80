"""Keeps NumPy's and SciPy's linear algebra on the calling thread.

Their own threads spin while they wait for each other. On many small matrices, beside our threads or other
processes, that makes the work tens of times slower.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import scipy.linalg  # noqa: F401 (The controller sees only the libraries that are loaded.)
from threadpoolctl import ThreadpoolController


class _SerialBlas:
    """The limit is the whole process's, so it ends only when the last of its holders does."""

    def __init__(self) -> None:
        self._controller, self._lock, self._limit, self._holders = (
            ThreadpoolController(),
            threading.Lock(),
            ExitStack(),
            0,
        )

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._limit.enter_context(self._controller.limit(limits=1, user_api="blas"))
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._limit.close()


serial_blas = _SerialBlas()
