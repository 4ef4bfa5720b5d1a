"""Running a job: claim its row, call its function, and record how it ended."""

import logging
import time
from collections.abc import Callable
from datetime import timedelta
from pkgutil import resolve_name
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import Count, F, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from annotation.models import Collection, Job
from annotation.services.core import access
from annotation.services.core.errors import REFUSALS, Refused, Unavailable, status_of
from annotation.services.jobs import leases, outages
from annotation.services.jobs.queues import Queue, wake
from annotation.services.jobs.scheduling import OPEN, JobKind, registered_kinds
from tagsite.stopping import StopFlag

logger = logging.getLogger(__name__)

Progress = Callable[[str, int, int], None]  # stage, done, total (0 if unknown)

MESSAGE_TIMEOUT = timedelta(seconds=6)  # A message that has not led to a start by then is sent again.
RETRY_AFTER_OUTAGE = timedelta(seconds=3)
POLL_SECONDS = 0.2
# Ended jobs: those without a title go soon, and the rest when they are old or many of their kind are newer.
KEPT_AT_LEAST = timedelta(minutes=10)
KEPT_AT_MOST = timedelta(days=30)
MAX_KEPT_PER_KIND = 100
# Only the head of a queue is woken again, or messages would pile up behind a long job.
_MAX_WOKEN_PER_QUEUE = 20

# Set by a signal handler when the process is asked to stop, so that long jobs hand themselves back.
stopping = StopFlag()


class Interrupted(BaseException):
    """Raised where a job reports progress, once it is cancelled or its worker is stopping."""


class Run:
    """One run of a job, which the job's function gets as its first argument."""

    def __init__(self, job: Job, listener: Progress | None = None) -> None:
        self.job = job
        self._listener = listener
        self._reported = ("", 0.0)

    @property
    def collection(self) -> Collection:
        assert self.job.collection, "this kind of job belongs to a collection"
        return self.job.collection

    @property
    def actor(self) -> access.Actor:
        """The person who asked for the job, with the role that they have now."""
        user = self.job.user
        return access.actor(user, self.collection.pk) if user else access.operator(self.collection)

    @property
    def row(self) -> QuerySet[Job]:
        """The job's row for as long as this run holds it."""
        return Job.objects.filter(pk=self.job.pk, state=Job.State.RUNNING, holder=self.job.holder)

    def progress(self, stage: str, done: int = 0, total: int = 0) -> None:
        """Report progress. Raises `Interrupted` if the job is cancelled or its worker is stopping."""
        if self._listener:
            self._listener(stage, done, total)
        if stopping.is_set():
            raise Interrupted
        last_stage, last_time = self._reported
        if stage != last_stage or time.monotonic() - last_time > 0.5:
            self._reported = (stage, time.monotonic())
            if not self.row.update(stage=stage, done=done, total=total):
                raise Interrupted


def _hand_back(jobs: QuerySet[Job], worker_died: bool) -> None:
    if worker_died:
        jobs.filter(attempts__lt=leases.MAX_ATTEMPTS).update(state=Job.State.QUEUED, woken_at=None)
        exhausted = jobs.filter(attempts__gte=leases.MAX_ATTEMPTS)
        exhausted.update(state=Job.State.FAILED, error=leases.TOO_MANY_ATTEMPTS)
    else:  # It is not the job's fault, so the try is not counted.
        jobs.update(state=Job.State.QUEUED, woken_at=None, attempts=F("attempts") - 1)


_leases = leases.Leases(Job.objects.filter(state=Job.State.RUNNING), _hand_back)


def run(job_id: int, listener: Progress | None = None) -> bool:
    """Run a queued job in this thread. Returns False if it could not be claimed.

    An outage puts the job back in its queue, and is raised.
    """
    row = Job.objects.filter(pk=job_id)
    if not row.filter(state=Job.State.QUEUED).exists():
        return False
    with _leases.take() as holder:
        job = _claim(row, holder)
        if job is None:
            return False
        _carry_out(Run(job, listener))
    if not stopping.is_set():
        _wake(_due().filter(key=job.key))  # The same work, asked for again, had to wait for this run.
    return True


def run_now(kind: JobKind, collection: Collection | None, progress: Progress, **arguments: Any) -> Any:
    """Run a job in this thread, as commands do, and return its result. If a worker has it, wait."""
    # The delay keeps a running site's workers from being woken for it.
    job = kind.request(collection, delay=1, **arguments)

    def report(stage: str, done: int, total: int) -> None:
        progress(stage or kind.title, done, total)

    while job.is_open:
        if not run(job.pk, report):
            report(job.stage, job.done, job.total)
            recover()
            time.sleep(POLL_SECONDS)
        job.refresh_from_db()
    if job.state != Job.State.DONE:
        raise Refused(job.error or f"“{kind.title}” was cancelled.")
    return job.result


def recover() -> None:
    """Take back the jobs of dead workers, and wake those that are due."""
    _leases.recover()
    _clamp_future_times()
    running_keys = Job.objects.filter(state=Job.State.RUNNING).values("key")
    unanswered = Q(woken_at=None) | Q(woken_at__lt=timezone.now() - MESSAGE_TIMEOUT)
    for queue in Queue:
        head = _due().filter(queue=queue).exclude(key__in=running_keys).order_by("due_at")
        _wake(Job.objects.filter(unanswered, pk__in=head.values("pk")[:_MAX_WOKEN_PER_QUEUE]))


def delete_old() -> None:
    """Delete the rows of jobs that have ended, but for the latest."""
    now = timezone.now()
    ended = Job.objects.exclude(state__in=OPEN).alias(ended_at=Coalesce("alive_at", "due_at"))
    past = ended.filter(ended_at__lt=now - KEPT_AT_LEAST)
    past.filter(Q(title="") | Q(ended_at__lt=now - KEPT_AT_MOST)).delete()
    kinds = ended.values("collection", "kind", "state").annotate(count=Count("id"))
    for kind in kinds.filter(count__gt=MAX_KEPT_PER_KIND).values("collection", "kind", "state"):
        oldest_kept = (
            ended.filter(**kind).order_by("-id").values("id")[MAX_KEPT_PER_KIND - 1 : MAX_KEPT_PER_KIND]
        )
        past.filter(**kind, pk__lt=oldest_kept).delete()


def _clamp_future_times() -> None:
    """Keep queued jobs from waiting for the old time to return, after the clock was set back."""
    now = timezone.now()
    too_late = Job.objects.filter(state=Job.State.QUEUED, due_at__gt=now + leases.CLOCK_SKEW + F("delay"))
    if too_late.exists():
        too_late.update(due_at=now)
    leases.clamp_times(Job.objects.filter(state=Job.State.QUEUED), "woken_at")


def _claim(row: QuerySet[Job], holder: str) -> Job | None:
    now = timezone.now()
    try:
        with transaction.atomic():
            changes = {"started_at": now, "alive_at": now, "holder": holder, "attempts": F("attempts") + 1}
            claimed = row.filter(state=Job.State.QUEUED).update(state=Job.State.RUNNING, error="", **changes)
            return row.get() if claimed else None
    except IntegrityError:  # A job with the same key is running.
        return None


def _carry_out(this_run: Run) -> None:
    """Call the job's function, and record how it ended. The lease hands back a job that did not end."""
    job, started = this_run.job, time.monotonic()
    ending: dict[str, Any]
    try:
        ending = {"state": Job.State.DONE, "result": _function_of(job)(this_run, **job.arguments)}
    except Interrupted:
        ending = {}
    except Exception as error:  # Whatever went wrong belongs on the row, where people will look.
        outage = outages.reason(error)
        if outage and not isinstance(error, Unavailable):
            this_run.row.update(due_at=timezone.now() + RETRY_AFTER_OUTAGE, error=outage)
            raise
        ending = {"state": Job.State.FAILED, "error": str(error), "error_status": status_of(error)}
        if not isinstance(error, REFUSALS):
            logger.exception("%s failed", job)
            ending["error"] = f"{type(error).__name__}: {error}"
    this_run.row.update(alive_at=timezone.now(), **ending)
    state = ending.get("state", Job.State.QUEUED)
    seconds = round(time.monotonic() - started, 3)
    logger.info("%s: %s", job, state, extra={"job": job.pk, "state": state, "seconds": seconds})


def _function_of(job: Job) -> Callable[..., Any]:
    kind = registered_kinds().get(job.kind)
    if kind is None:
        raise Refused(f"This version of Tagsite has no job named “{job.kind}”.")
    return resolve_name(kind.function)


def _due() -> QuerySet[Job]:
    return Job.objects.filter(state=Job.State.QUEUED, due_at__lte=timezone.now(), queue__in=list(Queue))


def _wake(jobs: QuerySet[Job]) -> None:
    for job_id, queue in jobs.values_list("id", "queue"):
        Job.objects.filter(pk=job_id).update(woken_at=timezone.now())
        wake("run_job", queue, job_id)
