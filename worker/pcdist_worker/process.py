"""A worker: Celery's main process, and a pool of children that each run slices and reconcile."""

import multiprocessing
import os
import threading
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import structlog
from billiard.pool import EX_RECYCLE
from celery import current_app, shared_task, signals
from celery.exceptions import SecurityWarning
from redis import RedisError

from pcdist_store.store import Store
from pcdist_worker.compiling import warm_kernels
from pcdist_worker.kinds import all_kinds
from pcdist_worker.logs import configure_logs
from pcdist_worker.queue import TASK, Queue
from pcdist_worker.runner import Runner
from pcdist_worker.settings import WorkerSettings
from pcdist_worker.store_check import wait_for_store

_STUCK_SECONDS = 0.5
_PATIENCE_SECONDS = 240
"""How long a job waits for an object store. A signed request is good for little longer."""

log = structlog.get_logger("pcdist.worker")


class _RunnerProcess:
    """It travels in Celery's configuration. A child that is spawned, not forked, imports this module to unpickle
    it, and so learns of the task and the signals below."""

    def __init__(self, settings: WorkerSettings) -> None:
        self.settings = settings

    @cached_property
    def store(self) -> Store:
        return Store(self.settings, patience_seconds=_PATIENCE_SECONDS)

    @cached_property
    def runner(self) -> Runner:
        assert self.settings.redis_url
        return Runner(self.store, self.settings, all_kinds(), Queue(self.settings.redis_url).wake)


def run_worker(settings: WorkerSettings, processes: int) -> int:
    """Work until SIGTERM or SIGINT, finish the current slices, and return an exit status."""
    assert settings.redis_url
    wait_for_store(Store(settings), partial(_check_contents, settings))
    # Before the fork, so that a child that replaces a dead one is warm at once.
    all_kinds()
    warm_kernels()
    # Celery warns root, as in most containers, of messages that run code. Ours are empty, and JSON.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    celery = Queue(settings.redis_url).celery
    celery.conf.pcdist_child = _RunnerProcess(settings)
    worker = celery.Worker(
        pool="prefork",
        concurrency=processes,
        quiet=True,
        without_mingle=True,
        without_gossip=True,
        without_heartbeat=True,
    )
    log.info("worker starts", processes=processes)
    worker.start()
    return worker.exitcode or 0


def _check_contents(settings: WorkerSettings) -> None:
    """In a process of its own, since this one will fork, and obstore's threads would not survive that."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as apart:
        apart.submit(_find_contents, settings).result()


def _find_contents(settings: WorkerSettings) -> None:
    Store(settings).contents.place(may_claim=False)


@shared_task(name=TASK)
def _work() -> None:
    try:
        current_app.conf.pcdist_child.runner.work()
    except RedisError as error:
        log.warning("Redis failed during a slice", reason=str(error))


@signals.worker_process_init.connect
def _start_child(**_: Any) -> None:
    child = current_app.conf.pcdist_child
    configure_logs(child.settings.log_level)
    threading.excepthook = _end_with_thread
    arguments = child.store, child.runner, child.settings.reconcile_seconds
    threading.Thread(target=_reconcile, args=arguments, daemon=True).start()
    threading.Thread(target=_end_when_stuck, args=(child,), daemon=True).start()


@signals.setup_logging.connect
def _keep_logging(**_: Any) -> None:
    """Any receiver keeps Celery from replacing our logging."""


def _end_with_thread(failure: threading.ExceptHookArgs) -> None:
    """A process that has lost one of its threads would look sound. Celery replaces one that ends."""
    log.error("a background task failed", exc_info=failure.exc_value)
    os._exit(os.EX_SOFTWARE)


def _reconcile(store: Store, runner: Runner, period: float) -> None:
    while True:
        with suppress(RedisError), store.announce_worker() as presence:
            while True:
                # After an outage, this wait lets the holders of leases renew or save them first.
                time.sleep(period)
                presence.get_message()
                runner.reconcile()
        time.sleep(period)


def _end_when_stuck(child: _RunnerProcess) -> None:
    """Some steps cannot be cut into slices. If one outlasts its cancelled job, Celery gets a new process."""
    unwanted = None
    while True:
        time.sleep(child.settings.slice_seconds + _STUCK_SECONDS)
        if (claim := child.runner.claim) and claim is unwanted:
            log.warning("ending a step whose job has ended", job_id=claim.job)
            os._exit(EX_RECYCLE)
        with suppress(RedisError):
            unwanted = claim if claim and not child.store.jobs.is_running(claim.job) else None
