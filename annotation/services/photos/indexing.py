"""Turning a batch of scanned files into photos, file rows and taggings, in one short edit."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from annotation.formats.file_names import is_other_spelling, root_name
from annotation.models import Collection, Folder, Photo
from annotation.models.files import PhotoFile
from annotation.services.core import access
from annotation.services.core.edits import Edit, editing
from annotation.services.core.sql import batched
from annotation.services.core.summaries import Summary
from annotation.services.photos import (
    file_keywords,
    file_people,
    keyword_changes,
    locations,
    originals,
    photo_fields,
    scanned_files,
    takeout_facts,
)
from annotation.services.photos.file_keywords import ChangedFile
from annotation.services.photos.identity import KnownFiles, is_gone
from annotation.services.photos.other_collections import own_part, written_by_others
from annotation.services.photos.photo_fields import FileFields
from annotation.services.photos.scanned_files import ScannedFile
from annotation.services.photos.sources import ExportLog, SourceSnapshot

State = PhotoFile.State

ADDED, UNCHANGED, CHANGED = "photos added", "files unchanged", "files changed"
MOVED, JOINED, MISSING = "files moved", "copies and pair halves", "files missing"
UPGRADED = "files read again after the upgrade"

ANALYSE_AGAIN = {"status": Photo.Status.PENDING, "error": "", "attempts": 0}


def index_batch(collection: Collection, batch: Sequence[ScannedFile], summary: Summary) -> None:
    """Stores the files, each under a new or known photo, and applies their keywords, faces and locations."""
    # Telling an edit from another picture may take a decode, so it comes before the lock.
    earlier = KnownFiles(collection, batch).earlier_versions(batch)
    with editing(access.operator(collection)) as edit:
        indexer = _BatchIndexer(edit, KnownFiles(collection, batch), summary)
        for scanned in batch:
            indexer.assign(scanned, earlier[scanned.found.path])
        indexer.save()


def set_state(collection: Collection, row_ids: Iterable[int], state: State) -> None:
    for batch in batched(row_ids, 500):
        with editing(access.operator(collection)) as edit:
            rows = PhotoFile.objects.filter(pk__in=batch).exclude(state=State.REPLACED)
            rows.update(state=state)
            _refresh(edit, _Folders(collection), set(rows.values_list("photo_id", flat=True)), {})


class _BatchIndexer:
    """Decides in `assign` which photo each file belongs to, and writes all the rows in `save`."""

    def __init__(self, edit: Edit, known: KnownFiles, summary: Summary) -> None:
        self.edit, self.known, self.summary = edit, known, summary
        self.folders = _Folders(edit.collection)
        self.new_photos: list[Photo] = []
        # Each row with its file, and with what it held before.
        self.assigned: list[tuple[PhotoFile, ScannedFile, SourceSnapshot | None]] = []
        self.to_refresh: set[str] = set()  # the paths of files whose photo was there before them
        self.replaced: list[PhotoFile] = []
        self.superseded: set[int] = set()

    def assign(self, scanned: ScannedFile, earlier: PhotoFile | None) -> None:
        path = scanned.found.path
        here = self.known.at_path.get(path)
        if here and (here.digest == scanned.digest or here == earlier):
            previous: PhotoFile | None = here
        else:
            if here:
                here.state = State.REPLACED
                self.replaced.append(here)
            same = self.known.with_same_content(scanned)
            candidates = (row for row in same if row.pk and row.pk not in self.superseded)
            moved = (row for row in candidates if is_gone(row) or is_other_spelling(row.path, path))
            previous = next(moved, None)
            if earlier and not previous and earlier.pk not in self.superseded:
                previous = earlier
        row = PhotoFile(
            collection_id=self.edit.collection.pk,
            path=path,
            digest=scanned.digest,
            stamp=scanned_files.stamp(scanned.found),
            taken_at=scanned.taken_at,
            subsecond=scanned.sources.own.subsecond,
        )
        if previous:
            self._replace_row(row, previous, scanned)
        else:
            photo = self.known.by_content(scanned) or self.known.other_half(scanned)
            if earlier and not photo:
                photo = earlier.photo
            photo = photo or self.known.in_immich(scanned)
            row.photo = photo or self._new_photo(scanned)
            if photo:
                self.to_refresh.add(path)
                self.summary.counts[JOINED] += 1
        self.known.add(row)
        self.assigned.append((row, scanned, SourceSnapshot.from_json(previous.held) if previous else None))
        for problem in scanned.sources.problems:
            if problem != scanned.refusal:  # That is listed with the photos that could not be analysed.
                self.summary.report(path, problem)

    def _replace_row(self, row: PhotoFile, previous: PhotoFile, scanned: ScannedFile) -> None:
        row.pk, row.photo = previous.pk, previous.photo
        row.written, row.sidecar_error = previous.written, previous.sidecar_error
        if scanned.refusal:
            row.taken_at, row.subsecond = previous.taken_at, previous.subsecond
        self.superseded.add(previous.pk)
        if self.known.at_path.get(previous.path) == previous:
            del self.known.at_path[previous.path]
        self.to_refresh.add(row.path)
        if previous.path != row.path:
            self.summary.counts[MOVED] += 1
        else:
            self.summary.counts[UPGRADED if previous.stamp.endswith(" upgraded") else CHANGED] += 1

    def _new_photo(self, scanned: ScannedFile) -> Photo:
        directory, name = os.path.split(scanned.found.path)
        photo = Photo(
            collection_id=self.edit.collection.pk,
            digest=scanned.digest,
            name=name,
            folder_id=self.folders.id_of(directory),
            revision=self.edit.revision,
            **{"dated_at": scanned.modified_at} | photo_fields.from_metadata(scanned.metadata),
        )
        if scanned.refusal:
            photo.status, photo.error = Photo.Status.FAILED, scanned.refusal
        else:
            self.summary.counts[ADDED] += 1
        self.new_photos.append(photo)
        return photo

    def save(self) -> None:
        Photo.objects.bulk_create(self.new_photos)
        rows = [row for row, _, _ in self.assigned]
        for row in rows:
            row.photo = row.photo  # It has its id now. Setting `photo_id` would have it read again.
        read, from_takeout = self._apply_metadata(rows)
        # Rows are written anew under their old ids, since files may have swapped their unique paths.
        PhotoFile.objects.filter(pk__in=self.superseded).delete()
        PhotoFile.objects.filter(pk__in=[row.pk for row in self.replaced]).update(state=State.REPLACED)
        PhotoFile.objects.bulk_create(rows)
        stated = (locations.Statement.of(row.photo_id, row, file.metadata) for row, file, _ in self.assigned)
        locations.store(self.edit, stated)
        changed = (row for row in (*self.replaced, *rows) if row.state or row.path in self.to_refresh)
        affected = {row.photo_id for row in changed}
        _refresh(self.edit, self.folders, affected, read)
        takeout_facts.apply(self.edit, from_takeout, self.summary)

    def _apply_metadata(
        self, rows: list[PhotoFile]
    ) -> tuple[dict[str, FileFields], list[takeout_facts.Facts]]:
        """Apply the changes to the keywords, and give the rows what their sources hold now."""
        others = written_by_others(self.edit.collection, rows)
        files, names, read, from_takeout = [], [], {}, []
        for row, scanned, before in self.assigned:
            ours = ExportLog.from_json(row.written or {})
            held, changes = keyword_changes.update(before, scanned.sources, ours, others[row.path])
            files.append(ChangedFile(row.photo_id, row.path, changes, held))
            names.append(file_people.update(held, scanned.sources, row.photo_id, row.path))
            changed = photo_fields.update(held, scanned.sources, row.photo.changed_fields, others[row.path])
            if ours.texts:
                ours.forget_replaced_texts(
                    {kind: one.values for kind, one in scanned.sources.sidecars.items()}
                )
                row.written = ours.as_json()
            if not scanned.refusal:
                is_known = before is not None and before.unions is None
                fields = changed if is_known else photo_fields.non_blank(scanned.metadata)
                if not is_known and (
                    earlier := photo_fields.before_others(scanned.sources, others[row.path])
                ):
                    fields |= earlier
                    self.to_refresh.add(row.path)
                read[row.path] = FileFields(fields, is_known, scanned.metadata.date)
                if record := scanned.sources.record:
                    takeout_facts.count(record, self.summary)
                    own = scanned.sources.own
                    from_takeout.append(takeout_facts.update(held, record, own, row.photo_id, row.path))
        file_keywords.apply(self.edit, files, self.summary)
        file_people.apply(self.edit, names, self.summary)
        for row, file in zip(rows, files, strict=True):
            row.held, row.written = file.held.as_json(), own_part(row.written)
        return read, from_takeout


class _Folders:
    def __init__(self, collection: Collection) -> None:
        self._collection = collection
        self._ids: dict[str, int] = {}

    @cached_property
    def _roots(self) -> list[str]:
        return sorted(self._collection.indexed_folders.values_list("path", flat=True), key=len)

    def id_of(self, directory: str) -> int:
        if directory not in self._ids:
            path = Path(directory)
            root = next((Path(root) for root in self._roots if path.is_relative_to(root)), path)
            label = Path(root_name(root), path.relative_to(root)).as_posix()
            folder, _ = Folder.objects.get_or_create(
                collection=self._collection, path=directory, defaults={"label": label}
            )
            self._ids[directory] = folder.pk
        return self._ids[directory]


def _refresh(edit: Edit, folders: _Folders, photo_ids: set[int], read: dict[str, FileFields]) -> None:
    """Makes each photo agree with the best of its files."""
    rows = defaultdict(list)
    for row in PhotoFile.objects.filter(photo_id__in=photo_ids).defer("held", "written"):
        rows[row.photo_id].append(row)
    edit.touch_photos(photo_ids)
    for photo in Photo.objects.filter(pk__in=photo_ids):
        files = originals.best_first(photo, rows[photo.pk])
        if files:
            wanted = _fields(photo, files, folders, read)
            changes = {name: value for name, value in wanted.items() if getattr(photo, name) != value}
            if changes:
                Photo.objects.filter(pk=photo.pk).update(**changes)
        elif photo.status == Photo.Status.FAILED and not (photo.upload or photo.thumbnail or photo.tag_count):
            # It only stood for a bad file, and a good one has taken its place.
            edit.delete(Photo.objects.filter(pk=photo.pk))


def _fields(
    photo: Photo, files: list[PhotoFile], folders: _Folders, read: dict[str, FileFields]
) -> dict[str, Any]:
    best = files[0]
    if best.state != State.PRESENT:
        return {}
    directory, name = os.path.split(best.path)
    fields: dict[str, Any] = {"name": name, "folder_id": folders.id_of(directory)}
    changed = set(photo.changed_fields)
    for row in reversed(files):
        if of_file := read.get(row.path):
            values = photo_fields.accepted(photo, of_file, is_best_file=row is best)
            fields |= photo_fields.columns(values)
            if of_file.are_changes:
                changed.update(of_file.values.keys() & photo_fields.EDITABLE)
    fields["changed_fields"] = sorted(changed)
    if best.digest != photo.digest and not photo.upload:
        fields |= ANALYSE_AGAIN
        if not Photo.objects.filter(collection_id=photo.collection_id, digest=best.digest).exists():
            fields["digest"] = best.digest
    elif photo.status == Photo.Status.FAILED and best.path in read:
        fields |= ANALYSE_AGAIN
    return fields
