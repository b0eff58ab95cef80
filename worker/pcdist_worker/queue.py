"""Celery carries one message, "there is work". The records in Redis say what work, and give all guarantees."""

from contextlib import suppress
from typing import Any

from celery import Celery
from celery.loaders.app import AppLoader
from kombu.exceptions import OperationalError
from kombu.transport import TRANSPORT_ALIASES
from kombu.transport import redis as kombu_redis
from redis import RedisError

from pcdist_store.connection import connection_options
from pcdist_store.leases import WAKE_UP_QUEUE

TASK = "pcdist.work"
_BROKER = "pcdist://redis"
TRANSPORT_ALIASES["pcdist"] = f"{__name__}:Transport"


class _QueueChannel(kombu_redis.Channel):
    """kombu reads a URL otherwise than redis-py does, and verifies no certificate. So it never sees ours."""

    def _connparams(self, asynchronous: bool = False) -> dict[str, Any]:
        options = connection_options(self.connection.client.transport_options["redis_url"])
        # kombu wraps this class, to learn of disconnects.
        self.connection_class = options.pop("connection_class", kombu_redis.Channel.connection_class)
        wrapped = super()._connparams(asynchronous)["connection_class"]
        return {"health_check_interval": self.health_check_interval, **options, "connection_class": wrapped}


class Transport(kombu_redis.Transport):
    Channel = _QueueChannel


class Queue:
    def __init__(self, redis_url: str) -> None:
        # A loader given by name would be imported with the working directory on the path.
        self.celery = Celery("pcdist", loader=AppLoader, fixups=[], set_as_current=False)
        self.celery.conf.update(
            # These two win over a CELERY_BROKER_URL that is meant for another program.
            broker_read_url=_BROKER,
            broker_write_url=_BROKER,
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            broker_channel_error_retry=True,
            broker_transport_options={
                # A lost message is sent again by the reconciler, so acknowledging would only cost disk flushes.
                "ack_emulation": False,
                # For publishing, which must not hold up a request. A worker reconnects for ever.
                "max_retries": 0,
                "redis_url": redis_url,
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
