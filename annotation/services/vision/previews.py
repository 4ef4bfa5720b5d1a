"""Thumbnails and screen-sized previews. They are new JPEGs, and carry no metadata."""

from typing import BinaryIO, cast

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from PIL import Image

from annotation.formats import images
from annotation.models import Photo
from annotation.services.errors import NotFound
from annotation.services.intake.originals import open_original
from annotation.services.vision import decoders
from annotation.services.work.job_runner import Run
from annotation.services.work.jobs import Kind
from annotation.services.work.queues import Queue

THUMBNAIL_SIDE = 540
# Longest sides. These are made when first looked at: for a whole library they would fill the disk.
SIZES = {"screen": 2000, "zoom": 6000}

MAKE_PREVIEW = Kind("vision.previews:make_preview", "", Queue.INTERACTIVE)


def save_thumbnail(photo: Photo, image: Image.Image) -> str:
    return _save(photo, "thumbnail", images.encode_preview(image, THUMBNAIL_SIDE))


def open_thumbnail(photo: Photo) -> BinaryIO:
    if not photo.thumbnail or not default_storage.exists(photo.thumbnail.name):
        raise NotFound("This photo has no thumbnail yet.")
    return cast(BinaryIO, default_storage.open(photo.thumbnail.name))


def open_preview(photo: Photo, size: str) -> BinaryIO:
    """Waits for a worker the first time."""
    if size not in SIZES:
        raise NotFound("There is no preview of that size.")
    name = _name(photo, size)
    if not default_storage.exists(name):
        MAKE_PREVIEW.call(photo.collection, photo_id=photo.pk, size=size)
    return cast(BinaryIO, default_storage.open(name))


def make_preview(run: Run, photo_id: int, size: str) -> None:
    photo = run.collection.photos.get(pk=photo_id)
    shape = min(photo.width, photo.height) / max(photo.width, photo.height) if photo.width else 0.75
    with open_original(photo) as file:
        decoded = decoders.decode(file, max(1, round(SIZES[size] * shape)))
    _save(photo, size, images.encode_preview(decoded.image, SIZES[size]))


def _name(photo: Photo, size: str) -> str:
    return f"previews/{photo.collection_id}/{photo.digest[:2]}/{photo.digest[:32]}-{size}.jpg"


def _save(photo: Photo, size: str, jpeg: bytes) -> str:
    return default_storage.save(_name(photo, size), ContentFile(jpeg))
