"""Carrying out a job: claim the row, keep it alive, record how it ended."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pkgutil import resolve_name
from typing import Any

from django.db import DatabaseError, IntegrityError, InterfaceError, OperationalError, connection, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from annotation.models import Collection, Job
from annotation.services import access
from annotation.services.errors import REFUSALS
from annotation.services.queues import wake

logger = logging.getLogger(__name__)

Progress = Callable[[str, int, int], None]  # stage, done, total (0 if unknown)

HEARTBEAT_SECONDS = 5
PRESUMED_DEAD = timedelta(seconds=30)
PRESUMED_LOST = timedelta(seconds=20)  # a message that has not led to a start
MAX_ATTEMPTS = 4

# Set when the process is asked to stop, so that long jobs hand themselves back.
stopping = threading.Event()


class Interrupted(BaseException):
    """Raised where a job reports progress, once it is cancelled or its worker is stopping."""


class Run:
    """What a job's function is given."""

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
        """Whoever asked, with the role that they have now."""
        user = self.job.user
        return access.actor(user, self.collection.pk) if user else access.operator(self.collection)

    @property
    def row(self) -> QuerySet[Job]:
        """The job's row for as long as this run holds it."""
        return Job.objects.filter(pk=self.job.pk, state=Job.State.RUNNING, started_at=self.job.started_at)

    def progress(self, stage: str, done: int = 0, total: int = 0) -> None:
        if self._listener:
            self._listener(stage, done, total)
        if stopping.is_set():
            raise Interrupted
        last_stage, last_time = self._reported
        if stage != last_stage or time.monotonic() - last_time > 0.5:
            self._reported = (stage, time.monotonic())
            if not self.row.update(stage=stage, done=done, total=total):
                raise Interrupted


def run(job_id: int, listener: Progress | None = None) -> bool:
    """Runs the job in this thread. False if it is not there to be claimed."""
    if not _claim(job_id):
        return False
    job = Job.objects.get(pk=job_id)
    this_run = Run(job, listener)
    ending: dict[str, Any] = {"state": Job.State.QUEUED, "woken_at": None}
    try:
        with _heartbeat(this_run):
            result = resolve_name(f"annotation.services.{job.function}")(this_run, **job.arguments)
        ending = {"state": Job.State.DONE, "result": result}
    except Interrupted:
        ending["attempts"] = F("attempts") - 1
    except REFUSALS as refusal:
        ending = {"state": Job.State.FAILED, "error": str(refusal)}
    except Exception as error:  # Whatever went wrong belongs on the row, where people will look.
        logger.exception("%s failed", job)
        database_was_away = isinstance(error, OperationalError | InterfaceError)
        if not database_was_away or job.attempts >= MAX_ATTEMPTS:
            ending = {"state": Job.State.FAILED, "error": f"{type(error).__name__}: {error}"}
    finally:
        this_run.row.update(alive_at=timezone.now(), **ending)
    if not stopping.is_set():
        _wake_due(Job.objects.filter(key=job.key))  # A twin could not start while this one ran.
    return True


def recover() -> None:
    """Takes back the jobs of dead workers, and wakes those that are due."""
    now = timezone.now()
    dead = Job.objects.filter(state=Job.State.RUNNING, alive_at__lt=now - PRESUMED_DEAD)
    if dead.exists():
        dead.filter(attempts__gte=MAX_ATTEMPTS).update(
            state=Job.State.FAILED, error=f"Its worker died on each of {MAX_ATTEMPTS} tries."
        )
        dead.update(state=Job.State.QUEUED, woken_at=None)
    _wake_due(Job.objects.filter(Q(woken_at=None) | Q(woken_at__lt=now - PRESUMED_LOST)))


def forget_old() -> None:
    now = timezone.now()
    ended = Job.objects.exclude(state__in=(Job.State.QUEUED, Job.State.RUNNING))
    small_and_past = Q(title="", due_at__lt=now - timedelta(minutes=10))
    ended.filter(small_and_past | Q(due_at__lt=now - timedelta(days=30))).delete()


def _wake_due(jobs: QuerySet[Job]) -> None:
    now = timezone.now()
    for job_id, queue in jobs.filter(state=Job.State.QUEUED, due_at__lte=now).values_list("id", "queue")[
        :500
    ]:
        Job.objects.filter(pk=job_id).update(woken_at=now)
        wake("run_job", queue, job_id)


def _claim(job_id: int) -> bool:
    now = timezone.now()
    try:
        with transaction.atomic():
            queued = Job.objects.filter(pk=job_id, state=Job.State.QUEUED)
            changes = {"started_at": now, "alive_at": now, "attempts": F("attempts") + 1}
            return bool(queued.update(state=Job.State.RUNNING, **changes))
    except IntegrityError:  # A twin is running.
        return False


@contextmanager
def _heartbeat(this_run: Run) -> Iterator[None]:
    finished = threading.Event()

    def beat() -> None:
        while not finished.wait(HEARTBEAT_SECONDS):
            with suppress(DatabaseError):  # The next beat may get through.
                this_run.row.update(alive_at=timezone.now())
            connection.close()

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
