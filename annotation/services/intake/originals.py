"""Opening a photo's own file, for reading only, and saying where it is."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, BinaryIO, cast

from annotation.formats.errors import FormatError
from annotation.formats.folders import is_raw_name
from annotation.formats.metadata import read_metadata
from annotation.models import Photo
from annotation.models.files import PhotoFile
from annotation.services.access import Actor
from annotation.services.errors import NotFound
from annotation.services.intake import likeness

NOT_THERE = "The file is not there, or cannot be opened. Is its drive connected?"


def open_original(photo: Photo) -> BinaryIO:
    """Makes no query if `files` was prefetched."""
    if photo.upload:
        with suppress(FileNotFoundError):
            return cast(BinaryIO, photo.upload.storage.open(photo.upload.name))
    for row in best_first(photo, photo.files.all()):
        with suppress(OSError, FormatError):
            if file := open_file(photo, row):
                return file
    raise NotFound(NOT_THERE)


def open_file(photo: Photo, row: PhotoFile) -> BinaryIO | None:
    """None if another picture has come to that path since the last scan."""
    with ExitStack() as unless_returned:
        file = unless_returned.enter_context(Path(row.path).open("rb"))
        if not (
            is_as_scanned(row, os.fstat(file.fileno()))
            or digest_of(file) == row.digest
            or (row.taken_at and row.taken_at == likeness.capture_time(read_metadata(file)))
            or likeness.looks_like(photo, file)
        ):
            return None
        file.seek(0)
        unless_returned.pop_all()
    return file


def best_first(photo: Photo, rows: Iterable[PhotoFile]) -> list[PhotoFile]:
    """Files that are there come first, and the JPEG of a pair before its RAW."""
    return sorted(
        (row for row in rows if row.state != PhotoFile.State.REPLACED),
        key=lambda row: (row.state, is_raw_name(row.path), row.digest != photo.digest, row.pk),
    )


def location(photo: Photo, files: Iterable[PhotoFile] | None = None) -> str:
    """The path that exports print; the name alone for an upload. `files` are the photo's, if at hand."""
    rows = list(photo.files.all() if files is None else files)
    if best := best_first(photo, rows):
        return best[0].path
    # As it stands, the old path would give this photo's tags to another picture on import.
    return f"{rows[0].path} (replaced)" if rows else photo.name


def location_for(actor: Actor, photo: Photo, files: Iterable[PhotoFile] | None = None) -> str:
    """As much of the location as this person may see."""
    return location(photo, files) if actor.sees_originals else labelled_path(photo)


def labelled_path(photo: Photo) -> str:
    return f"{photo.folder.label}/{photo.name}" if photo.folder else photo.name


def is_as_scanned(row: PhotoFile, status: os.stat_result) -> bool:
    return row.stamp.startswith(f"{status.st_size} {status.st_mtime_ns} ")


def digest_of(file: BinaryIO) -> str:
    file.seek(0)
    return hashlib.file_digest(cast(Any, file), "sha256").hexdigest()
