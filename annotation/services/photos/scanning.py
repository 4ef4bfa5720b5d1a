"""Indexing the server's folders in place, and keeping up with them."""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from annotation.formats import file_errors
from annotation.formats.errors import FormatError
from annotation.formats.file_names import is_other_spelling, real_folder
from annotation.formats.folders import FileFinder, FoundFile, walk
from annotation.formats.keywords import UNSTORABLE, name_key
from annotation.models import Collection, Job, Photo
from annotation.models.files import IndexedFolder, PhotoFile
from annotation.services.core import sql
from annotation.services.core.access import Actor
from annotation.services.core.errors import NotFound, Refused
from annotation.services.core.sql import batched
from annotation.services.core.summaries import Summary
from annotation.services.jobs import job_kinds
from annotation.services.jobs.runner import Progress, Run
from annotation.services.photos import analysis, exclusions, indexing, originals, scanned_files
from annotation.services.photos.scanned_files import ScannedFile
from tagsite import drives

State = PhotoFile.State

RESCAN_EVERY = timedelta(minutes=15)

FILES_PER_EDIT = 400
SECONDS_PER_EDIT = 1.0  # of reading, so that the first photos show at once from a slow drive too
READER_THREADS = 2


def request_scan(actor: Actor, folder: Path) -> Job:
    return job_kinds.SCAN.request(actor.collection, user=actor.user, folder_id=remember(actor, folder).pk)


def request_due_rescans() -> None:
    now = timezone.now()
    for folder in IndexedFolder.objects.filter(rescan_at__lte=now).select_related("collection"):
        due = IndexedFolder.objects.filter(pk=folder.pk, rescan_at=folder.rescan_at)
        if due.update(rescan_at=now + RESCAN_EVERY):  # Only one worker's sweep gets through.
            job_kinds.RESCAN.request(folder.collection, folder_id=folder.pk)


def request_rescan(actor: Actor, folder_id: int) -> Job:
    return job_kinds.SCAN.request(actor.collection, user=actor.user, folder_id=_folder(actor, folder_id).pk)


def remember(actor: Actor, folder: Path) -> IndexedFolder:
    """Makes it one of the collection's indexed folders, which are rescanned from time to time."""
    actor.require_administrator()
    if UNSTORABLE.search(str(folder.absolute())):
        raise Refused("The folder's name is not valid UTF-8 text; rename it.")
    try:
        drives.require_answer(folder.expanduser().absolute())
        path = real_folder(folder.expanduser())
        os.scandir(path).close()
    except (OSError, RuntimeError) as error:
        raise Refused(f"The folder {folder} cannot be read: {file_errors.reason(error)}") from error
    if path == real_folder(settings.HOME) or _is_in_storage(str(path)):
        raise Refused(f"{folder} is where the site keeps its own files, so it cannot be indexed.")
    for other in actor.collection.indexed_folders.all():
        if is_other_spelling(other.path, str(path)):  # The next scan finds its files as moved.
            other.delete()
    defaults = {"rescan_at": timezone.now() + RESCAN_EVERY}
    return actor.collection.indexed_folders.get_or_create(path=str(path), defaults=defaults)[0]


def forget(actor: Actor, folder_id: int) -> None:
    """Stops rescanning the folder. Its photos stay."""
    _folder(actor, folder_id).delete()


def indexed_folders(actor: Actor) -> QuerySet[IndexedFolder]:
    actor.require_originals()
    return actor.collection.indexed_folders.order_by("path")


def files_under(collection: Collection, root: str) -> QuerySet[PhotoFile]:
    """The files under a folder. On SQLite, also under one whose name differs from `root` in case alone."""
    return collection.files.filter(path__startswith=root.rstrip(os.sep) + os.sep, state__lt=State.REPLACED)


def scan(run: Run, folder_id: int) -> dict[str, Any] | None:
    """The scan job. It wakes a worker to analyse each batch of photos that it adds."""
    folder = run.collection.indexed_folders.filter(pk=folder_id).first()
    return scan_folder(folder, run.progress, on_added=analysis.request).as_json() if folder else None


def scan_folder(
    folder: IndexedFolder, progress: Progress, on_added: Callable[[], None] = lambda: None
) -> Summary:
    """Scans a folder, and opens only the files whose size or time, or whose sidecar's, has changed."""
    drives.require_answer(Path(folder.path))
    collection, summary = folder.collection, Summary()
    rows = files_under(collection, folder.path)
    # Ids by a hash of path and stamp, which takes a third of the memory of those texts.
    stored = rows.filter(state=State.PRESENT).values_list("id", "path", "stamp").iterator()
    unmatched = {hash((path, stamp)): pk for pk, path, stamp in stored}
    changed, count, skipped = [], 0, Counter[str]()
    for count, found in enumerate(walk(Path(folder.path), summary.report, skipped, summary.counts), 1):
        if unmatched.pop(hash((found.path, scanned_files.stamp(found))), None) is None:
            changed.append(found)
        if not count % 2000:
            progress("Looking for photos", count, 0)
    summary.counts[indexing.UNCHANGED] = count - len(changed)
    unseen = _paths_not_found(sorted(unmatched.values()), changed)
    missing, finder = [], FileFinder()
    new_spellings = {name_key(found.path): found.path for found in changed} if unseen else {}
    for path in unseen:
        if is_other_spelling(path, new_spellings.get(name_key(path), path)):
            missing.append(path)  # It was renamed, though its old name still opens it.
            continue
        try:  # A file that was added by name may be one that a walk passes over.
            changed.append(finder.find(path))
        except (FileNotFoundError, NotADirectoryError):
            missing.append(path)
        except OSError:
            continue  # The walk has reported its folder.
    index(collection, changed, progress, summary, on_added)
    for batch in batched(missing):  # Those that were moved have their new paths by now.
        gone = collection.files.filter(path__in=batch, state=State.PRESENT).values_list("id", flat=True)
        indexing.set_state(collection, list(gone), State.MISSING)
    summary.counts[indexing.MISSING] = rows.filter(state=State.MISSING).count()
    summary.counts.update({f"{kind} passed over": number for kind, number in sorted(skipped.items())})
    if _retry_unreachable(collection):
        on_added()
    now = timezone.now()
    IndexedFolder.objects.filter(pk=folder.pk).update(
        scanned_at=now, rescan_at=now + RESCAN_EVERY, summary=summary.as_json()
    )
    return summary


def scan_files(actor: Actor, paths: Iterable[str], progress: Progress) -> Summary:
    """Indexes single files, given by absolute path."""
    actor.require_administrator()
    summary, found, finder = Summary(), [], FileFinder()
    for path in dict.fromkeys(paths):
        if not scanned_files.is_storable(path):
            summary.report(os.fsencode(path).decode(errors="replace"), "The name is not valid UTF-8.")
            continue
        try:
            found.append(finder.find(path))
        except OSError as error:
            summary.report(path, file_errors.reason(error))
    index(actor.collection, found, progress, summary)
    _retry_unreachable(actor.collection)
    return summary


def index(
    collection: Collection,
    files: Sequence[FoundFile],
    progress: Progress,
    summary: Summary,
    on_added: Callable[[], None] = lambda: None,
) -> None:
    """Brings the collection up to date with those of the files that are new or have changed."""
    is_ours = cache(_is_in_storage)
    files = exclusions.skip_by_stamp(collection, files, summary)
    to_read: list[tuple[FoundFile, str]] = []
    for batch in batched(found for found in files if not is_ours(os.path.dirname(found.path))):  # noqa: PTH120
        rows = collection.files.filter(path__in=[found.path for found in batch], state__lt=State.REPLACED)
        stored = rows.values_list("id", "path", "stamp", "digest", "state", named=True)
        known = {row.path: row for row in stored}
        back = []
        for found in batch:
            row = known.get(found.path)
            if row and row.stamp == scanned_files.stamp(found):
                summary.counts[indexing.UNCHANGED] += 1
                back += [row.id] if row.state == State.MISSING else []
            else:
                only_sidecar_changed = row and row.stamp.startswith(f"{found.size} {found.mtime_ns} ")
                to_read.append((found, row.digest if row and only_sidecar_changed else ""))
        indexing.set_state(collection, back, State.PRESENT)
    for read in _read(to_read, progress, summary):
        indexing.index_batch(collection, exclusions.skip_by_content(collection, read, summary), summary)
        on_added()


def _paths_not_found(file_ids: Sequence[int], found: Sequence[FoundFile]) -> list[str]:
    """The paths of those rows, but for the ones at which the walk found a file."""
    found_paths = {file.path for file in found} if file_ids else set()
    paths: list[str] = []
    for batch in batched(file_ids):
        rows = PhotoFile.objects.filter(pk__in=sql.among(batch), state=State.PRESENT).order_by("id")
        paths += (path for path in rows.values_list("path", flat=True) if path not in found_paths)
    return paths


def _read(
    files: Sequence[tuple[FoundFile, str]], progress: Progress, summary: Summary
) -> Iterator[list[ScannedFile]]:
    def attempt(file: tuple[FoundFile, str]) -> ScannedFile | Exception:
        try:
            return scanned_files.read(*file)
        except (OSError, FormatError) as error:
            return error

    batch, done, started = [], 0, time.monotonic()
    with ThreadPoolExecutor(READER_THREADS) as threads:
        for some in batched(files, 8 * READER_THREADS):
            for (found, _), outcome in zip(some, threads.map(attempt, some), strict=True):
                if isinstance(outcome, ScannedFile):
                    batch.append(outcome)
                else:
                    summary.report(found.path, file_errors.reason(outcome))
            done += len(some)
            progress("Reading files", done, len(files))
            is_due = len(batch) >= FILES_PER_EDIT or time.monotonic() - started > SECONDS_PER_EDIT
            if batch and (is_due or done == len(files)):
                yield batch
                batch, started = [], time.monotonic()


def _retry_unreachable(collection: Collection) -> int:
    """Queues again the photos whose drive was away while they were analysed. Returns how many."""
    failed = collection.photos.filter(status=Photo.Status.FAILED, error=originals.NOT_THERE)
    rows = PhotoFile.objects.filter(photo__in=failed, state=State.PRESENT).values_list("photo_id", "path")
    reachable = batched(photo_id for photo_id, path in rows if os.access(path, os.R_OK))
    retried = sum(failed.filter(pk__in=batch).update(**indexing.ANALYSE_AGAIN) for batch in reachable)
    if analysis.postponed().exists():  # Few scans have any, and the next query goes through all photos.
        retried += analysis.resume(collection.photos.filter(files__state=State.PRESENT))
    return retried


def _folder(actor: Actor, folder_id: int) -> IndexedFolder:
    actor.require_administrator()
    if folder := actor.collection.indexed_folders.filter(pk=folder_id).first():
        return folder
    raise NotFound("There is no such folder.")


def _is_in_storage(directory: str) -> bool:
    """Whether it is in the site's storage, which holds thumbnails and other collections' uploads."""
    return real_folder(directory).is_relative_to(real_folder(settings.MEDIA_ROOT))
