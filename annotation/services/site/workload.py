"""A collection's jobs and failed photos, trying them again, and for administrators the workers."""

from dataclasses import dataclass

from django.db.models import Count, F, Q, QuerySet
from django.utils import timezone

from annotation.models import Job, Photo, Role
from annotation.models.jobs import Worker
from annotation.services.browsing import overview
from annotation.services.core.access import Actor
from annotation.services.core.errors import Refused
from annotation.services.jobs import job_kinds, leases
from annotation.services.jobs.queues import Queue, wake
from annotation.services.jobs.scheduling import OPEN

LISTED = 25
# These need nothing but the collection's rows. An import has lost its file, and a scan needs more rights.
RETRIABLE = frozenset(
    kind.name
    for kind in (
        job_kinds.EMBED_TAGS,
        job_kinds.EMBED_BACKLOG,
        job_kinds.LEARN,
        job_kinds.RESCORE,
        job_kinds.UPGRADE_COLLECTION,
        job_kinds.MEASURE_REPORT,
    )
)


@dataclass(frozen=True)
class QueueLoad:
    name: str
    workers: int
    running: int
    waiting: int
    photos: int  # to analyse


@dataclass(frozen=True)
class Workload:
    has_workers: bool
    queues: list[QueueLoad]  # for administrators only
    workers: list[Worker]  # those that are alive, for administrators only
    open_jobs: list[Job]
    ended_jobs: list[Job]


def for_collection(actor: Actor) -> Workload:
    """Return the collection's jobs. An administrator also gets those of the site as a whole."""
    actor.require(Role.OWNER)
    workers = list(leases.live_workers().order_by("name"))
    shown = Q(collection=actor.collection)
    if actor.is_administrator:
        shown |= Q(collection=None)
    jobs = Job.objects.filter(shown).defer("arguments", "result")
    open_jobs = jobs.filter(state__in=OPEN)
    ended = jobs.exclude(state__in=OPEN).exclude(title="").order_by("-due_at")
    # Routine jobs end by the hundred, and must not push the failures off the list.
    failed = ended.filter(state=Job.State.FAILED)[:LISTED]
    latest = ended.exclude(state=Job.State.FAILED).order_by(F("alive_at").desc(nulls_last=True))[:5]
    return Workload(
        has_workers=bool(workers),
        queues=_queue_loads(actor, open_jobs, workers) if actor.is_administrator else [],
        workers=workers if actor.is_administrator else [],
        open_jobs=list(open_jobs.exclude(title="").order_by("-state", "due_at")[:LISTED]),
        ended_jobs=[*failed, *latest],
    )


def retry(actor: Actor, job_id: int) -> None:
    """Queue a failed or cancelled job again, in the actor's name. One that is open stays as it is."""
    actor.require(Role.OWNER)
    job = actor.collection.jobs.filter(pk=job_id).first()
    if not job or job.state == Job.State.DONE:
        raise Refused("That job is done, or no longer on record.")
    if job.kind not in RETRIABLE:
        raise Refused(f"“{job}” cannot be retried. Start it again where it was started.")
    now = timezone.now()
    afresh = {"error": "", "stage": "", "done": 0, "total": 0, "attempts": 0, "due_at": now, "woken_at": now}
    ended = Job.objects.filter(pk=job_id, state__in=(Job.State.FAILED, Job.State.CANCELLED))
    if ended.update(state=Job.State.QUEUED, user=actor.user, **afresh):
        wake("run_job", job.queue, job_id)


def failed_photos(actor: Actor) -> QuerySet[Photo]:
    return actor.collection.photos.filter(status=Photo.Status.FAILED, trashed_at=None).order_by("id")


def _queue_loads(actor: Actor, open_jobs: QuerySet[Job], workers: list[Worker]) -> list[QueueLoad]:
    counts = {(q, state): n for q, state, n in open_jobs.values_list("queue", "state").annotate(Count("id"))}
    _, pending, _ = overview.photos_by_status(actor.collection)
    return [
        QueueLoad(
            queue,
            sum(queue in worker.queues for worker in workers),
            counts.get((queue, Job.State.RUNNING), 0),
            counts.get((queue, Job.State.QUEUED), 0),
            pending if queue == Queue.IMPORT else 0,
        )
        for queue in Queue
    ]
