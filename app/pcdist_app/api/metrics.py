"""Prometheus metrics: this process's requests, and the whole service's state as Redis has it."""

from collections.abc import Iterator
from contextlib import suppress
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from redis import RedisError

from pcdist.distance.result import Verdict
from pcdist_app.api.webhooks import Sender
from pcdist_store.store import Store

_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
_TOTALS = {
    "cached": ("pcdist_cached_jobs", "Jobs answered from the result cache."),
    "slices": ("pcdist_slices", "Slices of work that were saved."),
    "lost_slices": ("pcdist_lost_slices", "Slices whose lease ran out."),
}
_MOST_MODELS = 10_000
_OF_LATEST = {
    "version": "The number of a model's latest version.",
    "l1": "Its L1 distance from its baseline.",
    "lower": "The lower end of that distance's interval.",
    "upper": "The upper end, on which the verdict rests.",
    "threshold": "The threshold of its check.",
    "p_value": "How rare it is among the accepted runs, if it was checked against them.",
    "runs": "How many those were.",
    "wear": "1 if its check found wear.",
    "accepted": "1 if it is accepted as healthy.",
}


class _ModelMetrics(Collector):
    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterator[Metric]:
        gauges = {
            name: GaugeMetricFamily(f"pcdist_model_{name}", text, labels=["model"])
            for name, text in _OF_LATEST.items()
        }
        pushed = GaugeMetricFamily("pcdist_model_pushed_timestamp_seconds", "When it came.", labels=["model"])
        verdicts = GaugeMetricFamily("pcdist_model_verdict", "1 for its verdict.", labels=["model", "verdict"])
        baseline = GaugeMetricFamily("pcdist_model_baseline_runs", "The runs in its baseline.", labels=["model"])
        refused = GaugeMetricFamily("pcdist_model_refused", "1 if its last push failed.", labels=["model"])
        for model in self._store.models.page(0, _MOST_MODELS).items:
            baseline.add_metric([model.name], len(model.baseline))
            refused.add_metric([model.name], model.refusal is not None)
            if latest := model.latest:
                pushed.add_metric([model.name], latest.created_at.timestamp())
                for name, gauge in gauges.items():
                    if (value := getattr(latest, name)) is not None:
                        gauge.add_metric([model.name], value)
                for verdict in get_args(Verdict):
                    verdicts.add_metric([model.name, verdict], int(verdict == latest.verdict))
        yield from (*gauges.values(), pushed, verdicts, baseline, refused)


class Metrics(Collector):
    def __init__(self, store: Store, senders: list[Sender]) -> None:
        self._store, self._senders = store, senders
        self._registry = registry = CollectorRegistry()
        labels = ["method", "route"]
        self.requests = Counter("pcdist_http_requests", "Requests.", [*labels, "status"], registry=registry)
        self.latency = Histogram(
            "pcdist_http_request_seconds", "Time to answer.", labels, buckets=_BUCKETS, registry=registry
        )
        ProcessCollector(registry=registry)
        registry.register(self)

    def text(self, with_models: bool) -> bytes:
        text = generate_latest(self._registry)
        with suppress(RedisError):
            text += generate_latest(_ModelMetrics(self._store)) if with_models else b""
        return text

    def collect(self) -> Iterator[Metric]:
        try:
            metrics = [*self._of_jobs(), *self._of_storage(), *self._of_webhooks()]
        except RedisError:
            metrics = []
        yield GaugeMetricFamily("pcdist_redis_up", "Whether Redis answers.", int(bool(metrics)))
        yield from metrics

    def _of_jobs(self) -> Iterator[Metric]:
        totals = self._store.jobs.totals()
        jobs = GaugeMetricFamily("pcdist_jobs", "Jobs that are kept.", labels=["status"])
        for status, count in self._store.jobs.counts().items():
            jobs.add_metric([status], count)
        ended = CounterMetricFamily("pcdist_finished_jobs", "Jobs that have ended.", labels=["status"])
        for status in ("succeeded", "failed", "cancelled"):
            ended.add_metric([status], totals.get(status, 0))
        yield from (jobs, ended)
        for counter, (name, description) in _TOTALS.items():
            yield CounterMetricFamily(name, description, totals.get(counter, 0))
        yield GaugeMetricFamily("pcdist_workers", "Connected worker processes.", self._store.workers())

    def _of_storage(self) -> Iterator[Metric]:
        stored = GaugeMetricFamily("pcdist_stored_objects", "Stored objects.", labels=["kind"])
        for kind, shelf in self._store.shelves.items():
            stored.add_metric([kind], shelf.count())
        yield stored
        memory = self._store.memory()
        yield GaugeMetricFamily("pcdist_redis_used_bytes", "Redis's memory.", memory.used)
        yield GaugeMetricFamily("pcdist_redis_max_bytes", "Its limit; 0 for none.", memory.limit)
        yield GaugeMetricFamily("pcdist_cache_bytes", "The shared cache's size.", self._store.cache.size())
        if disk := self._store.contents.disk:
            with suppress(OSError):
                yield GaugeMetricFamily("pcdist_files_free_bytes", "Room on the disk of the files.", disk.free())

    def _of_webhooks(self) -> Iterator[Metric]:
        labels = ["receiver"]
        waiting = GaugeMetricFamily("pcdist_webhook_waiting_events", "Events not yet taken.", labels=labels)
        failures = CounterMetricFamily("pcdist_webhook_failures", "Deliveries that failed.", labels=labels)
        gone = GaugeMetricFamily("pcdist_webhook_gone", "1 if the receiver has answered 410.", labels=labels)
        for sender in self._senders:
            for metric, value in (
                (waiting, sender.outbox.waiting()),
                (failures, sender.failures),
                (gone, sender.gone),
            ):
                metric.add_metric([str(sender.number)], value)
        yield from (waiting, failures, gone)
