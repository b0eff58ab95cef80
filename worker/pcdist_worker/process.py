"""A worker: Celery's main process, and a pool of children that each run slices and reconcile."""

import threading
import time
from contextlib import suppress
from typing import Any

import structlog
from celery import signals
from redis import RedisError

from pcdist_store.store import Store
from pcdist_worker.kinds import all_kinds
from pcdist_worker.queue import TASK, Queue
from pcdist_worker.runner import Runner
from pcdist_worker.settings import WorkerSettings
from pcdist_worker.warm import wait_for_store, warm_kernels

log = structlog.get_logger("pcdist.worker")


def run_worker(settings: WorkerSettings, processes: int) -> int:
    """Work until SIGTERM or SIGINT, finish the current slices, and return an exit status."""
    assert settings.redis_url
    store, queue = Store(settings), Queue(settings.redis_url)
    runner = Runner(store, settings, all_kinds(), queue.wake)
    wait_for_store(store)
    # Before the fork, so that a child that replaces a dead one is warm at once.
    warm_kernels()

    @queue.celery.task(name=TASK)
    def work() -> None:
        try:
            runner.work()
        except RedisError as error:
            log.warning("Redis failed during a slice", reason=str(error))

    @signals.worker_process_init.connect(weak=False)
    def start_reconciler(**_: Any) -> None:
        threading.Thread(target=_reconcile, args=(store, runner, settings.reconcile_seconds), daemon=True).start()

    # Any receiver keeps Celery from replacing our logging.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    worker = queue.celery.Worker(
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


def _reconcile(store: Store, runner: Runner, period: float) -> None:
    while True:
        with suppress(RedisError), store.announce_worker() as presence:
            while True:
                # After an outage, this wait lets the holders of leases renew or save them first.
                time.sleep(period)
                presence.get_message()
                runner.reconcile()
        time.sleep(period)
