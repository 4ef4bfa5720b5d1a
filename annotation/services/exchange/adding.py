"""What the `add` and `rescan` commands do before the analysis, and what they say after it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from django.db.models import Max, QuerySet

from annotation.formats.file_names import real_file
from annotation.formats.tables.tag_tables import TableFile
from annotation.formats.zips import SUFFIXES
from annotation.models import Photo
from annotation.models.files import IndexedFolder, PhotoFile
from annotation.services.core.access import Actor
from annotation.services.core.errors import NotFound
from annotation.services.core.sql import batched
from annotation.services.core.summaries import Summary
from annotation.services.exchange import table_imports, zip_imports
from annotation.services.jobs.runner import Progress
from annotation.services.photos import indexing, scanned_files, scanning, stored_uploads, uploads


def _last_photo_id() -> int:
    return Photo.objects.aggregate(last=Max("id", default=0))["last"]


@dataclass
class AddedPhotos:
    """All that a command was asked to add, whether or not it was in the collection before."""

    actor: Actor
    summary: Summary = field(default_factory=Summary)
    folders: list[IndexedFolder] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    photo_ids: set[int] = field(default_factory=set)
    last_id_before: int = field(default_factory=_last_photo_id)

    def has_photos(self) -> bool:
        usable = (photos.exclude(status=Photo.Status.FAILED) for photos in self._photos())
        rows = (rows.exclude(photo__status=Photo.Status.FAILED) for rows in self._files())
        return any(found.exists() for found in (*rows, *usable))

    def collect_failures(self) -> list[tuple[str, str]]:
        """Moves the files that the analysis could not read to the problems, and returns them."""
        found: set[tuple[str, str]] = set()
        for rows in self._files():
            failed = rows.filter(photo__status=Photo.Status.FAILED, photo__trashed_at=None)
            found.update(failed.values_list("path", "photo__error"))
        for photos in self._photos():
            found.update(photos.filter(status=Photo.Status.FAILED, files=None).values_list("name", "error"))
        new = self.actor.collection.photos.filter(pk__gt=self.last_id_before).visible().count()
        self.summary.counts[indexing.ADDED] = min(self.summary.counts[indexing.ADDED], new)
        self.summary.problems += sorted(found)
        return sorted(found)

    def _files(self) -> Iterator[QuerySet[PhotoFile]]:
        collection, present = self.actor.collection, PhotoFile.State.PRESENT
        for folder in self.folders:
            yield scanning.files_under(collection, folder.path).filter(state=present)
        for batch in batched(filter(scanned_files.is_storable, self.files)):
            yield collection.files.filter(path__in=batch, state=present)

    def _photos(self) -> Iterator[QuerySet[Photo]]:
        return (Photo.objects.filter(pk__in=batch) for batch in batched(self.photo_ids))


def add(
    actor: Actor,
    paths: Sequence[Path],
    table_path: Path | None,
    progress: Progress,
    *,
    complete: bool = False,
    encoding: str = "",
) -> AddedPhotos:
    """Adds folders, files, an export's zips and a table, or nothing if a path or the table is wrong."""
    actor.require_administrator()
    for path in paths:
        try:
            path.stat()  # `exists` would take a refused folder for a missing one.
        except (FileNotFoundError, NotADirectoryError) as error:
            raise NotFound(f"There is no file or folder {path}.") from error
    table_file = TableFile(table_path, encoding) if table_path else None
    named = {}
    if table_file:
        with table_file.opened() as table:
            named = table_imports.files_named(table, table_file.path.absolute().parent, progress)
    added = AddedPhotos(actor, folders=[scanning.remember(actor, path) for path in paths if path.is_dir()])
    zips = [path for path in paths if not path.is_dir() and path.suffix.lower() in SUFFIXES]
    singles = [path for path in paths if not path.is_dir() and path not in zips]
    added.files = [*(str(real_file(path)) for path in singles), *named.values()]
    if zips:
        added.photo_ids |= zip_imports.import_zips(actor, zips, added.summary, progress)
    _scan(added, progress)
    if table_file:
        with table_file.opened() as table:
            name = uploads.file_name(table_file.path.name)
            added.photo_ids |= table_imports.import_table(
                actor, table, name, added.summary, progress, complete=complete, paths=named
            )
    return added


def rescan(actor: Actor, progress: Progress) -> AddedPhotos:
    actor.require_administrator()
    stored_uploads.read_again(actor.collection, progress)
    added = AddedPhotos(actor, folders=list(scanning.indexed_folders(actor)))
    _scan(added, progress)
    return added


def _scan(added: AddedPhotos, progress: Progress) -> None:
    for folder in added.folders:
        added.summary.include(scanning.scan_folder(folder, progress))
    walked: set[str] = set()
    for folder in added.folders if added.files else ():
        files = scanning.files_under(added.actor.collection, folder.path)
        walked.update(files.values_list("path", flat=True))
    singles = (path for path in added.files if path not in walked)
    added.summary.include(scanning.scan_files(added.actor, singles, progress))
