"""Which known photo, if any, a file that was just read belongs to."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from django.db.models import Q

from annotation.formats.errors import FormatError
from annotation.formats.folders import is_raw_name
from annotation.models import Collection, Photo
from annotation.models.files import PhotoFile
from annotation.services.intake import likeness, originals
from annotation.services.intake.readings import Reading

State = PhotoFile.State

MAX_FILES_A_SECOND = 60


class Neighbours:
    """The rows that share a path, a content or a capture time with the files of one batch."""

    def __init__(self, collection: Collection, readings: Sequence[Reading]) -> None:
        digests = {reading.digest for reading in readings}
        self.at_path: dict[str, PhotoFile] = {}
        self._by_digest: dict[str, list[PhotoFile]] = defaultdict(list)
        self._by_time: dict[datetime | None, list[PhotoFile]] = defaultdict(list)
        self._by_stem: dict[tuple[str, datetime | None, bool], PhotoFile] = {}
        # Each condition stands alone, or the planner walks the whole collection in place of its index.
        conditions = (
            Q(collection=collection, path__in=[reading.found.path for reading in readings]),
            Q(digest__in=digests),
            Q(taken_at__in={reading.taken_at for reading in readings} - {None}),
        )
        found = (row for condition in conditions for row in PhotoFile.objects.filter(condition))
        rows = {row.pk: row for row in found if row.collection_id == collection.pk}
        photos = Photo.objects.in_bulk({row.photo_id for row in rows.values()})
        self.photo_with = {
            photo.digest: photos.get(photo.pk, photo)
            for photo in collection.photos.filter(digest__in=digests)
        }
        for row in rows.values():
            row.photo = photos[row.photo_id]
            self.add(row)

    def add(self, row: PhotoFile) -> None:
        self._by_digest[row.digest].append(row)
        if row.state != State.REPLACED:
            self.at_path[row.path] = row
        if row.taken_at:
            self._by_time[row.taken_at].append(row)
            self._by_stem[_stem(row.path), row.taken_at, is_raw_name(row.path)] = row

    def twins(self, reading: Reading) -> Iterator[PhotoFile]:
        return (row for row in self._by_digest[reading.digest] if row.digest == reading.digest)

    def by_content(self, reading: Reading) -> Photo | None:
        twin = next(self.twins(reading), None)
        return self.photo_with.get(reading.digest) or (twin.photo if twin else None)

    def partner(self, reading: Reading) -> Photo | None:
        """The photo of the other half of a RAW and JPEG pair."""
        path = reading.found.path
        row = self._by_stem.get((_stem(path), reading.taken_at, not is_raw_name(path)))
        return row.photo if row else None

    def earlier_version(self, reading: Reading) -> PhotoFile | None:
        """The row of what this file was before it was edited, here or at another path. It may decode."""
        here = self.at_path.get(reading.found.path)
        if here and (reading.digest == here.digest or reading.refusal):
            return (
                here if here.photo.thumbnail or _is_only_file(here) or reading.digest == here.digest else None
            )
        if self.by_content(reading):
            return None
        # A time that very many files share is a camera's unset clock, or a scanner's.
        is_telling = reading.taken_at and len(self._by_time[reading.taken_at]) <= MAX_FILES_A_SECOND
        if here and ((is_telling and here.taken_at == reading.taken_at) or _is_edit_of(here, reading)):
            return here
        for row in self._by_time[reading.taken_at] if is_telling else ():
            if row is not here and is_raw_name(row.path) == is_raw_name(reading.found.path) and is_gone(row):
                with suppress(OSError, FormatError):
                    if _looks_like(row.photo, reading):
                        return row
        return None


def is_gone(row: PhotoFile) -> bool:
    try:
        return row.state != State.PRESENT or not originals.is_as_scanned(row, Path(row.path).stat())
    except OSError:
        return True


def _is_edit_of(row: PhotoFile, reading: Reading) -> bool:
    may_be = not (row.taken_at and reading.taken_at) or row.taken_at == reading.taken_at
    if not row.photo.thumbnail:  # Damaged, or not analysed yet: there is no picture to compare with.
        return may_be and _is_only_file(row)
    try:
        return _looks_like(row.photo, reading)
    except (OSError, FormatError):
        return may_be


def _is_only_file(row: PhotoFile) -> bool:
    """Empty files are all copies of each other, and go their own ways once they are filled."""
    return row.photo.files.count() == 1


def _looks_like(photo: Photo, reading: Reading) -> bool:
    with Path(reading.found.path).open("rb") as file:
        return likeness.looks_like(photo, file)


def _stem(path: str) -> str:
    return os.path.splitext(path)[0]  # noqa: PTH122
