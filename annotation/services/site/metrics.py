"""What Prometheus reads: the state of the work from the database, and this process's requests."""

from collections.abc import Iterator

from django.db.models import Count, Min
from django.utils import timezone
from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from annotation.models import Job, Photo
from annotation.services.core import recent_counts
from annotation.services.jobs import leases
from annotation.services.jobs.queues import Queue
from annotation.services.photos import model_loader

_registry = CollectorRegistry()
REQUESTS = Histogram(
    "tagsite_request_seconds",
    "Time to answer a request, in this process",
    ["view", "status"],
    buckets=(0.01, 0.03, 0.1, 0.3, 1, 3, 10),
    registry=_registry,
)


class _Work(Collector):
    def collect(self) -> Iterator[GaugeMetricFamily]:
        now = timezone.now()
        by_status = Photo.objects.filter(trashed_at=None).values_list("status").annotate(size=Count("*"))
        photos = recent_counts.of("all photos", lambda: dict(by_status), lambda counts: sum(counts.values()))
        yield _gauge("photos", "Photos outside the trash", "status", Photo.Status.values, photos)
        jobs = dict(Job.objects.values_list("state").annotate(Count("id")))
        yield _gauge("jobs", "Jobs on record", "state", Job.State.values, jobs)
        due = Job.objects.filter(state=Job.State.QUEUED, due_at__lte=now).values_list("queue")
        waits = {queue: (now - since).total_seconds() for queue, since in due.annotate(Min("due_at"))}
        yield _gauge("queue_wait_seconds", "How long the oldest job has been due", "queue", [*Queue], waits)
        alive = list(leases.live_workers().values_list("queues", flat=True))
        workers = {queue.value: sum(queue in queues for queues in alive) for queue in Queue}
        yield _gauge("workers", "Workers seen lately", "queue", [*Queue], workers)
        yield GaugeMetricFamily(
            "tagsite_image_model_ready", "1 once a worker has the image model", model_loader.status().is_ready
        )


_registry.register(_Work())
ProcessCollector(registry=_registry)


def exposition() -> bytes:
    return generate_latest(_registry)


def _gauge(name: str, meaning: str, label: str, keys: list[str], values: dict) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"tagsite_{name}", meaning, labels=[label])
    for key in keys:
        gauge.add_metric([str(key)], values.get(key, 0))
    return gauge
