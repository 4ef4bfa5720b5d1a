"""Getting the image model ready, and holding one copy of it in each process while that runs it.

The image tower comes first, and is enough for the starter words. The text tower follows in the background.
"""

import hashlib
import logging
import math
import os
import socket
import threading
import time
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from annotation.image_model import store
from annotation.models import Collection, Job
from annotation.services.core.errors import Unavailable
from annotation.services.jobs import follow_ups, job_kinds, outages, runner
from annotation.services.jobs.queues import Queue, wake
from annotation.services.jobs.runner import Progress, Run
from annotation.services.jobs.scheduling import OPEN, JobKind

if TYPE_CHECKING:
    from annotation.image_model.encoders import ImageEncoder, TextEncoder

logger = logging.getLogger(__name__)

RETRY_AFTER = timedelta(seconds=30)
# Seconds without use until a worker lets an encoder go. Someone who searches waits for the text's to load.
# The image's is gone before the refit that follows an import, which would add its memory to it.
IDLE_SECONDS = {"ImageEncoder": 15, "TextEncoder": 300}

_loading = threading.Lock()
_encoders: dict[str, tuple[Any, float]] = {}  # each with when it was last asked for
# Set in a command, which has no worker to mend a damaged model for it.
_command_progress: Progress | None = None


@dataclass(frozen=True)
class Status:
    is_ready: bool
    problem: str = ""


def is_ready() -> bool:
    """Whether this machine has the image tower. A web process asks `status`: its workers may be elsewhere."""
    return store.is_ready(store.default_folder(), ["image"])


def text_is_ready() -> bool:
    """Whether this machine has the text tower."""
    return store.is_ready(store.default_folder(), ["text"])


def status() -> Status:
    """Whether some worker has the image tower, and why not."""
    return _status(job_kinds.PREPARE_MODEL, is_ready())


def text_status() -> Status:
    """Whether some worker has the text tower, and why not."""
    return _status(job_kinds.PREPARE_TEXT_MODEL, text_is_ready())


def require() -> None:
    current = status()
    if not current.is_ready:
        raise Unavailable(
            current.problem or "The image model is still being set up. Try again in a few minutes."
        )


def require_text() -> None:
    current = text_status()
    if not current.is_ready:
        require()
        reason = current.problem or "It is still being set up. Try again in a few minutes."
        raise Unavailable(f"Searching pictures by words waits for the text model. {reason}")


def prepare(progress: Progress) -> None:
    """Download and convert the image tower in this thread, if it is missing. For commands."""
    global _command_progress
    _command_progress = progress
    _prepare(progress, "image")


def prepare_text(progress: Progress) -> None:
    """Do the same for both towers."""
    prepare(progress)
    _prepare(progress, "text")


def prepare_for_site(run: Run, **_: str) -> None:
    """The job that prepares the image tower, and then asks for the work that had to wait for it."""
    _prepare(run.progress, "image")
    wake("analyse", Queue.IMPORT)
    _request_waiting_work()


def prepare_text_for_site(run: Run, **_: str) -> None:
    """The same job for the text tower."""
    _prepare(run.progress, "text")
    _request_waiting_work()


def local_jobs() -> QuerySet[Job]:
    """This machine's jobs that prepare either tower, newest first."""
    jobs = job_kinds.PREPARE_MODEL.jobs(None) | job_kinds.PREPARE_TEXT_MODEL.jobs(None)
    return jobs.filter(arguments__machine=_machine())


def job_if_missing() -> Job | None:
    """The job that this machine should run now, if any. A finished one shows web processes its tower."""
    has_image_tower = is_ready()
    job = _job_if_due(job_kinds.PREPARE_MODEL, has_image_tower)
    if job or not has_image_tower:
        return job
    return _job_if_due(job_kinds.PREPARE_TEXT_MODEL, text_is_ready())


def prepare_if_missing() -> None:
    """Start preparing the model in a background thread, if that is due."""

    def work(job_id: int) -> None:
        try:
            runner.run(job_id)
        except Exception as error:
            outages.log(logger, error, "Setting up the image model failed")
        connection.close()

    if job := job_if_missing():
        threading.Thread(target=work, args=[job.pk], daemon=True).start()


def clear_failures() -> None:
    """Forget this machine's failed tries, so that the next starts without a pause."""
    local_jobs().filter(state=Job.State.FAILED).delete()


def image_encoder() -> "ImageEncoder":
    return _encoder("ImageEncoder")


def text_encoder() -> "TextEncoder":
    return _encoder("TextEncoder")


def release_idle(at_most_seconds: float = math.inf) -> None:
    """Unload the encoders that have not been used lately, or for that long."""
    with _loading:
        for name, (_, used_at) in list(_encoders.items()):
            if time.monotonic() - used_at >= min(IDLE_SECONDS[name], at_most_seconds):
                del _encoders[name]


def _status(kind: JobKind, is_here: bool) -> Status:
    jobs = kind.jobs(None)
    if is_here or jobs.filter(state=Job.State.DONE, arguments__model=store.default_folder().name).exists():
        return Status(is_ready=True)
    last = jobs.exclude(state=Job.State.CANCELLED).first()
    return Status(is_ready=False, problem=last.error if last else "")


def _request_waiting_work() -> None:
    for collection in Collection.objects.all():
        follow_ups.after_vocabulary_change(collection)
        if collection.labels_revision:
            follow_ups.after_labels_change(collection)


def _job_if_due(kind: JobKind, is_here: bool) -> Job | None:
    jobs = local_jobs().filter(kind=kind.name)
    if waiting := jobs.filter(state__in=OPEN).last():
        return waiting if waiting.state == Job.State.QUEUED else None
    last = jobs.first()
    if last and last.state == Job.State.DONE and is_here:
        return None
    if last and last.error and last.alive_at and last.started_at and not is_here:
        pause = max(RETRY_AFTER, 5 * (last.alive_at - last.started_at))
        if abs(timezone.now() - last.alive_at) < pause:  # It is ahead if the clock was set back.
            return None
    jobs.exclude(state__in=OPEN).delete()
    return kind.request(None, model=store.default_folder().name, machine=_machine())


def _machine() -> str:
    return hashlib.sha256(os.fsencode(f"{socket.gethostname()}:{store.default_folder()}")).hexdigest()


def _prepare(progress: Progress, tower: str) -> None:
    try:
        store.prepare(store.default_folder(), settings.MODEL_SOURCE, progress, [tower])
    except store.ModelError as error:
        raise Unavailable(str(error)) from error


def _encoder(name: str) -> Any:
    with _loading:
        encoder = _encoders[name][0] if name in _encoders else _load(name)
        _encoders[name] = encoder, time.monotonic()
        return encoder


def _load(name: str) -> Any:
    from annotation.image_model import encoders  # A web process never loads ONNX Runtime.

    try:
        return getattr(encoders, name)(store.default_folder())
    except store.ModelError as error:
        if not _command_progress:
            raise Unavailable(str(error)) from error  # The sweep now finds it missing.
        logger.warning("%s", error)
    _prepare(_command_progress, "text" if name == "TextEncoder" else "image")
    return getattr(encoders, name)(store.default_folder())
