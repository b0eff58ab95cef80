"""The one runner of all kinds of job: it claims a unit of work, holds its lease, and records a failure."""

import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

import structlog
from cachetools import LRUCache
from redis import RedisError

from pcdist.client.errors import JobFailed
from pcdist.errors import PcdistError
from pcdist.protocol.resources import Problem
from pcdist_store.leases import Claim
from pcdist_store.store import Store
from pcdist_worker.driver import Driver
from pcdist_worker.kind import Kind
from pcdist_worker.settings import WorkerSettings

KEPT_JOBS = 8
"""The running jobs whose computations a process holds. Any other is built anew for each of its slices."""

log = structlog.get_logger("pcdist.worker")


class Runner:
    def __init__(
        self, store: Store, settings: WorkerSettings, kinds: Mapping[str, Kind[Any, Any]], wake: Callable[[], None]
    ) -> None:
        self._store = store
        self._settings = settings
        self._kinds = kinds
        self._wake = wake
        self._drivers: LRUCache[str, Driver] = LRUCache(KEPT_JOBS)
        self._lock = threading.Lock()
        self.claim: Claim | None = None
        """The one that is being worked on."""

    def work(self) -> bool:
        """Do one slice of the job whose turn it is. Returns whether there was any."""
        if (claim := self._store.leases.claim()) is None:
            return False
        with structlog.contextvars.bound_contextvars(job_id=claim.job), self._store.leases.holding(claim):
            if claim.more_work:
                self._wake()
            if self._attempt(claim):
                self._wake()
        return True

    def reconcile(self) -> None:
        """Hand out again what a silent worker held, and replace a wake-up message that was lost."""
        jobs, more_work = self._store.leases.reconcile()
        for job in jobs:
            log.warning("a lease ran out", job_id=job)
        if more_work:
            self._wake()
        self._drop_ended()

    def _drop_ended(self) -> None:
        """A computation may hold gigabytes, and its job may have been cancelled, or ended by another worker."""
        with self._lock:
            for job in [job for job in self._drivers if not self._store.jobs.is_running(job)]:
                del self._drivers[job]

    def _attempt(self, claim: Claim) -> bool:
        self.claim = claim
        try:
            return self._slice(claim)
        except RedisError:
            # The job is not to blame. Its lease runs out, and the slice is done again.
            raise
        except PcdistError as error:
            log.warning("job failed", reason=str(error))
            problem = Problem.of(error)
        except Exception as error:
            log.exception("job failed")
            problem = Problem.of(JobFailed(f"The worker met a {type(error).__name__}. Its log has the details."))
        finally:
            self.claim = None
        return self._store.leases.fail(claim, problem)

    def _slice(self, claim: Claim) -> bool:
        if claim.kind not in self._kinds:
            raise JobFailed(f"A worker does not know jobs of the kind {claim.kind!r}. Upgrade all workers.")
        with self._lock:
            driver = self._drivers.pop(claim.job, None)
        began = time.perf_counter()
        if driver is None:
            log.info("job taken up", kind=claim.kind)
            driver = Driver(self._store, self._settings, self._kinds[claim.kind], claim)
        step = driver.lead if claim.shard is None else driver.advance_shard
        more_work = step(claim, time.perf_counter() - began)
        # Short jobs must not push out the long ones, whose computations may take seconds to build.
        if self._store.jobs.is_running(claim.job):
            with self._lock:
                self._drivers[claim.job] = driver
        else:
            log.info("job ended", kind=claim.kind)
        return more_work
