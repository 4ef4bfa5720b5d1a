"""Whether a file whose bytes are new still shows a photo that the collection knows."""

from datetime import UTC, datetime
from typing import BinaryIO

from PIL import Image

from annotation.formats.metadata import Metadata
from annotation.models import Photo
from annotation.services.vision import decoders

_SIDE = 32
MIN_CORRELATION = 0.8
_MAX_NOISE = 4  # levels of 255


def capture_time(metadata: Metadata) -> datetime | None:
    return metadata.taken_at and metadata.taken_at.replace(tzinfo=UTC)


def looks_like(photo: Photo, file: BinaryIO) -> bool:
    """True also if it was saved again, resized, brightened or turned. Raises `FormatError` if damaged."""
    if not photo.thumbnail or not photo.thumbnail.storage.exists(photo.thumbnail.name):
        return False
    with photo.thumbnail.storage.open(photo.thumbnail.name) as thumbnail:
        return are_alike(decoders.decode(thumbnail, 4 * _SIDE).image, decoders.decode(file, 4 * _SIDE).image)


def are_alike(first: Image.Image, second: Image.Image) -> bool:
    """Compares the edges of two miniatures, which outlast changes of tone and differ between scenes."""
    import numpy as np  # Few scans get this far.

    one, other = (np.asarray(_middle(image), np.float32) for image in (first, second))
    if np.abs(one - other).max() <= _MAX_NOISE:  # Also for a blank picture, which has no edges.
        return True
    edges, *turned = (
        np.ravel(np.gradient(pixels.mean(axis=2)))
        for pixels in (one, *(np.rot90(other, turns) for turns in range(4)))
    )
    return any(
        edges @ seen > MIN_CORRELATION * np.linalg.norm(edges) * np.linalg.norm(seen) for seen in turned
    )


def _middle(image: Image.Image) -> Image.Image:
    """Scans share their frames, which would be their strongest edges."""
    width, height = image.size
    box = (0.1 * width, 0.1 * height, 0.9 * width, 0.9 * height)
    return image.resize((_SIDE, _SIDE), Image.Resampling.BICUBIC, box)
