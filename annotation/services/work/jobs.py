"""Asking for background work, and waiting for it. `job_runner` carries it out."""

import hashlib
import json
import time
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db import connection
from django.db.models import Q, QuerySet
from django.utils import timezone

from annotation.models import Collection, Job, Role, User
from annotation.services.access import Actor
from annotation.services.errors import Refused, Unavailable
from annotation.services.work.queues import Queue, wake

OPEN = (Job.State.QUEUED, Job.State.RUNNING)
SECONDS_TO_WAIT = 20


@dataclass(frozen=True)
class Kind:
    """A kind of job. Its function is called as `function(run, **arguments)`, and returns JSON or None.

    It may be called again after a crash, so it must do no harm the second time.
    """

    function: str  # "module:name" under annotation.services
    title: str
    queue: Queue | None  # None: whoever asks for the job runs it

    def request(
        self, collection: Collection | None, *, user: User | None = None, delay: float = 0, **arguments: Any
    ) -> Job:
        """Queues the job, unless the same one is already waiting."""
        identity = json.dumps([self.function, collection and collection.pk, arguments], sort_keys=True)
        key = hashlib.sha256(identity.encode()).hexdigest()
        due_at = timezone.now() + timedelta(seconds=delay)
        waiting = Job.objects.filter(key=key, state=Job.State.QUEUED)
        # The lock keeps a waiting job from starting before the change that it is asked to see is committed.
        job = (waiting.select_for_update(no_key=True) if connection.in_atomic_block else waiting).first()
        if job and job.due_at <= due_at:
            return job
        job = job or Job.objects.create(
            function=self.function,
            title=self.title,
            queue=self.queue or "",
            collection=collection,
            user=user,
            arguments=arguments,
            key=key,
            due_at=due_at,
        )
        if self.queue and not delay:
            Job.objects.filter(pk=job.pk).update(due_at=due_at, woken_at=due_at)
            wake("run_job", self.queue, job.pk)
        return job

    def call(self, collection: Collection | None, **arguments: Any) -> Any:
        """The job's result, for a request that cannot answer without it."""
        job = self.request(collection, **arguments)
        deadline = time.monotonic() + SECONDS_TO_WAIT
        while job.is_open:
            if time.monotonic() > deadline:
                Job.objects.filter(pk=job.pk, state=Job.State.QUEUED).update(state=Job.State.CANCELLED)
                raise Unavailable("No worker answered in time. Try again in a moment.")
            time.sleep(0.02)
            job.refresh_from_db()
        if job.state != Job.State.DONE:
            refusal = Unavailable if job.error_status == Unavailable.status else Refused
            raise refusal(job.error or "The work was cancelled.")
        return job.result

    def jobs(self, collection: Collection | None) -> QuerySet[Job]:
        """Newest first."""
        return Job.objects.filter(function=self.function, collection=collection).order_by("-id")


def in_progress(actor: Actor) -> list[Job]:
    """The titled jobs that bear on the collection and are running, and the imports that wait for a worker."""
    is_under_way = Q(state=Job.State.RUNNING) | Q(state=Job.State.QUEUED, queue=Queue.IMPORT)
    return list(
        Job.objects.filter(Q(collection=actor.collection) | Q(collection=None), is_under_way)
        .exclude(title="")
        .defer("arguments", "result")
        .order_by("id")[:5]
    )


def cancel(actor: Actor, job_id: int) -> None:
    """A running job stops when it next reports progress."""
    actor.require(Role.OWNER)
    actor.collection.jobs.filter(pk=job_id, state__in=OPEN).update(state=Job.State.CANCELLED)
