"""Deleting files from the site's storage. Each is noted in the transaction that deletes its rows."""

import logging
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import timedelta
from functools import cache
from pathlib import PurePosixPath

from django.core.files.storage import FileSystemStorage, default_storage
from django.db import connection
from django.db.models import Q
from django.utils import timezone

from annotation.models import Photo
from annotation.models.deletions import FileToDelete
from annotation.models.jobs import LargePreview
from annotation.services.core.sql import BATCH_SIZE, batched
from annotation.services.jobs import job_kinds, outages
from annotation.services.jobs.runner import Run
from tagsite import storage

logger = logging.getLogger(__name__)

AT_ONCE = timedelta()
# By then, work that was running during the deletion has stored its files.
GRACE_PERIOD = timedelta(minutes=15)
MAX_SECONDS_IN_REQUEST = 5


class _OutOfTime(Exception):
    pass


def require_storage() -> None:
    """Refuse if the storage is not connected. Once the rows are gone, it would look merely empty."""
    storage.default().require(f"{storage.UPLOADS}/")


def schedule(names: Iterable[str], delay: timedelta = AT_ONCE) -> None:
    """Note files for deletion. A name that ends in a slash means all in that folder that no photo needs."""
    due_at = timezone.now() + delay
    folder_exists = cache(_folder_exists)
    for batch in batched(name for name in names if folder_exists(name.rpartition("/")[0])):
        FileToDelete.objects.bulk_create(FileToDelete(name=name, due_at=due_at) for name in batch)


def delete_now() -> bool:
    """Delete for a few seconds, and leave the rest to a worker. Return whether all is gone."""
    deadline = time.monotonic() + MAX_SECONDS_IN_REQUEST

    def check_time() -> None:
        if time.monotonic() > deadline:
            raise _OutOfTime

    try:
        is_done = _delete_due(check_time)
    except Exception as error:  # The rows are gone, so the request has succeeded whatever happens here.
        if not isinstance(error, _OutOfTime):
            outages.log(logger, error, "Deleting files failed")
        is_done = False
    request_if_due()
    _empty_write_ahead_log()
    return is_done


def request_if_due() -> None:
    if FileToDelete.objects.filter(due_at__lte=timezone.now()).exists():
        job_kinds.DELETE_FILES.request(None)


def delete_due(run: Run) -> None:
    _delete_due(lambda: run.progress(""))
    _empty_write_ahead_log()


def _delete_due(checkpoint: Callable[[], None]) -> bool:
    is_done = True
    # No index leads from a file to its photo, so each batch reads all photos.
    while rows := list(FileToDelete.objects.filter(due_at__lte=timezone.now()).order_by("id")[:BATCH_SIZE]):
        names = [row.name for row in rows]
        owners = Photo.objects.filter(Q(upload__in=names) | Q(thumbnail__in=names))
        uploaded_again = {name for pair in owners.values_list("upload", "thumbnail") for name in pair}
        done_ids: list[int] = []
        deleted_names: list[str] = []
        try:
            for row in rows:
                checkpoint()
                if row.name in uploaded_again or _delete(row, checkpoint, deleted_names):
                    done_ids.append(row.pk)
                else:
                    FileToDelete.objects.filter(pk=row.pk).update(due_at=timezone.now() + GRACE_PERIOD)
                    is_done = False
        finally:
            for batch in batched(deleted_names):
                LargePreview.objects.filter(name__in=batch).delete()
            FileToDelete.objects.filter(pk__in=done_ids).delete()
    return is_done


def _delete(row: FileToDelete, checkpoint: Callable[[], None], deleted_names: list[str]) -> bool:
    """Delete the row's files, and add them to the list. Return False if that must be tried again later."""
    if not _folder_exists(row.name.rpartition("/")[0]) or _may_be_uploaded_again(row):
        return False
    try:
        for name in _unneeded(row.name, checkpoint) if row.name.endswith("/") else [row.name]:
            checkpoint()
            default_storage.delete(name)
            deleted_names.append(name)
    except PermissionError as error:
        logger.error("%s cannot be deleted: %s. It will be tried again.", row.name, error.strerror)
        return False
    return True


def _folder_exists(folder: str) -> bool:
    """Whether the folder is there. None is ever removed, so a missing one is on a disconnected drive."""
    is_local = isinstance(storage.default(), FileSystemStorage)
    return not is_local or default_storage.exists(folder)


def _may_be_uploaded_again(row: FileToDelete) -> bool:
    """Whether the same photo may just have been uploaded again: its file is stored before its row."""
    if row.name.startswith(storage.UPLOADS) and not row.name.endswith("/"):
        with suppress(FileNotFoundError):
            if default_storage.exists(row.name):
                stored_at, now = default_storage.get_modified_time(row.name), timezone.now()
                return max(row.requested_at, now - GRACE_PERIOD) < stored_at <= now
    return False


def _unneeded(folder: str, checkpoint: Callable[[], None]) -> list[str]:
    """Return a collection's previews that belong to no photo, or all its files if it is gone."""
    names = []
    for name in storage.names_under(folder.removesuffix("/")):  # first, since a photo precedes its preview
        checkpoint()
        names.append(name)
    photos = Photo.objects.filter(collection_id=int(PurePosixPath(folder).name))
    needed = set()
    for digest, thumbnail in photos.values_list("digest", "thumbnail").iterator(2000):
        needed |= {digest[:32], thumbnail.rpartition("/")[2][:32]}
    return [name for name in names if name.rpartition("/")[2][:32] not in needed]


def _empty_write_ahead_log() -> None:
    """Empty SQLite's log, which still holds the deleted rows. While others read, give up after a second."""
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        with connection.cursor() as cursor:
            (timeout,) = cursor.execute("PRAGMA busy_timeout").fetchone()
            cursor.execute("PRAGMA busy_timeout = 1000")
            try:
                cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            finally:
                cursor.execute(f"PRAGMA busy_timeout = {timeout}")
