"""Opening a photo's own file, for reading only."""

from pathlib import Path
from typing import BinaryIO, cast

from annotation.models import Photo
from annotation.services.errors import NotFound


def open_original(photo: Photo) -> BinaryIO:
    if photo.upload:
        return cast(BinaryIO, photo.upload.storage.open(photo.upload.name))
    for file in photo.files.all():
        try:
            return Path(file.path).open("rb")
        except OSError:
            continue
    raise NotFound("The file is not there. Is its drive connected?")
