"""Whether a file whose bytes are new still shows a photo that the collection knows."""

from datetime import UTC, datetime
from typing import BinaryIO

from PIL import Image, ImageChops, ImageOps, ImageStat

from annotation.formats import images
from annotation.formats.metadata import Metadata
from annotation.models import Photo

_SIDE = 32
# The difference left between two grey miniatures, as a share of their contrast.
MAX_DIFFERENCE = 0.3
_MAX_PLAIN_DIFFERENCE = 4  # levels of 255, for pictures of one colour


def capture_time(metadata: Metadata) -> datetime | None:
    return metadata.taken_at and metadata.taken_at.replace(tzinfo=UTC)


def looks_like(photo: Photo, file: BinaryIO) -> bool:
    """True also if it was saved again, resized, brightened or turned. Raises `FormatError` if damaged."""
    if not photo.thumbnail or not photo.thumbnail.storage.exists(photo.thumbnail.name):
        return False
    with photo.thumbnail.storage.open(photo.thumbnail.name) as thumbnail:
        return are_alike(images.decode(thumbnail, 4 * _SIDE).image, images.decode(file, 4 * _SIDE).image)


def are_alike(first: Image.Image, second: Image.Image) -> bool:
    first, second = (image.resize((_SIDE, _SIDE), Image.Resampling.BOX) for image in (first, second))
    if min(_contrast(first), _contrast(second)) < _MAX_PLAIN_DIFFERENCE:
        return _difference(first, second) < _MAX_PLAIN_DIFFERENCE
    # Equalising takes out any change of exposure or tone curve.
    first, second = (ImageOps.equalize(image.convert("L")) for image in (first, second))
    turned = (second.rotate(angle) for angle in (0, 90, 180, 270))
    return min(_difference(first, image) for image in turned) < MAX_DIFFERENCE * _contrast(first)


def _contrast(image: Image.Image) -> float:
    return max(ImageStat.Stat(image).stddev)


def _difference(first: Image.Image, second: Image.Image) -> float:
    return max(ImageStat.Stat(ImageChops.difference(first, second)).rms)
