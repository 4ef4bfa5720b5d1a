"""Getting the image model ready, and holding one copy of it in each process that runs it."""

import threading
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.utils import timezone

from annotation.engine.siglip import store
from annotation.models import Collection, Job
from annotation.services import follow_ups
from annotation.services.errors import Unavailable
from annotation.services.job_runner import Progress, Run
from annotation.services.jobs import Kind
from annotation.services.queues import Queue, wake

if TYPE_CHECKING:
    from annotation.engine.siglip.encoders import ImageEncoder, TextEncoder

PREPARE = Kind("image_model:prepare_for_site", "Setting up the image model", Queue.TRAINING)
RETRY_AFTER = timedelta(minutes=5)

_loading = threading.Lock()


@dataclass(frozen=True)
class Status:
    is_ready: bool
    problem: str = ""


def is_ready() -> bool:
    """On this machine. A web process asks `status`, since its workers may be elsewhere."""
    return store.is_ready(store.default_folder())


def status() -> Status:
    last = PREPARE.jobs(None).exclude(state=Job.State.CANCELLED).first()
    if is_ready() or (last and last.state == Job.State.DONE):
        return Status(is_ready=True)
    return Status(is_ready=False, problem=last.error if last else "")


def require() -> None:
    if not (now := status()).is_ready:
        raise Unavailable(now.problem or "The image model is still being set up. Try again in a few minutes.")


def prepare(progress: Progress) -> None:
    try:
        store.prepare(store.default_folder(), settings.MODEL_SOURCE, progress)
    except store.ModelError as error:
        raise Unavailable(str(error)) from error


def prepare_for_site(run: Run) -> None:
    prepare(run.progress)
    wake("analyse", Queue.IMPORT)
    for collection in Collection.objects.all():
        follow_ups.after_vocabulary_change(collection)


def request_if_missing(*, at_once: bool = False) -> None:
    if is_ready():
        return
    last = PREPARE.jobs(None).first()
    if last and last.is_open:
        return
    failed_lately = last and last.error and last.alive_at and timezone.now() - last.alive_at < RETRY_AFTER
    if at_once or not failed_lately:
        PREPARE.request(None)


def image_encoder() -> "ImageEncoder":
    with _loading:
        return _encoder("ImageEncoder")


def text_encoder() -> "TextEncoder":
    with _loading:
        return _encoder("TextEncoder")


@cache
def _encoder(name: str) -> Any:
    from annotation.engine.siglip import encoders  # A web process never loads ONNX Runtime.

    try:
        return getattr(encoders, name)(store.default_folder())
    except store.ModelError as error:
        raise Unavailable(str(error)) from error
