"""Turning pending photos into thumbnails and features, a claimed batch at a time."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from datetime import timedelta

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from annotation.engine.siglip.store import MODEL_ID
from annotation.models import Collection, Features, Photo, Role
from annotation.services import access, follow_ups, image_model, inference, previews
from annotation.services.edits import editing
from annotation.services.errors import REFUSALS
from annotation.services.originals import open_original
from annotation.services.queues import Queue, wake

logger = logging.getLogger(__name__)

PHOTOS_A_THREAD = 6
CLAIM = timedelta(seconds=60)
MAX_ATTEMPTS = 3


@dataclass
class _Outcome:
    photo: Photo
    description: inference.Description | None = None


def request() -> None:
    """Call this after adding pending photos."""
    wake("analyse", Queue.IMPORT)


def request_first(photo_ids: Sequence[int]) -> None:
    """For a photo that someone is waiting for: it passes any import."""
    wake("analyse_these", Queue.INTERACTIVE, list(photo_ids))


def hurry(photo_ids: Iterable[int]) -> None:
    """Moves photos that are on someone's screen to the front."""
    Photo.objects.filter(pk__in=photo_ids, status=Photo.Status.PENDING).update(urgency=int(time.time()))


def retry(actor: access.Actor, photos: QuerySet[Photo]) -> int:
    actor.require(Role.TAGGER)
    failed = photos.filter(collection=actor.collection, status=Photo.Status.FAILED)
    count = failed.update(status=Photo.Status.PENDING, error="", attempts=0, claimed_until=None)
    request()
    return count


def pending() -> QuerySet[Photo]:
    return Photo.objects.filter(status=Photo.Status.PENDING, trashed_at=None)


def unclaimed() -> QuerySet[Photo]:
    """Without the model there are only thumbnails to make."""
    photos = pending().filter(Q(claimed_until=None) | Q(claimed_until__lt=timezone.now()))
    return photos if image_model.is_ready() else photos.filter(thumbnail="")


def redo_outdated() -> None:
    """Vectors of different models are never mixed, so those of another model are made again."""
    outdated = Features.objects.filter(Q(model__lt=MODEL_ID) | Q(model__gt=MODEL_ID)).values("photo")
    ready = Photo.objects.filter(pk__in=outdated, status=Photo.Status.READY)
    if ready.exists():
        ready.update(status=Photo.Status.PENDING, attempts=0)


def analyse_batch(among: Q | None = None, *, in_this_thread: bool = False) -> int:
    """Returns how many photos it claimed; 0 means that there is nothing to do for now."""
    with_model = image_model.is_ready()
    if with_model:
        image_model.image_encoder()  # A model that will not load is no photo's fault.
    photos = _claim(unclaimed().filter(among or Q()))
    mapper = map if in_this_thread else inference.threads().map
    try:
        outcomes = list(mapper(lambda photo: _analyse(photo, with_model), photos))
        _store(outcomes)
    except BaseException:  # Ctrl-C or a full disk: the photos are not to blame.
        held = Photo.objects.filter(pk__in=[photo.pk for photo in photos], attempts__gt=0)
        held.update(claimed_until=None, attempts=F("attempts") - 1)
        raise
    return len(photos)


def _claim(candidates: QuerySet[Photo]) -> list[Photo]:
    size = PHOTOS_A_THREAD * inference.thread_count()
    if not candidates.exists():
        return []
    with transaction.atomic():
        locked = candidates.select_for_update(skip_locked=True, of=["self"])
        photos = list(locked.order_by("-urgency", "id").prefetch_related("files")[:size])
        # A batch whose process died is tried again one by one, to find the photo that kills it.
        photos = photos[:1] if photos and photos[0].attempts else [p for p in photos if not p.attempts]
        Photo.objects.filter(pk__in=[photo.pk for photo in photos]).update(
            claimed_until=timezone.now() + CLAIM, attempts=F("attempts") + 1
        )
    return photos


def _analyse(photo: Photo, with_model: bool) -> _Outcome:
    """Runs on a pool thread, so it leaves the database alone."""
    if photo.attempts >= MAX_ATTEMPTS:
        return _failed(photo, f"Reading it crashed the worker {MAX_ATTEMPTS} times.")
    try:
        with open_original(photo) as file:
            decoded = inference.decode(file)
    except REFUSALS as refusal:
        return _failed(photo, str(refusal))
    except Exception as error:  # One bad file never stops a batch.
        logger.exception("Could not read %s", photo.name)
        return _failed(photo, f"It could not be read ({type(error).__name__}).")
    photo.width, photo.height = decoded.width, decoded.height
    photo.thumbnail = previews.save_thumbnail(photo, decoded.image)
    if not with_model:
        return _Outcome(photo)
    photo.status = Photo.Status.READY
    return _Outcome(photo, inference.describe(decoded.image))


def _failed(photo: Photo, reason: str) -> _Outcome:
    photo.status, photo.error = Photo.Status.FAILED, reason
    return _Outcome(photo)


def _store(outcomes: Sequence[_Outcome]) -> None:
    by_collection = defaultdict(list)
    for outcome in outcomes:
        by_collection[outcome.photo.collection_id].append(outcome)
    for collection in Collection.objects.filter(pk__in=by_collection):
        with editing(access.operator(collection)) as edit:
            edit.touch_photos(outcome.photo.pk for outcome in by_collection[collection.pk])
            features = []
            for outcome in by_collection[collection.pk]:
                photo = outcome.photo
                # A file that changed meanwhile has another digest, and is pending anew.
                unchanged = Photo.objects.filter(
                    pk=photo.pk, digest=photo.digest, status=Photo.Status.PENDING
                )
                fields = {
                    name: getattr(photo, name) for name in ("status", "error", "width", "height", "thumbnail")
                }
                if unchanged.update(claimed_until=None, attempts=0, **fields) and outcome.description:
                    features.append(Features(photo=photo, model=MODEL_ID, **asdict(outcome.description)))
            Features.objects.bulk_create(
                features,
                update_conflicts=True,
                unique_fields=["photo"],
                update_fields=["model", "embedding", "cedd"],
            )
            analysed = Photo.objects.filter(pk__in=[row.photo_id for row in features])
            edit.labels_changed = analysed.filter(tag_count__gt=0).exists()
            follow_ups.after_analysis(collection)
