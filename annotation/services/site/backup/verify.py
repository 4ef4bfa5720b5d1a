"""Checking files against their rows, and rebuilding what can be rebuilt. Originals are only read."""

import os
import zipfile
from array import array
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any, BinaryIO, cast

from django.apps import apps
from django.core.files.storage import default_storage
from django.db.models import QuerySet
from django.utils import timezone

from annotation.formats.errors import refusing
from annotation.models import Collection, Job, Photo
from annotation.models.files import PhotoFile
from annotation.services.core import sql
from annotation.services.core.errors import REFUSALS, Refused, Unavailable
from annotation.services.core.sql import batched
from annotation.services.index import snapshots, text_index
from annotation.services.jobs.runner import Progress
from annotation.services.jobs.scheduling import OPEN
from annotation.services.photos import originals
from annotation.services.site.backup import recount, tables
from annotation.services.suggestions import foreground
from tagsite import drives, storage

MISSING, CHANGED, ORPHANED = "missing", "changed", "orphaned"
# A file is stored before its row is, and one that is being sent for suggestions never gets a row.
MIN_ORPHAN_AGE = timedelta(hours=1)

Report = Callable[[str, str, str], None]  # the finding, the file, and a remark


def require_storage(consequence: str) -> None:
    """Refuse to go on while the site's storage is not connected, as all its files would seem lost."""
    try:
        storage.default().require(f"{storage.UPLOADS}/")
    except storage.StorageAway as error:
        raise Unavailable(
            f"{consequence}: {error} Connect its drive. "
            "If its files are lost for good, `tagsite verify --files-are-lost` goes on without them."
        ) from error


def accept_lost_storage() -> None:
    """Make the storage's folders anew, so that the files that it lacks count as lost."""
    storage.default().make_folders(tables.stored_files(apps))


def check_originals(collection: Collection, report: Report, progress: Progress, *, quick: bool) -> int:
    """Report the originals that are missing or changed. Return how many were checked."""
    uploads = collection.photos.exclude(upload="")
    files = collection.files.exclude(state=PhotoFile.State.REPLACED)
    upload_count = uploads.count()
    total = upload_count + files.count()
    for done, (stored, name) in enumerate(_each_row(uploads, "upload", "name")):
        progress("Checking files", done, total)
        if finding := _check_upload(stored, quick):
            report(finding, stored, f"the upload {name}")
    by_path = _each_row(files.order_by("path"), "path", "digest", "stamp")
    for done, (path, digest, stamp) in enumerate(by_path, upload_count):
        progress("Checking files", done, total)
        try:
            if remark := _describe_change(PhotoFile(path=path, digest=digest, stamp=stamp), quick):
                report(CHANGED, path, remark)
        except OSError as error:
            report(MISSING, path, error.strerror or "it cannot be read")
    return total


def check_orphans(report: Report, *, delete: bool) -> None:
    """Report, or delete, the files in the site's own storage that nothing refers to."""
    unknown = set(storage.names_under()) - tables.stored_files(apps)
    # Larger previews have no row, and are named as their photo's thumbnail is.
    shown = {name.rpartition("-")[0] for name in unknown}
    thumbnails = Photo.objects.exclude(thumbnail="").values_list("thumbnail", flat=True)
    shown.intersection_update(name.rpartition("-")[0] for name in thumbnails.iterator())
    job_arguments = str(list(Job.objects.filter(state__in=OPEN).values_list("arguments")))
    if delete and any(map(storage.is_upload, unknown)) and not tables.last_id(Photo):
        raise Refused(
            "Nothing was deleted: storage holds uploads, and this database has never had a photo. "
            "Is it the right database?"
        )
    for name in sorted(unknown):
        if name.rpartition("-")[0] in shown or repr(name) in job_arguments:
            continue
        with suppress(FileNotFoundError):
            if delete and default_storage.get_modified_time(name) < timezone.now() - MIN_ORPHAN_AGE:
                default_storage.delete(name)
                report(ORPHANED, name, "deleted")
            else:
                remark = "kept, as it is under an hour old" if delete else "no row refers to it"
                report(ORPHANED, name, remark)


def rebuild(collection: Collection, progress: Progress, *, quick: bool) -> Counter[str]:
    """Rebuild wrong counts, thumbnails, features, models and search entries. Return how many of each."""
    snapshots.discard(collection)  # Checking them would take as long as making them anew.
    progress("Counting tags", 0, 0)
    rebuilt = Counter({"counts corrected": recount.fix_counts(collection)})
    photo_ids = [pk for pk in _photos_to_reanalyse(collection, progress, quick) if _can_be_read(pk)]
    for batch in batched(photo_ids):
        Photo.objects.filter(pk__in=batch).update(status=Photo.Status.PENDING, attempts=0)
    rebuilt["photos analysed again"] = len(photo_ids)
    models_are_away = not _has_folders(storage.MODELS)
    for model in collection.fitted_models.all():
        if models_are_away:  # A new one serves meanwhile.
            rebuilt["models kept, as their folder is away"] += 1
        elif not _is_whole_zip(model.arrays.name):
            model.delete()
            default_storage.delete(model.arrays.name)
            rebuilt["damaged models replaced"] += 1
    if rebuilt.total():
        foreground.analyse(collection, progress)
        collection.refresh_from_db()
        foreground.learn(collection, progress)
    progress("Checking the search index", 0, 0)
    rebuilt["search entries corrected"] = text_index.repair(collection)
    return rebuilt


def _each_row(rows: QuerySet[Any], *columns: str) -> Iterator[tuple[Any, ...]]:
    """Yield those columns in the rows' order. Only the ids are held, and no query is open meanwhile."""
    for batch in batched(array("q", rows.values_list("id", flat=True).iterator())):
        found = rows.model.objects.filter(pk__in=sql.among(batch)).values_list("pk", *columns)
        by_id = {row[0]: row[1:] for row in found}
        yield from (by_id[pk] for pk in batch if pk in by_id)


def _check_upload(name: str, quick: bool) -> str:
    try:
        with default_storage.open(name) as file:
            # An upload is stored under its own digest, which need not be its photo's: a RAW may share that.
            is_same = quick or originals.digest_of(cast(BinaryIO, file)) == Path(name).stem
    except OSError:
        return MISSING
    return "" if is_same else CHANGED


def _describe_change(row: PhotoFile, quick: bool) -> str:
    with drives.open_file(Path(row.path)) as file:
        looks_untouched = originals.is_as_scanned(row, os.fstat(file.fileno()))
        if (quick and looks_untouched) or originals.digest_of(file) == row.digest:
            return ""
    if looks_untouched:
        return "its content differs though its size and time do not, so the disk may be failing"
    return "edited since the last scan; `tagsite rescan` takes that in"


def _has_folders(folder: str) -> bool:
    with suppress(FileNotFoundError):
        return bool(default_storage.listdir(folder)[0])
    return False


def _photos_to_reanalyse(collection: Collection, progress: Progress, quick: bool) -> Iterator[int]:
    ready = collection.photos.filter(status=Photo.Status.READY, trashed_at=None)
    total = ready.count()
    for done, (photo_id, thumbnail, features) in enumerate(_each_row(ready, "id", "thumbnail", "features")):
        progress("Checking thumbnails", done, total)
        if not (features and thumbnail and _is_whole_jpeg(thumbnail, quick)):
            yield photo_id


def _can_be_read(photo_id: int) -> bool:
    """Whether the photo's original can be read. If not, analysing it again would not help."""
    with suppress(Photo.DoesNotExist, *REFUSALS):
        photo = Photo.objects.get(pk=photo_id)
        if photo.upload and _check_upload(photo.upload.name, quick=False) == CHANGED:
            return False
        originals.open_picture(photo).close()
        return True
    return False


@drives.without_timeouts()
def _is_whole_jpeg(name: str, quick: bool) -> bool:
    with suppress(FileNotFoundError), default_storage.open(name) as file:
        if quick:
            return True
        content = file.read()
        return content.startswith(b"\xff\xd8") and content.endswith(b"\xff\xd9")
    return False


def _is_whole_zip(name: str) -> bool:
    with suppress(FileNotFoundError), default_storage.open(name) as file:
        for _ in file.chunks():  # A failing drive or bucket raises here, and is not taken for damage.
            pass
        with suppress(*REFUSALS), refusing("Damaged"):
            return zipfile.ZipFile(file).testzip() is None
    return False
