"""Celery carries one message, "there is work". The records in Redis say what work, and give all guarantees."""

from contextlib import suppress

from celery import Celery
from celery.loaders.app import AppLoader
from kombu.exceptions import OperationalError
from redis import RedisError

from pcdist_store.leases import WAKE_UP_QUEUE

TASK = "pcdist.work"


class Queue:
    def __init__(self, redis_url: str) -> None:
        broker = redis_url.replace("unix://", "redis+socket://", 1)
        # A loader given by name would be imported with the working directory on the path.
        self.celery = Celery("pcdist", loader=AppLoader, fixups=[], set_as_current=False)
        self.celery.conf.update(
            # These two win over a CELERY_BROKER_URL that is meant for another program.
            broker_read_url=broker,
            broker_write_url=broker,
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            broker_channel_error_retry=True,
            broker_transport_options={
                # A lost message is sent again by the reconciler, so acknowledging would only cost disk flushes.
                "ack_emulation": False,
                "socket_timeout": 5,
                "health_check_interval": 10,
            },
            task_default_queue=WAKE_UP_QUEUE,
            task_ignore_result=True,
            task_publish_retry=False,
            # It concerns late acknowledgement only, but Celery warns at each reconnect unless it is set.
            worker_cancel_long_running_tasks_on_connection_loss=True,
            worker_disable_prefetch=True,
            worker_enable_remote_control=False,
            worker_lost_wait=0.1,
            worker_proc_alive_timeout=60,
        )

    def wake(self) -> None:
        """Have one worker look for work. If this fails, the reconciler does it later."""
        with suppress(OperationalError, RedisError):
            self.celery.send_task(TASK, ignore_result=True)
